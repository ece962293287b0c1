"""1, 2, 3, 4 and 8 ranks give the grids and results of one process bit for bit, whatever the cuts and the exchange.

Each CPU kernel meets every count of ranks and all eight modes. PATUS_FULL=1 takes all their pairs, for all of the
library and the language's cases, and PATUS_SEEDS=100:400 other random stencils.
"""

import json
import os
import random
import re
import sys

import pytest
from mpi_support import mpiexec, needs_mpi
from oracle.generator import Generator
from oracle.schedules import gpu_schedule, schedule
from support import ARCHS, ROOT, arch_environment, execute, patus

pytestmark = needs_mpi
FULL = os.environ.get("PATUS_FULL") == "1"
SEEDS = range(*map(int, os.environ.get("PATUS_SEEDS", "0:36" if FULL else "0:6").split(":")))
LIBRARY = sorted(path.stem for path in (ROOT / "stencils").glob("*.stc"))
CASES = sorted(path.stem for path in (ROOT / "tests/cases").glob("*.stc") if path.stem != "two_stencils")
SOME_LIBRARY = ["box27", "fdtd2d", "life", "poisson", "shallow", "srad", "wave13"]
SOME_CASES = ["channel", "conditional_rules", "early_stop", "periodic_colours", "point_source", "seams", "torus"]
LENGTHS = {1: [130], 2: [70, 50], 3: [38, 26, 34]}


def batches(items, length=7):
    return [pytest.param(items[i : i + length], id=str(items[i])) for i in range(0, len(items), length)]


def build(folder, path, values, *words, arch=None, steps=9):
    patus(path, "--mpi", "--outdir", folder, *words, *[f"--arch={arch}"] * bool(arch))
    execute(
        "make",
        "-C",
        folder,
        "python",
        env={"CFLAGS": "-Og" + " -DPATUS_PORTABLE" * ("PORTABLE" in str(arch_environment(arch)))},
    )
    turns = 1 if arch == "opencl" else 8 if FULL else 2
    return {"name": folder.name, "folder": str(folder), "values": values, "steps": steps, "turns": turns}


def from_file(folder, path, *words, arch=None):
    """The file's own `run:` comment gives its params, and sizes that are made large enough to share."""
    report = re.search(r"^// run:(.*)", path.read_text(), re.MULTILINE)
    given = dict(word.split("=") for word in (report[1].split() if report else []) if not word.startswith("--"))
    tuning = [f"{name}={given.pop(name)}" for name in list(given) if name == "depth" or name.startswith("cb_")]
    case = build(folder / path.stem, path, {}, "--unroll=1", *words, *tuning, arch=arch)
    tables = next((folder / path.stem).glob("*_kernel.py")).read_text()
    sizes = re.findall(
        r'"(\w+)"', re.search(r"^ +sizes=\{(.*?)\}", tables, re.DOTALL | re.MULTILINE)[1].replace('"l"', "")
    )
    case["values"] = {name: json.loads(value) for name, value in given.items()}
    lengths = LENGTHS[min(int(re.search(r"axes=(\d)", tables)[1]), 3)]
    for name in sizes:
        if name not in given or re.fullmatch("n|n[xyz]|[xyz]_max", name):
            case["values"][name] = lengths[max("xyz".find(name.strip("n_ma")[:1]), 0) % len(lengths)]
    return case


def compare(folder, cases, all_run=True):
    (folder / "cases.json").write_text(json.dumps(cases))
    driver = ROOT / "tests/ranks_driver.py"
    runs = json.loads(mpiexec(8, sys.executable, "-m", "mpi4py", driver, folder / "cases.json", timeout=900).stdout)
    assert not [run for run in runs if run["faults"]]
    assert len(runs) == 5 * sum(case["turns"] for case in cases)
    refused = [run for run in runs if run["refused"]]
    print(
        len(runs),
        "runs, of which refused:",
        *sorted({(run["case"], run["count"], run["refused"]) for run in refused}),
        sep="\n",
    )
    assert len(refused) <= (0 if all_run else len(runs) / 2)
    assert any(run["numbers"] == 1 and run["halo"] > 1 and run["count"] > 2 for run in runs)


@pytest.mark.parametrize("names", batches(LIBRARY if FULL else SOME_LIBRARY))
def test_library(names, tmp_path):
    compare(tmp_path, [from_file(tmp_path, ROOT / f"stencils/{name}.stc", "depth=3") for name in names])


@pytest.mark.parametrize("names", batches(CASES if FULL else SOME_CASES))
def test_language(names, tmp_path):
    compare(tmp_path, [from_file(tmp_path, ROOT / f"tests/cases/{name}.stc") for name in names], all_run=not FULL)


@pytest.mark.parametrize("names", batches(LIBRARY if FULL else ["fdtd2d"]))
def test_library_on_opencl(names, tmp_path):
    words = ["--strategy=streamed", "depth=2"]
    compare(tmp_path, [from_file(tmp_path, ROOT / f"stencils/{name}.stc", *words, arch="opencl") for name in names])


def random_case(folder, seed, on_device):
    generator, chooser = Generator(seed, roomy=True), random.Random(f"schedule {seed}")
    problem, axes = generator.problem(), len(generator.axes)
    (folder := folder / f"seed{seed}").mkdir()
    (folder / "case.stc").write_text(problem.text)
    if on_device:
        arch, words = "opencl", gpu_schedule(chooser, axes)
    else:
        may_tile_time = not generator.traits & {"boundaries", "early stop"}
        arch, words = (
            ARCHS[seed % len(ARCHS)],
            schedule(chooser, folder, axes, "timetiled" if seed % 3 else None, may_tile_time),
        )
    words = [word.replace("=nest", f"={folder}/nest") for word in words]
    return build(folder, folder / "case.stc", problem.values, *words, arch=arch)


@pytest.mark.parametrize("seeds", batches(SEEDS, 6))
def test_random_stencils(seeds, tmp_path):
    compare(tmp_path, [random_case(tmp_path, seed, False) for seed in seeds], all_run=False)


@pytest.mark.parametrize("seeds", batches(SEEDS if FULL or "PATUS_SEEDS" in os.environ else [3], 6))
def test_random_stencils_on_opencl(seeds, tmp_path):
    compare(tmp_path, [random_case(tmp_path, seed, True) for seed in seeds], all_run=False)
