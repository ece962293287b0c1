#!/bin/sh
# record.sh NAME LANE SECONDS WORD...: runs a line of plan.sh if the slice has time for it, and adds what came of it
# to facts.tsv. A task that the end of the slice cuts short leaves no fact, and so runs again.
set -eu
. bench/gpu/settings.sh

GRACE=180 # the seconds past its own after which a task counts as hung

name=$1 needs=$3 began=$(date +%s)
shift 3
left=$((DEADLINE - began)) limit=$((needs + GRACE))
[ "$left" -ge "$needs" ] || exit 0
folder=$(mktemp -d "$SCRATCH/task-XXXXXX")
mkdir "$folder/work"

TMPDIR=$folder/work timeout -k 10 $((left < limit ? left : limit)) sh bench/gpu/task.sh "${name%%/*}" "$@" \
    </dev/null >"$folder/found" 2>"$folder/log" &
trap 'kill $!; wait; exit 255' HUP INT TERM # timeout's process group is out of the terminal's reach
code=0
wait $! || code=$?
seconds=$(($(date +%s) - began))

case $code in
0) status=ok ;;
77) status=skipped ;;
*) status=failed ;;
esac
if [ $code = 124 ] || [ $code = 137 ]; then
    [ "$seconds" -lt "$left" ] || status=unfinished
    echo "note=stopped after $seconds s" >>"$folder/found"
fi
[ $status != failed ] || grep -q '^note=' "$folder/found" ||
    echo "note=$(grep -i -m 1 'error' "$folder/log" || tail -n 1 "$folder/log")" >>"$folder/found"
note=$(sed -n 's/^note=/: /p' "$folder/found" | tail -n 1)

# Each is one write, since tasks end side by side.
{ echo "== $name: $status" && head -c 8000 "$folder/log" && echo; } >"$folder/entry"
cat "$folder/entry" >>"$KEEP/log.txt"
found=$(tr '\t\r\n' '  \t' <"$folder/found")
[ $status = unfinished ] || printf '%s\t%s\tbuild=%s\tgb_per_s=%s\tseconds=%s\t%s\n' \
    "$name" $status "$BUILD_SUM" "$GB_PER_S" "$seconds" "$found" >>"$KEEP/facts.tsv"
printf '%-10s %s (%s s)%s\n' $status "$name" "$seconds" "$note"
rm -rf "$folder"
