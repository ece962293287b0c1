"""The comparison's bookkeeping, which needs no peer."""

import importlib

import pytest
from support import ROOT


@pytest.fixture
def page(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module("peers_page")


def contest(page, stencil, steps=40, machine="here", **rates):
    return [
        page.Row(machine, "avx2", stencil, "64^3", steps, program, "1", "a=1", 60, "avx2", [rate / 2, rate, 9 * rate])
        for program, rate in rates.items()
    ]


def test_ratios_are_to_the_best_peer_and_their_mean_leaves_out_single_steps(page, tmp_path):
    page.record(contest(page, "iso25", patus=1, devito=1), tmp_path)
    page.record(contest(page, "iso25", patus=8, plain=7, devito=1, yardstick=9), tmp_path)
    page.record(contest(page, "uxx1", steps=1, patus=1, devito=5), tmp_path)
    page.record(contest(page, "heat3d", patus=6, devito=1, Other=3), tmp_path)
    assert "patus / best peer: **4.00** as a geometric mean over 2" in (tmp_path / "peers.md").read_text()
    assert "heat3d" in (tmp_path / "peers.svg").read_text()


def test_rows_of_another_machine_are_dropped(page, tmp_path):
    page.record(contest(page, "iso25", machine="there", patus=1, devito=1), tmp_path)
    rows = contest(page, "box27", patus=2, halide=1)
    page.record(rows, tmp_path)
    assert page.read_rows(tmp_path / "peers.csv") == rows
