"""`patus report`, the Slurm script that ends with it, and the one-file build for cluster nodes."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from html.parser import HTMLParser

import pytest
from support import PATUS, ROOT, execute, patus, run

SCRIPT = ROOT / "examples" / "slurm" / "tune.sbatch"
HEAT = [ROOT / "stencils" / "heat2d.stc", "nx=300", "ny=200", "--steps=10"]
LOGIN_NODE = {"HWLOC_SYNTHETIC": "package:1 l2:2(size=77777) core:1 pu:1"}
TWO_THREADS = {"OMP_NUM_THREADS": "2"}


class Page(HTMLParser):
    """A report's text and plotted labels by section. Reading one checks that it stands alone."""

    def __init__(self, folder):
        super().__init__()
        self.text, self.labels, self.ids, self.section, self.in_plot = {"head": ""}, {}, [], "head", False
        self.feed((folder / "report.html").read_text())
        assert len(self.ids) == len(set(self.ids))

    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "img", "image", "link", "iframe", "a")
        for name, value in attributes:
            assert not name.startswith("on") and name != "src"
            assert not name.endswith("href") or value.startswith("#") and value[1:] in self.ids
            self.ids += [value] * (name == "id")
        if tag == "section":
            self.section = dict(attributes)["id"]
        if tag == "svg":
            self.in_plot, self.labels[self.section] = True, []
        self.text[self.section] = self.text.get(self.section, "") + " " * (tag in ("td", "dd", "tr"))

    def handle_endtag(self, tag):
        self.in_plot &= tag != "svg"

    def handle_data(self, data):
        if self.in_plot:
            self.labels[self.section] += [data.strip()] * bool(data.strip())
        else:
            self.text[self.section] += data


def report(folder, *words, env=None):
    done = patus("report", folder, *words, env={**TWO_THREADS, **(env or {})})
    return Page(folder), re.findall("measuring: (.*)", done.stderr)


def write_journal(folder, trials, tail=b""):
    lines = [{"format": 1, "fingerprints": {"unroll": "1:1:1,1:4:1"}}, *trials]
    (folder / "tuning.jsonl").write_bytes("".join(json.dumps(line) + "\n" for line in lines).encode() + tail)


