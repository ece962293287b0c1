"""Checks a peer's answer for a stencil of the suite against patus, times it, and prints KEY=VALUE lines."""

import argparse
import math
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from peer_answers import answer_of_patus, made_up_grids, require_agreement
from peer_kernels import PEERS, Domain, Peer, Step, UnavailableError
from peer_stencils import STENCILS, Stencil

SKIPPED = 77
SMALL, CHECKED_STEPS = (11, 19, 141), 3
ROUNDS, LEAST_STEPS = 5, 40  # one step alone would mostly time its launch


def upload(peer: Peer, stencil: Stencil, grids: dict[str, Any]) -> list[Any]:
    return [peer.to_device(grids[name]) for name in (stencil.result, *stencil.halos)]


def advance(stencil: Stencil, step: Step, buffers: list[Any], steps: int) -> Any:
    """Returns the newest level."""
    for _ in range(steps):
        buffers[0] = newest = step(*buffers)
        if stencil.swaps:
            buffers[0], buffers[1] = buffers[1], newest
    return newest


def check(peer: Peer, stencil: Stencil, patus: str, file: Path, scratch: Path) -> None:
    domain = SMALL[-stencil.axes :]
    grids = made_up_grids(stencil, domain)
    soonest_compiled = ["--arch=generic", "--threads=1"]
    expected = answer_of_patus(patus, file, grids, scratch, f"--steps={CHECKED_STEPS}", *soonest_compiled)
    for step in peer.variants(stencil, domain):
        answer = peer.to_host(advance(stencil, step, upload(peer, stencil, grids), CHECKED_STEPS))
        require_agreement(answer, expected, 64 * float(np.finfo(stencil.dtype).eps))


def gpoints_per_s(peer: Peer, stencil: Stencil, domain: Domain, steps: int) -> float:
    buffers = upload(peer, stencil, made_up_grids(stencil, domain))

    def seconds(step: Step) -> float:
        peer.wait(advance(stencil, step, buffers, 2))  # which compiles, the first time
        began = time.perf_counter()
        peer.wait(advance(stencil, step, buffers, steps))
        return time.perf_counter() - began

    best = min(statistics.median(seconds(step) for _ in range(ROUNDS)) for step in peer.variants(stencil, domain))
    return 1e-9 * math.prod(domain) * steps / best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("file", type=Path)
    parser.add_argument("length", type=int)
    parser.add_argument("steps", type=int)
    parser.add_argument("--patus", default="./patus")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    options = parser.parse_args()
    if options.file.stem not in STENCILS:
        parser.error(f"the stencils are {', '.join(STENCILS)}")
    stencil, steps = STENCILS[options.file.stem], max(options.steps, LEAST_STEPS)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            peer = PEERS[options.peer](options.device, Path(scratch))
        except (ImportError, UnavailableError) as reason:
            print(f"note={reason}")
            sys.exit(SKIPPED)
        check(peer, stencil, options.patus, options.file, Path(scratch))
        rate = gpoints_per_s(peer, stencil, (options.length,) * stencil.axes, steps)
    print(
        f"version={peer.version} ({options.device})\nsize={options.length}^{stencil.axes}\nsteps={steps}\nrate={rate}"
    )


if __name__ == "__main__":
    main()
