"""`make gpu-check`, through OpenCL and on tiny sizes, with stand-ins for what needs an NVIDIA device."""

import csv
import importlib
import json
import re
import shutil
import sys

import pytest
from support import PATUS, ROOT, execute


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def device(folder, name="A test's device", rate=0.5):
    return script(folder / "bandwidth", f'echo "device={name}"; echo gb_per_s={rate}')


def fake_patus(folder, run='echo \'"validation": "ok"\''):
    """A patus that does something else in place of `run`."""
    return script(folder / "patus", f'[ "$1" = run ] || exec "{PATUS}" "$@"\n{run}')


def gpu_check(folder, status=0, **variables):
    settings = {
        "ARCH": "opencl",
        "PATUS": PATUS,
        "KEEP": folder / "kept here",
        "RESULTS": folder / "results",
        "LENGTH": 24,
        "ODD_2D": "nx=45 ny=23",
        "BUDGET": 1,
        "JOBS": 1,
        "PEER_PYTHON": sys.executable,
        "BANDWIDTH": variables.get("BANDWIDTH") or device(folder),
        **variables,
    }
    words = [f"{name}={str(value).replace('$', '$$')}" for name, value in settings.items()]
    env = {"MAKEFLAGS": ""}
    return execute("make", "-C", ROOT, "gpu-check", *words, env=env, status=status, timeout=600)


def tasks(folder):
    with open(folder / "results/gpu.csv") as file:
        return {row["task"]: row for row in csv.DictReader(file)}


def ran(done):
    return re.findall(r"^(\w+) +(\S+/\S+) \(\d+ s\)", done.stdout, re.MULTILINE)


def test_a_second_slice_goes_on_from_a_copy_of_the_kept_folder(tmp_path):
    first = gpu_check(tmp_path, ONLY="^validate/heat2d/gpu$|^tune/heat2d-double", BUDGET="10m")
    assert ran(first) == [("ok", "validate/heat2d/gpu")]
    assert re.search(r"Left: .*8 tune.* again", first.stdout)

    moved = shutil.move(tmp_path / "kept here", tmp_path / "moved")
    second = gpu_check(
        tmp_path, ONLY="^validate/heat2d/gpu$|^tune/heat2d-double", KEEP=moved, BANDWIDTH=device(tmp_path, rate=0.0016)
    )
    assert ran(second) == [("ok", "tune/heat2d-double")]
    assert tasks(tmp_path)["validate/heat2d/gpu"]["status"] == "ok"

    row = tasks(tmp_path)["tune/heat2d-double"]
    assert (float(row["one_step_bytes"]), row["size"], row["target"]) == (16, "24^2", "5")
    trial = json.loads((moved / "journals.jsonl").read_text().splitlines()[1])
    assert float(row["trial_seconds"]) == pytest.approx(trial["seconds"], rel=1e-4)
    cells = re.search(r"^\| `heat2d-double` \|(.*)", (moved / "gpu.md").read_text(), re.MULTILINE)[1].split("|")
    assert float(cells[2]) == pytest.approx(0.0001)
    assert float(cells[6]) == pytest.approx(float(row["gpoints_per_s"]) / 0.0001, abs=0.01)


def test_a_task_that_the_slice_cuts_short_is_left(tmp_path):
    gpu_check(tmp_path, ONLY="^validate/blur/gpu$", SLICE=2, PATUS=fake_patus(tmp_path, "exec sleep 1000"))
    assert tasks(tmp_path)["validate/blur/gpu"]["status"] == "left"


def test_a_failure_stands_until_patus_is_rebuilt(tmp_path):
    only = "^(validate/heat2d/streamed|step/heat2d)$"
    wrong = fake_patus(tmp_path, "echo 'patus: error: u differs at \"1, 2\"' >&2; exit 1")
    assert "FAILED validate/heat2d/streamed" in gpu_check(tmp_path, 2, ONLY=only, PATUS=wrong).stdout
    assert tasks(tmp_path)["validate/heat2d/streamed"]["note"] == 'patus: error: u differs at "1, 2"'
    assert tasks(tmp_path)["step/heat2d"]["status"] == "left"
    assert ran(gpu_check(tmp_path, 2, ONLY=only, PATUS=wrong)) == []
    assert len(ran(gpu_check(tmp_path, 2, ONLY=only, AGAIN="streamed", PATUS=wrong))) == 1
    assert ran(gpu_check(tmp_path, ONLY="^validate/heat2d/streamed", PATUS=fake_patus(tmp_path))) == [
        ("ok", "validate/heat2d/streamed")
    ]


def test_a_trial_that_fails_validation_fails_the_check(tmp_path):
    tuner = script(
        tmp_path / "patus",
        """[ "$1" = tune ] || exit 0
        mkdir "$TMPDIR/tuned"
        echo '{"config": {}, "failure": "validation failed u differs", "seconds": 1}' >"$TMPDIR/tuned/tuning.jsonl"
        """,
    )
    assert "a trial failed validation" in gpu_check(tmp_path, 2, ONLY="^tune/iso25", PATUS=tuner).stdout


