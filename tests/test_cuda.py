"""CUDA kernels compile and link. Nothing here needs a GPU; what they compute is tested through OpenCL."""

import os
import re
import shutil

import pytest
from support import ROOT, execute, patus

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc on the PATH")
LIBRARY = sorted((ROOT / "stencils").glob("*.stc"))
SUITE = ["heat2d", "heat3d", "wave13", "iso25", "box27", "uxx1"]
STRICT = ["nvcc", "-O0", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"]
NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}


def generate(stencil, folder, *options):
    patus(stencil, "--arch=gpu", "--outdir", folder, *options)


@pytest.mark.parametrize("path", LIBRARY, ids=lambda path: path.stem)
def test_compiles_and_links_without_warnings(path, tmp_path):
    """Outside the suite, stencils are shallow and take the architectures in turn, unless PATUS_FULL=1."""
    full = path.stem in SUITE or os.environ.get("PATUS_FULL") == "1"
    numbers = (80, 90) if full else (80, 90)[LIBRARY.index(path) % 2 :][:1]
    generate(path, tmp_path, "--generate=kernel", *([] if full else ["depth=1", "--unroll=1"]))
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")
    architectures = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers]
    log = execute(*STRICT, *architectures, "-Xptxas=-v", "kernel.cu", "main.c", cwd=tmp_path, timeout=300).stderr
    assert "warning" not in log
    if path.stem in SUITE:
        assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}
        assert re.findall(r"properties for \w+_tiles\w+\s+(\d+) bytes stack frame", log) == ["0", "0"]


def test_run_without_a_device_gives_one_clear_error():
    done = patus("run", ROOT / "stencils" / "heat2d.stc", "nx=9", "ny=9", "--arch=gpu", env=NO_GPU, status=1)
    assert re.fullmatch(r"patus: error: there is no usable CUDA device \(.*\)\n", done.stderr)


def test_the_folder_builds_and_nvrtc_compiles_other_shapes(tmp_path):
    generate(ROOT / "stencils" / "fdtd2d.stc", tmp_path)
    execute("make", "NVCCFLAGS=-arch=sm_80", cwd=tmp_path, timeout=300)
    assert "no usable CUDA device" in execute(tmp_path / "bench", 9, 9, env=NO_GPU, status=1).stderr
    (tmp_path / "variant.cu").write_text(
        """#include "kernel.cu"
        int main() {
            patus_queue queue = {};
            const patus_variant variant = {3, 64, 1, 2, 1};
            char *text = patus_variant_text(&queue, &patus_of_fdtd2d_gpu, patus_of_fdtd2d_tile_text, variant);
            const char *code = patus_assemble(&queue, text, 90);
            puts(queue.status == PATUS_OK ? code + 1 : patus_device_problem);
        }"""
    )
    execute("nvcc", "-DPATUS_NVRTC", "variant.cu", "-lnvrtc", cwd=tmp_path)
    assert execute(tmp_path / "a.out").stdout.startswith("ELF")


def test_two_stencils_in_one_file_with_the_users_functions_link_into_c(tmp_path):
    (tmp_path / "own.h").write_text("#include <math.h>\nstatic inline float soft(float a) { return tanhf(a) / 2; }\n")
    stencils = "".join(
        f"""#pragma patus begin-stencil-specification
        stencil {name} (float grid u) {{ domainsize = (1 .. n, 1 .. n); t_max = 9;
            operation {{ u[x, y; t+1] = {body}; }} }}
        #pragma patus end-stencil-specification
        """
        for name, body in (
            ("one", "u[x-1, y; t] * u[x, y+1; t]"),
            ("two", "u[x+2, y; t]"),
            ("three", "soft(u[x, y; t]) + j0(x)"),
        )
    )
    (tmp_path / "host.c").write_text(f"int main(void) {{ static float u_0[99], u_1[99]; int n = 3;\n{stencils} }}\n")
    patus("host.c", "--embedded", "--architecture=NVIDIA CUDA", "--include=own.h", cwd=tmp_path)
    execute(*STRICT, "-Iout", "host_pp.c", "out/kernel.cu", cwd=tmp_path)
    assert execute(tmp_path / "a.out", env=NO_GPU, status=1).stderr.startswith("one: there is no usable CUDA device")
