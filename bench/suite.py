"""Tunes the headline suite, and times it beside a plain OpenMP loop and, if given, hand-written kernels."""

import argparse
import statistics
from pathlib import Path

from measure import SUITE, alternate, default_timer, harness_timer, plain_timer, print_table, tune, winner_of
from yardstick import SCHEDULES, best_schedule, build_yardstick, yardstick_timer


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
            program = build_yardstick(case, options.yardstick)
            timers["yardstick"] = yardstick_timer(case, program, best_schedule(case, program))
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
