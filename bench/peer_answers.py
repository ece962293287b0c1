"""Made-up grids for the peers, and the answer that the stencil's own file gives for them."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from peer_stencils import Stencil


def made_up_grids(stencil: Stencil, domain: tuple[int, ...]) -> dict[str, Any]:
    """Values for which every stencil is stable and no denormal arises, with the result's grid first."""
    random = np.random.default_rng(0)
    halos = {stencil.result: stencil.halo, **stencil.halos}
    grids = {}
    for name, halo in halos.items():
        grid = grids[name] = random.random([length + 2 * halo for length in domain], np.dtype(stencil.dtype))
        # The result's mean is 0, or diffusion would leave a flat field in which a lost step does not show.
        grid += -0.5 if name == stencil.result else 1
        grid *= 0.05
    return grids


def answer_of_patus(patus: str, file: Path, grids: dict[str, Any], scratch: Path, *options: str) -> Any:
    """The first grid after `patus run`, with its halo."""
    for name, grid in grids.items():
        np.save(scratch / f"{name}.npy", grid)
    words = [f"--in={name}={scratch / name}.npy" for name in grids]
    words += [f"--out={next(iter(grids))}={scratch / 'answer.npy'}", *options]
    subprocess.run([patus, "run", str(file), *words], check=True, stdout=sys.stderr)
    return np.load(scratch / "answer.npy")


def require_agreement(answer: Any, expected: Any, tolerance: float) -> None:
    """Exits unless the largest difference, over the largest expected value, is within the tolerance."""
    # Slice by slice, since a grid may take a good part of the memory.
    slices = [(np.abs(mine - right).max(), np.abs(right).max()) for mine, right in zip(answer, expected, strict=True)]
    difference, largest = np.max(slices, axis=0)
    if not difference <= tolerance * largest:
        raise SystemExit(f"error: the peer's answer differs from that of patus by {difference / largest:.2g}")
