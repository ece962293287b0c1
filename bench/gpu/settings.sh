# shellcheck shell=sh
# The variables of `make gpu-check`. Paths are from the top of the repository.

: "${KEEP:=build/gpu-check}" # what is done so far; the next slice goes on from a copy of this folder, on any like node
: "${RESULTS:=results}"      # where gpu.md and gpu.csv go
: "${SLICE:=540}"            # the seconds that one slice may take; 0 only writes the results, and needs no GPU
: "${ONLY:=.}"               # a regular expression for the names of the tasks to run, such as '^tune/heat3d'
: "${AGAIN:=^$}"             # and one for the tasks to run although they are done
: "${JOBS:=$(nproc)}"        # validations at a time; whatever is timed runs alone

: "${ARCH:=cuda}"            # or opencl
: "${BUDGET:=60s}"           # for tuning a stencil over many steps
: "${ONE_STEP_BUDGET:=30s}"  # and over one step
: "${SHORT_BUDGET:=12}"      # for the searches that only check compiling at run time
: "${LENGTH:=}"              # replaces the length of every axis in the suite
: "${ODD_2D:=nx=1031 ny=517}" # the sizes to validate at
: "${ODD_3D:=nx=139 ny=75 nz=61}"

: "${PATUS:=./patus}"
: "${NVCC:=nvcc}"
: "${BANDWIDTH:=}"           # a program that prints what bandwidth.cu does, for a device without CUDA
: "${SANITIZER:=compute-sanitizer}"
: "${PEERS=cupy jax triton torch}" # those that compile soonest come first
: "${PEER_PYTHON:=python3}"
: "${PEER_DEVICE:=gpu}"      # or cpu, to try the peers out
