"""`patus tune` on real kernels. The search itself has unit tests."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
from support import PATUS, ROOT, execute, patus

HEAT = [ROOT / "stencils" / "heat2d.stc", "nx=300", "ny=100", "--steps=10", "--unroll=1,1:2:1"]


def tune(folder, *words, **options):
    return json.loads(patus("tune", *HEAT, "--json", *words, cwd=folder, **options).stdout)


def journal(folder):
    return [json.loads(line) for line in (folder / "out" / "tuning.jsonl").read_text().splitlines()[1:]]


def faulty_compiler(folder, statement):
    """A compiler whose kernels do `statement` in place of the strategy when depth is 2, and so look fast."""
    script = folder / "faulty-cc"
    script.write_text(
        f"""#!/bin/sh
        fault='s/(void)sizes, (void)config;/if (config[PATUS_TUNABLES] == 2) {statement};/'
        case "$*" in *table.c\\ -o*) sed -i "$fault" kernel.c;; esac
        exec cc "$@"
        """
    )
    script.chmod(0o755)
    return {"CC": str(script)}


@pytest.mark.parametrize("method", ["auto", "nelder-mead", "direct", "genetic"])
def test_method_leaves_a_record_and_a_kernel(method, tmp_path):
    report = tune(tmp_path, "--budget=8", "--method", method)
    assert (report["method"], report["trials"], report["failed_trials"]) == (method, 8, 0)
    assert report["validation"] == "ok" and report["gpoints_per_s"] * (1 + 1e-12) >= report["default_gpoints_per_s"] > 0
    record = json.loads((tmp_path / "out" / "tuning.json").read_text())
    assert (record["format"], record["config"], record["sizes"]) == (1, report["config"], {"nx": 300, "ny": 100})
    assert len(journal(tmp_path)) == 8
    header = (tmp_path / "out" / "tuned_params.h").read_text()
    assert all(f"#define HEAT2D_{name.upper()} {value}\n" in header for name, value in report["config"].items())


def test_records_are_used_kept_and_noticed_when_stale(tmp_path):
    config = tune(tmp_path, "--budget=1", "depth=7", "cb_y=6", "unroll=1")["config"]
    tuned = (tmp_path / "out" / "tuned_params.h").read_text()
    assert "#define HEAT2D_DEPTH 7\n" in tuned
    patus(HEAT[0], HEAT[-1], cwd=tmp_path)
    assert (tmp_path / "out" / "tuned_params.h").read_text() == tuned
    report = json.loads(
        patus("run", HEAT[0], "nx=40", "ny=30", "--tuning=out/tuning.json", "--json", cwd=tmp_path).stdout
    )
    assert (report["config"], report["register_block"]) == (config, "1:2:1")

    text = HEAT[0].read_text()
    (tmp_path / "same.stc").write_text("// a new comment\n" + text.replace("\n", "\r\n"))
    assert patus("same.stc", "--tuning=out/tuning.json", "--outdir=same", cwd=tmp_path).stderr == ""
    (tmp_path / "changed.stc").write_text(text.replace("0.125", "0.12"))
    assert "stencil" in patus("changed.stc", "--tuning=out/tuning.json", cwd=tmp_path, status=1).stderr
    assert "not used" in patus("changed.stc", cwd=tmp_path).stderr
    assert "#define HEAT2D_DEPTH 7\n" not in (tmp_path / "out" / "tuned_params.h").read_text()
    assert json.loads((tmp_path / "out" / "tuning.json").read_text())["config"] == config


@pytest.mark.parametrize("fault", ["return", "abort()"])
def test_a_wrong_or_crashing_candidate_never_wins(fault, tmp_path):
    words = ["--method=exhaustive", "--budget=100", "cb_x=300", "cb_y=8", "unroll=0", "--threads=2"]
    report = tune(tmp_path, *words, env=faulty_compiler(tmp_path, fault))
    assert report["config"]["depth"] != 2 and report["trials"] == 6
    # Only a candidate that leads is validated, and on a busy machine even one that does nothing may not lead.
    trials = journal(tmp_path)
    place = next(place for place, trial in enumerate(trials) if trial["config"]["depth"] == 2)
    assert "failure" in trials[place] or trials[place]["cost"] >= min(t["cost"] for t in trials[:place])
    assert all("cost" in trial for trial in trials[:place] + trials[place + 1 :])
    assert "failure" in trials[place] or fault == "return"
    alone = patus("tune", *HEAT, *words, "depth=2", cwd=tmp_path, env=faulty_compiler(tmp_path, fault), status=1)
    assert ("validation failed" if fault == "return" else "SIGABRT") in alone.stderr


def test_a_failing_compiler_leaves_the_earlier_record(tmp_path):
    tune(tmp_path, "--budget=2")
    before = {path: path.read_bytes() for path in (tmp_path / "out").glob("tun*")}
    done = patus("tune", *HEAT, cwd=tmp_path, env={"CFLAGS": "-fno-such-flag"}, status=1)
    assert "-fno-such-flag" in done.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "out").glob("tun*")} == before


def test_require_and_dependent_ranges_bound_the_space(tmp_path):
    (tmp_path / "my.stg").write_text(
        """strategy my (domain g, auto int outer = {4, 8, 16}, auto int inner = 4:4:outer) {
            require outer + inner != 20;
            for t = 1 .. stencil.t_max for subdomain a(g.size(1), outer) in g(:; t) parallel
                for subdomain b(g.size(1), inner) in a(:; t) for point p in b(:; t) b[p; t+1] = stencil(b[p; t]);
        }"""
    )
    tune(tmp_path, "--strategy=my.stg", "--budget=100", "unroll=0", "--threads=2")
    tried = {(trial["config"]["outer"], trial["config"]["inner"]) for trial in journal(tmp_path)}
    assert tried == {(4, 4), (8, 4), (8, 8), (16, 8), (16, 12), (16, 16)}


def test_groupings_are_searched(tmp_path):
    (tmp_path / "two.stc").write_text(
        "stencil two (float grid u, float grid v) {"
        "    operation { sequence({ u[x; t+1] = u[x-1; t]; }, { v[x; t] += u[x; t+1]; }); } }"
    )
    patus("tune", "two.stc", "x_max=5000", "cb_x=512", "unroll=0", "--budget=10", "--threads=2", cwd=tmp_path)
    assert sorted(trial["config"]["grouping"] for trial in journal(tmp_path)) == [0, 1]


def test_a_signal_leaves_the_best_so_far_and_resume_repeats_nothing(tmp_path):
    words = [str(word) for word in (PATUS, "tune", *HEAT, "--budget=10m", "--method=random")]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as tuner:
        path = tmp_path / "out" / "tuning.jsonl"
        while tuner.poll() is None and not (path.exists() and path.read_text().count("\n") > 3):
            time.sleep(0.01)
        tuner.send_signal(signal.SIGTERM)
        text, log = tuner.communicate()
    assert tuner.returncode == 0 and "interrupted" in text and "\r" not in log
    earlier = len(journal(tmp_path))
    tune(tmp_path, "--resume", "--budget=3", "--method=random")
    configs = [json.dumps(trial["config"]) for trial in journal(tmp_path)]
    assert len(configs) == len(set(configs)) == earlier + 3
    execute("make", "-C", tmp_path / "out")
    assert execute(tmp_path / "out" / "bench", 300, 100).stdout.endswith("Validation OK.\n")


@pytest.mark.parametrize("topology", ["core:4 pu:2", "pack:2 l2:32(size=1048576) l1d:1(size=32768) core:1 pu:1"])
def test_defaults_on_other_machines(topology):
    environment = {"HWLOC_SYNTHETIC": topology}
    words = ["explain", ROOT / "stencils" / "wave13.stc", "nx=512", "ny=512", "nz=512", "--json"]
    config = json.loads(patus(*words, env=environment).stdout)["config"]
    assert config["depth"] > 1 and config["cb_x"] >= 256 and 8 <= config["cb_y"] < 512


SMALL_CACHES = {"HWLOC_SYNTHETIC": "l2:2(size=32768) core:1 pu:2"}


def test_memory_options_and_hardware_threads_are_searched(tmp_path):
    words = ["--method=exhaustive", "--budget=100", "depth=1", "cb_x=300", "cb_y=8", "unroll=1"]
    report = tune(tmp_path, *words, env=SMALL_CACHES)
    tried = {name: {trial["config"][name] for trial in journal(tmp_path)} for name in journal(tmp_path)[0]["config"]}
    assert [len(tried[name]) for name in ("streaming", "prefetch", "padding", "siblings")] == [2, 5, 3, 2]
    assert (report["trials"], report["failed_trials"]) == (60, 0) and report["threads"] in (2, 4)
    assert 0 < report["kernel_seconds"] < report["tuning_seconds"]

    record = tmp_path / "out" / "tuning.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"threads": 4}))
    for options, threads in (([], 4), (["--threads=1"], 1)):
        done = patus("run", *HEAT, f"--tuning={record}", "--json", *options, env=SMALL_CACHES)
        assert json.loads(done.stdout)["threads"] == threads


def sleepy_compiler(folder, condition):
    """A compiler whose kernels sleep for 2 ms in each tile where `condition` holds."""
    script = folder / "slow-cc"
    script.write_text(
        rf"""#!/bin/sh
        slow='s/patus_sweep_stage(/({condition} ? usleep(2000) : 0), &/'
        case "$*" in *harness/table.c|*harness/table.c\ *)
            sed -i -e '1i #include <unistd.h>' -e "$slow" patus_tiles.h;; esac
        exec cc "$@"
        """
    )
    script.chmod(0o755)
    return {"CC": str(script)}


def test_a_hopeless_trial_is_given_up(tmp_path):
    """With chunk=1 every row sleeps, so that the trial would take minutes."""
    env = sleepy_compiler(tmp_path, "worker->call.plan->config[PATUS_TUNABLES] == 1")
    (tmp_path / "my.stg").write_text((ROOT / "strategies" / "simple.stg").read_text().replace("1:*2:1024", "{1, 2}"))
    words = ["nx=8", "ny=100000", "--steps=2", "--unroll=1", "--threads=1", "--strategy=my.stg", "--budget=2", "--json"]
    words += ["streaming=0", "prefetch=0", "padding=0"]
    report = json.loads(patus("tune", HEAT[0], *words, cwd=tmp_path, env=env).stdout)
    assert (report["config"]["chunk"], report["failed_trials"]) == (2, 0)
    assert journal(tmp_path)[1]["cost"] > 100


def test_a_long_pass_is_timed_through_a_window(tmp_path):
    """A pass would sleep for 400 s. The harness is asked as the tuner asks it: steps, config, threads, limits."""
    patus(HEAT[0], "--unroll=1", "--outdir", tmp_path)
    execute("make", "bench", "CFLAGS=-DPATUS_TRIALS", cwd=tmp_path, env=sleepy_compiler(tmp_path, "1"))
    request = "time 4  4 256 1 0 0 0 0 0  2  0 0.1\n"
    words = [tmp_path / "bench", "8", "100000", "--serve"]
    done = subprocess.run(words, input=request, capture_output=True, text=True, timeout=60, check=True)
    _, verdict, busy, estimate, steps = done.stdout.split()
    assert (verdict, steps) == ("ok", "4") and float(busy) < 60 and float(estimate) > 200


def test_threads_are_pinned_only_where_the_job_has_all_its_cores(tmp_path):
    (tmp_path / "own.h").write_text(
        '#include <stdlib.h>\nstatic inline float pinned(float a) { return a * 0 + !!getenv("OMP_PLACES"); }\n'
    )
    text = "stencil s (float grid u) { initial { u[x; 0] = 1; } operation { u[x; t+1] = pinned(u[x; t]); } }"
    for threads, pinned in (([], 1), (["--threads=3"], 0)):
        words = [
            "taskset",
            "-c",
            min(os.sched_getaffinity(0)),
            PATUS,
            "run",
            "s.stc",
            "x_max=1",
            "--include=own.h",
            "--out=u=u.npy",
            "--no-validate",
        ]
        (tmp_path / "s.stc").write_text(text)
        execute(*words, *threads, cwd=tmp_path)
        assert np.load(tmp_path / "u.npy").tolist() == [pinned]


def test_a_record_for_other_sizes_or_another_machine_is_explained(tmp_path):
    tune(tmp_path, "--budget=1")
    words = [HEAT[0], "--tuning=out/tuning.json", "--outdir=other"]
    assert "tuned for nx=300, so" in patus(*words, "nx=301", "ny=100", cwd=tmp_path).stderr
    assert "another machine" in patus(*words, cwd=tmp_path, env=SMALL_CACHES).stderr


def test_make_tune_follows_the_cpu_of_the_node(tmp_path):
    """The folder's kernel is for another CPU than this one, as it is if a login node generated it."""
    patus(*HEAT, cwd=tmp_path)
    makefile = (tmp_path / "out" / "Makefile").read_text()
    patus(*HEAT, "--arch=generic", cwd=tmp_path)
    assert "--arch=generic" in (tmp_path / "out" / "Makefile").read_text()
    (tmp_path / "out" / "Makefile").write_text(makefile)
    execute("make", "-C", tmp_path / "out", "tune", "nx=50", "ny=20", "BUDGET=1")
    here = json.loads(patus("explain", *HEAT, "--json").stdout)["arch"]
    assert json.loads((tmp_path / "out" / "tuning.json").read_text())["arch"] == here


def test_a_strategy_may_name_a_parameter_like_an_option(tmp_path):
    (tmp_path / "my.stg").write_text((ROOT / "strategies" / "simple.stg").read_text().replace("chunk", "prefetch"))
    config = tune(tmp_path, "--strategy=my.stg", "--budget=1", "prefetch=4", "prefetch_=256")["config"]
    assert (config["prefetch"], config["prefetch_"]) == (4, 256)
