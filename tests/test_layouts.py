"""A layout changes where cells are, and never their values."""

import json
import random
import sys

import pytest
from oracle.compare import Problem, assert_same_bits
from support import ROOT, execute, patus, run

WAYS = ["cell", "vector", "row"]
BOX = "(-1 .. nx+2, -1 .. ny+2)"

# Members with different numbers of levels, an array of grids, both types, a wall, a source and a fixed subscript.
MIXED = f"""
stencil mixed (float grid u{BOX}, float grid v{BOX}, const float grid c{BOX}, double grid w{BOX}[2],
               float grid alone, double result r)
{{
    domainsize = (1 .. nx, 1 .. ny);
    t_max = 7;
    operation {{
        sequence ({{ v[x, y; t] = 0.5 * v[x, y; t] + 0.2 * u[x+2, y-1; t] - 0.1 * c[x-1, y] + c[0, y] / 7;
                     w[x, y; t+1; 0] = 0.3 * w[x-2, y; t; 1] + 0.4 * u[x, y+1; t-1];
                     w[x, y; t+1; 1] = 0.6 * w[x+1, y+2; t; 0] - alone[x-1, y; t] / 5; }},
                  {{ u[x, y; t+1] = 0.3 * u[x, y; t-1] + 0.2 * v[x-1, y; t] + 0.1 * w[x+1, y; t+1; 1];
                     alone[x, y; t+1] = 0.9 * v[x, y; t];
                     r = sum(u[x, y; t+1]); }});
        u[2, 1; t+1] += sin(t);
    }}
    boundaries {{ periodic x; u[x, 0; t+1] = u[x, 1; t+1]; }}
}}"""
PAIR = """
stencil pair (double grid a(0 .. nx+1, 1 .. ny), double grid b(0 .. nx+1, 1 .. ny))
{
    domainsize = (1 .. nx, 1 .. ny);
    operation { a[x, y; t] += 2 * b[x-1, y; t] - b[x+1, y; t]; }
}"""


def mixed_layout(kind, by):
    return f"Arch {kind}\nStruct one By {by}  Field fp v  Field fp u  Field fp c\nStruct two By {by} Field dp w\n"


@pytest.mark.parametrize("arch", ["sse", "avx2", "avx512", "opencl"])
def test_every_layout_gives_the_same_bits(arch, tmp_path):
    chooser = random.Random(arch)
    problem = Problem(MIXED, {"nx": 107, "ny": 9}).with_noise(borders_differ=arch == "avx2")
    words = ["--strategy=gpu"] if arch == "opencl" else ["depth=3", "cb_x=64", "cb_y=2", "--threads=2"]
    report, separate = problem.check(tmp_path, *words, "--unroll=1", arch=arch)
    for by in WAYS:
        (tmp_path / "my.layout").write_text(mixed_layout("gpu" if arch == "opencl" else "cpu", by))
        unroll = chooser.choice(["1", "2:1", "1:2"])
        other, grids = problem.run(tmp_path, *words, "--layout=my.layout", f"--unroll={unroll}", arch=arch)
        assert (other["layout"], other["validation"]) == (f"v u c by {by}; w by {by}", "ok")
        assert_same_bits(grids, separate)
        assert other["results"] == pytest.approx(report["results"], rel=1e-12)


@pytest.mark.parametrize("by", ["cell", "vector"])
def test_rows_of_every_length(by, tmp_path):
    (tmp_path / "case.stc").write_text(MIXED)
    (tmp_path / "my.layout").write_text(mixed_layout("cpu", by))
    patus("case.stc", "--layout=my.layout", "--unroll=1", cwd=tmp_path)
    execute("make", "CC=clang" if by == "cell" else "CC=gcc", "CFLAGS=-O1 -Wall -Wextra -Werror", cwd=tmp_path / "out")
    for nx in (*range(2, 20), 63, 64, 65, 130):
        assert execute(tmp_path / "out" / "bench", nx, 3, "--threads=1").stdout.endswith("Validation OK.\n")


