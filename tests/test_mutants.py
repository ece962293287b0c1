"""A kernel with a fault in it must fail validation, and be caught by the check that is there for that fault."""

import re
import shutil

import pytest
from support import execute, patus

STENCIL = """
stencil lopsided (float grid u, const double grid c, double result r) {
    domainsize = (1 .. nx, 1 .. ny, 1 .. nz);
    iterate while t < 12;
    operation {
        u[x, y, z; t+1] = 0.11 * u[x-1, y, z; t] + 0.13 * u[x+2, y, z; t] + 0.17 * u[x, y-1, z; t]
                        + 0.19 * u[x, y+1, z; t] + 0.07 * u[x, y, z-1; t] + 0.23 * u[x, y, z+1; t]
                        - 0.05 * u[x, y, z; t-1] + c[x, y, z];
        r = sum(u[x, y, z; t+1]);
    }
}
"""
SIZES = ["nx=75", "ny=40", "nz=40", "depth=4", "cb_x=32", "cb_y=4", "cb_z=4", "--threads=2"]

# The file, what to replace in it and with what, and the check that must notice.
MUTANTS = {
    "offset": ("kernel.c", r"\[x \+ 2\]", "[x + 1]", "arithmetic"),
    "mirrored-offset": ("kernel.c", r"\[x - y_pitch_u\]", "[x + y_pitch_u]", "arithmetic"),
    "weight": ("kernel.c", r"0\.13f", "0.1301f", "arithmetic"),
    "nan": ("kernel.c", r"0\.13f", "NAN", "arithmetic"),
    "writes-nothing": ("kernel.c", r"patus_f_store(_first)?\(", "(void)(", "arithmetic"),
    "reduction": ("kernel.c", r"patus_d_gather\(PATUS_SUM", "patus_d_gather(PATUS_MAX", "arithmetic"),
    "skew-y": ("kernel.c", r"\.lean = \{\{4, 1, 1\}", ".lean = {{4, 0, 1}", "schedule"),
    "skew-z": ("kernel.c", r"\.lean = \{\{4, 1, 1\}", ".lean = {{4, 1, 0}", "schedule"),
    "skew-x": ("kernel.c", r"\.lean = \{\{4, 1, 1\}", ".lean = {{0, 1, 1}", "schedule"),
    # The first thread dawdles, so that the second is sure to overtake it.
    "missing-wait": (
        "patus_tiles.h",
        r"(static inline void patus_wait\(.*\n\{)",
        r"\1 for (volatile int i = 0; loop->worker->thread == 0 && i < 100000; i++); if (step) return;",
        "schedule",
    ),
    "stray-write": (
        "patus_run.h",
        r"kernel->traverse\(",
        "((float *)call->buffers[0])[-1] = 0, kernel->traverse(",
        "wrote outside",
    ),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    (folder / "case.stc").write_text(STENCIL)
    patus("case.stc", "--arch=generic", "--unroll=1", cwd=folder)
    execute("make", "-C", folder / "out")
    return folder / "out"


def test_the_kernel_itself_passes(sound):
    assert execute(sound / "bench", *SIZES).stdout.endswith("Validation OK.\n")


@pytest.mark.parametrize("name", MUTANTS)
def test_mutant_fails(name, sound, tmp_path):
    file, pattern, replacement, check = MUTANTS[name]
    folder = shutil.copytree(sound, tmp_path / "out")
    text, count = re.subn(pattern, replacement, (folder / file).read_text())
    assert count
    (folder / file).write_text(text)
    execute("make", "-C", folder)
    done = execute(folder / "bench", *SIZES, status=1)
    assert done.stdout.endswith("Validation failed.\n")
    assert check in done.stderr


def test_run_reports_a_wrong_kernel_and_writes_nothing(tmp_path):
    (tmp_path / "case.stc").write_text(
        "stencil s (float grid u) { initial { u[x; 0] = x; } operation { u[x; t+1] = sin(u[x; t]); } }"
    )
    (tmp_path / "u.npy").write_text("earlier")
    (tmp_path / "wrong.h").write_text("#define _GNU_SOURCE\n#include <math.h>\n#define sinf cosf\n")
    words = ["run", "case.stc", "x_max=40", "--arch=generic", "--out=u=u.npy", "--json"]
    done = patus(*words, cwd=tmp_path, env={"CFLAGS": f"-include {tmp_path}/wrong.h"}, status=1)
    assert '"validation": "failed"' in done.stdout and "arithmetic" in done.stderr
    assert (tmp_path / "u.npy").read_text() == "earlier"
    assert not list(tmp_path.glob("u.npy.*"))
