"""`patus autotune`, on shell scripts that log their arguments and print a cost."""

import os
import pty
import signal
import subprocess
import time

import pytest
from support import PATUS, patus

BOWL = "echo $(( ($1 - 12) * ($1 - 12) + ($2 - 4) * ($2 - 4) + 1 ))"
METHODS = "auto nelder-mead subplex direct genetic hooke-jeeves greedy gce random exhaustive".split()
CLASSES = "SimplexSearch DiRect MetaHeuristic HookeJeeves Greedy GeneralCombinedElimination RandomSearch".split()


def write_program(folder, body):
    (folder / "program").write_text(f'#!/bin/sh\necho "$*" >> runs\n{body}\n')
    (folder / "program").chmod(0o755)


def autotune(folder, body, *arguments, status=0):
    write_program(folder, body)
    return patus("autotune", "program", *arguments, cwd=folder, status=status)


def runs(folder):
    return (folder / "runs").read_text().splitlines()


@pytest.mark.parametrize("method", METHODS + [f"ch.unibas.cs.hpwc.patus.autotuner.{name}Optimizer" for name in CLASSES])
def test_every_method_finds_the_optimum_and_repeats_no_run(tmp_path, method):
    done = autotune(tmp_path, BOWL, "4:4:16", "1:*2:8", f"-m{method}")
    assert done.stdout == "best: 12 4\ncost: 1\ntrials: 16 (0 failed)\n"
    assert len(set(runs(tmp_path))) == len(runs(tmp_path)) == 16


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["7"], "7"),
        (["5,1,3,3!"], "1,3,5"),
        (["-1:1"], "-1,0,1"),
        (["4:4:15"], "4,8,12"),
        (["3:*3:27"], "3,9,27"),
        (["2147483646:2147483647"], "2147483646,2147483647"),
        (["8", "2:2:$0/2"], "8 2,8 4"),
        (["1,2", "$0:2:4"], "1 1,1 3,2 2,2 4"),
        (["1:3", "2:$0"], "2 2,3 2,3 3"),
        (["2,9", "1,min($0,4)"], "2 1,2 2,9 1,9 4"),
        (["1:2", "1:3", "C$2<=$1"], "1 1,2 1,2 2"),
        (["C$1 % $2 == 0 && !($2 == 1)", "6", "0:4"], "6 2,6 3"),
        (["0:3", "C$1 == 0 || 6 / $1 - 1 - 1 > 0", "C$1 != 1"], "0,2"),
    ],
)
def test_ranges_and_constraints(tmp_path, words, expected):
    autotune(tmp_path, "echo 1", *words, "-mExhaustiveSearchOptimizer")
    assert sorted(runs(tmp_path)) == sorted(expected.split(","))


def test_every_exhaustive_value_is_searched(tmp_path):
    autotune(tmp_path, BOWL, "1:6!", "1:100", "--budget", "18", "--seed=3")
    assert sorted(run.split()[0] for run in runs(tmp_path)) == sorted("123456" * 3)


def test_named_values_go_beside_the_program(tmp_path):
    (tmp_path / "out").mkdir()
    write_program(tmp_path / "out", BOWL)
    patus("autotune", "out/program", "@CB_X=4:4:16", "3,4", "@N=9", cwd=tmp_path)
    assert (tmp_path / "out/tuned_params.h").read_text() == "#define CB_X 12\n#define N 9\n"


def test_cost_is_the_last_line_that_is_only_a_number(tmp_path):
    done = autotune(tmp_path, "echo 9; echo ' 2.5e-1 '; echo '3 GFlop/s'; echo; echo 1 >&2", "1")
    assert "cost: 0.25\n" in done.stdout
    assert not (tmp_path / "tuned_params.h").exists()


@pytest.mark.parametrize("fault", ["echo 0; exit 1", "echo 0; kill -KILL $$", "echo 0; echo nan", "", "sleep 600"])
def test_a_failed_trial_never_wins(tmp_path, fault):
    done = autotune(tmp_path, f"if [ $1 = 1 ]; then :; {fault}\nelse echo $1; fi", "1:4", "--timeout=2s")
    assert done.stdout == "best: 2\ncost: 2\ntrials: 4 (1 failed)\n"


