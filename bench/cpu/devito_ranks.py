"""Devito's MPI mode on a stencil of the suite: `devito_ranks.py STENCIL LENGTH STEPS MODE...`, under mpiexec.

It checks each mode's answer once, on a small grid, and picks the fastest mode, blocks and vectors. Then it prints
them, and answers each line of its input with the GPoints/s of a run.
"""

import importlib
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from cpu_peer import Kernel
from measure import ROOT, WORK
from peer_answers import answer_of_patus, made_up_grids, require_agreement
from peer_stencils import STENCILS
from with_devito import Devito, devito

WORLD = importlib.import_module("mpi4py.MPI").COMM_WORLD
VECTOR_BITS = 512 if "avx512f" in Path("/proc/cpuinfo").read_text() else 256
BLOCKS = {2: [(1, 4096), (8, 8192)], 3: [(32, 24), (64, 24), (24, 48), (16, 256), (64, 512)]}
"""Around what the search of peers.py finds for one process."""
CHECKED_LENGTH, STEPS_FOR_A_TRIAL = 48, 2


class Distributed(Devito):
    def allocate(self) -> None:
        self.line = self.stencil.halo  # Devito sends all of the halo that it allocates
        super().allocate()
        self.by_mode: dict[str, dict[int, Any]] = {}

    def functions(self) -> dict[str, Any]:
        return {self.stencil.result: self.result, **self.constants}

    def kernel(self, mode: str, blocks: tuple[int, ...], bits: int = VECTOR_BITS) -> Kernel:
        """Devito's own timers leave out some of the exchange, so this takes the time of the compiled function."""
        devito.configuration["mpi"] = mode
        self.operators = self.by_mode.setdefault(mode, {})
        operator = self.operator(bits)
        sizes = dict(zip(self.blocks, np.minimum(blocks, self.grid.shape_local[:2]).tolist(), strict=True))

        def run(steps: int) -> float:
            arguments = operator.arguments(time_m=self.time, time_M=self.time + steps - 1, **sizes)
            function, values = operator.cfunction, [arguments[parameter.name] for parameter in operator.parameters]
            WORLD.Barrier()
            begun = time.perf_counter()
            function(*values)
            self.time += steps
            return float(max(WORLD.allgather(time.perf_counter() - begun)))

        return run


def check(name: str, steps: int, modes: list[str]) -> None:
    """Against `patus run`, with borders of 1 for the grids that are only read, and of 0 for the other."""
    peer = Distributed(STENCILS[name], CHECKED_LENGTH, steps, VECTOR_BITS)
    grids = made_up_grids(peer.stencil, peer.domain)
    for key, grid in grids.items():
        inside = peer.middle(grid).copy()
        grid[...] = key != peer.stencil.result
        peer.middle(grid)[...] = inside
    with tempfile.TemporaryDirectory() as scratch:
        file = ROOT / "stencils" / f"{name}.stc"
        expected = peer.middle(
            answer_of_patus(str(ROOT / "patus"), file, grids, Path(scratch), f"--steps={steps}", "--no-validate")
        )
    for mode in modes:
        peer.time = 2
        for key, function in peer.functions().items():
            function.data_with_halo[...] = key != peer.stencil.result
            function.data[...] = np.broadcast_to(
                peer.middle(grids[key]), (*function.shape[: -peer.stencil.axes], *peer.domain)
            )
        peer.kernel(mode, BLOCKS[peer.stencil.axes][0])(steps)
        own = tuple(peer.result.local_indices[1:])
        require_agreement(np.asarray(peer.answer()), expected[own], 2000 * float(np.finfo(peer.stencil.dtype).eps))


def is_asked_again() -> bool:
    """The other ranks sleep meanwhile, since MPI would have them spin."""
    asked = WORLD.rank == 0 and bool(sys.stdin.readline())
    request = WORLD.Ibarrier()
    while not request.Test():
        time.sleep(0.05)
    return bool(WORLD.bcast(asked))


def main() -> None:
    name, length, steps, modes = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]
    devito.configuration["mpi"] = modes[0]
    checked = WORK / f"{name}-devito-{'-'.join(modes)}-checked"
    if not checked.exists():
        check(name, steps, modes)
        WORLD.Barrier()
        checked.touch()
    peer = Distributed(STENCILS[name], length, steps, VECTOR_BITS)
    for key, function in peer.functions().items():
        np.asarray(function.data_with_halo)[...] = 1 if key == peer.stencil.result else 0.05
    by_blocks = {(modes[0], blocks): peer.kernel(modes[0], blocks) for blocks in BLOCKS[peer.stencil.axes]}
    seconds = {setting: kernel(STEPS_FOR_A_TRIAL) for setting, kernel in by_blocks.items()}
    blocks = min(seconds, key=seconds.__getitem__)[1]
    seconds |= {(mode, blocks): peer.kernel(mode, blocks)(STEPS_FOR_A_TRIAL) for mode in modes[1:]}
    best = min(seconds, key=seconds.__getitem__)
    bits = 256 if peer.kernel(*best, 256)(STEPS_FOR_A_TRIAL) < seconds[best] else VECTOR_BITS
    kernel = peer.kernel(*best, bits)
    reply: object = (*best, bits)
    while True:
        if WORLD.rank == 0:
            print(reply, flush=True)
        if not is_asked_again():
            return
        reply = 1e-9 * math.prod(peer.domain) * steps / kernel(steps)


if __name__ == "__main__":
    main()
