"""Devito: its aggressive autotuner picks the blocks, and the search goes on from there."""

import importlib
from typing import Any

import numpy as np
from cpu_peer import Kernel, Peer, Setting
from peer_stencils import Offset, Value

devito = importlib.import_module("devito")


class Devito(Peer):
    def allocate(self) -> None:
        devito.configuration.update("language", "openmp")
        devito.configuration["log-level"] = "ERROR"
        devito.configuration["autopadding"] = True
        stencil = self.stencil
        self.grid = devito.Grid(self.domain, dtype=np.dtype(stencil.dtype).type)
        order = (stencil.halo, self.line, self.line)  # halos this wide start the rows on a cache line
        # The new level replaces the oldest.
        self.result = devito.TimeFunction(
            name=stencil.result,
            grid=self.grid,
            space_order=order,
            time_order=1 + stencil.second_order,
            save=devito.Buffer(1 + stencil.swaps),
        )
        self.constants = {
            name: devito.Function(name=name, grid=self.grid, space_order=order)
            for name in stencil.halos
            if name != stencil.result
        }
        self.blocks = ["x0_blk0_size", "y0_blk0_size"]
        self.operators: dict[int, Any] = {}
        self.time = 0

    def operator(self, bits: int) -> Any:
        def read(function: Any, _: int, offset: Offset) -> Value:
            moves = zip(self.grid.dimensions, offset, strict=True)
            return function.subs({axis: axis + far * axis.spacing for axis, far in moves})

        if bits not in self.operators:
            functions = [self.constants.get(name, self.result) for name in self.stencil.halos]
            old = self.result.backward if self.stencil.second_order else self.result
            update = devito.Eq(self.result.forward, self.stencil.new_value(old, functions, read))
            options: dict[str, int] = {"blockinner": self.stencil.axes == 2}
            if self.steps == 1:  # an invariant that is hoisted costs a sweep of its own
                options["cire-mingain"] = 1000
            # Devito's cache of binaries knows the name, and not the flags.
            operator = devito.Operator(update, name=f"Step{bits}of{self.vector_bits}", opt=("advanced", options))
            flags = [f"-mprefer-vector-width={bits}", *(["-mno-avx512f"] if self.vector_bits < 512 else [])]
            operator._compiler.cflags = [*operator._compiler.cflags, *flags]
            self.operators[bits] = operator
        return self.operators[bits]

    def space(self) -> dict[str, list[int]]:
        sizes = self.sizes(1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 2048, 4096)
        return {**dict.fromkeys(self.blocks, sizes), "vector_bits": sorted({256, self.vector_bits})}

    def starts(self) -> list[Setting]:
        tuned = self.operator(self.vector_bits).arguments(time_M=self.steps + 8, autotune=("aggressive", "destructive"))
        return [{**{name: int(tuned[name]) for name in self.blocks}, "vector_bits": self.vector_bits}]

    def compile(self, setting: Setting) -> Kernel:
        operator = self.operator(min(setting["vector_bits"], self.vector_bits))
        blocks = {name: setting[name] for name in self.blocks}

        def run(steps: int) -> float:
            summary = operator.apply(time_m=self.time, time_M=self.time + steps - 1, **blocks)
            self.time += steps
            return float(sum(section.time for section in summary.values()))

        return run

    def load(self, grids: dict[str, Any]) -> None:
        self.time = 2
        for level in np.asarray(self.result.data_with_halo):
            self.fill(level, grids[self.stencil.result])
        for name, function in self.constants.items():
            self.fill(np.asarray(function.data_with_halo), grids[name])

    def answer(self) -> Any:
        return self.result.data[self.time % len(self.result.data)]
