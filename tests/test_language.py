"""Each file in cases/ runs, and agrees with the interpreter. Its comments say how:

    // run: n=7 --steps=3            sizes, params and options; one line for each run
    // expect u = [0, 0.5, 1]        a grid or a result after the run above, worked out from the language's rules

Grids that the file's `initial` does not set get random values, different in each time level.
"""

import ast
import re

import numpy as np
import pytest
import support
from oracle.compare import Problem


def runs():
    for path in sorted((support.ROOT / "tests/cases").glob("*.stc")):
        text = path.read_text(encoding="utf-8")
        found = re.findall(r"^// run:(.*)\n((?:// expect .*\n)*)", text, re.MULTILINE)
        assert found, f"{path} has no 'run:' comment"
        for number, (words, lines) in enumerate(found):
            expected = {name: ast.literal_eval(value) for name, value in re.findall(r"expect (\w+) = (.*)", lines)}
            yield pytest.param(text, words.split(), expected, id=path.stem + f"-{number + 1}" * (len(found) > 1))


@pytest.mark.parametrize(("text", "words", "expected"), list(runs()))
def test_case(text, words, expected, tmp_path):
    settings = dict(word.split("=") for word in words)
    values = {name: ast.literal_eval(value) for name, value in settings.items() if not name.startswith("--")}
    steps = int(settings["--steps"]) if "--steps" in settings else None
    problem = Problem(text, values, steps, settings.get("--stencil-name")).with_noise()
    options = [word for word in words if word.startswith("--") and not word.startswith(("--steps", "--stencil-name"))]

    report, grids = problem.check(tmp_path, *options)
    for name, value in expected.items():
        actual = np.asarray((grids | report["results"])[name])
        np.testing.assert_allclose(actual, value, rtol=8 * np.finfo(actual.dtype).eps, err_msg=name)


@pytest.mark.parametrize("arch", ["avx2", "avx512", "x86"])
@pytest.mark.parametrize("real", ["float", "double"])
def test_library_functions_get_their_operands_from_clang(arch, real, tmp_path):
    """Without flags for the instruction set, clang's own calls would put wide vectors on the stack."""
    text = f"""stencil waves ({real} grid u, const {real} grid k) {{
        domainsize = (1 .. n); t_max = 2;
        initial {{ k[x] = exp(-((x / n - 0.5)^2)); }}
        operation {{ u[x; t+1] = sin(u[x-1; t]) * pow(k[x], 1.5 + u[x+1; t]); }}
    }}"""
    Problem(text, {"n": 77}).with_noise().check(tmp_path, arch=arch, env={"CC": "clang"})
