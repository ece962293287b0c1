#!/bin/sh
# task.sh KIND STENCIL WORD...: does one task of plan.sh, in the empty folder $TMPDIR.
# Prints its findings as KEY=VALUE lines. Exits with 0, with 77 if it cannot be done here, or else it has failed.
# shellcheck disable=SC2086 # lists of sizes are split on purpose
set -eu
. bench/gpu/settings.sh
trap 'exit 143' TERM # which waits for the program that is running

STEPS=13 # several time tiles and a part of one, and past a check for convergence

skip() {
    echo "note=$*"
    exit 77
}

fail() {
    echo "note=$*"
    exit 1
}

# The first value of this key in what patus has printed, which has a member on each line.
member() {
    awk -v key="\"$1\":" '$1 == key { gsub(/[",]/, "", $2); print $2; exit }' "$TMPDIR/$2.json"
}

config() {
    awk '/}/ { inside = 0 } inside { gsub(/[", ]/, ""); sub(/:/, "="); printf "%s ", $0 } /"config":/ { inside = 1 }' \
        "$TMPDIR/$1.json"
    echo "($(member register_block "$1"))"
}

find_stencil() {
    case $1 in
    *-double) file=$TMPDIR/$1.stc && sed 's/float/double/g' "stencils/${1%-double}.stc" >"$file" ;;
    *) file=stencils/$1.stc && [ -f "$file" ] || file=bench/$1.stc ;;
    esac
}

# The first of two texts for a 2D stencil, and the second for a 3D one.
by_axes() {
    if grep -qw nz "$file"; then echo "$2"; else echo "$1"; fi
}

# Runs a command of patus on the stencil, and keeps its answer under the command's name.
ask() {
    verb=$1
    shift
    "$PATUS" "$verb" "$file" --arch="$ARCH" --json "$@" >"$TMPDIR/$verb.json"
}

validate() {
    sizes=$(by_axes "$ODD_2D" "$ODD_3D")
    ask run $sizes --steps=$STEPS --threads=2 "$@"
    echo "config=$(config run)"
    [ "$(member validation run)" = ok ] || fail "validation: $(member validation run)"
}

# A trial that fails validation cannot win, so `patus tune` succeeds all the same.
search_and_check() {
    status=0
    ask tune --outdir="$TMPDIR/tuned" "$@" || status=$?
    journal=$TMPDIR/tuned/tuning.jsonl
    [ ! -f "$journal" ] || { cat "$journal" >>"$KEEP/journals.jsonl" && sed -n '/"failure"/p' "$journal" >&2; }
    [ $status = 0 ] || exit 1
    printf '%s\n' "config=$(config tune)" "trials=$(member trials tune)" "failed_trials=$(member failed_trials tune)"
    ! grep -q '"failure": "validation failed' "$journal" || fail "a trial failed validation"
}

search() {
    sizes=$(by_axes "$ODD_2D" "$ODD_3D")
    search_and_check $sizes --steps=$STEPS --threads=2 --budget="$SHORT_BUDGET"
    [ "$(member failed_trials tune)" = 0 ] || fail "$(member failed_trials tune) trials failed"
}

# LENGTH STEPS BUDGET TARGET
tune() {
    sizes=$(by_axes "nx=$1 ny=$1" "nx=$1 ny=$1 nz=$1")
    ask explain $sizes --steps="$2"
    printf '%s\n' "size=$1^$(by_axes 2 3)" "steps=$2" "budget=$3" "target=$4" "bytes=$(member one_step_bytes explain)"
    search_and_check $sizes --steps="$2" --budget="$3"
    printf '%s\n' "default=$(member default_gpoints_per_s tune)" "rate=$(member gpoints_per_s tune)" \
        "tuning_seconds=$(member tuning_seconds tune)"
    awk -F '"seconds": ' '{ sum += $2 } END { print "trial_seconds=" sum }' "$journal"
}

step() {
    tune "$@"
}

# TOOL WORD...: racecheck's warnings, unlike its errors, leave the exit status alone.
run_sanitizer() {
    tool=$1 status=0
    shift
    "$SANITIZER" --tool "$tool" --error-exitcode 1 "$TMPDIR/out/bench" "$@" >"$TMPDIR/said" 2>&1 || status=$?
    cat "$TMPDIR/said" >&2
    ! grep -qi 'device not supported' "$TMPDIR/said" || skip "$SANITIZER does not support this device"
    [ $status = 0 ] || fail "$tool found errors"
    ! grep -q 'SUMMARY: [1-9]' "$TMPDIR/said" || fail "$tool found hazards"
}

sanitize() {
    command -v "$SANITIZER" >/dev/null || skip "$SANITIZER is not installed"
    [ "$ARCH" != opencl ] || [ "$SANITIZER" != compute-sanitizer ] || skip "compute-sanitizer is only for CUDA"
    "$PATUS" "$file" --arch="$ARCH" --outdir="$TMPDIR/out" "$@" >&2
    make -s -C "$TMPDIR/out" NVCC="$NVCC -lineinfo" bench >&2
    sizes=$(by_axes "nx=1031 ny=37" "nx=139 ny=53 nz=11") # small, but more than one default tile
    run_sanitizer memcheck $sizes --steps=$STEPS
    run_sanitizer racecheck $sizes --steps=$STEPS --no-validate
}

# PEER LENGTH STEPS
peer() {
    command -v "$PEER_PYTHON" >/dev/null || skip "$PEER_PYTHON is not installed"
    "$PEER_PYTHON" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' "$1" ||
        skip "$1 is not installed"
    PYTHONPATH=bench${PYTHONPATH:+:$PYTHONPATH} \
        "$PEER_PYTHON" bench/gpu/time_peer.py "$1" "$file" "$2" "$3" --patus="$PATUS" --device="$PEER_DEVICE"
}

kind=$1
find_stencil "$2"
shift 2
"$kind" "$@"
