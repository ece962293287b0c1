"""Tunes patus, Devito, pystencils and Halide on the headline suite, and times them in turns with a plain loop.

Writes results/peers.{csv,md,svg} after each stencil. Rows of other stencils from the same machine stay, so the suite
can be run in parts.
"""

import argparse
import json
import os
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from measure import RESULTS, SUITE, Case, take_turns
from peer_entrants import KEPT, PEERS, Entrant, Patus, Plain, PythonPeer, Rival, Rules, Yardstick
from peers_page import Row, describe_machine, record

ROUNDS = 3


def kept_search(entrant: Entrant, case: Case, arch: str) -> Path:
    parts = (case.name, case.length, entrant.name, entrant.version(), arch, entrant.rules.threads)
    return KEPT / f"{'-'.join(str(part) for part in parts if part)}.json"


def tuned(entrant: Entrant, case: Case, reuse: list[str]) -> tuple[str, int, str]:
    """The setting, the seconds that its search took, and the instruction set that it was searched with."""
    own = entrant.rules.arch
    is_patus = isinstance(entrant, Patus)
    if ("patus" if is_patus else "peers") in reuse:
        for arch in [own] if is_patus else [own, "avx512"]:
            if (kept := kept_search(entrant, case, arch)).exists():
                setting, seconds = json.loads(kept.read_text())
                return setting, seconds, arch
    began = time.monotonic()
    setting = entrant.search(case)
    seconds = round(time.monotonic() - began)
    if setting:
        kept_search(entrant, case, own).write_text(json.dumps([setting, seconds]))
        print(f"{case.name}: {entrant.name} chose {setting}", file=sys.stderr)
    return setting, seconds, own


def compare(entrants: list[Entrant], case: Case, reuse: list[str], rounds: int) -> list[Row]:
    """Every search has the machine to itself; then this stencil's programs hold their grids at once."""
    searches = {entrant.name: tuned(entrant, case, reuse) for entrant in entrants}
    with ExitStack() as stack:
        timers = {each.name: stack.enter_context(each.timer(case, searches[each.name][0])) for each in entrants}
        rates = take_turns(timers, rounds)
    rules = entrants[0].rules
    where = describe_machine(rules.threads), rules.arch, case.name, f"{case.length}^{case.axes}", case.steps
    return [Row(*where, each.name, each.version(), *searches[each.name], rates[each.name]) for each in entrants]


def rival_option(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not name or not command or name in ("patus", "plain", "yardstick", *PEERS):
        raise argparse.ArgumentTypeError("give NAME=COMMAND, with a name of the rival's own")
    return name, command


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("stencils", nargs="*", help="default: all")
    add("--budget", type=lambda text: float(text.removesuffix("s")), default=60, help="seconds for each search")
    add("--rounds", type=int, default=ROUNDS)
    add("--threads", type=int, default=int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0)))))
    add("--reuse", action="append", default=[], choices=["peers", "patus"], help="take what an earlier search found")
    add("--search", action="append", choices=["patus", *PEERS, "yardstick"], help="only search for it; time nothing")
    add("--avx2", action="store_true", help="keep everybody from AVX-512; a rival's command must see to that itself")
    add("--yardstick", type=Path, help="a C file of hand-written kernels")
    add("--rival", type=rival_option, action="append", default=[], metavar="NAME=COMMAND", help=Rival.__doc__)
    add("--length", type=int, help="points along every axis, a multiple of 64, in place of the suite's")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()
    if unknown := set(options.stencils) - {case.name for case in SUITE}:
        parser.error(f"not in the suite: {', '.join(sorted(unknown))}")
    if min(options.budget, options.rounds, options.threads) <= 0:
        parser.error("the budget, the rounds and the threads must be positive")
    if options.length is not None and (options.length <= 0 or options.length % 64):
        parser.error("the length must be a positive multiple of 64")
    return options


def main() -> None:
    options = parse_options()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    os.environ.setdefault("OMP_PROC_BIND", "spread")
    KEPT.mkdir(parents=True, exist_ok=True)
    rules = Rules(options.threads, options.budget, options.avx2)
    everybody = [
        Patus("patus", rules),
        Plain("plain", rules),
        *(PythonPeer(name, rules) for name in PEERS),
        *(Rival(name, rules, command) for name, command in options.rival),
        *([Yardstick("yardstick", rules, options.yardstick)] if options.yardstick else []),
    ]
    for case in (case for case in SUITE if case.name in options.stencils or not options.stencils):
        case = replace(case, length=options.length or case.length)
        entrants = [entrant for entrant in everybody if entrant.takes(case)]
        if options.search:
            for entrant in (entrant for entrant in entrants if entrant.name in options.search):
                tuned(entrant, case, options.reuse)
        else:
            print(record(compare(entrants, case, options.reuse, options.rounds), options.results), flush=True)


if __name__ == "__main__":
    main()
