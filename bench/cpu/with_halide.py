"""Halide: a pass fuses `depth` steps over overlapped tiles, and each tile slides along the slowest axis.

Every step but the last is a Func that keeps a folded window of planes. A tile recomputes its neighbours' edges, so a
pass cannot write over the levels that it reads, unless it takes one step.
"""

import importlib
import itertools
import os
import time
from typing import Any

from cpu_peer import LINE_BYTES, Kernel, Peer, Setting
from peer_stencils import Offset, Value

hl = importlib.import_module("halide")

DEPTHS = {2: [1, 2, 4, 5, 10, 20, 25], 3: [1, 2, 4, 5, 8, 10, 20]}
CPUS = sorted(os.sched_getaffinity(0))
OTHER_THREADS = set(os.listdir("/proc/self/task")) - {str(os.getpid())}


def pin_threads() -> None:
    """Halide has no setting like OMP_PROC_BIND, and two threads of its pool may otherwise wake on one core."""
    for thread, cpu in zip(set(os.listdir("/proc/self/task")) - OTHER_THREADS, itertools.cycle(CPUS)):
        os.sched_setaffinity(int(thread), {cpu})


class Halide(Peer):
    def allocate(self) -> None:
        stencil = self.stencil
        self.depths = [
            depth for depth in DEPTHS[stencil.axes] if self.steps % depth == 0 and depth * stencil.halo <= 25
        ]
        self.lanes = self.line * self.vector_bits // (8 * LINE_BYTES)
        # Margins as wide as a tile's overlap save clamping every read.
        deepest = self.depths[-1]
        self.margins = [deepest * stencil.halo] * (stencil.axes - 1) + [
            self.line * (deepest if stencil.axes == 2 else 1)
        ]
        constants = [name for name in stencil.halos if name != stencil.result]
        count = (1 + stencil.second_order) * (1 + stencil.swaps)
        arrays = [self.padded_array(self.margins, place) for place in range(count + len(constants))]
        self.levels = arrays[:count]
        """The newest first; the second half is what a pass writes."""
        self.constants = dict(zip(constants, arrays[count:], strict=True))
        self.axes = [hl.Var(name) for name in "xyz"[: stencil.axes]]

    def space(self) -> dict[str, list[int]]:
        """A tile is cut along x in 2D and along y in 3D, and is `height` long on the slowest axis."""
        tiles = (256, 512, 1024, 2048, 4096) if self.stencil.axes == 2 else (8, 16, 32, 64, 128, 256)
        return {
            "depth": self.depths,
            "tile": [size for size in self.sizes(*tiles) if self.length % size == 0],
            "height": [self.length // parts for parts in (16, 8, 4, 2, 1)],
            "unroll": [1, 2, 4],
        }

    def starts(self) -> list[Setting]:
        tiles = self.space()["tile"]
        shape = {"tile": tiles[len(tiles) // 2], "height": self.length, "unroll": 2}
        return [{"depth": depth, **shape} for depth in sorted({1, self.depths[-2:][0]})]

    def pin_layout(self, buffer: Any, margins: list[int]) -> None:
        """Makes the strides and the alignment constants of the code, and the bounds too if there are margins."""
        array = self.levels[0]
        buffer.set_host_alignment(LINE_BYTES)
        for axis, stride in enumerate(reversed(array.strides)):
            buffer.dim(axis).set_stride(stride // array.itemsize)
        for axis, margin in enumerate(reversed(margins)):
            buffer.dim(axis).set_bounds(-margin, self.length + 2 * margin)

    def image(self, name: str) -> Any:
        image = hl.ImageParam(hl.Float(8 * self.levels[0].itemsize), self.stencil.axes, name)
        self.pin_layout(image, self.margins)
        return image

    def value(self, at: list[Any], levels: list[Any], constants: dict[str, Any]) -> Value:
        def read(grid: Any, _: int, offset: Offset) -> Value:
            return Typed(grid[tuple(place + far for place, far in zip(at, reversed(offset), strict=True))])

        grids = [constants.get(name, levels[0]) for name in self.stencil.halos]
        return self.stencil.new_value(Typed(levels[-1][tuple(at)]), grids, read).expr

    def fused_step(self, levels: list[Any], constants: dict[str, Any], unroll: int) -> Any:
        """A step that a later one reads. Outside the domain it copies the border."""
        step, (x, *others) = hl.Func(), self.axes

        def bordered(at: list[Any], cut: list[Any]) -> Value:
            inside = [(axis >= 0) & (axis < self.length) for axis in cut]
            return hl.select(inside[0] & inside[1], hl.likely(self.value(at, levels, constants)), levels[0][tuple(at)])

        if self.stencil.axes == 2:
            step[tuple(self.axes)] = bordered(self.axes, self.axes)
            step.align_bounds(x, self.lanes).vectorize(x, self.lanes, hl.TailStrategy.RoundUp)
            return step.unroll(x, unroll, hl.TailStrategy.GuardWithIf)
        # Whole rows need no overlap along x: their ends are copied, and the rest is computed without a test.
        row, end = hl.RDom([hl.Range(0, self.length)]), hl.RDom([hl.Range(0, self.lanes)])
        step[tuple(self.axes)] = hl.undef(levels[0].type())
        step[row.x, *others] = bordered([row.x, *others], others)
        step.update(0).vectorize(row.x, self.lanes)
        if unroll > 1:
            rows = hl.Var()
            step.update(0).split(others[0], others[0], rows, unroll, hl.TailStrategy.GuardWithIf)
            step.update(0).reorder(rows, row.x).unroll(rows)
        for update, first in enumerate((-self.lanes, self.length), 1):
            step[first + end.x, *others] = levels[0][first + end.x, *others]
            step.update(update).vectorize(end.x)
        return step

    def pipeline(self, setting: Setting, levels: list[Any], constants: dict[str, Any]) -> Any:
        steps = []
        for _ in range(setting["depth"] - 1):
            steps.append(self.fused_step(levels, constants, setting["unroll"]))
            levels = [steps[-1], *levels[:-1]]
        last, at = hl.Func(), tuple(self.axes)
        newest = self.value(self.axes, levels, constants)
        last[at] = (newest, levels[0][at]) if steps and self.stencil.second_order else newest
        for place, buffer in enumerate(last.output_buffers()):
            self.pin_layout(buffer, [] if place else [0] * self.stencil.axes)  # the second has the first's bounds

        x, (cut, slowest) = self.axes[0], self.axes[-2:]
        across, along, tile, inner = (hl.Var() for _ in range(4))
        last.tile(cut, slowest, across, along, cut, slowest, setting["tile"], setting["height"])
        last.fuse(across, along, tile).parallel(tile).never_partition([slowest]).vectorize(x, self.lanes)
        last.split(cut, cut, inner, setting["unroll"]).unroll(inner)
        if self.stencil.axes == 3:
            last.reorder(inner, x)
        for step in steps:
            step.store_at(last, tile).compute_at(last, slowest).fold_storage(slowest, 2 * self.stencil.halo + 1)
        return last

    def buffer(self, array: Any) -> Any:
        buffer = hl.Buffer(array)
        buffer.set_min([(self.length - extent) // 2 for extent in reversed(array.shape)])
        return buffer

    def compile(self, setting: Setting) -> Kernel:
        count, depth = 1 + self.stencil.second_order, setting["depth"]
        levels = [self.image(f"level{age}") for age in range(count)]
        constants = {name: self.image(name) for name in self.constants}
        target = hl.get_host_target() if self.vector_bits == 512 else hl.Target("x86-64-linux-sse41-avx-avx2-fma-f16c")
        one_pass = self.pipeline(setting, levels, constants).compile_to_callable([*levels, *constants.values()], target)

        def run(steps: int) -> float:
            began = time.perf_counter()
            for _ in range(steps // depth):
                old, spare = self.levels[:count], self.levels[count:]
                in_place = depth == 1 and (self.stencil.second_order or not spare)
                new = old[-1:] if in_place else spare
                one_pass(*map(self.buffer, [*old, *self.constants.values(), *map(self.middle, new)]))
                self.levels = new + old[:-1] + spare if in_place else new + old
            seconds = time.perf_counter() - began
            pin_threads()  # the first run has started them
            return seconds

        return run

    def load(self, grids: dict[str, Any]) -> None:
        for array in self.levels:
            self.fill(array, grids[self.stencil.result])
        for name, array in self.constants.items():
            self.fill(array, grids[name])

    def answer(self) -> Any:
        return self.middle(self.levels[0])


class Typed:
    """An expression whose constants take its type; Halide would round a Python float to single precision."""

    def __init__(self, expr: Any) -> None:
        self.expr = expr if isinstance(expr, hl.Expr) else hl.Expr(expr)

    def __add__(self, other: "Typed") -> "Typed":
        return Typed(self.expr + other.expr)

    def __sub__(self, other: "Typed") -> "Typed":
        return Typed(self.expr - other.expr)

    def __mul__(self, other: "Typed") -> "Typed":
        return Typed(self.expr * other.expr)

    def __truediv__(self, other: "Typed") -> "Typed":
        return Typed(self.expr / other.expr)

    def __rmul__(self, weight: float) -> "Typed":
        return Typed(hl.cast(self.expr.type(), hl.f64(weight)) * self.expr)