def test_the_part_for_another_kind_of_target_is_not_used(tmp_path):
    (tmp_path / "my.layout").write_text(
        "\ufeff// für GPUs\r\nArch cpu\r\nArch gpu Struct s Field dp a Field dp b /* both */\r\n"
    )
    assert run(tmp_path, PAIR, "nx=5", "ny=2", "--layout=my.layout")[0]["layout"] == "separate arrays"


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("Struct s Field fp u", "1:1", "expected 'Arch'"),
        ("Arch tpu", "1:6", "expected 'cpu' or 'gpu'"),
        ("Arch cpu Field fp u", "1:16", "needs a 'Struct'"),
        ("Arch cpu Struct s By plane Field fp u", "1:22", "'cell' or 'vector' or 'row'"),
        ("Arch cpu Struct s", "1:18", "expected 'Field'"),
        ("Arch cpu Struct s Field fp alon", "1:28", "did you mean 'alone'?"),
        ("Arch cpu Struct s Field dp u", "1:28", "needs 'fp'"),
        ("Arch gpu Struct s Field fp u\nStruct t Field fp u", "2:19", "in 's' already"),
        ("Arch cpu Struct s Field fp u Field dp w", "1:39", "one type and equal extents"),
        ("Arch cpu Struct s Field fp u Field fp alone", "1:39", "one type and equal extents"),
    ],
)
def test_a_bad_file_is_refused(text, place, message, tmp_path):
    (tmp_path / "case.stc").write_text(MIXED)
    (tmp_path / "my.layout").write_text(text)
    for command in ([], ["check"]):
        errors = patus(*command, "case.stc", "--layout=my.layout", cwd=tmp_path, status=1).stderr
        assert errors.startswith(f"my.layout:{place}: error: ") and message in errors
    assert not (tmp_path / "out").exists()


def generate_pair(folder, by, *options):
    (folder / "case.stc").write_text(PAIR)
    (folder / "my.layout").write_text(
        "".join(f"Arch {kind} Struct s By {by} Field dp a Field dp b\n" for kind in ("cpu", "gpu"))
    )
    patus("case.stc", "--layout=my.layout", "--unroll=1", *options, cwd=folder)
    return folder / "out"


