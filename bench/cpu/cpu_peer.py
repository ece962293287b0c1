"""What a CPU peer offers to the search and to the timing, and the arrays that it may use."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from peer_stencils import Stencil

Setting = dict[str, int]
Kernel = Callable[[int], float]
"""Takes that many steps, and returns the seconds that they took."""

LINE_BYTES = 64


class Peer(ABC):
    """One stencil on a cube or a square, whose arrays have the slowest axis first."""

    def __init__(self, stencil: Stencil, length: int, steps: int, vector_bits: int) -> None:
        self.stencil, self.length, self.steps, self.vector_bits = stencil, length, steps, vector_bits
        self.domain = (length,) * stencil.axes
        self.line = LINE_BYTES // np.dtype(stencil.dtype).itemsize
        """The cells in a cache line."""
        self.allocate()

    @abstractmethod
    def allocate(self) -> None: ...

    @abstractmethod
    def space(self) -> dict[str, list[int]]:
        """The values that each part of a setting may take, in order."""

    @abstractmethod
    def starts(self) -> list[Setting]:
        """Where the search begins."""

    @abstractmethod
    def compile(self, setting: Setting) -> Kernel: ...

    @abstractmethod
    def load(self, grids: dict[str, Any]) -> None:
        """Gives every time level the values of `made_up_grids`."""

    @abstractmethod
    def answer(self) -> Any:
        """The newest level, without its halo."""

    def sizes(self, *sizes: int) -> list[int]:
        """Those that cut an axis, and the whole axis."""
        return [*(size for size in sizes if size < self.length), self.length]

    def middle(self, array: Any, halo: int = 0) -> Any:
        """The domain and a halo, out of an array with the same margin on both sides."""
        margins = [(extent - self.length) // 2 - halo for extent in array.shape]
        return array[tuple(slice(margin, margin + self.length + 2 * halo) for margin in margins)]

    def fill(self, array: Any, grid: Any) -> None:
        self.middle(array, (len(grid) - self.length) // 2)[...] = grid

    def padded_array(self, margins: list[int], place: int) -> Any:
        """Ones, in huge pages. The domain's rows start on a cache line; rows and planes are an odd number of lines
        apart, and each `place` starts in another cache set."""
        size = np.dtype(self.stencil.dtype).itemsize
        shape, strides = [self.length + 2 * margin for margin in margins], [size]
        for extent in reversed(shape):
            strides.insert(0, (math.ceil(strides[0] * extent / LINE_BYTES) | 1) * LINE_BYTES)
        page = 4096
        memory = np.ones((strides[0] + 2 * page) // size, self.stencil.dtype)
        offset = (11 * LINE_BYTES * place - memory.ctypes.data - margins[-1] * size) % page
        return np.ndarray(shape, memory.dtype, memory, offset, strides[1:])
