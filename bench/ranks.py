"""Times two MPI ranks: beside one process of two threads and Devito's MPI mode, or over TCP with a delay."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from delayed_network import delayed_network
from environments import python_with
from measure import ROOT, SUITE, WORK, Case, Timer, number_after, output, print_table, take_turns

MPIEXEC = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
DEVITO_MODES = ["basic", "diag2", "full"]
DELAYED_CASE = Case("heat2d", 2, 2048, 1200)
DELAYS_US = [0, 100, 1000]
EXCHANGES = [(1, 0), (1, 1), (20, 0), (20, 1)]
"""Each a halo, and whether to overlap."""


def build(case: Case, label: str, budget: str | None, launcher: list[str], *options: str) -> Path:
    """A folder's `bench`, which has validated since it was last built."""
    folder = WORK / f"{case.name}-{case.length}-{label}"
    command = ["tune", f"--budget={budget}"] if budget else []
    output(ROOT / "patus", *command, *case.words, "--outdir", folder, *options)
    output("make", "-C", folder, "bench")
    program, mark = folder / "bench", folder / "validated"
    if not mark.exists() or mark.stat().st_mtime < program.stat().st_mtime:
        mark.write_text(output(*launcher, program, *case.sizes))
    return program


def timer(*command: object) -> Timer:
    return lambda: number_after("Rate:", output(*command, "--no-validate"))


def medians(timers: Mapping[str, Timer], rounds: int) -> dict[str, float]:
    return {name: statistics.median(rates or [1.0]) for name, rates in take_turns(timers, rounds).items()}


def predicted(case: Case, rate: float, *words: str) -> float:
    """The GPoints/s that `explain` gives two ranks of one thread, each of which alone has this rate."""
    report = output(
        ROOT / "patus", "explain", *case.words, "--ranks=2", "--threads=1", f"--rate={rate}", "--json", *words
    )
    return float(json.loads(report)["distribution"]["gpoints_per_s"])


@contextmanager
def devito_timer(case: Case, modes: list[str]) -> Iterator[Timer]:
    """Two ranks that have checked their answer and picked their fastest mode and blocks, and sleep between runs."""
    command = [*MPIEXEC, "-n", 2, python_with(ROOT / "bench" / "ranks-requirements.txt"), "-m", "mpi4py"]
    command += [ROOT / "bench" / "cpu" / "devito_ranks.py", case.name, case.length, case.steps, *modes]
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT / "bench"),
        "OMP_NUM_THREADS": "1",
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    }
    pipe = subprocess.PIPE
    with subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, text=True, env=environment) as ranks:

        def reply() -> str:
            assert ranks.stdout
            return ranks.stdout.readline().strip() or sys.exit("error: Devito failed, so it cannot be counted")

        def rate() -> float:
            print(file=ranks.stdin, flush=True)
            return float(reply())

        print(f"{case.name}: Devito takes {reply()}", file=sys.stderr)
        yield rate


def time_suite(options: argparse.Namespace) -> None:
    rows = []
    for case in (case for case in SUITE if case.name in options.stencils or not options.stencils):
        two = [*MPIEXEC, "-n", "2"]
        threads = build(case, "threads", options.budget, [], "--threads=2")
        ranks = build(case, "ranks", options.budget, two, "--ranks=2", "--threads=1")
        timers = {
            "threads": timer(threads, *case.sizes, "--threads=2"),
            "ranks": timer(*two, ranks, *case.sizes, "--threads=1"),
        }
        with ExitStack() as stack:
            if options.devito:
                timers["devito"] = stack.enter_context(devito_timer(case, options.devito.split(",")))
            rates = medians(timers, options.rounds)
        ours, devito = rates["ranks"], rates.get("devito", float("nan"))
        model = predicted(case, rates["threads"] / 2, "--latency=1", "--bandwidth=10") / rates["threads"]
        rows.append([case.name, rates["threads"], ours, ours / rates["threads"], model, devito, ours / devito])
    print_table(["GPoints/s", "2 threads", "2 ranks", "ranks / threads", "model", "Devito", "ranks / Devito"], rows)


def time_delays(options: argparse.Namespace) -> None:
    case, rows = DELAYED_CASE, []
    local = [*MPIEXEC, "-n", "2"]
    words = [build(case, "ranks", None, local, "--ranks=2", "--threads=1"), *case.sizes, "--threads=1"]
    settings = {f"halo={halo} overlap={overlap}": (f"halo={halo}", f"overlap={overlap}") for halo, overlap in EXCHANGES}
    for delay in DELAYS_US:
        with delayed_network(delay) as network:
            timers = {name: timer(*network.launcher, *words, *values) for name, values in settings.items()}
            rates = medians({**timers, "shared memory": timer(*local, *words, "halo=20")}, options.rounds)
            link = [f"--latency={network.latency_us}", f"--bandwidth={network.gb_per_s}"]
        for name, rate in rates.items():
            model = predicted(case, rates["shared memory"] / 2, *link, *settings[name]) if name in settings else ""
            rows.append([delay, round(network.latency_us), name, rate, rate / next(iter(rates.values())), model])
    print_table(["delay, us", "latency, us", "exchange", "GPoints/s", "gain", "model"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stencils", nargs="*", help="of the suite; default: all")
    parser.add_argument(
        "--delay", action="store_true", help="between two network namespaces, for which it must be root"
    )
    parser.add_argument("--budget", help="for tuning each kernel; default: untuned")
    parser.add_argument("--rounds", type=int, default=5, help="0 only builds and validates")
    parser.add_argument(
        "--devito", default=",".join(DEVITO_MODES), help="the modes that it may pick from; empty for none"
    )
    options = parser.parse_args()
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    (time_delays if options.delay else time_suite)(options)


if __name__ == "__main__":
    main()
