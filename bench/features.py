"""Times what the headline suite leaves out: boundaries, several stages, the original's interface, and the commands."""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from measure import ROOT, SUITE, WORK, Case, Timer, alternate, compile_c, harness_timer, output, print_table, tune

Rows = list[list[object]]

# Calls a kernel as a code written for the original does: from every thread, on dense arrays from malloc.
CALLER = """
#include "kernel.h"
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {{
    {real} *grids[4], *out;
    for (int i = 0; i < {buffers}; i++)
        grids[i] = malloc({cells}L * sizeof({real}));
    #pragma omp parallel
    initialize_{name}({arguments});
    double start = omp_get_wtime();
    #pragma omp parallel
    {name}(&out, {arguments});
    printf("%g\\n", 1e-9 * {updates}L / (omp_get_wtime() - start));
}}
"""
CALLS = {"heat2d": (2, 1), "heat3d": (2, 1), "wave13": (3, 2), "iso25": (4, 4), "box27": (2, 1)}  # buffers, halo


def tuned_timer(case: Case, budget: str, label: str = "tuned", *options: str) -> Timer:
    return harness_timer(case, tune(case, budget, label, *options)[0])


def ratios(label: str, timers: dict[str, Timer]) -> Rows:
    """A row for each timer after the first, which they are measured against."""
    (base_name, base), *others = alternate(timers).items()
    return [[f"{label}: {name} against {base_name}", rate, base, rate / base] for name, rate in others]


def boundaries(budget: str) -> Rows:
    cases = {kind: Case(f"wave13_{kind}", 3, 512, 40, ROOT / "bench") for kind in ("walls", "periodic")}
    cases = {"fixed borders": Case("wave13", 3, 512, 40), **cases}
    return ratios("wave13", {name: tuned_timer(case, budget) for name, case in cases.items()})


def fdtd(budget: str) -> Rows:
    rows = []
    for case in (Case("fdtd2d", 2, 8192, 40), Case("fdtd3d", 3, 320, 40)):
        names = ("cacheblocked", "timetiled")
        rows += ratios(case.name, {name: tuned_timer(case, budget, name, "--strategy", name) for name in names})
    return rows


def caller_timer(case: Case, folder: Path) -> Timer:
    buffers, halo = CALLS[case.name]
    arguments = [*(f"grids[{i}]" for i in range(buffers)), *[str(case.length)] * case.axes]
    source = CALLER.format(
        name=case.name,
        real="double" if case.name == "heat3d" else "float",
        buffers=buffers,
        cells=(case.length + 2 * halo) ** case.axes,
        arguments=", ".join(arguments),
        updates=case.length**case.axes * case.steps,
    )
    (folder / "caller.c").write_text(source)
    program = compile_c(folder / "caller", "-O2", folder / "caller.c", folder / "kernel.c")
    return lambda: float(output(program))


def original(budget: str) -> Rows:
    """Takes the records of the suite, where it has run, to its own size and to one that is no power of two."""
    rows = []
    for tuned in (case for case in SUITE if case.name in CALLS):
        folder = WORK / f"{tuned.name}-tuned"
        if not (folder / "tuning.json").exists():
            tune(tuned, budget)
        for case in (tuned, replace(tuned, length=tuned.length * 15 // 16 + 1)):
            output(ROOT / "patus", *case.words, "--outdir", folder)
            timers = {"ours": harness_timer(case, folder), "the original's interface": caller_timer(case, folder)}
            rows += ratios(f"{case.name}, {case.length} a side", timers)
    return rows


def cost(*words: object) -> tuple[float, float]:
    """The milliseconds that a patus command takes, and the megabytes of its largest process."""
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in (ROOT / "patus", *words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"patus {words} failed")
    return 1e3 * (time.perf_counter() - start), usage.ru_maxrss * 1024 / 1e6


def commands() -> None:
    def worst(label: str, jobs: list[list[object]]) -> list[object]:
        costs = {job[0]: [cost(*job) for _ in range(3)] for job in jobs}
        slowest = max(statistics.median(ms for ms, _ in runs) for runs in costs.values())
        return [label, slowest, max(megabytes for runs in costs.values() for _, megabytes in runs)]

    def generating(path: object) -> list[object]:
        return [path, "--outdir", WORK / "generated"]

    wave = Case("wave13", 3, 512, 40)
    rows = [
        worst("generate: the worst of the suite", [generating(case.words[0]) for case in SUITE]),
        worst("generate: the worst of the library", [generating(path) for path in (ROOT / "stencils").glob("*.stc")]),
        *(worst(f"run {case.name}, 32 a side", [["run", *Case(case.name, case.axes, 32, 10).words]]) for case in SUITE),
        [f"run wave13, 512 a side ({3 * 4 * 516**3 / 1e6:.0f} MB of grids)", *cost("run", *wave.words)],
    ]
    print_table(["command", "ms", "MB"], rows)


def main() -> None:
    groups: dict[str, Callable[[str], Rows]] = {"boundaries": boundaries, "fdtd": fdtd, "original": original}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=[*groups, "commands"], help="default: all")
    parser.add_argument("--budget", default="30s", help="for tuning each kernel")
    options = parser.parse_args()
    rows = [row for name, group in groups.items() if name in options.groups for row in group(options.budget)]
    if rows:
        print_table(["GPoints/s", "this", "base", "ratio"], rows)
    if "commands" in options.groups:
        commands()


if __name__ == "__main__":
    main()
