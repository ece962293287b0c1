#!/bin/sh
# One slice of `make gpu-check`: does the tasks of plan.sh that fit in it, then writes the results so far.
#
# All that is known is in $KEEP/facts.tsv. A line has a task's name, `ok`, `failed` or `skipped`, and KEY=VALUE fields;
# a task's last line counts. Each slice adds a line named `node`.
set -eu
cd "$(dirname "$0")/../.."
. bench/gpu/settings.sh
. bench/gpu/plan.sh
export LC_ALL=C

die() {
    printf 'gpu-check: %s\n' "$*" >&2
    exit 1
}

check_settings() {
    for number in "$SLICE" "$JOBS" "${LENGTH:-1}"; do
        case $number in *[!0-9]* | 0?*) die "SLICE, JOBS and LENGTH are whole numbers, not '$number'" ;; esac
    done
    for budget in "$BUDGET" "$ONE_STEP_BUDGET" "$SHORT_BUDGET"; do
        echo "$budget" | grep -Eqx '[0-9]+|[0-9.]+[smh]' || die "'$budget' is not a budget, such as 60s or 200"
    done
    case $ARCH in gpu | cuda) ARCH=cuda ;; opencl) ;; *) die "ARCH is cuda or opencl, not '$ARCH'" ;; esac
    [ "$(plan | cut -d ' ' -f 1 | grep -Ec -- "$ONLY")" -gt 0 ] || die "ONLY='$ONLY' matches no task"
}

# The value of a key in the last line that describes the node.
node() {
    key=$1 awk -F '\t' '$1 == "node" { for (i = 3; i <= NF; i++) if (index($i, ENVIRON["key"] "=") == 1) value = $i }
                        END { sub(/^[^=]*=/, "", value); print value }' "$2"
}

# Every slice measures the bandwidth anew, since it may run on another machine.
describe_node() {
    [ -x "$PATUS" ] || die "there is no $PATUS: build it with 'make STATIC=1', here or elsewhere"
    if [ -z "$BANDWIDTH" ]; then
        BANDWIDTH=$SCRATCH/bandwidth
        $NVCC -O2 -arch=native -o "$BANDWIDTH" bench/gpu/bandwidth.cu || die "cannot compile with $NVCC"
    fi
    timeout 60 "$BANDWIDTH" >"$SCRATCH/device" || die "cannot measure the device's bandwidth"
    {
        printf '%s\n' node ok "arch=$ARCH" "sizes=${LENGTH:-full}, $ODD_2D, $ODD_3D" "date=$(date -u +%F)" \
            "patus=$("$PATUS" --version)" "build=$(cksum <"$PATUS" | cut -d ' ' -f 1)" "cores=$(nproc)" \
            "nvcc=$($NVCC --version 2>/dev/null | sed -n 's/.*, V//p')" \
            "driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | head -n 1)"
        cat "$SCRATCH/device"
    } | paste -s - >"$SCRATCH/node"
    GB_PER_S=$(node gb_per_s "$SCRATCH/node") BUILD_SUM=$(node build "$SCRATCH/node")
    awk -v rate="$GB_PER_S" 'BEGIN { exit !(rate + 0 > 0) }' || die "$BANDWIDTH printed no gb_per_s=NUMBER"
}

keep_node() {
    mkdir -p "$KEEP"
    touch "$FACTS"
    for key in device arch sizes; do
        kept=$(node $key "$FACTS") now=$(node $key "$SCRATCH/node")
        [ "${kept:-$now}" = "$now" ] || die "$KEEP is for $key '$kept', not '$now': remove it, or set KEEP"
    done
    cat "$SCRATCH/node" >>"$FACTS"
    echo "$(node device "$FACTS") copies $GB_PER_S GB/s"
}

# What was skipped is tried again, and so is what failed with another build of patus.
pending() {
    plan | awk 'BEGIN { only = ENVIRON["ONLY"]; build = "build=" ENVIRON["BUILD_SUM"] }
                part == "facts" { done[$1] = $2 == "ok" || ($2 == "failed" && $3 == build); next }
                (!done[$1] || $1 ~ ENVIRON["AGAIN"]) && $1 ~ only' part=facts "$FACTS" part=plan -
}

run_batch() {
    [ ! -s "$SCRATCH/batch" ] || xargs -L 1 -P "$JOBS" sh bench/gpu/record.sh <"$SCRATCH/batch"
    : >"$SCRATCH/batch"
}

# Tuning a kernel that is known to be wrong would only use up the node's time.
is_known_wrong() {
    case $1 in tune/* | step/*) stencil=${1#*/} ;; *) return 1 ;; esac
    awk -v task="validate/${stencil%-double}/streamed" '$1 == task { status = $2 } END { exit status != "failed" }' \
        "$FACTS"
}

run_pending() {
    DEADLINE=$((BEGAN + SLICE))
    export ARCH ONLY AGAIN DEADLINE GB_PER_S BUILD_SUM
    pending >"$SCRATCH/pending"
    while read -r name lane rest; do
        [ "$lane" = shared ] || run_batch
        if is_known_wrong "$name"; then
            echo "$name waits until its stencil validates"
            continue
        fi
        echo "$name $lane $rest" >>"$SCRATCH/batch"
        [ "$lane" = shared ] || run_batch
    done <"$SCRATCH/pending"
    run_batch
}

# Prints the summary, and fails if a task has.
report() {
    [ -s "$FACTS" ] || die "$KEEP holds nothing to report"
    status=0
    plan | awk -v peer_target="$PEER_TARGET" -f bench/gpu/report.awk part=facts "$FACTS" part=plan - || status=$?
    mkdir -p "$RESULTS"
    for table in gpu.md gpu.csv; do
        cp "$SCRATCH/$table" "$KEEP/$table"
        cp "$SCRATCH/$table" "$RESULTS/$table"
    done
    echo "The results are in $RESULTS/gpu.md, and what the tasks printed is in $KEEP/log.txt."
    return $status
}

BEGAN=$(date +%s)
case $KEEP in /* | ./*) FACTS=$KEEP/facts.tsv ;; *) FACTS=./$KEEP/facts.tsv ;; esac # awk takes a=b for a variable
check_settings
SCRATCH=$(mktemp -d)
export SCRATCH
trap 'rm -rf "$SCRATCH"' EXIT
trap 'exit 130' HUP INT PIPE TERM
if [ "$SLICE" -gt 0 ]; then
    describe_node
    keep_node
    run_pending
fi
report
