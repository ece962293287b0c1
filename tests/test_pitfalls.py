"""Kinds of wrong answer that stencil compilers are known to give, each as its smallest case."""

import itertools
import json
import os

import numpy as np
import pytest
import support
from oracle.compare import Problem, assert_same_bits

STAR = """
stencil star (float grid u)
{
    domainsize = (1 .. nx, 1 .. ny, 1 .. nz);
    t_max = 3;
    operation {
        u[x, y, z; t+1] = 0.21 * u[x, y, z; t] - 0.13 * u[x, y, z; t-1] + { r = -2..2 : r != 0 } sum(
            (3 + r) / 50 * u[x+r, y, z; t] + (4 - r) / 70 * u[x, y+r, z; t] + (9 + r) / 190 * u[x, y, z+r; t]);
    }
}"""
STAGES = """
stencil stages (double grid u, double grid v)
{
    domainsize = (1 .. nx, 1 .. ny);
    t_max = 40;
    operation {
        sequence ({ v[x, y; t] = 0.5 * u[x+1, y-1; t] + 0.3 * u[x, y+1; t] + 0.2 * v[x, y; t]; },
                  { u[x, y; t+1] = 0.6 * v[x-1, y+1; t] + 0.4 * v[x, y-2; t]; });
    }
    boundaries { u[x, 0; t+1] = u[x, 1; t+1]; }
}"""
BLOCKS = {"simple": [], "cacheblocked": ["cb"], "cacheblocked2": ["cbv", "cbw"], "timetiled": ["cb"]}


def line(body, arguments="float grid u", steps=1):
    return f"stencil line ({arguments}) {{ domainsize = (1 .. n); t_max = {steps}; operation {{ {body} }} }}"


def build_bench(folder, text, *options, env=None):
    """Compiles once. The function returned runs a schedule, which must match the simplest one bit for bit."""
    (folder / "case.stc").write_text(text)
    support.patus("case.stc", *options, cwd=folder, env=env)
    support.execute("make", cwd=folder / "out", env=env)

    def validates(steps, threads=2, env=None, **values):
        words = [f"{name}={value}" for name, value in values.items()]
        command = ["./bench", *words, "--steps", steps, "--threads", threads]
        return support.execute(*command, cwd=folder / "out", env=env, timeout=30).stdout.endswith("Validation OK.\n")

    return validates


