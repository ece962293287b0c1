"""Checks a peer's answer for a stencil of the suite against patus, times it, and prints KEY=VALUE lines."""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from peer_kernels import PEERS, Domain, Peer, Step, UnavailableError
from peer_stencils import STENCILS, Stencil

SKIPPED = 77
SMALL, CHECKED_STEPS = (11, 19, 141), 3
ROUNDS, LEAST_STEPS = 5, 40  # one step alone would mostly time its launch


def made_up_grids(stencil: Stencil, domain: Domain) -> dict[str, Any]:
    """Values for which every stencil is stable, with the result's grid first."""
    random = np.random.default_rng(0)
    halos = {stencil.result: stencil.halo, **stencil.halos}
    return {
        name: random.uniform(0.05, 0.1, [length + 2 * halo for length in domain]).astype(stencil.dtype)
        for name, halo in halos.items()
    }


def upload(peer: Peer, stencil: Stencil, grids: dict[str, Any]) -> list[Any]:
    return [peer.to_device(grids[name]) for name in (stencil.result, *stencil.halos)]


def advance(stencil: Stencil, step: Step, buffers: list[Any], steps: int) -> Any:
    """Returns the newest level."""
    for _ in range(steps):
        buffers[0] = newest = step(*buffers)
        if stencil.swaps:
            buffers[0], buffers[1] = buffers[1], newest
    return newest


def answer_of_patus(patus: str, file: Path, grids: dict[str, Any], scratch: Path) -> Any:
    """From the CPU target, which compiles soonest."""
    for name, grid in grids.items():
        np.save(scratch / f"{name}.npy", grid)
    words = [f"--in={name}={scratch / name}.npy" for name in grids]
    words += [f"--out={next(iter(grids))}={scratch / 'answer.npy'}", f"--steps={CHECKED_STEPS}"]
    subprocess.run([patus, "run", str(file), "--arch=generic", "--threads=1", *words], check=True, stdout=sys.stderr)
    return np.load(scratch / "answer.npy")


def check(peer: Peer, stencil: Stencil, patus: str, file: Path, scratch: Path) -> None:
    domain = SMALL[-stencil.axes :]
    grids = made_up_grids(stencil, domain)
    expected = answer_of_patus(patus, file, grids, scratch)
    for step in peer.variants(stencil, domain):
        answer = peer.to_host(advance(stencil, step, upload(peer, stencil, grids), CHECKED_STEPS))
        error = np.abs(answer - expected).max() / np.abs(expected).max()
        if not error <= 64 * np.finfo(stencil.dtype).eps:
            raise SystemExit(f"error: the peer's answer differs from that of patus by {error:.2g}")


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
