"""The record and the journal in format1/ are from the first release, and must open in every later one."""

import json
import shutil

import pytest
from support import ROOT, patus

FIXTURES = ROOT / "tests/format1"
RECORD = json.loads((FIXTURES / "tuning.json").read_text())
MACHINE = {"HWLOC_SYNTHETIC": "node:1(memory=8GB) l2:1(size=1MB) l1:1(size=32KB) core:1 pu:1"}
PROBLEM = [FIXTURES / "heat.stc", "nx=200", "ny=100", "--arch=generic", "--threads=1", "--unroll=1,1:2:1"]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(FIXTURES, tmp_path / "out")
    return tmp_path


def test_the_record_gives_its_config(folder):
    done = patus("run", *PROBLEM, "--tuning=out/tuning.json", "--json", cwd=folder, env=MACHINE)
    assert json.loads(done.stdout)["config"].items() >= RECORD["config"].items()
    assert done.stderr == ""


def test_the_journal_resumes(folder):
    report = json.loads(patus("tune", *PROBLEM, "--resume", "--budget=1", "--json", cwd=folder, env=MACHINE).stdout)
    assert report["trials"] == 7
    assert (folder / "out/tuning.jsonl").read_text().startswith((FIXTURES / "tuning.jsonl").read_text())


def test_both_make_a_report(folder):
    assert "only the trials" not in patus("report", "out", "--no-measure", cwd=folder, env=MACHINE).stderr
    assert f"{RECORD['gpoints_per_s']:.3g}" in (folder / "out/report.html").read_text()
