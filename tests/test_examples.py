"""Each example against its version in plain loops, on a small grid."""

import sys

import numpy as np
import pytest
from mpi_support import LENIENT, needs_mpi
from support import PATUS, ROOT, execute

SMALL = [
    "earthquake_sizes=nx=57 ny=50 nz=28",
    "earthquake_steps=200",
    "resonator_sizes=nx=35 ny=26 nz=19",
    "resonator_steps=300",
    "despeckle_sizes=nx=203 ny=161",
    "poisson_sizes=n=29",
]


def make(name, folder):
    """Runs both versions and draws the picture. Returns the folder with their results."""
    words = [f"OUT={folder}", f"PATUS={PATUS.resolve()}", f"PYTHON={sys.executable}", "OPTIONS=--unroll=1", *SMALL]
    execute("make", "-C", ROOT / "examples", name, f"{name}-plain", *words)
    assert (folder / name / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    return folder / name


def blocks(path):
    """The series without its column of steps, and the plane."""
    series, plane = (np.loadtxt(text.splitlines()) for text in path.read_text().split("\n\n\n"))
    return series[:, 1:], plane


@pytest.mark.parametrize("name, tolerance", [("earthquake", 1e-4), ("resonator", 1e-4), ("poisson", 1e-8)])
def test_agrees_with_plain_loops(name, tolerance, tmp_path):
    folder = make(name, tmp_path)
    for ours, plain in zip(blocks(folder / "result.txt"), blocks(folder / "plain.txt"), strict=True):
        peak = abs(plain).max()
        assert 0 < peak < 10
        np.testing.assert_allclose(ours, plain, rtol=0, atol=tolerance * peak, equal_nan=False)


@needs_mpi
def test_the_earthquake_on_ranks_is_that_of_one_process(tmp_path):
    words = [
        f"OUT={tmp_path}",
        f"PATUS={PATUS.resolve()}",
        "OPTIONS=--unroll=1",
        *SMALL,
        "earthquake_steps=100",
        "RANKS=4",
    ]
    execute("make", "-C", ROOT / "examples", "earthquake-run", "earthquake-ranks", *words, env=LENIENT)
    for ours, alone in zip(
        blocks(tmp_path / "ranks/result.txt"), blocks(tmp_path / "earthquake/result.txt"), strict=True
    ):
        assert abs(alone).max() > 0
        np.testing.assert_array_equal(ours, alone)


def test_despeckle_agrees_with_plain_loops_and_smooths(tmp_path):
    folder = make("despeckle", tmp_path)
    noisy, ours, plain = (
        np.fromfile(folder / f"{name}.pgm", np.uint8)[-203 * 161 :].reshape(161, 203).astype(int)
        for name in ("noisy", "result", "plain")
    )
    assert abs(ours - plain).max() <= 1 and (ours != plain).mean() < 0.01
    assert ours[:20, :20].std() < noisy[:20, :20].std() / 5
