"""What goes wrong with autotuners, seen through `patus tune`. test_tune.py and the unit tests have further cases."""

import contextlib
import json
import os
import signal
import subprocess
import time

import pytest
from support import PATUS, execute, patus
from test_tune import HEAT, journal, tune


@contextlib.contextmanager
def running_tuner(folder, trials):
    """A tuner that has journalled some trials. It is killed on leaving."""
    words = [str(word) for word in (PATUS, "tune", *HEAT, "--budget=10m", "--method=random", "--resume")]
    path = folder / "out" / "tuning.jsonl"
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as tuner:
        try:
            while tuner.poll() is None and path.read_text().count("\n") <= trials:
                time.sleep(0.01)
            assert tuner.poll() is None
            yield tuner
        finally:
            tuner.kill()


def test_a_second_tuner_is_refused_and_a_killed_one_resumes(tmp_path):
    tune(tmp_path, "--budget=1")
    record = (tmp_path / "out" / "tuning.json").read_bytes()
    with running_tuner(tmp_path, 4) as tuner:
        tuner.send_signal(signal.SIGSTOP)
        assert "another tuner" in patus("tune", *HEAT, "--budget=1", cwd=tmp_path, status=1).stderr
    assert (tmp_path / "out" / "tuning.json").read_bytes() == record

    path = tmp_path / "out" / "tuning.jsonl"
    whole = journal(tmp_path)[:-1]
    path.write_text(path.read_text()[:-20])
    report = tune(tmp_path, "--resume", "--budget=2")
    assert journal(tmp_path)[:-2] == whole and report["trials"] == len(whole) + 2
    assert len({json.dumps(trial["config"]) for trial in journal(tmp_path)}) == report["trials"]


def test_a_journal_from_before_a_parameter_existed_resumes(tmp_path):
    tune(tmp_path, "--budget=3", "unroll=0")
    path = tmp_path / "out" / "tuning.jsonl"
    older = path.read_text().replace(', "unroll": 0', "")
    assert older != path.read_text()
    path.write_text(older)
    assert tune(tmp_path, "--resume", "--budget=1")["trials"] == 4


def test_one_bound_core_gives_one_thread(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    core = min(os.sched_getaffinity(0))
    done = execute("taskset", "-c", core, PATUS, "tune", *HEAT, "--budget=1", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["threads"] == 1


@pytest.mark.parametrize("budget", ["0", "-5", "0s", "1.5", "soon", "10 s", "infs", "99999999999"])
def test_a_bad_budget_is_refused_before_anything_is_written(budget, tmp_path):
    assert f"bad budget '{budget}'" in patus("tune", *HEAT, f"--budget={budget}", cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