def blocks(strategy, size, axes="xyz"):
    """Blocks of one size; an inner level gets a size that does not divide it."""
    sizes = zip(BLOCKS[strategy], (size, size // 2 + 1), strict=False)
    other = {"depth": size % 4 + 1} if strategy == "timetiled" else {"chunk": size % 4 + 1}
    return {f"{name}_{axis}": value for name, value in sizes for axis in axes} | other


@pytest.mark.parametrize("strategy", support.STRATEGIES)
def test_remainders_of_every_block_and_unrolling(strategy, tmp_path):
    validates = build_bench(tmp_path, STAR, f"--strategy={strategy}", "--unroll=1,2,4:1:1,1:3:1,1:1:4")
    for size, unroll in itertools.product(range(1, 15), range(5)):
        assert validates(5, nx=13, ny=13, nz=13, unroll=unroll, **blocks(strategy, size))


@pytest.mark.parametrize("arch", support.ARCHS)
def test_rows_of_every_length_and_domains_smaller_than_the_halo(arch, tmp_path):
    validates = build_bench(tmp_path, STAR, f"--arch={arch}", "--unroll=1,2", env=support.arch_environment(arch))
    shapes = [*itertools.product((1, 2, 3), repeat=3), *((length, 3, 2) for length in range(4, 50))]
    for (nx, ny, nz), unroll in itertools.product(shapes, range(2)):
        assert validates(4, nx=nx, ny=ny, nz=nz, unroll=unroll, depth=3)


@pytest.mark.parametrize("arch", ["sse", "avx2", "avx512"])
def test_streaming_stores_are_fenced_and_change_no_bit(arch, tmp_path):
    env = support.arch_environment(arch)
    validates = build_bench(
        tmp_path, STAGES, f"--arch={arch}", "--unroll=1,2:2", "streaming=1", "prefetch=256", env=env
    )
    for nx, unroll, depth in itertools.product((70, 131, 256), range(2), (1, 3)):
        assert validates(9, 3, nx=nx, ny=33, unroll=unroll, depth=depth, cb_y=4, padding=nx % 64)
    code = support.execute("cc", "-O1", "-S", "-o", "-", "kernel.c", cwd=tmp_path / "out").stdout
    assert "movntpd" in code and "sfence" in code


@pytest.mark.parametrize("size", [1, 2, 3])
def test_tiny_domain_has_right_values(size, tmp_path):
    Problem(STAR, {"nx": size, "ny": size, "nz": size}).with_noise().check(tmp_path, "--threads=4")


@pytest.mark.parametrize("empty", ["nx", "nz"])
def test_empty_domain_changes_nothing(empty, tmp_path):
    problem = Problem(STAR, {"nx": 5, "ny": 4, "nz": 3, empty: 0}).with_noise(borders_differ=False)
    _, grids = problem.run(tmp_path)
    assert_same_bits(grids, {"u": problem.inputs["u"].astype(np.float32)})


@pytest.mark.parametrize("side", "+-")
def test_depths_that_do_not_divide_the_steps(side, tmp_path):
    text = f"""stencil one_sided (double grid u) {{ domainsize = (1 .. nx, 1 .. ny); t_max = 7;
        operation {{ u[x, y; t+1] = 0.5 * u[x{side}1, y; t] + 0.3 * u[x, y{side}2; t] + 0.2 * u[x, y; t-1]; }} }}"""
    Problem(text, {"nx": 37, "ny": 19}).with_noise().check(tmp_path, "depth=5", "cb_x=8", "cb_y=3")
    validates = build_bench(tmp_path, text)
    for depth, block, threads in itertools.product((2, 3, 5, 16), (1, 3, 8, 100), (1, 3)):
        assert validates(7, threads, nx=37, ny=19, depth=depth, cb_x=block, cb_y=block)


def test_three_steps_and_then_four_are_seven(tmp_path):
    problem = Problem(line("u[x; t+1] = 0.7 * u[x-1; t] + 0.2 * u[x+2; t];"), {"n": 29}, steps=7)
    _, at_once = problem.with_noise(borders_differ=False).run(tmp_path)
    for problem.steps in (3, 4):
        _, problem.inputs = problem.run(tmp_path)
    assert_same_bits(problem.inputs, at_once)


def test_fixed_border_is_read_at_every_step(tmp_path):
    text = line("u[x; t+1] = u[x-1; t] + 10 * u[x+1; t];", steps=2)
    _, grids = support.run(tmp_path, text, inputs={"u": np.array([1.0, 0, 0, 2])}, outputs=["u"])
    assert grids["u"].tolist() == [1, 201, 21, 2]


def test_division_is_real_and_remainders_take_the_sign_of_the_divisor(tmp_path):
    body = "r[x; t; 0] = 1/2; r[x; t; 1] = x/4; r[x; t; 2] = (x-5) % 3; r[x; t; 3] = x % -3; r[x; t; 4] = n/8 + t/2;"
    body += "r[x; t; 5] = x/49 == 1; r[x; t; 6] = x % 49 == 0; r[x; t; 7] = floor(x/n * 3); r[x; t; 8] = n*n*n*n*n;"
    _, grids = support.run(tmp_path, line(body, "double grid r[9]"), "n=99", outputs=["r"])
    x = np.arange(1, 100)
    expected = [0.5, x / 4, (x - 5) % 3, x % -3, 12.875, x == 49, x % 49 == 0, x // 33, 99**5]
    np.testing.assert_array_equal(grids["r"], np.broadcast_arrays(*expected))


def test_literal_does_not_widen_a_float_kernel(tmp_path):
    u = np.random.default_rng(0).random(1001, np.float32)
    _, grids = support.run(tmp_path, line("u[x; t+1] = 0.1 * u[x; t];"), inputs={"u": u}, outputs=["u"])
    assert (np.float32(0.1) * u != (0.1 * u.astype(np.float64)).astype(np.float32)).any()
    assert_same_bits(grids, {"u": np.float32(0.1) * u})


def test_nan_and_infinity_survive_and_denormals_are_flushed(tmp_path):
    body = "r[x; t; 0] = 0 * u[x]; r[x; t; 1] = u[x] - u[x]; r[x; t; 2] = u[x] != u[x]; r[x; t; 3] = 1 / u[x];"
    text = line(body + "r[x; t; 4] = u[x] * 1e-10;", "const float grid u, float grid r[5]")
    nan, inf = np.nan, np.inf
    _, grids = support.run(tmp_path, text, inputs={"u": np.tile([nan, inf, 0, 2**-100], 9)}, outputs=["r"])
    expected = [[nan, nan, 0, 0], [nan, nan, 0, 0], [1, 0, 0, 0], [nan, 0, inf, 2.0**100], [nan, inf, 0, 0]]
    np.testing.assert_array_equal(grids["r"], np.tile(expected, 9))


def test_names_that_c_reserves(tmp_path):
    grids = "y0 j1 do new half step in u U errno linux NULL main".split()
    arguments = ", ".join(f"float grid {name}" for name in grids)
    body = " ".join(f"{a}[x; t+1] = goto * {a}[x-1; t] - I * {b}[x+1; t];" for a, b in itertools.pairwise(grids))
    text = f"""stencil names ({arguments}, float param default = 0.4, float param I, double result return) {{
        domainsize = (1 .. long); t_max = while_; operation {{ float goto = default; {body} return = sum(goto); }} }}"""
    Problem(text, {"long": 21, "while_": 3, "I": 0.3}).with_noise().check(tmp_path)


def test_names_that_a_kernel_could_derive_from_others(tmp_path):
    names = "U U_0 U_0_0 U_0_1_out U_m1 line_U patus_grid".split()
    body = " ".join(f"{a}[x; t+1] = {a}[x-1; t-1] / 2 - {b}[x+1; t] / 3;" for a, b in itertools.pairwise(names))
    text = line(body, ", ".join(f"double grid {name}" for name in names), steps=3)
    Problem(text, {"n": 11}).with_noise().check(tmp_path)


@pytest.mark.parametrize("strategy", ["cacheblocked", "timetiled"])
def test_more_threads_than_cores_and_fewer_than_asked_for(strategy, tmp_path):
    validates = build_bench(tmp_path, STAGES, f"--strategy={strategy}")
    crowd = min(4 * len(os.sched_getaffinity(0)) + 1, 65)
    limits = [{}, {"OMP_THREAD_LIMIT": "1"}, {"OMP_THREAD_LIMIT": "3"}, {"OMP_DYNAMIC": "true"}]
    for size, env in itertools.product((1, 2, 7), limits):
        assert validates(40, crowd, env, nx=70, ny=33, **blocks(strategy, size, "xy"))


def test_thread_limit_gives_right_values(tmp_path):
    problem = Problem(STAGES, {"nx": 70, "ny": 33}).with_noise()
    problem.check(tmp_path, "--threads=4", "depth=3", "cb_x=16", "cb_y=2", env={"OMP_THREAD_LIMIT": "1"})


@pytest.mark.skipif(os.environ.get("PATUS_LARGE") != "1", reason="needs 9 GB of memory; set PATUS_LARGE=1")
def test_more_cells_than_a_32_bit_index_reaches(tmp_path):
    text = """stencil large (float grid u, double result last, double result all) {
        domainsize = (1 .. n, 1 .. n, 1 .. n);
        initial { u[x, y, z; 0] = x + 2*y + 4*z; }
        operation { u[x, y, z; t] += 1; last = sum((z == n) * u[x, y, z; t]); all = sum(u[x, y, z; t]); } }"""
    n, mean = 1295, 648
    (tmp_path / "case.stc").write_text(text)
    done = support.patus("run", "case.stc", f"n={n}", "--no-validate", "--json", cwd=tmp_path, timeout=900)
    report = json.loads(done.stdout)
    assert report["results"] == {"last": n**2 * (3 * mean + 4 * n + 1), "all": n**3 * (7 * mean + 1)}
