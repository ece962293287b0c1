"""Replays patus's search methods, OpenTuner and Kernel Tuner on every space in results/spaces/.

Writes results/methods.{csv,md,svg}. A peer's rows in methods.csv are kept while its version, the space and the rules of
a replay stay the same, so only a new space costs the few minutes that the peers take.
"""

import argparse
import csv
import hashlib
import math
import os
import statistics
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from environments import pinned_version, python_with
from measure import RESULTS, ROOT, WORK, compile_c, output
from methods_page import PEERS, STARTS, Result, write_page, write_plot
from replay import CURVE, LIMIT, NEAR, SEEDS, Space

BENCH = ROOT / "bench"
REQUIREMENTS = BENCH / "tuners-requirements.txt"
OURS = "auto nelder-mead subplex direct genetic hooke-jeeves greedy gce random exhaustive".split()
WITH_A_START = {
    "opentuner": ["AUCBanditMetaTechniqueA"],
    "kernel_tuner": """basinhopping diff_evo dual_annealing firefly_algorithm genetic_algorithm greedy_ils greedy_mls
        minimize mls ordered_greedy_mls pso simulated_annealing""".split(),
}
WITHOUT_A_START = {"kernel_tuner": "adaptive_tabu_greywolf bayes_opt hybrid_vndx random_sample".split()}
FIELDS = ["space", "tuner", "method", "start", "inputs", "trials_by_seed", *(f"quality_at_{n}" for n in CURVE)]


def summarise(space: Space, tuner: str, method: str, start: str, inputs: str, printed: str) -> Result:
    """Reads a replay's output: for each seed, a line with the costs of its trials."""
    runs = [[float(word) for word in line.split()] for line in printed.splitlines()]
    if len(runs) != SEEDS:
        raise SystemExit(f"{tuner}'s {method} gave {len(runs)} searches, not {SEEDS}")
    goal = NEAR * space.optimum
    trials = [next((count for count, cost in enumerate(run, 1) if cost <= goal), math.inf) for run in runs]
    quality = [round(statistics.median(space.optimum / min(run[:count]) for run in runs), 3) for count in CURVE]
    return Result(space.path.stem, tuner, method, start, inputs, trials, quality)


def replay_ours(spaces: list[Space]) -> Iterator[Result]:
    sources = [BENCH / "replay.c", ROOT / "tuner" / "journal.c", *sorted((ROOT / "tuner" / "search").glob("*.c"))]
    packages = output("pkg-config", "--cflags", "--libs", "glib-2.0", "jansson", "nlopt").split()
    program = compile_c(WORK / "replay", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}", *sources, *packages)
    for space in spaces:
        for method in OURS:
            for start in STARTS:
                printed = output(program, space.path, method, start, SEEDS, NEAR * space.optimum, CURVE[-1], LIMIT)
                yield summarise(space, "patus", method, start, "", printed)


def peer_runs(tuner: str) -> list[tuple[str, str]]:
    """Each method, with each start that it can take."""
    runs = [(method, start) for method in WITH_A_START[tuner] for start in STARTS]
    return runs + [(method, "random") for method in WITHOUT_A_START.get(tuner, [])]


def inputs_digest(space: Space, tuner: str) -> str:
    rules = repr((SEEDS, NEAR, CURVE, LIMIT, pinned_version(REQUIREMENTS, tuner)))
    return hashlib.sha256(space.path.read_bytes() + rules.encode()).hexdigest()[:8]


def replay_peer(python: Path, space: Space, tuner: str, method: str, start: str) -> Result:
    print(f"{space.path.stem}: {tuner} {method}, {start} start", file=sys.stderr)
    printed = output(python, BENCH / "replay_peers.py", space.path, tuner, method, start)
    return summarise(space, tuner, method, start, inputs_digest(space, tuner), printed)


def replay_peers(spaces: list[Space], earlier: list[Result], jobs: int) -> list[Result]:
    known = {(old.space, old.inputs, old.tuner, old.method, old.start): old for old in earlier}
    wanted = {
        (space.path.stem, inputs_digest(space, tuner), tuner, *run): (space, tuner, *run)
        for space in spaces
        for tuner in PEERS
        for run in peer_runs(tuner)
    }
    if missing := [key for key in wanted if key not in known]:
        python = python_with(REQUIREMENTS)
        with ThreadPoolExecutor(jobs) as pool:
            known.update(zip(missing, pool.map(lambda key: replay_peer(python, *wanted[key]), missing), strict=True))
    return [known[key] for key in wanted]


def read_results() -> list[Result]:
    if not (RESULTS / "methods.csv").exists():
        return []
    with (RESULTS / "methods.csv").open(newline="") as file:
        _, *rows = csv.reader(file)
    return [
        Result(space, tuner, method, start, inputs, list(map(float, trials.split())), list(map(float, quality)))
        for space, tuner, method, start, inputs, trials, *quality in rows
    ]


def write_results(results: list[Result]) -> None:
    with (RESULTS / "methods.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(FIELDS)
        for row in results:
            trials = " ".join(f"{count:g}" for count in row.trials)
            table.writerow([row.space, row.tuner, row.method, row.start, row.inputs, trials, *row.quality])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="replay the peers on every space again")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="peers to replay at once")
    options = parser.parse_args()
    # The peers' matrices are tiny, and OpenTuner walks through sets.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", PYTHONHASHSEED="0")
    spaces = [Space(path) for path in sorted((RESULTS / "spaces").glob("*.csv"))]
    results = [*replay_ours(spaces), *replay_peers(spaces, [] if options.fresh else read_results(), options.jobs)]
    write_results(results)
    write_plot(spaces, results)
    print(write_page(spaces, results, {tuner: pinned_version(REQUIREMENTS, tuner) for tuner in PEERS}), end="")


if __name__ == "__main__":
    main()
