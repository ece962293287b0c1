"""Just within each limit an input is taken. Past it, even far, the refusal is located and needs little memory."""

import re

import pytest
from support import PLAIN_PATUS, ROOT, execute


def stencil(body, arguments="float grid u", parts=""):
    return f"stencil s ({arguments}) {{ {parts} operation {{ {body} }} }}"


def update(value, **others):
    return stencil(f"u[x; t+1] = {value};", **others)


def listed(pattern, count, between=","):
    return between.join(pattern.format(i) for i in range(count))


def strategy(parameters):
    nest = "for t = 1 .. stencil.t_max for point p in g(:; t) g[p; t+1] = stencil(g[p; t]);"
    return f"strategy s (domain g, {parameters}) {{ {nest} }}"


# By the limit's name in dsl/limits.h: an input of size n, the largest n that is tried as good, and sizes that are not.
CASES = {
    "AXES": (lambda n: stencil(f"u[{listed('x{}', n)}; t] = 1;"), 6, [7, 50_000]),
    "TOKENS": (lambda n: update("0" + "+0" * n), 249_000, [250_000, 2_000_000]),
    "STENCILS": (lambda n: "".join(update("1").replace(" s ", f" s{i} ") for i in range(n)), 256, [257, 50_000]),
    "NAME": (lambda n: update("a" * n, arguments=f"float grid u, float param {'a' * n}"), 200, [201, 2_000_000]),
    "NESTING": (lambda n: update("-" * n + "1"), 250, [257, 100_000]),
    "EXPANSION": (lambda n: update(f"{{ i = 1..1000, j = 1..{n} }} sum(0)"), 300, [400, 40_000]),
    "EXPANSION by arrays": (lambda n: stencil(listed("float a{}[4096];", n, "") + "u[x; t] = 1;"), 240, [250, 80_000]),
    "EXPANSION by stencils": (
        lambda n: "".join(update("{ i = 1..1000, j = 1..100 } sum(0)").replace(" s ", f" s{i} ") for i in range(n)),
        3,
        [4, 256],
    ),
    "OPERATIONS": (
        lambda n: stencil(f"u[x, y; t+1] = {{ i = 1..100, j = 1..{n} }} sum((i + 100 * j) * u[x+i, y+j; t]);"),
        90,
        [110, 1000],
    ),
    "OFFSET": (lambda n: update(f"u[x-{n}; t]"), 1024, [1025, 10**30]),
    "LEVELS": (lambda n: update(f"u[x; t+2-{n}]"), 16, [17, 10**30]),
    "ELEMENTS": (lambda n: update("c[0]", arguments=f"float grid u, float param c[{n}]"), 4096, [4097, 10**9]),
    "FIELDS": (lambda n: stencil("u[x; t; 0] = 1;", f"float grid u[{n}]"), 256, [257, 4096]),
    "ARGUMENTS": (
        lambda n: update("1", arguments="float grid u," + listed("float param p{}", n - 1)),
        256,
        [257, 10**5],
    ),
    "ARGUMENTS as sizes": (
        lambda n: update("1", parts=f"domainsize = (1 .. {listed('n{}', n, '+')});"),
        256,
        [257, 10**5],
    ),
    "STAGES": (lambda n: stencil(f"sequence ({listed('{{ u[x; t] += 1; }}', n)})"), 256, [257, 30_000]),
    "TUNABLES": (lambda n: strategy(listed("auto int p{}", n)), 30, [31, 10**5]),
}
LIMITS = {name: int(value) for name, value in re.findall(r"MAX_(\w+) = (\d+),", (ROOT / "dsl/limits.h").read_text())}


def confined(*words, folder, status):
    return execute("prlimit", f"--as={1 << 30}", PLAIN_PATUS, *words, cwd=folder, status=status)


@pytest.mark.parametrize("case", CASES)
def test_limit(case, tmp_path):
    text, within, beyond = CASES[case]
    path = tmp_path / ("big.stg" if case == "TUNABLES" else "big.stc")
    path.write_text(text(within))
    confined("check", path.name, folder=tmp_path, status=0)
    for size in beyond:
        path.write_text(text(size))
        message = confined("check", path.name, folder=tmp_path, status=1).stderr
        assert re.search(rf"^big\.st.:1:\d+: error: .*\b{LIMITS[case.split()[0]]}\b", message, re.MULTILINE), message


def test_an_endless_file_is_refused(tmp_path):
    assert "limit of 4 MiB" in confined("check", "/dev/zero", folder=tmp_path, status=1).stderr


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("--unroll=5", "limit of 64 vectors"),
        ("--unroll=" + listed("1", 17), "16 register blocks"),
        ("nx=17592186044417", "17592186044416"),
        ("nx=17592186044416", "2^44 cells"),
        ("nx=100000000000", "GB of memory"),
    ],
)
def test_limits_of_the_command_line(word, message, tmp_path):
    done = confined("run", ROOT / "stencils/heat3d.stc", "nx=1", "ny=1", "nz=1", word, folder=tmp_path, status=None)
    assert done.returncode in (1, 2) and message in done.stderr


def test_the_manual_has_every_limit_and_its_value():
    rows = re.findall(r"^\|.*\| ([\d,]+) \| `MAX_(\w+)` \|$", (ROOT / "docs/limits.md").read_text(), re.MULTILINE)
    assert {name: int(value.replace(",", "")) for value, name in rows} == {
        name: value for name, value in LIMITS.items() if name != "DIAGNOSTICS"
    }
