"""The untuned default on made-up machines of two sockets, with the real tile loops run in simulated time."""

import sys
from dataclasses import replace

import pytest
from support import PATUS, ROOT, patus

sys.path.insert(0, str(ROOT / "bench"))
from many_cores import NODES, simulate  # noqa: E402
from measure import SUITE  # noqa: E402

WAVE = next(case for case in SUITE if case.name == "wave13")


@pytest.mark.parametrize("node", NODES, ids=lambda node: f"{node.groups}x{node.group_cores}")
@pytest.mark.parametrize("case", SUITE, ids=lambda case: case.name)
def test_the_default_keeps_the_cores_busy_within_their_cache(tmp_path, case, node):
    outcome = simulate(case, node, tmp_path, patus=PATUS)
    assert outcome.points == case.length**case.axes * case.steps
    assert 0 < outcome.live_bytes <= node.l3_share
    assert node.cores > 64 or 0.85 <= outcome.busy <= 1


def test_the_simulation_charges_for_waits_and_for_large_tiles(tmp_path):
    """With one tile in a column and two steps in a pass, the 64 threads start one after another."""
    config = "depth=2 cb_x=512 cb_y=8 cb_z=512 part=0".split()
    outcome = simulate(replace(WAVE, steps=2), NODES[0], tmp_path, *config, patus=PATUS)
    assert outcome.busy == pytest.approx(2 / 65, rel=0.1)
    assert outcome.live_bytes == pytest.approx(2 * 4 * 516 * (8 + 2 + 4) * 516, rel=0.1)


@pytest.mark.parametrize("threads", [3, 7, 16])
@pytest.mark.parametrize(
    "words",
    [
        "stencils/heat2d.stc nx=1100 ny=40 depth=20 cb_x=256 cb_y=8",
        "stencils/iso25.stc nx=20 ny=70 nz=24 depth=10 cb_y=4 cb_z=4",
        "bench/wave13_periodic.stc nx=40 ny=67 nz=40 depth=5 cb_y=24 cb_z=4",
    ],
    ids=lambda words: words.split()[0],
)
def test_columns_shared_among_many_threads_give_the_right_answer(words, threads):
    done = patus("run", *words.split(), "--steps=20", "--unroll=1:2", f"--threads={threads}", cwd=ROOT)
    assert "validation  ok" in done.stdout
