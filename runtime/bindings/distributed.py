"""What a distributed kernel's module has after module.py, which is all that follows the imports."""

import ctypes
from collections.abc import Sequence
from typing import Any

from module import Error, Grids, _Plan, _whole


class _Share(ctypes.Structure):
    _fields_ = (*((name, ctypes.c_long * 6) for name in ("low", "high", "ranks", "place")), ("halo", ctypes.c_long))


class _RanksPlan(_Plan):
    """A kernel at some sizes, for the ranks of an mpi4py communicator: `Plan(MPI.COMM_WORLD, nx=200, ny=100)`.

    A second argument gives the rank's own share of the domain, as a range for each of (z, y, x). All ranks make the
    plan, call `initialize` and `run`, and `close` it together. Without a communicator, it is a plan for one process.
    """

    def __init__(self, comm: Any = None, share: Sequence[range] | None = None, /, **values: Any) -> None:
        self._comm, self._given = comm, None if share is None else self._bounds(share)
        super().__init__(**values)
        own, axes = self._kernel.function("mpi_share", _Share, ctypes.c_void_p)(self._handle), self._kernel.axes
        self.share = tuple(range(own.low[axis], own.high[axis] + 1) for axis in reversed(range(axes)))
        self.ranks, self.place = tuple(own.ranks[:axes][::-1]), tuple(own.place[:axes][::-1])
        self.halo: int = own.halo
        self._sizes += bytes(own)

    def slices(self, grids: Grids, name: str) -> tuple[slice, ...]:
        """Where the share is in a grid's arrays."""
        self._check(grids)
        pairs = zip(self.share, grids.low(name), strict=True)
        return tuple(slice(max(along.start - low, 0), max(along.stop - low, 0)) for along, low in pairs)

    def close(self) -> None:
        """Frees a distributed plan. The garbage collector cannot, since it takes all ranks."""
        if self._comm is not None:
            self._kernel.destroy(self._handle)
            self._handle.value = None

    def __enter__(self) -> "_RanksPlan":
        return self

    def __exit__(self, kind: Any, *rest: Any) -> None:
        if kind is None:  # the other ranks may not know of an exception
            self.close()

    @classmethod
    def pick_device(cls, comm: Any) -> None:
        """On a GPU, before any plan is made: gives the ranks of each node its devices in turn."""
        cls._kernel.check(cls._kernel.function("mpi_pick_device_f", ctypes.c_int, ctypes.c_int)(comm.py2f()))

    def _bounds(self, share: Sequence[range]) -> Any:
        if len(share) != self._kernel.axes or not all(isinstance(along, range) and along.step == 1 for along in share):
            raise TypeError(f"a share is {self._kernel.axes} ranges of coordinates, not {share!r}")
        bounds = _Share()
        for axis, along in enumerate(reversed(share)):
            bounds.low[axis], bounds.high[axis] = _whole("share", along.start), _whole("share", along.stop - 1)
        return ctypes.byref(bounds)

    def _create(self, sizes: Any, config: Any) -> None:
        if self._comm is None and self._given is not None:
            raise TypeError("a share needs a communicator")
        if self._comm is None:
            return super()._create(sizes, config)
        status, pointer = ctypes.c_int, ctypes.c_void_p
        create = self._kernel.function("mpi_create_f", status, pointer, pointer, pointer, ctypes.c_int, pointer)
        self._finish(create(ctypes.byref(self._handle), sizes, config, self._comm.py2f(), self._given))
        self._overwrites_halos = True

    def _finish(self, status: int) -> None:
        problem = self._kernel.function("mpi_problem", ctypes.c_char_p)() if status and self._comm is not None else b""
        if problem:
            raise Error(list(self._kernel.statuses)[status], problem.decode(errors="replace"))
        super()._finish(status)

    def _described(self, kind: type[Grids]) -> Grids:
        if not self._handle:
            raise Error("PATUS_NULL_POINTER", "the plan is closed")
        return super()._described(kind)
