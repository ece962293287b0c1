"""Measures every point of some tuning spaces, for methods.py to replay searches on.

Each space becomes results/spaces/NAME.csv: a column for each parameter, then the seconds for one step. The first row
is the cache model's choice, from which patus starts.
"""

import argparse
import csv
import json
import statistics
from collections import defaultdict

from measure import ROOT, Case, tune

PASSES = 3
COARSE = ["--strategy", str(ROOT / "bench" / "coarse.stg"), "--unroll=1,1:1:2,1:2:2"]
NO_OPTIONS = ["streaming=0", "prefetch=0", "padding=0"]
SPACES = {
    "heat2d": (Case("heat2d", 2, 4096, 40), ["--unroll=1,1:4:1"]),
    "wave13": (Case("wave13", 3, 288, 24), COARSE),
    "box27": (Case("box27", 3, 288, 24), COARSE),
    "iso25": (Case("iso25", 3, 256, 24), COARSE),
}


def measure(name: str) -> None:
    """Each pass visits the points in another random order, so that the machine's drift favours none."""
    case, options = SPACES[name]
    costs: dict[tuple[int, ...], list[float]] = defaultdict(list)
    for seed in range(PASSES):
        folder, report = tune(case, "1000000", "space", "--method=random", *NO_OPTIONS, f"--seed={seed}", *options)
        for line in (folder / "tuning.jsonl").read_text().splitlines():
            trial = json.loads(line)
            if "cost" in trial:
                costs[tuple(trial["config"].values())].append(trial["cost"])
    varied = [place for place in range(len(report["config"])) if len({config[place] for config in costs}) > 1]
    with (ROOT / "results" / "spaces" / f"{name}.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow([*(list(report["config"])[place] for place in varied), "seconds"])
        start, *others = costs
        for config in (start, *sorted(others)):
            table.writerow([*(config[place] for place in varied), f"{statistics.median(costs[config]):.4g}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="*", help=f"default: {' '.join(SPACES)}")
    for name in parser.parse_args().spaces or SPACES:
        measure(name)


if __name__ == "__main__":
    main()
