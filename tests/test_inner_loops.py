"""Lane shifts of whole columns, strips, parts, and the defaults of a kernel that has no sizes."""

import json
import random
import re

import pytest
from oracle.compare import Problem, assert_same_bits
from support import ROOT, arch_environment, execute, patus


def column_stencil(seed):
    """Each offset along x has a sum over the same few rows, of one of two kinds; some offsets are beyond a vector."""
    chooser = random.Random(seed)
    real = ["float", "double"][seed // 2 % 2]
    rows = chooser.sample([(j, k) for j in (-1, 0, 1) for k in (-1, 0, 1)], 4)
    offsets = [-1, 0, 1, *chooser.sample([-17, -9, -3, -2, 2, 5, 8, 16, 19], chooser.randint(0, 1))]
    factor = chooser.choice(["", " * m[x{0:+}, y, z]"])
    terms = [
        f"{0.02 * (1 + n + (i == 0)):.2f} * u[x{i:+}, y{j:+}, z{k:+}; t]{factor.format(i)}"
        for i in offsets
        for n, (j, k) in enumerate(rows)
    ]
    return f"""stencil columns ({real} grid u, const {real} grid m) {{
        domainsize = (1 .. nx, 1 .. ny, 1 .. nz); t_max = 5;
        operation {{ u[x, y, z; t+1] = {" + ".join(terms)} - 0.1 * m[x, y, z] * u[x, y, z; t-1]; }}
    }}"""


@pytest.mark.parametrize("seed", range(6))
def test_shifted_columns_agree_with_the_interpreter_in_any_block(seed, tmp_path):
    arch = ["avx512", "avx2"][seed % 2]
    problem = Problem(column_stencil(seed), {"nx": 131 + seed, "ny": 7, "nz": 5}).with_noise()
    _, grids = problem.check(tmp_path, "--unroll=1", arch=arch)
    words = [f"--unroll={['2:1:1', '1:1:2', '1:2:1'][seed % 3]}", "depth=3", "cb_y=4", "cb_z=2", "strip=48", "part=2"]
    assert_same_bits(problem.run(tmp_path, *words, "--threads=2", "--no-validate", arch=arch)[1], grids)


@pytest.mark.parametrize("arch", ["avx2", "avx512", "neon"])
def test_a_box_loads_each_row_once(arch, tmp_path):
    patus(ROOT / "stencils/box27.stc", "--arch", arch, "--unroll=1", "--outdir", tmp_path)
    loop = re.search(r"do \{.*?\} while", (tmp_path / "kernel.c").read_text(), re.DOTALL)[0]
    assert (loop.count("patus_f_load("), loop.count("patus_f_shift(")) == (9, 2)


@pytest.mark.parametrize("arch", ["avx2", "avx512"])
def test_shifted_columns_read_nothing_outside_dense_arrays(arch, tmp_path):
    patus(ROOT / "stencils/box27.stc", "--arch", arch, "--unroll=1:1:2", "--outdir", tmp_path)
    (tmp_path / "main.c").write_text(
        """#include "kernel.h"
        #include <stdlib.h>
        int main(void) {
            for (int nx = 1; nx < 120; nx++) {
                float *out, *a = calloc((nx + 2) * 4 * 6, 4), *b = calloc((nx + 2) * 4 * 6, 4);
                box27(&out, a, b, nx, 2, 4);
                free(a), free(b);
            }
        }"""
    )
    flags = [*arch_environment(arch)["CFLAGS"].split(), "-O1", "-fopenmp", "-fsanitize=address"]
    execute("cc", *flags, "main.c", "kernel.c", "-lm", cwd=tmp_path)
    assert execute(tmp_path / "a.out").stderr == ""


def test_a_kernel_without_sizes_fits_its_default_to_the_domain_unless_it_is_changed(tmp_path):
    patus(ROOT / "stencils/heat3d.stc", "--unroll=1", "--outdir", tmp_path)
    (tmp_path / "main.c").write_text(
        """#include "kernel.c"
        static void show(long side, const heat3d_config *config) {
            patus_plan plan;
            patus_plan_init(&plan, &patus_of_heat3d_this, (long[]){side, side, side}, config);
            printf("%d ", plan.config[PATUS_TUNABLES + 1]);
        }
        int main(void) {
            heat3d_config config = heat3d_tuned_config();
            printf("%d ", config.cb_x);
            show(2000, NULL), show(30, NULL);
            config.threads = 3;
            show(30, &config);
            config.depth++;
            show(30, &config);
        }"""
    )
    execute("cc", "-fopenmp", "main.c", "-lm", cwd=tmp_path)
    generated, large, small, with_threads, changed = map(int, execute(tmp_path / "a.out").stdout.split())
    assert generated == large == changed > small == with_threads >= 30


def test_a_record_without_strip_and_part_runs_with_both_off(tmp_path):
    words = [ROOT / "stencils/heat2d.stc", "nx=4096", "ny=300", "--steps=8", "--unroll=1", "--threads=2"]
    patus("tune", *words, "--budget=1", "part=512", cwd=tmp_path)
    record = json.loads((tmp_path / "out/tuning.json").read_text())
    del record["config"]["strip"], record["config"]["part"]
    (tmp_path / "old.json").write_text(json.dumps(record))
    config = json.loads(patus("explain", *words, "--tuning=old.json", "--json", cwd=tmp_path).stdout)["config"]
    assert config == {**record["config"], "strip": 0, "part": 0}
