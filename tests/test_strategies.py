"""A user's strategy runs with the same bits as any other, or is refused with the reason."""

import json
import re

import pytest
import support
from oracle.compare import Problem, assert_same_bits

STENCIL = """
stencil lopsided (float grid u, float grid v)
{
    domainsize = (1 .. nx, 0 .. ny, -2 .. nz);
    t_max = 7;
    operation {
        sequence ({ v[x, y, z; t] = 0.5 * v[x, y, z; t] + 0.3 * u[x+1, y, z-2; t] - 0.2 * u[x, y-1, z+1; t]; },
                  { u[x, y, z; t+1] = 0.4 * u[x-2, y+1, z; t] + 0.1 * u[x, y, z; t-1] + 0.5 * v[x-1, y+2, z+1; t]; });
        u[nx/2, 3, 1; t+1] += sin(t);
    }
    boundaries { u[x, y, nz+1; t+1] = u[x, y, nz; t+1]; }
}"""
SIZES = {"nx": 37, "ny": 10, "nz": 8}
STEPS = "for t = 1 .. stencil.t_max"


def points(domain, time="t", clauses=""):
    return f"for point p in {domain}(:; {time}) {clauses} {domain}[p; {time}+1] = stencil({domain}[p; {time}]);"


def time_tile(clauses="parallel", inner="t .. t + 2"):
    return f"{STEPS} by 3 for subdomain b(16, 4, 3) in g(:; t) {clauses} for s = {inner} {points('b', 's')}"


def strategy(body, parameters=""):
    return f"strategy mine (domain g{parameters and ', '}{parameters})\n{{\n    {body}\n}}\n"


LEGAL = {
    "serial points": strategy(f"{STEPS} {points('g')}"),
    "points in any order": strategy(f"{STEPS} {points('g', clauses='order (x, z, y) reverse x parallel schedule 3')}"),
    "axes that the stencil lacks": strategy(f"{STEPS} {points('g', clauses='order (w, y, z, x) reverse u')}"),
    "planes": strategy(f"{STEPS} {{ for plane q in g(:; t) parallel 2 {{ {points('q', clauses='reverse y')} }} }}"),
    "planes of planes": strategy(f"{STEPS} for plane q in g(:; t) for plane r in q(:; t) parallel {points('r')}"),
    "planes in blocks": strategy(
        f"{STEPS} for subdomain b(g.size(1), cb) in g(:; t) parallel for plane q in b(:; t) {points('q')}",
        "auto codim(1) cb = (3, 2:2:6)",
    ),
    "three levels": strategy(
        f"""{STEPS} for subdomain a(32, 7, 100) in g(:; t) reverse z
            for subdomain b(9, 4 ...) in a(:; t) order (y, z, x) parallel schedule 2
            for subdomain c(width, 1 ...) in b(:; t) reverse x {points("c")}""",
        "auto int width = {2, 5}",
    ),
    "nested parallel loops": strategy(
        f"{STEPS} for subdomain b(20, 5, 5) in g(:; t) parallel {points('b', clauses='parallel')}"
    ),
    "locals and properties": strategy(
        f"""int rows = (stencil.max(2) - stencil.min(2)) / 3 + stencil.dim;
            {STEPS} for subdomain b(stencil.size(1), rows, g.dim) in g(:; t) parallel {{
                int half = b.size(1) / 2 + 1;
                for subdomain c(half, b.size(2 .. b.dim)) in b(:; t) {points("c")}
            }}"""
    ),
    "branches": strategy(
        f"""{STEPS} for subdomain b(16, 4, 3) in g(:; t) parallel {{
                if (b.size(2) < 4 || t == 2) {points("b", clauses="reverse z")}
                else {{ for plane q in b(:; t) {points("q")} }}
            }}"""
    ),
    "nested time loops": strategy(f"{STEPS} by 3 for s = t .. t + 2 {points('g', 's', 'parallel')}"),
    "serial time tile": strategy(time_tile("")),
    "interchanged time tile": strategy(time_tile("order (x, z, y) parallel")),
    "time in planes": strategy(f"for plane q in g(:; 1) {STEPS} {points('q')}"),
    "all steps in one tile": strategy(f"for subdomain b(16, 5, 4) in g(:; 1) parallel {STEPS} {points('b')}"),
    "blocks in a time tile": strategy(
        f"""{STEPS} by 4 for subdomain b(32, 5, 4) in g(:; t) parallel for s = t .. t + 3
            for subdomain c(8, 2, 3) in b(:; s) reverse y {points("c", "s")}"""
    ),
    "wavefront in a column": strategy(
        f"""{STEPS} by 3 for subdomain b(g.size(1), 4, g.size(3)) in g(:; t) parallel
            for plane q in b(:; t) for s = t .. t + 2 {points("q", "s")}"""
    ),
    "time tile in a time tile": strategy(
        f"""{STEPS} by 4 for subdomain b(32, 6, 7) in g(:; t) parallel for s = t .. t + 3 by 2
            for subdomain c(16, 2, 3) in b(:; s) for r = s .. s + 1 {points("c", "r")}"""
    ),
}
ILLEGAL = {
    "first step skipped": (f"for t = 2 .. stencil.t_max {points('g')}", "skip"),
    "last step skipped": (f"for t = 1 .. stencil.t_max - 1 {points('g')}", "skip"),
    "fixed step count": (f"for t = 1 .. 3 {points('g')}", "t_max"),
    "tile too shallow": (time_tile(inner="t .. t + 1"), "skip"),
    "tile too deep": (time_tile(inner="t .. t + 3"), "repeat"),
    "outer step in a tile": (f"{STEPS} by 2 for s = t .. t + 1 {points('g', 't')}", "innermost time variable"),
    "points twice": (f"{STEPS} {{ {points('g')} {points('g')} }}", "repeat"),
    "if without else": (f"{STEPS} for subdomain b(8 ...) in g(:; t) if (b.min(1) > 8) {points('b')}", "skip"),
    "nothing computed": (f"{STEPS} for point p in g(:; t) {{ }}", "skip"),
    "parallel steps": (time_tile("", "t .. t + 2 parallel"), "parallel"),
    "reversed time tile": (time_tile("reverse y"), "depend"),
    "writes the old level": (f"{STEPS} for point p in g(:; t) g[p; t] = stencil(g[p; t]);", "plus 1"),
    "empty block": (f"{STEPS} for subdomain b(0, 4, 4) in g(:; t) {points('b')}", "at least 1"),
    "too few sizes": (f"{STEPS} for subdomain b(4, 4) in g(:; t) {points('b')}", "3"),
}