def test_when_every_trial_fails_the_header_stays(tmp_path):
    (tmp_path / "tuned_params.h").write_text("earlier")
    done = autotune(tmp_path, "echo 'no licence' >&2; exit 4", "@A=1:3", status=1)
    assert "no licence" in done.stderr and done.stdout == ""
    assert (tmp_path / "tuned_params.h").read_text() == "earlier"


def test_a_time_budget_ends_a_slow_run(tmp_path):
    done = autotune(tmp_path, "[ $1 = 50 ] || sleep 600; echo 1", "1:100", "--budget=2s")
    assert done.stdout.startswith("best: 50\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_best_so_far(tmp_path, number):
    write_program(tmp_path, "if [ $1 = 3 ]; then touch waiting; sleep 600; fi; echo $1")
    command = [PATUS, "autotune", "program", "@A=1:9", "-mexhaustive", "--timeout=10m"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as tuner:
        while not (tmp_path / "waiting").exists() and tuner.poll() is None:
            time.sleep(0.01)
        tuner.send_signal(number)
        assert tuner.communicate(timeout=60)[0] == "best: 1\ncost: 1\ntrials: 3 (0 failed), interrupted\n"
    assert tuner.returncode == 0
    assert (tmp_path / "tuned_params.h").read_text() == "#define A 1\n"


def test_progress_is_a_bar_only_on_a_terminal(tmp_path):
    log = autotune(tmp_path, "echo $1", "1:3").stderr
    assert "best 1\n" in log and "\033" not in log
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run([PATUS, "autotune", "program", "1:3"], cwd=tmp_path, stderr=terminal, env=environment, check=True)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert shown.startswith(b"\r[") and b"\n" not in shown


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "needs a program and a range"),
        ([""], "bad range ''"),
        (["4:1"], "the end is below the start"),
        (["1:0:4"], "step must be at least 1"),
        (["0:*2:8"], "start must be at least 1"),
        (["1:*1:8"], "step at least 2"),
        (["1:2:3:4"], "bad range '1:2:3:4'"),
        (["1,,2"], "bad range"),
        (["1.5"], "expected an operator at '.5'"),
        (["big"], "expected a number at 'big'"),
        (["4000000000"], "32 bits"),
        (["1:2000000000"], "too many values"),
        (["1:$0"], "no parameter comes before"),
        (["4", "1:$1"], "there is no $1"),
        (["@1x=4"], "C identifier"),
        (["@A=1", "@A=2"], "earlier range"),
        (["1"] * 41, "at most 40"),
        (["1:4", "C$0<2"], "there is no $0"),
        (["1:4", "C($1<2"], "bad constraint 'C($1<2': expected ')'"),
        (["1:4", "C" + "(" * 5000], "too long"),
        (["1:4", "-mgredy"], "did you mean 'greedy'?"),
        (["1:4", "--budgte=3"], "did you mean '--budget'?"),
        (["1:4", "--budget=soon"], "bad budget"),
        (["1:4", "--budget"], "Missing argument for --budget"),
        (["1:4", "--timeout=3"], "bad timeout"),
        (["1:4", "--seed=x"], "--seed takes a whole number"),
    ],
)
def test_bad_usage_runs_nothing(tmp_path, words, message):
    assert message in autotune(tmp_path, "echo 1", *words, status=2).stderr
    assert not (tmp_path / "runs").exists()


def test_unsatisfiable_constraint(tmp_path):
    assert "no configuration meets" in autotune(tmp_path, "echo 1", "1:4", "C$1>9", status=1).stderr


def test_missing_program(tmp_path):
    assert "cannot run ./missing" in patus("autotune", "./missing", "1:4", cwd=tmp_path, status=1).stderr


def test_help_lists_every_method():
    text = patus("autotune", "--help").stdout
    assert all(method in text for method in METHODS)
