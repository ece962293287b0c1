#!/bin/bash
# Tunes a stencil on a compute node, and leaves the kernel, the record and the report in FOLDER:
#
#     sbatch tune.sbatch FOLDER FILE.stc NAME=VALUE... [options of patus tune]
#
# PATUS names the program, if it is not on the PATH. BUDGET should be about three minutes less than --time.
#SBATCH --job-name=patus-tune
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --exclusive
#SBATCH --time=00:15:00
#SBATCH --signal=B:TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

patus=${PATUS:-patus}
folder=${1:?usage: sbatch tune.sbatch FOLDER FILE.stc NAME=VALUE...}
shift

# A job that was requeued goes on from its journal.
if ((${SLURM_RESTART_COUNT:-0} > 0)); then
    set -- "$@" --resume
fi

# Slurm warns only this shell that time is short. Passed on, the signal makes the tuner keep the best so far.
"$patus" tune --outdir="$folder" --budget="${BUDGET:-12m}" "$@" &
tuner=$!
trap 'kill -TERM "$tuner" 2>/dev/null || true' TERM
# A signal ends a `wait` early.
while kill -0 "$tuner" 2>/dev/null; do
    wait "$tuner" || true
done
wait "$tuner"

# The report's measurements must be taken here. A node without gnuplot still stores them.
"$patus" report "$folder" || echo "To draw the page, run 'patus report $folder' on the login node." >&2
