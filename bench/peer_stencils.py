"""The suite's updates, written once for all peers: a value is an array, or the text of an expression."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Value = Any
Reader = Callable[..., Value]
"""Gives a grid's value at an offset along x, y and z."""

Offset = tuple[int, ...]


@dataclass(frozen=True)
class Stencil:
    """`update` takes the value that it replaces, then a reader for each of `halos`, and gives the new value.

    The result goes to a grid of its own, which has the first halo. If that is a time level of the first grid that is
    read, the two swap after each step.
    """

    update: Callable[..., Value]
    result: str
    halos: dict[str, int]
    axes: int = 3
    dtype: str = "float32"
    second_order: bool = False
    """Whether the value that is replaced is a time level that the update reads."""

    @property
    def swaps(self) -> bool:
        return self.result in self.halos

    @property
    def halo(self) -> int:
        return next(iter(self.halos.values()))

    def new_value(self, old: Value, grids: Sequence[Any], read: Callable[[Any, int, Offset], Value]) -> Value:
        """`read` takes a grid, its halo, and an offset with the slowest axis first."""

        def reader(grid: Any, halo: int) -> Reader:
            return lambda x=0, y=0, z=0: read(grid, halo, (z, y, x)[-self.axes :])

        return self.update(old, *[reader(grid, halo) for grid, halo in zip(grids, self.halos.values(), strict=True)])


def total(values: Sequence[Value]) -> Value:
    result = values[0]
    for value in values[1:]:
        result = result + value
    return result


def ring(u: Reader, r: int) -> Value:
    return u(-r) + u(r) + u(0, -r) + u(0, r) + u(0, 0, -r) + u(0, 0, r)


def heat2d(_: Value, u: Reader) -> Value:
    return 0.5 * u() + 0.125 * (u(-1) + u(1) + u(0, -1) + u(0, 1))


def heat3d(_: Value, u: Reader) -> Value:
    return 0.4 * u() + 0.1 * ring(u, 1)


def wave13(old: Value, u: Reader) -> Value:
    return 1.25 * u() - old + 2 / 15 * ring(u, 1) - 1 / 120 * ring(u, 2)


def iso25(old: Value, u: Reader, vel: Reader) -> Value:
    rings = [weight * ring(u, r) for r, weight in enumerate((8 / 5, -1 / 5, 8 / 315, -1 / 560), 1)]
    return 2.0 * u() - old + vel() * (-3 * 205 / 72 * u() + total(rings))


BOX_SHELLS = [[at for at in itertools.product((-1, 0, 1), repeat=3) if 3 - at.count(0) == far] for far in range(4)]


def box27(_: Value, u: Reader) -> Value:
    weights = (0.2, 0.06, 0.03, 0.01)
    return total([weights[far] * total([u(*at) for at in BOX_SHELLS[far]]) for far in range(4)])


def uxx1(old: Value, rho: Reader, xx: Reader, xy: Reader, xz: Reader) -> Value:
    density = 0.25 * (rho() + rho(0, -1) + rho(0, 0, -1) + rho(0, -1, -1))
    near = xx() - xx(-1) + xy() - xy(0, -1) + xz() - xz(0, 0, -1)
    far = xx(1) - xx(-2) + xy(0, 1) - xy(0, -2) + xz(0, 0, 1) - xz(0, 0, -2)
    return old + 0.1 * (9 / 8 * near - 1 / 24 * far) / density


STENCILS = {
    "heat2d": Stencil(heat2d, "u", {"u": 1}, axes=2),
    "heat3d": Stencil(heat3d, "u", {"u": 1}, dtype="float64"),
    "wave13": Stencil(wave13, "u", {"u": 2}, second_order=True),
    "iso25": Stencil(iso25, "u", {"u": 4, "vel": 0}, second_order=True),
    "box27": Stencil(box27, "u", {"u": 1}),
    "uxx1": Stencil(uxx1, "u1", {"rho": 2, "xx": 2, "xy": 2, "xz": 2}),
}
