"""The targets that this machine may lack, under qemu-user: NEON, and each processor that an `x86` kernel serves."""

import os
import platform
import re

import numpy as np
import pytest
from support import ROOT, execute, patus, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the emulators are for an x86-64 host")

# Between them: shifted columns, doubles, reductions, selects, library functions, several stages and lane shifts.
STENCILS = ["box27", "poisson", "srad"]
if os.environ.get("PATUS_FULL"):
    STENCILS = sorted(path.stem for path in (ROOT / "stencils").glob("*.stc"))


def build(name, arch, folder, compiler):
    """Returns the words that run the harness on a small domain."""
    stencil = ROOT / "stencils" / f"{name}.stc"
    sizes = ["nx=75", "ny=11"] + ["nz=6"] * ("nz" in stencil.read_text())
    patus(stencil, *sizes, "--arch", arch, "--unroll=1:2:1", "--outdir", folder)
    flags = "CFLAGS=-O1 -Wall -Wextra -Werror"
    execute("make", "-C", folder, "bench", f"CC={compiler}", flags, env={"MAKEFLAGS": ""})
    return [folder / "bench", *sizes, "--steps=3"]


@pytest.mark.parametrize("name", STENCILS)
def test_neon_validates(name, tmp_path):
    bench = build(name, "neon", tmp_path, os.environ["CC"].removesuffix("cc") + "aarch64-linux-gnu-gcc")
    assert "Validation OK." in execute("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *bench).stdout


def test_neon_is_refused_by_a_compiler_for_another_processor(tmp_path):
    done = patus("run", ROOT / "stencils/heat2d.stc", "nx=8", "ny=8", "--arch=neon", cwd=tmp_path, status=1)
    assert "64-bit Arm" in done.stderr


@pytest.mark.parametrize("name", STENCILS)
def test_one_x86_binary_picks_the_best_that_each_processor_has(name, tmp_path):
    bench = build(name, "x86", tmp_path, os.environ["CC"])
    assert "Validation OK." in execute(*bench).stdout
    for processor, expected in (("core2duo", "sse"), ("SandyBridge", "sse"), ("Haswell", "avx2")):
        log = tmp_path / f"{processor}.log"
        assert "Validation OK." in execute("qemu-x86_64", "-cpu", processor, "-d", "in_asm", "-D", log, *bench).stdout
        assert set(re.findall(r"IN: patus_of_\w+_piece\w+_(sse|avx2|avx512)\b", log.read_text())) <= {expected}
        assert expected == "sse" or "_avx2" in log.read_text()


def test_x86_has_the_bits_of_avx512(tmp_path):
    words = [ROOT / "stencils/box27.stc", "nx=75", "ny=11", "nz=6", "--steps=3"]
    grids = [run(tmp_path, *words, outputs=["u"], arch=arch)[1]["u"] for arch in ("x86", "avx512")]
    np.testing.assert_array_equal(*grids)
