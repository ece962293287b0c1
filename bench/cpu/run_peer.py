"""One peer on one stencil, in the peers' virtual environment.

`answer FILE` saves the expected result. `search PEER SECONDS` prints the fastest setting as JSON.
`serve PEER SETTING FILE` checks a whole run of that setting against the saved result, prints a line, and then answers
each line of its input with the GPoints/s of another run.
"""

import argparse
import importlib
import json
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from cpu_peer import Peer
from measure import ROOT
from peer_answers import answer_of_patus, made_up_grids, require_agreement
from peer_search import search
from peer_stencils import STENCILS

# Rounding errors grow with the steps. On these grids a lost step is off by percents, which is far more.
TOLERANCE_IN_EPSILONS = 2000


def save_answer(options: argparse.Namespace, file: str) -> None:
    stencil = STENCILS[options.stencil]
    grids = made_up_grids(stencil, (options.length,) * stencil.axes)
    source = ROOT / "stencils" / f"{options.stencil}.stc"
    with tempfile.TemporaryDirectory(dir=Path(file).parent) as scratch:
        untiled = [f"--steps={options.steps}", "--strategy=cacheblocked"]
        answer = answer_of_patus(str(ROOT / "patus"), source, grids, Path(scratch), *untiled)
        np.save(Path(scratch) / "whole.npy", answer)
        (Path(scratch) / "whole.npy").rename(file)


def loaded_peer(options: argparse.Namespace, name: str) -> Peer:
    kind = getattr(importlib.import_module(f"with_{name}"), name.capitalize())
    peer: Peer = kind(STENCILS[options.stencil], options.length, options.steps, options.vector_bits)
    peer.load(made_up_grids(peer.stencil, peer.domain))
    return peer


def print_best(options: argparse.Namespace, name: str, seconds: str) -> None:
    print(json.dumps(search(loaded_peer(options, name), float(seconds))))


def serve(options: argparse.Namespace, name: str, setting: str, file: str) -> None:
    peer = loaded_peer(options, name)
    kernel = peer.compile(json.loads(setting))
    kernel(peer.steps)
    tolerance = TOLERANCE_IN_EPSILONS * float(np.finfo(peer.stencil.dtype).eps)
    require_agreement(peer.answer(), peer.middle(np.load(file, mmap_mode="r")), tolerance)
    print("checked", flush=True)
    for _ in sys.stdin:
        print(1e-9 * math.prod(peer.domain) * peer.steps / kernel(peer.steps), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stencil", choices=STENCILS)
    for name in ("length", "steps", "vector_bits"):
        parser.add_argument(name, type=int)
    parser.add_argument("action", choices=["answer", "search", "serve"])
    parser.add_argument("words", nargs="+")
    options = parser.parse_args()
    if options.action == "answer":
        save_answer(options, *options.words)
    elif options.action == "search":
        print_best(options, *options.words)
    else:
        serve(options, *options.words)


if __name__ == "__main__":
    main()