@pytest.mark.parametrize(
    ("sanitizer", "status"),
    [
        ("echo '========= ERROR SUMMARY: 0 errors'", "ok"),
        ('[ "$2" = racecheck ]', "failed"),
        ("echo '========= RACECHECK SUMMARY: 2 hazards displayed (0 errors, 2 warnings)'", "failed"),
        ("echo '========= Error: Device not supported.'; exit 1", "skipped"),
    ],
)
def test_the_sanitizer_is_heeded(tmp_path, sanitizer, status):
    generator = script(
        tmp_path / "patus", """[ "$1" = --version ] || { mkdir "$TMPDIR/out"; echo bench: >"$TMPDIR/out/Makefile"; }"""
    )
    tool = script(tmp_path / "sanitizer", sanitizer)
    done = gpu_check(tmp_path, 2 * (status == "failed"), ONLY="^sanitize/life", PATUS=generator, SANITIZER=tool)
    assert ran(done) == [(status, "sanitize/life/streamed")]


def test_absent_tools_are_skipped(tmp_path):
    done = gpu_check(tmp_path, ONLY="^sanitize/life|^peer/uxx1", SANITIZER="no_sanitizer", PEERS="no_peer")
    assert "no_sanitizer is not installed" in done.stdout and "no_peer is not installed" in done.stdout


@pytest.mark.parametrize(
    ("variables", "error"),
    [
        ({"LENGTH": 32}, "is for sizes"),
        ({"ARCH": "cuda"}, "is for arch"),
        ({"ARCH": "avx2"}, "ARCH is cuda or opencl"),
        ({"SLICE": "9m"}, "whole numbers"),
        ({"BUDGET": "soon"}, "not a budget"),
        ({"ONLY": "nothing"}, "matches no task"),
        ({"BANDWIDTH": "false"}, "cannot measure"),
        ({"BANDWIDTH": "true"}, "printed no gb_per_s"),
        ({"PATUS": "./absent"}, "make STATIC=1"),
    ],
)
def test_bad_settings_leave_the_kept_facts_alone(tmp_path, variables, error):
    facts = tmp_path / "kept here/facts.tsv"
    facts.parent.mkdir()
    facts.write_text(before := "node\tok\tarch=opencl\tsizes=24, nx=45 ny=23, nx=139 ny=75 nz=61\n")
    assert error in gpu_check(tmp_path, 2, **variables).stderr
    assert facts.read_text() == before and not (tmp_path / "results").exists()


def test_the_report_sets_rates_beside_targets_and_the_best_peer(tmp_path):
    timing = "ok gb_per_s=1600 bytes=16 tuning_seconds=60 trial_seconds=45 default=70"
    facts = f"""node ok device=Made-up
        tune/heat3d {timing} rate=240 target=2
        step/uxx1 {timing} rate=80 target=0.85
        peer/heat3d/jax ok rate=9
        peer/heat3d/cupy ok rate=30
        peer/uxx1/jax ok rate=40"""
    (tmp_path / "facts.tsv").write_text("".join("\t".join(line.split()) + "\n" for line in facts.splitlines()))
    gpu_check(tmp_path, SLICE=0, KEEP=tmp_path, BANDWIDTH="false")
    report = (tmp_path / "results/gpu.md").read_text()
    assert re.search(r"`heat3d` .* 100 \| 70 \| 240 \| 0.70 \| 2.40 \| 2, met .* 25%", report)
    assert re.search(r"`uxx1` .* 0.80 \| 0.85, missed", report)
    assert "geometric mean over 2 of 6 stencils is 4.00" in report


def test_the_suite_is_that_of_the_cpu_benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    suite = execute("sh", "-c", '. bench/gpu/plan.sh; echo "$SUITE"', cwd=ROOT).stdout
    expected = [[case.name, str(case.length), str(case.steps)] for case in importlib.import_module("measure").SUITE]
    assert [line.split()[:3] for line in suite.splitlines()] == expected


@pytest.mark.parametrize("name", ["heat2d", "heat3d", "wave13", "iso25", "box27", "uxx1"])
def test_the_peers_stencils_are_those_of_the_library(tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(ROOT / "bench")
    monkeypatch.syspath_prepend(ROOT / "bench/gpu")
    kernels, timer = importlib.import_module("peer_kernels"), importlib.import_module("time_peer")

    def variants(stencil, domain):
        def step(out, *grids, weight=1):
            inside = kernels.window(domain, stencil.halo)
            out[inside] = weight * kernels.array_value(stencil, domain, out[inside], grids)
            return out

        return [step, lambda *grids: checked.append("wrong") or step(*grids, weight=1.0001)]

    checked = []
    numpy = kernels.Peer("", lambda array: array.copy(), lambda array: array, id, variants)
    with pytest.raises(SystemExit, match="differs"):
        timer.check(numpy, timer.STENCILS[name], str(PATUS), ROOT / f"stencils/{name}.stc", tmp_path)
    assert "wrong" in checked, "the right variant was refused"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_bandwidth_program_says_when_there_is_no_device(tmp_path):
    execute("nvcc", "-arch=sm_80", "-Werror=all-warnings", "-o", tmp_path / "copy", ROOT / "bench/gpu/bandwidth.cu")
    done = execute(tmp_path / "copy", env={"CUDA_VISIBLE_DEVICES": ""}, status=1)
    assert done.stdout == "" and done.stderr.startswith("bandwidth: cuda")