def edit(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def stored(folder):
    return json.loads((folder / "measurements.json").read_text())["results"]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A folder that was generated on a login node, and tuned and reported on by the Slurm script."""
    folder = tmp_path_factory.mktemp("job") / "it's $a folder"
    patus(HEAT[0], "--arch=generic", "--outdir", folder, env=LOGIN_NODE)
    env = {"PATUS": str(PATUS), "BUDGET": "6", **TWO_THREADS}
    execute("bash", SCRIPT, folder, *HEAT, "--unroll=1:2:1", "depth=5", env=env)
    return folder


@pytest.fixture
def tuned(job, tmp_path):
    return shutil.copytree(job, tmp_path / "out")


def test_the_job_leaves_a_page_of_what_was_measured(job):
    page, results = Page(job), stored(job)
    record = json.loads((job / "tuning.json").read_text())
    assert set(page.labels) == {"steps", "roofline", "progress", "heat", "scaling"}
    assert "nx=300 ny=200" in page.text["summary"] and "depth=5" in page.text["summary"]
    assert {"vectorised", "unrolled", "time-tiled"} <= set(page.labels["steps"]) and "winner" in page.labels["progress"]
    kernels = {name: (ran["arch"], ran["strategy"], ran["register_block"]) for name, ran in results.items()}
    assert kernels["vectorised"] == (record["arch"], "cacheblocked", "1:1:1")
    assert kernels["unrolled"] == (record["arch"], "cacheblocked", "1:2:1")
    for name, threads in (("winner", 2), ("1 thread", 1)):
        assert kernels[name] == (record["arch"], "timetiled", "1:2:1") and results[name]["threads"] == threads
        assert (results[name]["sizes"], results[name]["config"]["cb_y"]) == (record["sizes"], record["config"]["cb_y"])
    gain = results["winner"]["gpoints_per_s"] / results["unrolled"]["gpoints_per_s"]
    assert float(re.search(r"time-tiled ([\d.]+)×", page.text["steps"])[1]) == pytest.approx(gain, abs=0.01, rel=0.001)


def test_the_first_two_steps_are_scalar(job):
    page, results = Page(job), stored(job)
    assert [(results[name]["arch"], results[name]["strategy"]) for name in ("plain", "blocked")] == [
        ("scalar", "simple"),
        ("scalar", "cacheblocked"),
    ]
    assert {"plain", "blocked"} <= set(page.labels["steps"]) and "Not measured" not in "".join(page.text.values())


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_c_compiler_leaves_scalar_kernels_scalar(compiler, tmp_path):
    patus(ROOT / "stencils" / "wave13.stc", "--arch=scalar", "--strategy=simple", "--unroll=1", cwd=tmp_path)
    code = execute(compiler, "-O3", "-fopenmp", "-S", "-o", "-", "out/kernel.c", cwd=tmp_path).stdout
    assert "mulss" in code and not re.search(r"(add|mul)ps", code)


@pytest.mark.parametrize("stencil", ["poisson", "heat3d"])
def test_scalar_kernels_validate(stencil, tmp_path):
    path = ROOT / "stencils" / f"{stencil}.stc"
    sizes = [f"{name}=13" for name in json.loads(patus("explain", path, "--json").stdout)["sizes"]]
    assert run(tmp_path, path, *sizes, "--steps=7", "--arch=scalar")[0]["validation"] == "ok"


def test_measurements_are_reused_and_only_missing_ones_are_taken(tuned):
    edit(tuned / "measurements.json", lambda store: store["results"].pop("1 thread"))
    assert {"roofline", "winner", "unrolled", "1 thread"} & set(report(tuned)[1]) == {"1 thread"}
    page, measured = report(tuned, env=LOGIN_NODE)
    assert not measured and len(page.labels) == 5


@pytest.mark.parametrize(
    "words, env, reason",
    [
        ([], LOGIN_NODE, "not the machine"),
        (["--no-measure"], {}, "--no-measure"),
        (["--budget=0.0001s"], {}, "ran out"),
    ],
)
def test_stale_measurements_are_not_shown(tuned, words, env, reason):
    edit(tuned / "tuning.json", lambda record: record["config"].update(depth=2))
    before = stored(tuned)
    page, _ = report(tuned, *words, env=env)
    assert set(page.labels) == {"progress", "heat"} and stored(tuned) == before
    assert reason in page.text["steps"] and "To get them" in page.text["head"]


@pytest.mark.parametrize("factor", [1, 2])
def test_a_winner_that_runs_unlike_its_record_is_flagged(tuned, factor):
    rate = stored(tuned)["winner"]["gpoints_per_s"] * factor
    edit(tuned / "tuning.json", lambda record: record.update(gpoints_per_s=rate))
    assert ("may have been busy" in report(tuned, "--no-measure")[0].text["steps"]) == (factor > 1)


def test_a_smaller_share_of_the_machine_measures_nothing(tuned):
    (tuned / "measurements.json").write_text("damaged")
    done = execute("taskset", "-c", min(os.sched_getaffinity(0)), PATUS, "report", tuned, env={"OMP_NUM_THREADS": "1"})
    assert "tuned for 2 threads" in done.stderr and "measuring" not in done.stderr


def test_a_stencil_that_changed_after_tuning_is_not_measured(tuned):
    (tuned / "measurements.json").unlink()
    patus(ROOT / "stencils" / "blur.stc", "--outdir", tuned)
    page, measured = report(tuned)
    assert measured == ["roofline"] and "another stencil" in page.text["steps"]


def test_own_strategy_and_functions_and_a_size_called_like_a_parameter(tmp_path):
    (tmp_path / "f.h").write_text("static inline double half_of(double x) { return x / 2; }\n")
    (tmp_path / "own.stg").write_text((ROOT / "strategies" / "simple.stg").read_text().replace("1024", "2"))
    (tmp_path / "line.stc").write_text(
        "stencil line (double grid u) { domainsize = (1 .. chunk); operation { u[x; t+1] = half_of(u[x-1; t]); } }"
    )
    words = ["line.stc", "chunk=500", "--include=f.h", "--strategy=own.stg", "--unroll=1", "--threads=1", "--budget=2"]
    patus("tune", *words, cwd=tmp_path)
    page, _ = report(tmp_path / "out")
    assert stored(tmp_path / "out")["winner"]["sizes"] == {"chunk": 500}
    assert {"tuned", "unrolled", "time-tiled"} & set(page.labels["steps"]) == {"tuned"}
    assert "one thread" in page.text["scaling"]


def test_a_gpu_record_has_its_own_steps_and_may_lack_a_bandwidth(tuned):
    def as_gpu(store):
        results = store["results"]
        store["holds_for"]["arch"] = "cuda"
        results.update(plain=results["vectorised"], streamed=results["unrolled"])
        results["roofline"]["limit"] = {"bandwidth_gb_per_s": None}

    edit(tuned / "measurements.json", as_gpu)
    edit(tuned / "tuning.json", lambda record: record.update(arch="cuda"))
    journal = tuned / "tuning.jsonl"
    journal.write_text(re.sub(r'"arch": "\w+"', '"arch": "cuda"', journal.read_text()))
    page, _ = report(tuned, "--no-measure")
    assert {"plain", "streamed", "time-tiled"} <= set(page.labels["steps"]) and "blocked" not in page.labels["steps"]
    assert "scaling" not in page.text and "bandwidth is not known" in page.text["roofline"]


def test_the_record_of_another_search_is_left_out(tuned):
    edit(tuned / "tuning.json", lambda record: record["sizes"].update(nx=301))
    page, measured = report(tuned)
    assert not measured and "differs in 'sizes'" in page.text["head"] and "winner" not in page.labels["progress"]


def test_ten_thousand_trials_make_a_small_page_over_the_parameters_that_matter(tmp_path):
    draw, trials = random.Random(1), []
    for _ in range(10000):
        config = {"idle": draw.randrange(5000), "unroll": draw.randrange(2), "mild": draw.randrange(3)}
        config["strong"] = draw.randrange(100)
        cost = (20 + config["strong"]) * (1 + 0.5 * config["unroll"]) * (1 + 0.15 * config["mild"] + draw.random() / 9)
        trials.append({"config": config, **({"cost": cost} if draw.random() < 0.9 else {"failure": f"no {cost}"})})
    write_journal(tmp_path, trials)
    page, _ = report(tmp_path)
    assert re.findall(r"(\w+) \d+%", page.text["heat"]) == ["strong", "unroll", "mild", "idle"]
    assert {"strong", "unroll", "1:4:1"} <= set(page.labels["heat"]) and "failed" in page.labels["progress"]
    assert (tmp_path / "report.html").stat().st_size < 400_000


@pytest.mark.parametrize(
    "costs, plots",
    [([2], {"progress"}), ([None], {"progress"}), ([2, 2], {"progress", "heat"}), ([None, 4, 1], {"progress", "heat"})],
)
def test_few_trials_of_one_parameter(tmp_path, costs, plots):
    outcomes = [{"cost": cost} if cost else {"failure": "it hung"} for cost in costs]
    write_journal(tmp_path, [{"config": {"a": i}, **outcome} for i, outcome in enumerate(outcomes)])
    page, _ = report(tmp_path)
    assert set(page.labels) == plots and "--resume" in page.text["head"]
    assert not any(costs) or f"the fastest at {1 / min(filter(None, costs)):.2f}" in page.text["progress"]


def test_damaged_lines_are_skipped_and_text_stays_text(tmp_path):
    name, failure = "a' `touch ran` %s\n<b>", "<script>alert(1)</script> & " + "é" * 400
    trials = [{"config": {name: 1}, "cost": 1}, {"config": {name: 2}, "failure": failure}]
    damaged = [[], {"config": {"other": 1}, "cost": 1}, {"config": {name: 3}, "cost": 0}, {"config": {name: "3"}}]
    after_zeros = b"\0\0" + json.dumps({"config": {name: 4}, "cost": 2}).encode()
    write_journal(tmp_path, trials + damaged, after_zeros + b'\n{"config": {"a')
    patus("report", ".", cwd=tmp_path)
    page = Page(tmp_path)
    assert "3 in" in page.text["summary"] and "skipped: 5" in page.text["progress"]
    assert failure[:100] in page.text["progress"] and name in page.text["heat"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "tuning.jsonl"]


@pytest.mark.parametrize(
    "file, text, message",
    [
        ("tuning.jsonl", None, "has no tuning.jsonl"),
        ("tuning.jsonl", "hello\n", "not a journal"),
        ("tuning.jsonl", '{"format": 1, "fingerprints": {}}\n', "has no trials"),
        ("tuning.json", "{", "tuning.json"),
    ],
)
def test_bad_input_leaves_the_earlier_page(tuned, file, text, message):
    before = (tuned / "report.html").read_bytes()
    (tuned / file).unlink() if text is None else (tuned / file).write_text(text)
    assert message in patus("report", tuned, status=1).stderr
    assert (tuned / "report.html").read_bytes() == before


def test_without_gnuplot_the_measurements_are_still_stored(tuned, tmp_path):
    edit(tuned / "measurements.json", lambda store: store["results"].pop("roofline"))
    env = {"PATH": str(tmp_path), **TWO_THREADS}
    assert "gnuplot is not on the PATH" in patus("report", tuned, env=env, status=1).stderr
    assert "roofline" in stored(tuned)
    (tmp_path / "gnuplot").write_text("#!/bin/sh\necho no svg terminal >&2; exit 1\n")
    (tmp_path / "gnuplot").chmod(0o755)
    assert "no svg terminal" in patus("report", tuned, env=env, status=1).stderr


def test_usage(tmp_path):
    assert "patus report wave" in patus("report", "--help").stdout
    assert "is not a folder" in patus("report", tmp_path / "none", status=1).stderr
    assert "did you mean '--budget'" in patus("report", tmp_path, "--budgt=1s", status=2).stderr
    for words in ([], ["a", "b"], ["a", "--budget=3"], ["a", "--budget=soon"]):
        assert "error:" in patus("report", *words, status=2).stderr


def test_a_requeued_job_resumes_and_sigterm_leaves_a_record_and_a_page(tuned):
    journal = tuned / "tuning.jsonl"
    earlier = journal.read_text()
    for name in ("tuning.json", "report.html"):
        (tuned / name).unlink()
    env = {**os.environ, "PATUS": str(PATUS), "BUDGET": "10m", "SLURM_RESTART_COUNT": "1", **TWO_THREADS}
    with subprocess.Popen(["bash", SCRIPT, tuned, *HEAT, "--unroll=1:2:1"], env=env, stdout=subprocess.PIPE) as shell:
        while journal.read_text().count("\n") < earlier.count("\n") + 2 and shell.poll() is None:
            time.sleep(0.01)
        shell.send_signal(signal.SIGTERM)
        assert b"(interrupted)" in shell.communicate(timeout=120)[0] and shell.returncode == 0
    assert journal.read_text().startswith(earlier) and "steps" in Page(tuned).labels


def test_the_job_fails_if_tuning_does(tmp_path):
    done = execute("bash", SCRIPT, tmp_path, HEAT[0], env={"PATUS": str(PATUS)}, status=1)
    assert "sizes are missing" in done.stderr and "report" not in done.stderr


def test_the_static_build_loads_only_glibc_from_disk(tmp_path):
    program = tmp_path / "patus"
    execute("make", "-C", ROOT, "STATIC=1", "JOBS=1", "BUILD=build/tested", f"BINARY={program}", "CFLAGS=-O0")
    done = execute(program, "autotune", "echo", "1:9", "-mnelder-mead", "--budget=20")
    assert "best: 1\n" in done.stdout
    done = execute(program, "explain", HEAT[0], env={"LD_DEBUG": "libs"})
    loaded = re.findall(r"calling init: (?!/proc/self/fd/)\S*/(\S+)", done.stderr)
    assert "libc.so.6" in loaded and all(re.match(r"ld-|lib(c|m|dl|rt|pthread)\.so", name) for name in loaded)
