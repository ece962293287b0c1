"""The pipeline of time tiles under ThreadSanitizer, with more threads than cores."""

import os

import pytest
from support import ROOT, execute, patus

# The sanitizer sees vectors of up to 16 bytes, and learns of OpenMP's barriers from LLVM's runtime.
BUILD = ["make", "CC=clang", "CFLAGS=-O1 -g -fsanitize=thread"]
THREADS = min(2 * len(os.sched_getaffinity(0)) + 1, 17)
SIZES = {
    "stencils/wave13.stc": ["nx=21", "ny=19", "nz=23", "cb_z=5"],
    "tests/cases/ripple.stc": ["nx=45", "ny=38"],
    "tests/cases/torus.stc": ["nx=21", "ny=19", "nz=23", "cb_z=5"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all, so that the harness is compiled once."""
    return tmp_path_factory.mktemp("races")


def bench(folder, stencil, *words, status=0):
    words = [*SIZES[stencil], *words, "--steps=9", f"--threads={THREADS}"]
    env = {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1 halt_on_error=1"}
    return execute(folder / "bench", *words, env=env, status=status)


@pytest.mark.parametrize("stencil", SIZES)
def test_tiles_do_not_race(stencil, folder):
    patus(ROOT / stencil, "--arch=sse", "--unroll=1", "--strategy=timetiled", "--outdir", folder)
    execute(*BUILD, cwd=folder)
    for depth, rows in ((2, 1), (4, 3), (9, 8)):
        done = bench(folder, stencil, f"depth={depth}", "cb_x=16", f"cb_y={rows}")
        assert done.stdout.endswith("Validation OK.\n") and done.stderr == ""


def test_a_wait_that_orders_nothing_is_noticed(folder):
    patus(ROOT / "stencils/wave13.stc", "--arch=sse", "--unroll=1", "--outdir", folder)
    tiles = folder / "patus_tiles.h"
    tiles.write_text(tiles.read_text().replace("__ATOMIC_RELEASE", "__ATOMIC_RELAXED"))
    execute(*BUILD, cwd=folder)
    assert "data race" in bench(folder, "stencils/wave13.stc", "depth=4", "cb_x=16", "cb_y=3", status=66).stderr
