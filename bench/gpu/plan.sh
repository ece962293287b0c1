# shellcheck shell=sh
# The tasks of `make gpu-check`, the most important first. A line has a task's name, whose first part is its kind,
# then `shared` or `alone`, the seconds without which it is not worth starting, and its words for task.sh.

# Name, length of an axis, steps, and the target over many steps, as a multiple of the one-step roofline.
SUITE='heat2d 8192 100 -
heat3d 512 40 2
wave13 512 40 -
iso25 512 40 -
box27 512 40 -
uxx1 384 1 -'
DOUBLES='heat2d-double 8192 100 5
wave13-double 512 40 1.2
box27-double 512 40 1.0'
ONE_STEP_TARGET=0.85
# shellcheck disable=SC2034 # for the report
PEER_TARGET=2

# Between them: walls and a source, an absorbing rim, periodic axes, reductions, and stopping early.
SANITIZED='heat3d wave13_walls fdtd2d life shallow poisson himeno'
SEARCHED='heat2d heat3d wave13 shallow'

library() {
    for file in stencils/*.stc; do
        basename "$file" .stc
    done
}

# A budget of trials has no time that is known beforehand.
seconds_for() {
    case $1 in
    *s | *m | *h) awk -v time="$1" 'BEGIN { print int(time * (time ~ /h/ ? 3600 : time ~ /m/ ? 60 : 1)) + 5 }' ;;
    *) echo 1 ;;
    esac
}

plan_defaults() {
    for name in $(library); do
        echo "validate/$name/streamed shared 1 $name"
        echo "validate/$name/gpu shared 1 $name --strategy=gpu"
    done
}

plan_shapes() {
    for name in $(library); do
        rows=$(! grep -qw nz "stencils/$name.stc" || echo cb_y=24)
        echo "validate/$name/depth-2 shared 1 $name depth=2 cb_x=32 planes=8 $rows"
        echo "validate/$name/depth-3 shared 1 $name depth=3 planes=16"
        echo "validate/$name/gpu-64x2 shared 1 $name --strategy=gpu cbx=2 block_x=64 block_y=2"
    done
}

plan_sanitizer() {
    for name in $SANITIZED; do
        echo "sanitize/$name/streamed shared 1 $name"
    done
    echo "sanitize/poisson/gpu shared 1 poisson --strategy=gpu"
}

plan_searches() {
    for name in $SEARCHED; do
        echo "search/$name shared $(seconds_for "$SHORT_BUDGET") $name"
    done
}

# Takes a regular expression for the targets.
plan_many_steps() {
    printf '%s\n' "$DOUBLES" "$SUITE" | awk -v targets="$1" '$3 > 1 && $4 ~ targets' |
        while read -r name length steps target; do
            echo "tune/$name alone $(seconds_for "$BUDGET") $name ${LENGTH:-$length} $steps $BUDGET $target"
        done
}

plan_one_step() {
    echo "$SUITE" | while read -r name length _; do
        echo "step/$name alone $(seconds_for "$ONE_STEP_BUDGET") $name ${LENGTH:-$length} 1 $ONE_STEP_BUDGET" \
            "$ONE_STEP_TARGET"
    done
}

plan_peers() {
    for peer in $PEERS; do
        echo "$SUITE" | while read -r name length steps _; do
            echo "peer/$name/$peer alone 1 $name $peer ${LENGTH:-$length} $steps"
        done
    done
}

plan() {
    plan_searches
    plan_sanitizer
    plan_defaults
    plan_many_steps '[0-9]'
    plan_one_step
    plan_many_steps '-'
    plan_peers
    plan_shapes
}
