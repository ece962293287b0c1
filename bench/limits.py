"""Times kernels against the machine's limits: one step at a call, grids that fit in cache, and the cost of a call."""

import argparse
import json
import math
import os
from functools import partial
from typing import Any

from measure import ROOT, SUITE, Case, alternate, harness_timer, output, print_table, tune, winner_of
from width import IN_CACHE, build, drive

ONE_STEP = ["uxx1", "xy1", "xyz1", "xyzq", "laplacian", "divergence", "gradient"]
MANY_STEPS = [case for case in SUITE if case.steps > 1]


def explain(case: Case) -> dict[str, Any]:
    return dict(json.loads(output(ROOT / "patus", "explain", *case.words, "--json")))


def roofline(case: Case) -> float:
    """GPoints/s if each buffer moves once. `explain` counts a written one twice, as a cache reads it first."""
    facts = explain(case)
    element = 8 if "double" in (case.folder / f"{case.name}.stc").read_text() else 4
    only_written = sum(line.endswith("]: written") for line in facts["footprint"])
    memory = facts["limit"]["bandwidth_gb_per_s"] / (facts["bytes"] - element * only_written)
    return float(min(memory, facts["limit"]["arithmetic_gpoints_per_s"]))


def one_step(budget: str) -> None:
    rows = []
    for case in (Case(name, 3, 384, 1) for name in ONE_STEP):
        folder, report = tune(case, budget)
        rates = alternate({"patus": harness_timer(case, folder), "roofline": partial(roofline, case)})
        plain = 1e-9 * 384**3 / drive(build(case.folder / f"{case.name}.stc", "gcc"), (384,) * 3, 1)[0]
        ratios = [rates["patus"] / rates["roofline"], rates["patus"] / plain]
        rows.append([case.name, rates["patus"], rates["roofline"], *ratios, winner_of(report)])
    print_table(["384³, 1 step", "GPoints/s", "roofline", "share of it", "to plain", "winner"], rows)


def in_cache(_: str) -> None:
    rows = []
    for suite in MANY_STEPS:
        size = IN_CACHE[suite.axes]
        case = Case(suite.name, suite.axes, size[0], suite.steps)
        driver = build(case.folder / f"{case.name}.stc", "gcc")
        plain, original, ours = (1e-9 * math.prod(size) / seconds for seconds in drive(driver, size, case.steps))
        peak = explain(case)["limit"]["arithmetic_gpoints_per_s"]
        rows.append([case.name, plain, plain / peak, ours / plain, original / plain])
    print_table(["64³ or 256²", "plain", "its share of peak", "ours / plain", "original's / plain"], rows)


def calls(_: str) -> None:
    """A step within a long call stands for the arithmetic."""
    rows = []
    for case in (case for case in MANY_STEPS if case.axes == 3):
        driver = build(case.folder / f"{case.name}.stc", "gcc")
        single, long = drive(driver, (16,) * 3, 1), drive(driver, (16,) * 3, 1000)
        rows.append([case.name, 1e6 * long[2], 1e6 * single[2], 1e6 * single[1]])
    print_table(["16³, µs", "a step of a long call", "a call of one step", "through the original's"], rows)


def main() -> None:
    groups = {"one-step": one_step, "in-cache": in_cache, "calls": calls}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(groups), help="default: all")
    parser.add_argument("--budget", default="15s", help="for tuning each kernel of one step")
    options = parser.parse_args()
    os.environ.setdefault("OMP_PROC_BIND", "spread")
    for name in options.groups:
        groups[name](options.budget)
        print()


if __name__ == "__main__":
    main()
