"""Every library stencil validates on every target that runs here, and under every shipped strategy.

Each stencil meets OpenCL and one CPU target, and targets and strategies take turns.
PATUS_FULL=1 runs the whole product.
"""

import json
import os
import re

import pytest
from support import ARCHS, ROOT, STRATEGIES, patus, run

LIBRARY = sorted((ROOT / "stencils").glob("*.stc"))
CASES = [
    pytest.param(path, arch, strategy, id=f"{path.stem}-{arch}-{strategy}")
    for turn, path in enumerate(LIBRARY)
    for shift, arch in enumerate(ARCHS)
    for place, strategy in enumerate(STRATEGIES)
    if os.environ.get("PATUS_FULL") == "1"
    or ((turn + shift) % len(ARCHS) == 0 and place == (turn // 2 + shift) % len(STRATEGIES))
]
CASES += [
    pytest.param(path, "opencl", strategy, id=f"{path.stem}-opencl-{strategy}")
    for path in LIBRARY
    for strategy in ["streamed", "gpu"][: 2 if os.environ.get("PATUS_FULL") == "1" else 1]
]


@pytest.mark.parametrize(("path", "arch", "strategy"), CASES)
def test_validates(tmp_path, path, arch, strategy):
    sizes = ["nx=45", "ny=23", "nz=19"] if re.search(r"\bnz\b", path.read_text()) else ["nx=131", "ny=53"]
    report, _ = run(tmp_path, path, *sizes, "--steps=7", "--threads=2", f"--strategy={strategy}", arch=arch)
    assert (report["stencil"], report["validation"]) == (path.stem, "ok")


@pytest.mark.parametrize("path", LIBRARY, ids=lambda path: path.stem)
def test_is_described_and_listed(path):
    assert path.read_text().startswith("// ")
    assert re.search(r"^    initial \{", path.read_text(), re.MULTILINE)
    assert f"| `{path.stem}` |" in (ROOT / "docs/library.md").read_text()
    assert f'"{path.stem}"' in (ROOT / "tests/test_physics.py").read_text()


@pytest.mark.parametrize("name", ["uxx1", "xy1", "xyz1", "xyzq"])
def test_flop_count_is_as_documented(name):
    flops = json.loads(patus("explain", ROOT / f"stencils/{name}.stc", "--json").stdout)["flops"]
    assert re.search(rf"\| `{name}` \| \d+ \| {flops} \|", (ROOT / "docs/library.md").read_text())
