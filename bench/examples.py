"""Times each example against its plain version, each binding against the harness, and a call from Python."""

import argparse
import importlib
import shutil
import statistics
import sys
import time
import timeit
from pathlib import Path
from types import ModuleType

from measure import ROOT, WORK, Case, Timer, alternate, compile_c, harness_timer, output, print_table

EXAMPLES = {"earthquake": "Fortran", "resonator": "C", "despeckle": "C++", "poisson": "Python"}
CALLERS = ROOT / "bench" / "callers"
TURNS = 3


def example_row(name: str, variables: list[str]) -> list[object]:
    """The medians of whole runs, in which the two versions take turns."""

    def make(goal: str) -> float:
        start = time.perf_counter()
        output("make", "-s", "-C", ROOT / "examples", f"{name}-{goal}", f"PYTHON={sys.executable}", *variables)
        return time.perf_counter() - start

    make("build")
    turns = [(make("plain"), make("run")) for _ in range(TURNS)]
    plain, ours = (statistics.median(seconds) for seconds in zip(*turns, strict=True))
    return [name, EXAMPLES[name], plain, ours, plain / ours]


def python_module(folder: Path, name: str) -> ModuleType:
    output("make", "-C", folder, "python")
    sys.path.insert(0, str(folder))
    return importlib.import_module(f"{name}_kernel")


def binding_rows(case: Case, folder: Path) -> list[list[object]]:
    """Each caller allocates and initialises as the harness does, and prints the rate of its one run."""

    def timer(*command: object) -> Timer:
        return lambda: float(output(*command, case.length, case.steps))

    kernel = folder / "kernel.o"
    output("make", "-C", folder, kernel.name, "python")
    modules = [folder / "patus_binding.f90", folder / "wave13_kernel.f90"]
    output(
        "gfortran", "-O2", "-fopenmp", "-J", folder, *modules, CALLERS / "wave13.f90", kernel, "-o", folder / "fortran"
    )
    shutil.copy(CALLERS / "wave13.py", folder / "caller.py")
    timers = {
        "harness": harness_timer(case, folder),
        "C, C++": timer(compile_c(folder / "c", "-O2", "-I", folder.parent, CALLERS / "wave13.c", kernel)),
        "Fortran": timer(folder / "fortran"),
        "Python": timer(sys.executable, folder / "caller.py"),
    }
    (_, harness), *others = alternate(timers).items()
    return [[name, harness, rate, rate / harness] for name, rate in others]


def overhead_rows(folder: Path) -> list[list[object]]:
    """Calls on a grid of one point, so that what is timed is the module and the kernel's own checks."""
    plan = python_module(folder, "wave13").Plan(nx=1, ny=1, nz=1)
    grids = plan.allocate()
    levels = tuple(level.copy() for level in grids.levels("u"))
    calls = {"plan.run(grids, 1)": lambda: plan.run(grids, 1), "plan.wrap, three arrays": lambda: plan.wrap(u=levels)}
    return [[name, 1e6 * min(timeit.repeat(call, number=2000)) / 2000] for name, call in calls.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*EXAMPLES, "bindings"], default=[*EXAMPLES, "bindings"])
    parser.add_argument("--budget", default="", help="for tuning each example's kernel; by default they are untuned")
    parser.add_argument("--length", type=int, default=384, help="points a side for the bindings")
    parser.add_argument("variables", nargs="*", help="for examples/Makefile, such as poisson_sizes=n=64")
    options = parser.parse_args()
    shutil.rmtree(WORK / "examples", ignore_errors=True)

    variables = [f"OUT={WORK / 'examples'}", f"BUDGET={options.budget}", *options.variables]
    rows = [example_row(name, variables) for name in EXAMPLES if name in options.only]
    if rows:
        print_table(["example", "language", "plain, s", "patus, s", "ratio"], rows)
        print()
    if "bindings" in options.only:
        case, folder = Case("wave13", 3, options.length, 80), WORK / "examples" / "wave13"
        output(ROOT / "patus", *case.words, "--outdir", folder)
        print_table(["binding", "harness, GPoints/s", "binding, GPoints/s", "ratio"], binding_rows(case, folder))
        print()
        print_table(["Python call", "µs"], overhead_rows(folder))


if __name__ == "__main__":
    main()
