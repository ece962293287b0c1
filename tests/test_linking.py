"""Kernels inside other programs: both interfaces, from C, C++ and Fortran."""

import shutil

import numpy as np
import pytest
from support import PATUS, ROOT, execute, patus, run

CALLERS = ROOT / "tests" / "callers"
STRICT = ["-O2", "-Wall", "-Wextra", "-Werror", "-fopenmp"]
OUR_CASES = ["parity", "nested", "pitched", "allocated", "two_buffers", "errors", "denormals"]


def generate(folder, text, *options):
    (folder / "case.stc").write_text(text)
    patus("case.stc", *options, cwd=folder)
    return folder / "out"


def link_and_run(folder, name, source, *words, compiler="cc"):
    (folder / name).write_text(source)
    execute(compiler, "-fopenmp", "-Iout", name, *words, "-lm", "-o", "main", cwd=folder)
    return execute(folder / "main").stdout.split()


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    """Only kernel.c, under another name, and the headers beside it."""
    folder = tmp_path_factory.mktemp("callers")
    patus(CALLERS / "wave.stc", "--generate=kernel", "--kernel-file=renamed", "--outdir", folder)
    execute("cc", *STRICT, "-std=c11", "-c", "renamed.c", cwd=folder)
    for name in ("ours", "original"):
        execute("cc", *STRICT, "-I.", CALLERS / f"{name}.c", "renamed.o", "-lm", "-o", name, cwd=folder)
    return folder


@pytest.mark.parametrize("case", OUR_CASES)
def test_our_interface(case, callers):
    assert execute(callers / "ours", case).stdout == "ok\n"


def test_fewer_threads_than_asked_for(callers):
    assert execute(callers / "ours", "parity", env={"OMP_THREAD_LIMIT": "1"}).stdout == "ok\n"


def test_original_interface(callers):
    assert execute(callers / "original").stdout == "ok\n"


def test_original_interface_stops_on_an_error(callers):
    assert "wave: an array that is written overlaps another" in execute(callers / "original", "alias", status=1).stderr


@pytest.mark.parametrize(
    "command",
    [
        "cc -O0",
        "cc -Ofast -march=native -fopenmp",
        "cc -O1 -g -fopenmp -fsanitize=address,undefined",
        "clang -O3 -fopenmp",
    ],
)
def test_builds_under_the_users_flags(command, callers, tmp_path):
    words = [*command.split(), "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas", "-I."]
    execute(*words, "-c", "renamed.c", "-o", tmp_path / "kernel.o", cwd=callers)
    caller = [word for word in words if word != "-Ofast"]
    execute(*caller, CALLERS / "ours.c", tmp_path / "kernel.o", "-lm", "-o", tmp_path / "ours", cwd=callers)
    done = execute(tmp_path / "ours", "parity")
    assert (done.stdout, done.stderr) == ("ok\n", "")


@pytest.mark.parametrize("compiler", ["cc", "clang"])
@pytest.mark.parametrize("arch", ["generic", "sse", "avx", "avx2", "avx512", "x86"])
def test_generated_code_has_no_warnings(arch, compiler, tmp_path):
    name = {"generic": "life", "sse": "srad", "avx": "himeno", "avx2": "shallow", "avx512": "poisson"}.get(arch, "srad")
    patus(ROOT / "stencils" / f"{name}.stc", "--arch", arch, "--unroll=1:2:1", "--outdir", tmp_path)
    assert execute(compiler, *STRICT, "-c", "harness/table.c", cwd=tmp_path).stderr == ""