@pytest.fixture(scope="module")
def problem():
    return Problem(STENCIL, SIZES).with_noise()


@pytest.fixture(scope="module")
def expected(problem, tmp_path_factory):
    return problem.check(tmp_path_factory.mktemp("simple"), "--strategy=simple", "--threads=1")[1]


def generate(folder, text, stencil=STENCIL, status=0):
    (folder / "case.stc").write_text(stencil)
    (folder / "mine.stg").write_text(text)
    return support.patus("case.stc", "--strategy=mine.stg", cwd=folder, status=status)


@pytest.mark.parametrize("name", LEGAL)
def test_legal_strategy_gives_the_same_bits(name, problem, expected, tmp_path):
    (tmp_path / "mine.stg").write_text(LEGAL[name])
    _, grids = problem.run(tmp_path, "--strategy=mine.stg", "--threads=3")
    assert_same_bits(grids, expected)


@pytest.mark.parametrize("name", ILLEGAL)
def test_illegal_strategy_is_refused(name, tmp_path):
    body, reason = ILLEGAL[name]
    message = generate(tmp_path, strategy(body), status=1).stderr
    assert re.search(rf"^mine\.stg:\d+:\d+: error: .*{re.escape(reason)}", message, re.MULTILINE), message
    assert not (tmp_path / "out").exists()


def test_broken_dependence_names_both_accesses(tmp_path):
    stencil = "stencil s (float grid u) { t_max = 5;\noperation { u[x, y, z; t+1] =\nu[x, y-1, z; t]; } }"
    message = generate(tmp_path, strategy(time_tile("reverse y")), stencil, status=1).stderr
    assert "u[x, y, z; t+1]" in message and "u[x, y-1, z; t]" in message


def test_time_tile_may_run_backwards_along_an_axis_without_dependences(tmp_path):
    stencil = "stencil s (float grid u) { t_max = 5; operation { u[x, y, z; t+1] = u[x+1, y, z-1; t] / 2 + y; } }"
    (tmp_path / "mine.stg").write_text(strategy(time_tile("reverse y parallel")))
    problem = Problem(stencil, {"x_max": 35, "y_max": 9, "z_max": 8}).with_noise()
    problem.check(tmp_path, "--strategy=mine.stg", "--threads=2")


def test_time_tile_may_not_cut_an_axis_with_a_far_read(tmp_path):
    stencil = STENCIL.replace("= u[x, y, nz; t+1]", "= u[x, y, -2; t+1]")
    assert "u[x, y, -2; t+1]" in generate(tmp_path, strategy(time_tile()), stencil, status=1).stderr


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("simple", "chunk"),
        ("cacheblocked", "cb_x cb_y cb_z chunk"),
        ("cacheblocked2", "cbv_x cbv_y cbv_z cbw_x cbw_y cbw_z chunk"),
        ("timetiled", "depth cb_x cb_y cb_z"),
    ],
)
def test_shipped_strategy_has_its_parameters(name, parameters, tmp_path):
    (tmp_path / "case.stc").write_text(STENCIL)
    support.patus("case.stc", f"--strategy={name}", cwd=tmp_path)
    defined = re.findall(r"#define LOPSIDED_(\w+)", (tmp_path / "out/tuned_params.h").read_text())
    assert set(parameters.upper().split()) <= set(defined)


RANGES = strategy(
    f"require a * b <= 8;\n{STEPS} for subdomain v(a, b, c) in g(:; t) parallel {points('v')}",
    "auto int a = 2:*2:8, auto int b = 1:2:a, auto int c = {3, g.size(3)}",
)


def test_ranges_and_requirements_bound_the_search(tmp_path):
    generate(tmp_path, RANGES)
    sizes = [f"{name}={value}" for name, value in SIZES.items()]
    options = ["--strategy=mine.stg", "--method=exhaustive", "--budget=100", "--unroll=1", "grouping=0"]
    support.patus("tune", "case.stc", *sizes, *options, cwd=tmp_path)
    journal = [json.loads(line) for line in (tmp_path / "out/tuning.jsonl").read_text().splitlines()]
    tried = {tuple(entry["config"][name] for name in "abc") for entry in journal if "config" in entry}
    assert tried == {(a, 1, c) for a in (2, 4, 8) for c in (3, 11)}


def test_untuned_default_meets_the_requirements(problem, tmp_path):
    (tmp_path / "mine.stg").write_text(RANGES.replace("a * b <= 8", "a * b == 12"))
    report, _ = problem.run(tmp_path, "--strategy=mine.stg", "c=5")
    assert [report["config"][name] for name in "abc"] == [4, 3, 5]
