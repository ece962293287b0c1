"""pystencils: OpenMP and intrinsics on arrays of a fixed shape, with blocks and non-temporal stores to choose."""

import importlib
import time
from typing import Any

from cpu_peer import Kernel, Peer, Setting

pystencils = importlib.import_module("pystencils")


class Pystencils(Peer):
    def allocate(self) -> None:
        if self.vector_bits < 512:
            importlib.import_module("pystencils.cpu.cpujit").add_or_change_compiler_flags("-mno-avx512f")
        self.grids = [self.stencil.result, *self.stencil.halos]
        margins = [self.stencil.halo] * self.stencil.axes
        self.arrays = [self.padded_array(margins, place) for place in range(len(self.grids))]
        self.blocks = ["block_z", "block_y", "block_x"][-self.stencil.axes :]

    def space(self) -> dict[str, list[int]]:
        """A block of 0 leaves its axis whole."""
        across = [0, *self.sizes(2, 4, 8, 16, 32, 64, 128, 256)[:-1]]
        return {
            "nontemporal": [0, 1],
            **dict.fromkeys(self.blocks, across),
            "block_x": [*self.sizes(128, 256, 1024, 2048, 4096)[:-1], 0],
            "vector_bits": sorted({256, self.vector_bits}),
        }

    def starts(self) -> list[Setting]:
        whole = {**dict.fromkeys(self.blocks, 0), "vector_bits": self.vector_bits}
        return [{"nontemporal": on, **whole, "block_y": rows} for on in (0, 1) for rows in (0, 16)]

    def compile(self, setting: Setting) -> Kernel:
        names = [f"grid{place}" for place in range(len(self.arrays))]
        result, *fields = map(pystencils.Field.create_from_numpy_array, names, self.arrays)
        value = self.stencil.new_value(result.center, fields, lambda field, _, offset: field[offset])
        blocks = tuple(setting[name] for name in self.blocks)
        config = pystencils.CreateKernelConfig(
            data_type=self.stencil.dtype,
            default_number_float=self.stencil.dtype,
            ghost_layers=self.stencil.halo,
            cpu_openmp=True,
            cpu_blocking=blocks if any(blocks) else None,
            cpu_vectorize_info={
                "instruction_set": "avx512" if min(setting["vector_bits"], self.vector_bits) == 512 else "avx",
                "assume_aligned": True,
                "assume_inner_stride_one": True,
                "assume_sufficient_line_padding": False,
                "nontemporal": bool(setting["nontemporal"]),
            },
            skip_independence_check=True,
        )
        step = pystencils.create_kernel([pystencils.Assignment(result.center, value)], config=config).compile()

        def run(steps: int) -> float:
            began = time.perf_counter()
            for _ in range(steps):
                step(**dict(zip(names, self.arrays, strict=True)))
                if self.stencil.swaps:
                    self.arrays[:2] = self.arrays[1::-1]
            return time.perf_counter() - began

        return run

    def load(self, grids: dict[str, Any]) -> None:
        for array, name in zip(self.arrays, self.grids, strict=True):
            self.fill(array, grids[name])

    def answer(self) -> Any:
        return self.middle(self.arrays[self.stencil.swaps])
