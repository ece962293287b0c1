"""Runs the C unit tests that were built beside the compiler under test."""

import pytest
from support import PATUS, ROOT, execute

BUILD = PATUS.parent if PATUS.parent != ROOT else ROOT / "build"


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test_*.c")))
def test_unit_program(name):
    report = execute(BUILD / "tests" / "unit" / name, "--tap").stdout
    assert "\nok 1 " in report and "\nnot ok" not in report