def test_two_kernels_in_one_cplusplus_program(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    tuned = ""
    for name, factor, arch in (("twice", 2, "generic"), ("thrice", 3, "cpu")):
        text = (
            f"stencil {name} (double grid new, double param class) {{ operation {{ new[x; t] *= {factor} * class; }} }}"
        )
        out = generate(tmp_path, text, "--arch", arch)
        for header in out.glob("*.h"):
            shutil.copy(header, project)
        shutil.copy(out / "kernel.c", project / f"{name}.c")
        shutil.copy(out / "kernel.h", project / f"{name}.h")
        tuned += (out / "tuned_params.h").read_text()
    (project / "tuned_params.h").write_text(tuned)
    execute("cc", *STRICT, "-c", "twice.c", "thrice.c", cwd=project)
    source = """
        #include "twice.h"
        #include "thrice.h"
        #include <cstdio>
        int main() {
            double u[2] = {1, 2}, *out;
            twice(&out, u, 1, 2);
            thrice(&out, u, 10, 2);
            std::printf("%g %g", u[0], out[1]);
        }
    """
    assert link_and_run(project, "main.cpp", source, *STRICT, "twice.o", "thrice.o", compiler="c++") == ["60", "120"]


def test_order_of_the_original_signature(tmp_path):
    text = """stencil s (float grid g(a0 .. a1, b0 .. b1)[3], const double grid unused, double param p[2], float grid h,
                         float result r) {
        domainsize = (d0 .. d1, b0 .. e1);
        t_max = n;
        operation {
            g[x, y; t+1; 0] = p[0] * g[x, y; t; 2]; g[x, y; t+1; 2] = g[x, y; t; 0]; h[x, y; t] = 1; r = sum(1);
        }
    }"""
    header = (generate(tmp_path, text, "--strategy=cacheblocked", "--unroll=2") / "kernel.h").read_text()
    outs = "float **g_0_1_out, float **g_2_1_out, float **h_0_0_out, "
    rest = (
        "float *g_0_0, float *g_2_0, float *g_0_1, float *g_2_1, double p_0, double p_1, float *h_0_0, float *r, "
        "int a0, int b0, int a1, int b1, int d0, int d1, int e1, int n"
    )
    assert f"void s({outs}{rest});" in header
    assert f"void s_parm({outs}{rest}, int cb_x, int cb_y, int chunk);" in header
    assert f"void initialize_s({rest});" in header


def test_fortran(tmp_path):
    text = """stencil Mix (double grid u(0 .. n+1, 1 .. m), const double grid U(1 .. n, 1 .. m), double param k,
                           double result total) {
        options { compatibility = Fortran; }
        domainsize = (1 .. n, 1 .. m);
        initial { u[x, y; 0] = x + 10 * y; U[x, y] = 100; }
        operation { u[x, y; t+1] = k * u[x+1, y; t] + U[x, y]; total = sum(u[x, y; t+1]); }
    }"""
    generate(tmp_path, text)
    source = """
        program main
          double precision :: old(0:4, 2), new(0:4, 2), c(3, 2), total
          call initialize_mix(old, new, c, 2d0, total, 3, 2)
          !$omp parallel
          call mix(old, new, c, 2d0, total, 3, 2)
          !$omp end parallel
          print '(3i6)', nint(new(1, 1)), nint(new(3, 2)), nint(total)
        end program
    """
    assert link_and_run(tmp_path, "main.f90", source, "out/kernel.c", compiler="gfortran") == ["124", "148", "816"]


EMBEDDED = """#include <stdio.h>
int main(void) {
    int n = 4, m = 2;
    float U_m1[6] = {0}, U_0[6] = {1, 2, 3, 4, 5, 6}, U_1[6] = {0}, k = 10, total, table[8] = {0}, w[2] = {1, 100};
    #pragma patus begin-stencil-specification
    stencil first (float grid U, float param k, float result total) {
        domainsize = (1 .. n);
        operation { U[x; t+1] = k * U[x+1; t] + U[x-1; t] - U[x; t-1]; total = sum(U[x; t+1]); }
    }
    #pragma patus end-stencil-specification
    #pragma omp parallel
    {
    #pragma patus begin-stencil-specification
    stencil second (float grid table, float param w[2]) {
        domainsize = (1 .. n, 1 .. m);
        operation { table[x, y; t] = w[0] * x + w[1] * y; }
    }
    #pragma patus end-stencil-specification
    }
    printf("%g %g %g %d", U_1[1], total, table[7], __LINE__);
}
"""


def test_embedded(tmp_path):
    (tmp_path / "sim.c").write_text(EMBEDDED)
    patus("sim.c", "--embedded", cwd=tmp_path)
    copy = (tmp_path / "sim_pp.c").read_text()
    assert link_and_run(tmp_path, "sim_pp.c", copy, *STRICT, "out/kernel.c") == ["31", "190", "204", "20"]
    patus("codegen-x", "sim.c", cwd=tmp_path)
    assert (tmp_path / "sim_pp.c").read_text() == copy


@pytest.mark.parametrize("suffix", ["f", "f90"])
def test_embedded_in_fortran(suffix, tmp_path):
    (tmp_path / f"sim.{suffix}").write_text("""
      program main
      real u(3), c(2), total
      u = 1; c = (/ 2, 30 /); n = 3
#pragma patus begin-stencil-specification (compatibility: Fortran)
stencil patus_scale (float grid u(1 .. n), float param c[2], float result total) {
    domainsize = (1 .. n);
    operation { u[x; t] = c[0] * u[x; t] + c[1] * x; total = sum(u[x; t]); }
}
#pragma patus end-stencil-specification
      print '(2i6)', nint(u(3)), nint(total)
      end
""")
    patus(f"sim.{suffix}", "--embedded", cwd=tmp_path)
    copy = tmp_path / f"sim_pp.{suffix}"
    assert "call patus_scale " in copy.read_text()
    assert link_and_run(tmp_path, copy.name, copy.read_text(), "out/kernel.c", compiler="gfortran") == ["92", "186"]


def test_embedded_errors_point_into_the_c_file(tmp_path):
    (tmp_path / "sim.c").write_text(EMBEDDED.replace("k * U", "kk * U"))
    assert "sim.c:8:33: error: unknown name 'kk'" in patus("sim.c", "--embedded", cwd=tmp_path, status=1).stderr
    (tmp_path / "sim.c").write_text(EMBEDDED)
    (tmp_path / "sim_pp.c").write_text("mine")
    assert "not written by patus" in patus("sim.c", "--embedded", cwd=tmp_path, status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["sim.c", "sim_pp.c"]


@pytest.mark.parametrize(
    "name, arch", [("x86_64", "generic"), ("x86_64 SSE asm", "sse"), ("arch/architectures.xml,x86_64 AVX", "avx")]
)
def test_original_flags(name, arch, tmp_path):
    flags = ["--create-prefetching=no", "--create-inline-asm", "--create-validation=yes", "--validation-tolerance=1e-5"]
    words = ["codegen", f"--stencil2={CALLERS / 'wave.stc'}", f"--architecture={name}", "--generate=benchmark,kernel"]
    patus(*words, *flags, "--outdir=old", cwd=tmp_path)
    patus(CALLERS / "wave.stc", "--arch", arch, "--outdir=new", cwd=tmp_path)
    assert (tmp_path / "old" / "kernel.c").read_text() == (tmp_path / "new" / "kernel.c").read_text()


def test_output_folder_targets(tmp_path):
    folder = tmp_path / "a $folder's name"
    patus(CALLERS / "wave.stc", "--strategy=cacheblocked", "--outdir", folder)
    execute("make", cwd=folder)
    text = execute("./bench", 30, 20, 5, 16, 4, 2, 1, "-o", cwd=folder).stdout
    assert "Performance:" in text and text.endswith("Validation OK.\n")
    _, grids = run(tmp_path, CALLERS / "wave.stc", "nx=30", "ny=20", "steps=5", outputs=["U"])
    np.testing.assert_array_equal(np.load(folder / "U.npy"), grids["U"])
    assert "usage: bench nx ny steps" in execute("./bench", 30, cwd=folder, status=2).stderr

    execute("make", "tune", "nx=64", "ny=48", "steps=4", "BUDGET=3", cwd=folder)
    assert '"nx": 64' in (folder / "tuning.json").read_text()
    assert execute("./bench", 64, 48, 4, cwd=folder).stdout.endswith("Validation OK.\n")
    execute("make", "clean", cwd=folder)
    assert not (folder / "bench").exists()


def test_example(tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "ripple", tmp_path / "ripple", ignore=shutil.ignore_patterns("out"))
    text = execute("make", f"PATUS={PATUS}", "NX=90", "NY=60", "STEPS=100", "BUDGET=4", cwd=folder).stdout
    _, grids = run(tmp_path, folder / "ripple.stc", "nx=90", "ny=60", outputs=["height"])
    gauge = np.float32(text.split("step 100: gauge ")[1].split()[0])
    assert gauge == grids["height"][30, 45] != 0
    assert (folder / "ripple.pgm").stat().st_size > 90 * 60
