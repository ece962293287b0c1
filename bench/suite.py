"""Tunes the headline suite, and times it beside a plain OpenMP loop and, if given, hand-written kernels."""

import argparse
import statistics
from pathlib import Path

from measure import (
    SUITE,
    WORK,
    Case,
    Timer,
    alternate,
    compile_c,
    default_timer,
    harness_timer,
    number_after,
    output,
    plain_timer,
    print_table,
    tune,
    winner_of,
)

# The yardstick's own search can stop short, so these known schedules are tried as well.
SCHEDULES = {
    "heat2d": "5 50 4096 1 8",
    "heat3d": "2 20 512 48 4",
    "wave13": "2 20 512 64 2",
    "iso25": "5 10 512 64 8",
    "box27": "5 40 512 32 4",
}


def yardstick_timer(case: Case, source: Path) -> Timer:
    """The hand-written kernel with constant strides, on the better of its searched and its known schedule."""
    flags = ["-O3", "-march=native", f"-D{case.name.upper()}", f"-DSIZE={case.length}"]
    program = compile_c(WORK / f"{case.name}-yardstick", *flags, source)
    runs = [output(program, case.length, case.steps, *words) for words in ([], SCHEDULES[case.name].split())]
    schedule = max(runs, key=lambda run: number_after("tiled", run)).split()[1:6]
    return lambda: number_after("tiled", output(program, case.length, case.steps, *schedule))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stencils", nargs="*", help="default: all")
    parser.add_argument("--budget", default="60s", help="for tuning each stencil")
    parser.add_argument("--yardstick", type=Path, help="a C file of hand-written kernels")
    options = parser.parse_args()

    rows, ratios = [], []
    for case in (case for case in SUITE if case.name in options.stencils or not options.stencils):
        folder, report = tune(case, options.budget)
        timers = {"plain": plain_timer(case), "default": default_timer(case), "tuned": harness_timer(case, folder)}
        if options.yardstick and case.name in SCHEDULES:
            timers["yardstick"] = yardstick_timer(case, options.yardstick)
        rates = alternate(timers)
        against: list[object] = ["", ""]
        if "yardstick" in rates:
            ratios.append(rates["tuned"] / rates["yardstick"])
            against = [rates["yardstick"], ratios[-1]]
        rows.append([case.name, rates["plain"], rates["default"], rates["tuned"], rates["tuned"] / rates["plain"]])
        rows[-1] += [*against, winner_of(report)]
    header = ["GPoints/s", "plain", "default", "tuned", "tuned/plain", "yardstick", "tuned/yardstick", "winner"]
    print_table(header, rows)
    if ratios:
        print(f"\ntuned/yardstick, geometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