@pytest.mark.parametrize(
    ("by", "cell"), [("cell", "cells[y][x][m]"), ("vector", "cells[y][x / 8][m][x % 8]"), ("row", "cells[y][m][x]")]
)
def test_callers_own_arrays_and_accessors(by, cell, tmp_path):
    shape = {"cell": "[3][42][2]", "vector": "[3][6][2][8]", "row": "[3][2][42]"}[by]
    out = generate_pair(tmp_path, by)
    (out / "main.c").write_text(
        f"""#include "kernel.h"
        #include <assert.h>
        static double cells{shape}, dense[3][42];
        static double *at(int x, int y, int m) {{ return &{cell}; }}
        int main(void) {{
            pair_plan *plan;
            pair_grids grids;
            assert(!pair_create(&plan, &(pair_sizes){{.nx = 40, .ny = 3}}, NULL));
            pair_describe(plan, &grids);
            grids.a.level[0] = grids.b.level[0] = at(0, 0, 0);
            assert(pair_run(plan, &grids, NULL, 1, 1, NULL) == PATUS_ALIASED);
            grids.b.level[0] = at(0, 0, 1);
            for (int i = 0; i < 126; i++)
                dense[i / 42][i % 42] = i * i;
            pair_pack(&grids.b.layout, grids.b.level[0], dense);
            assert(!pair_run(plan, &grids, NULL, 1, 1, NULL));
            pair_unpack(&grids.a.layout, grids.a.newest, dense);
            for (int i = 0, x, y; x = i % 42, y = i / 42, i < 126; i++) {{
                assert(*at(x, y, 1) == i * i && *at(x, y, 0) == dense[y][x]);
                assert(&grids.a.newest[pair_index(&grids.a.layout, x, y + 1)] == at(x, y, 0));
                assert(dense[y][x] == (x % 41 ? 2 * (i - 1) * (i - 1) - (i + 1) * (i + 1) : 0));
            }}
            pair_destroy(plan);
        }}"""
    )
    execute("cc", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover", "main.c", "kernel.c", "-lm", cwd=out)
    execute(out / "a.out")


@pytest.mark.parametrize(("by", "arch"), [("cell", "cpu"), ("vector", "cpu"), ("vector", "opencl")])
def test_python(by, arch, tmp_path):
    out = generate_pair(tmp_path, by, f"--arch={arch}")
    execute("make", "python", cwd=out)
    script = f"""if True:
        import numpy as np, pair_kernel, pytest
        plan, b = pair_kernel.Plan(nx=20, ny=3), np.arange(66.0).reshape(3, 22) ** 2
        grids, expected = plan.allocate(), np.pad(2 * b[:, :-2] - b[:, 2:], ((0, 0), (1, 1)))
        on_device = {arch == "opencl"}
        plan.upload(grids, b=b) if on_device else grids.pack(b, "b")
        plan.run(grids, 1)
        assert ((plan.download(grids, "a") if on_device else grids.unpack("a")) == expected).all()
        with pytest.raises((TypeError, pair_kernel.Error)):
            plan.wrap(a=b.copy(), b=b)
        if {by == "cell"}:
            own = np.stack([0 * b, b], axis=-1)
            plan.run(plan.wrap(a=own[..., 0], b=own[..., 1]), 1)
            assert (own[..., 0] == expected).all() and (grids["a"] == expected).all()
        """
    execute(sys.executable, "-c", script, cwd=out)


@pytest.mark.parametrize("by", WAYS)
def test_fortran(by, tmp_path):
    out = generate_pair(tmp_path, by)
    (out / "main.f90").write_text(
        """program main
            use pair_kernel
            type(pair_plan) :: plan
            type(pair_grids) :: grids
            real(8) :: dense(0:21, 3)
            real(8), pointer :: a(:, :)
            integer :: i, status
            call pair_create(plan, pair_sizes(20, 3))
            call pair_allocate(plan, grids)
            call pair_pack(grids, pair_grid_b, reshape([(dble(i)**2, i = 0, 65)], [22, 3]))
            call pair_run(plan, grids, pair_default_params(plan), 1, 1)
            call pair_unpack(grids, pair_grid_a, dense)
            a => pair_view(grids, pair_grid_a, status=status)
            print *, int(dense(10, 2)), status /= 0
            if (status == 0) print *, all(a == dense)
        end program"""
    )
    execute("cc", "-O1", "-c", "kernel.c", cwd=out)
    execute("gfortran", "-fcheck=all", "patus_binding.f90", "pair_kernel.f90", "main.f90", "kernel.o", cwd=out)
    assert execute(out / "a.out").stdout.split() == [str(2 * 31**2 - 33**2), *(["T"] if by == "vector" else ["F", "T"])]


def test_auto_times_the_candidates_and_writes_the_winner(tmp_path):
    words = [ROOT / "stencils" / "srad.stc", "nx=200", "ny=50", "--steps=4", "--unroll=1"]
    report = json.loads(patus("tune", *words, "--layout=auto", "--budget=1", "--json", cwd=tmp_path).stdout)
    assert list(report["layouts"]) == [f"image c by {by}" for by in reversed(WAYS)]
    assert report["layouts"].get(report["layout"], 1) >= 1
    again = patus("explain", *words, "--layout=out/layout.txt", "--json", cwd=tmp_path)
    assert json.loads(again.stdout)["layout"] == report["layout"]
    assert "only `patus tune`" in patus("run", *words, "--layout=auto", status=2).stderr
