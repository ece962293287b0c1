"""A patus kernel for NumPy arrays, which are indexed [z, y, x] and include the halo. `make python` builds its library.

plan = Plan(nx=200, ny=100)
grids = plan.allocate()           # or plan.wrap(u=(old, new)), for your own arrays
plan.initialize(grids)
results = plan.run(grids, 500)
grids["u"]                        # the newest level
"""

import ctypes
import keyword
import math
import operator
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import numpy as np

__all__ = ["Error", "Grids", "Plan"]  # noqa: F822


class Error(Exception):
    """A call failed. `status` is a name such as "PATUS_ALIASED". Unless a device failed, no array has changed."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(status, message)
        self.status = status

    def __str__(self) -> str:
        return ": ".join(self.args)


class _Member(NamedTuple):
    code: str
    shape: tuple[int, ...]
    required: bool


class _Field(NamedTuple):
    word: int  # of its oldest level, in the C struct of grids
    levels: int
    newest: int
    written: bool
    initialised: bool


class _Grid(NamedTuple):
    code: str
    shape: tuple[int, ...]  # of an array of grids
    layout: int
    fields: list[_Field]


def _struct(members: Mapping[str, _Member]) -> Any:
    """The C struct, with a field for each element of an array; one with no members has a char."""
    codes = [member.code for member in members.values() for _ in range(math.prod(member.shape))] or ["b"]
    fields = [(f"f{i}", np.ctypeslib.as_ctypes_type(np.dtype(code))) for i, code in enumerate(codes)]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


def _views(struct: Any, members: Mapping[str, _Member]) -> dict[str, Any]:
    """Each member of a struct as an array that shares its memory."""
    record = np.dtype([(name, member.code, member.shape) for name, member in members.items()], align=True)
    return {name: np.ndarray((), record, struct)[name] for name in members}


def _whole(name: str, value: Any, code: str = "l") -> int:
    """ctypes would drop the upper bits of a number that is too large."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"'{name}' must be an integer, not {value!r}") from None
    if abs(number) >> (31 if code == "i" else 63):
        raise Error("PATUS_BAD_CONFIG" if code == "i" else "PATUS_BAD_SIZE", f"'{name}' is out of range")
    return number


def _assign(views: Mapping[str, Any], values: Mapping[str, Any]) -> None:
    """Copies the values that `views` has a place for: all of them, or none."""
    checked = {}
    for name in views.keys() & values.keys():
        view, value = views[name], values[name]
        checked[name] = array = np.asarray(_whole(name, value, view.dtype.char) if view.dtype.kind == "i" else value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"'{name}' must be a number, not {value!r}")
        if array.shape != view.shape:
            raise Error("PATUS_BAD_SIZE", f"'{name}' has the shape {array.shape}, not {view.shape}")
    for name, array in checked.items():
        views[name][...] = array


def _named(values: Mapping[str, Any], known: Sequence[str], required: Sequence[str] = ()) -> dict[str, Any]:
    """Checks the names of keyword arguments, of which `lambda_` stands for `lambda`."""
    values = {
        name[:-1] if name not in known and name[-1:] == "_" and keyword.iskeyword(name[:-1]) else name: value
        for name, value in values.items()
    }
    for name in values.keys() - known:
        raise TypeError(f"'{name}' is none of: {', '.join(known)}")
    for name in required:
        if name not in values:
            raise TypeError(f"'{name}' needs a value")
    return values


@dataclass
class _Kernel:
    """The C interface. Calls through ctypes release the GIL."""

    library: str
    prefix: str
    axes: int
    words: int  # in the struct of grids
    low: int  # where these members of patus_layout start, in words
    high: int
    pitch: int
    turn: int  # its `run`
    sizes: dict[str, _Member]
    params: dict[str, _Member]
    results: dict[str, _Member]
    config: dict[str, _Member]
    grids: dict[str, _Grid]
    statuses: dict[str, str]
    stream_types: ClassVar[tuple[Any, ...]] = ()  # of what a GPU's calls take last

    def __post_init__(self) -> None:
        path = Path(__file__).resolve().with_name(self.library)
        if not path.exists():
            raise ImportError(f"{path} is missing; run `make python` in the folder that patus generated")
        self.loaded = ctypes.CDLL(str(path))
        function, streams = self.function, self.stream_types
        status, pointer, long = ctypes.c_int, ctypes.c_void_p, ctypes.c_long
        self.Sizes, self.Results = _struct(self.sizes), _struct(self.results)
        self.result_fields = [(name, f"f{i}") for i, name in enumerate(self.results)]
        self.tuned_config = function("tuned_config", _struct(self.config))
        self.default_params = function("default_params", _struct(self.params), pointer)
        self.create = function("create", status, pointer, pointer, pointer)
        self.destroy = function("destroy", None, pointer)
        self.steps = function("steps", long, pointer)
        self.describe = function("describe", None, pointer, pointer)
        self.allocate = function("allocate", status, pointer, pointer)
        self.pack = function("pack", None, pointer, pointer, pointer)
        self.unpack = function("unpack", None, pointer, pointer, pointer)
        self.free = function("free", None, pointer)
        self.initialize = function("initialize", status, pointer, pointer, pointer, *streams)
        self.run = function("run", status, pointer, pointer, pointer, long, long, pointer, *streams)

    def function(self, name: str, result: Any, *arguments: Any) -> Any:
        return ctypes.CFUNCTYPE(result, *arguments)((f"{self.prefix}_{name}", self.loaded))

    def check(self, status: int) -> None:
        if status:
            raise Error(*list(self.statuses.items())[status])


class _Memory:
    """The C struct of grids. What was allocated for it lives as long as any array that points there."""

    def __init__(self, kernel: _Kernel) -> None:
        self.words: Any = (ctypes.c_long * kernel.words)()
        self.stream: int | None = None
        # At exit, a daemon thread may still be in a run.
        weakref.finalize(self, kernel.free, self.words).atexit = False


class _Window:
    """Shows allocated memory to NumPy."""

    def __init__(self, memory: _Memory, interface: dict[str, Any]) -> None:
        self.memory = memory
        self.__array_interface__ = interface


def _pitches(label: str, interface: Mapping[str, Any], shape: tuple[int, ...], dtype: Any, first: int) -> list[int]:
    """Checks an array, and returns its pitches in elements, from x on. The pitch of x must be `first`."""
    if interface["typestr"] != dtype.str:
        raise TypeError(f"'{label}' has the type {np.dtype(interface['typestr'])}, not {dtype}")
    if tuple(interface["shape"]) != shape:
        raise Error("PATUS_BAD_SIZE", f"'{label}' has the shape {tuple(interface['shape'])}, not {shape}")
    if interface["data"][0] % dtype.itemsize:
        raise Error("PATUS_BAD_PITCH", f"'{label}' is not aligned to its type")
    strides, dense = (
        interface.get("strides") or [dtype.itemsize * math.prod(shape[i + 1 :]) for i in range(len(shape))],
        first,
    )
    pitches: list[int] = []
    for axis in reversed(range(len(shape))):
        # The stride of an axis with one cell means nothing, and NumPy may report anything for it.
        pitch, rest = divmod(strides[axis], dtype.itemsize) if shape[axis] > 1 else (dense, 0)
        if (rest or pitch < dense or (not pitches and pitch != first)) and all(shape):
            raise Error(
                "PATUS_BAD_PITCH",
                f"'{label}' has the strides {strides}, which are not those of C order and the kernel's layout",
            )
        pitches.append(pitch)
        dense = pitch * shape[axis]
    return pitches


def _elements(name: str, value: Any, shape: tuple[int, ...]) -> Iterator[tuple[str, Any]]:
    """The label and the value of each element of an array of grids."""
    if not shape:
        yield name, value
        return
    if not hasattr(value, "__len__") or len(value) != shape[0]:
        raise Error("PATUS_BAD_SIZE", f"'{name}' needs a sequence of {shape[0]} elements")
    for index in range(shape[0]):
        yield from _elements(f"{name}[{index}]", value[index], shape[1:])


class Grids:
    """The arrays of a simulation, from `Plan.allocate` or `Plan.wrap`.

    `grids["u"]` is the newest level of a grid, and `grids["g", 1]` that of an element of an array of grids. A run
    reorders the levels, so ask again after it. `step` is the `t` of the last step that was taken.
    """

    def __init__(self, plan: "_Plan") -> None:
        self.step = 0
        self._kernel, self._sizes, self._overwrites_halos = plan._kernel, plan._sizes, plan._overwrites_halos
        self._memory = _Memory(self._kernel)
        self._words = self._memory.words
        self._arrays: dict[tuple[int, int], Any] = {}  # by field and address
        self._read_only: list[str] = []  # what `initial` would write, but may not

    def __getitem__(self, key: str | tuple[Any, ...]) -> Any:
        name, *element = key if isinstance(key, tuple) else (key,)
        return self.levels(name, *element)[self._field(name, element).newest]

    def levels(self, name: str, *element: int) -> list[Any]:
        """A grid's time levels, oldest first. The last level of one that is written is scratch, but for its halo."""
        field = self._field(name, element)
        addresses = self._words[field.word : field.word + field.levels]
        return [self._array(self._kernel.grids[name], field, address) for address in addresses]

    def low(self, name: str) -> tuple[int, ...]:
        """The coordinates of a grid's first cell, as (z, y, x)."""
        return self._layout(self._kernel.grids[name], self._kernel.low)

    def unpack(self, name: str, *element: int, level: int | None = None) -> Any:
        """A copy of a level, by default the newest, under any layout."""
        array = np.empty(self._shape(self._kernel.grids[name]), self._kernel.grids[name].code)
        self._move(self._kernel.unpack, array, name, element, level)
        return array

    def pack(self, array: Any, name: str, *element: int, level: int | None = None) -> None:
        """Copies an array into a level, by default the newest, under any layout."""
        grid = self._kernel.grids[name]
        if np.shape(array) != self._shape(grid):
            raise Error("PATUS_BAD_SIZE", f"'{name}' has the shape {self._shape(grid)}, not {np.shape(array)}")
        self._move(self._kernel.pack, np.ascontiguousarray(array, grid.code), name, element, level)

    def _move(self, function: Any, array: Any, name: str, element: Sequence[int], level: int | None) -> None:
        field, grid = self._field(name, element), self._kernel.grids[name]
        address = self._words[field.word + range(field.levels)[field.newest if level is None else level]]
        own = self._arrays.get((field.word, address))
        if function is self._kernel.pack and own is not None and not own.flags.writeable:
            raise TypeError(f"'{name}' is read-only")
        function(ctypes.byref(self._words, grid.layout * ctypes.sizeof(ctypes.c_long)), address, array.ctypes.data)

    def _first_pitch(self, grid: _Grid) -> int:
        if self._words[grid.layout + self._kernel.turn]:
            raise TypeError("a grid that is interleaved by vector has no strides; use `allocate`, `pack` and `unpack`")
        return int(self._words[grid.layout + self._kernel.pitch])

    def _field(self, name: str, element: Sequence[int]) -> _Field:
        grid = self._kernel.grids[name]
        if len(element) != len(grid.shape) or not all(0 <= i < n for i, n in zip(element, grid.shape, strict=True)):
            raise KeyError(f"'{name}' has no element {tuple(element)}; its elements have the shape {grid.shape}")
        field = grid.fields[int(np.ravel_multi_index(tuple(element), grid.shape)) if element else 0]
        if not field.levels:
            raise KeyError(f"the stencil does not use '{name}'{list(element) or ''}")
        return field

    def _layout(self, grid: _Grid, member: int) -> tuple[int, ...]:
        start = grid.layout + member
        return tuple(reversed(self._words[start : start + self._kernel.axes]))

    def _shape(self, grid: _Grid) -> tuple[int, ...]:
        bounds = zip(self._layout(grid, self._kernel.low), self._layout(grid, self._kernel.high), strict=True)
        return tuple(max(high - low + 1, 0) for low, high in bounds)

    def _array(self, grid: _Grid, field: _Field, address: int) -> Any:
        if (field.word, address) not in self._arrays:
            self._first_pitch(grid)
            dtype = np.dtype(grid.code)
            strides = tuple(pitch * dtype.itemsize for pitch in self._layout(grid, self._kernel.pitch))
            interface = dict(version=3, typestr=dtype.str, shape=self._shape(grid), strides=strides)
            self._arrays[field.word, address] = self._window(dict(interface, data=(address, False)))
        return self._arrays[field.word, address]

    def _window(self, interface: dict[str, Any]) -> Any:
        return np.asarray(_Window(self._memory, interface))

    def _streams(self) -> tuple[int | None, ...]:
        return ()

    def _attach(self, name: str, value: Any) -> None:
        grid, shared = self._kernel.grids[name], None
        shape, dtype, start = self._shape(grid), np.dtype(grid.code), grid.layout + self._kernel.pitch
        for field, (label, given) in zip(grid.fields, _elements(name, value, grid.shape), strict=True):
            for level, array in enumerate(self._levels(label, field, given) if field.levels else []):
                if array is None:
                    raise Error("PATUS_NULL_POINTER", f"'{label}' is None")
                interface = self._interface(label, array)
                pitches = _pitches(label, interface, shape, dtype, self._first_pitch(grid))
                if shared and pitches != shared:
                    raise Error("PATUS_BAD_PITCH", f"the arrays of '{name}' differ in their strides")
                address, read_only = interface["data"]
                if read_only:
                    self._note_read_only(label, field)
                shared = self._words[start : start + len(shape)] = pitches
                self._words[field.word + level] = address
                self._arrays[field.word, address] = array

    def _levels(self, label: str, field: _Field, given: Any) -> Any:
        arrays = given if isinstance(given, tuple | list) else [given]
        if len(arrays) != field.levels:
            raise Error("PATUS_BAD_SIZE", f"'{label}' needs an array for each time level, {field.levels} in all")
        return arrays

    def _interface(self, label: str, array: Any) -> Any:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"'{label}' must be a NumPy array, not {type(array).__name__}")
        return array.__array_interface__

    def _note_read_only(self, label: str, field: _Field) -> None:
        if field.written:
            raise TypeError(f"'{label}' is read-only, but the stencil writes it")
        if self._overwrites_halos:
            raise TypeError(f"'{label}' is read-only, but an exchange writes its halo")
        if field.initialised:
            self._read_only.append(label)


class _Plan:
    """A kernel at some sizes: `Plan(nx=200, ny=100, rate=0.1, threads=2)`.

    It takes every size, every param that has no default, and any other params and tuning values. Threads may share a
    plan, each with grids of its own. `steps` is the step count that the stencil states.
    """

    _kernel: _Kernel
    _Grids = Grids
    _overwrites_halos = False

    def __init__(self, /, **values: Any) -> None:
        kernel = self._kernel
        own = {**kernel.sizes, **kernel.params}
        # A tuning value gives way to a size or a param of the same name.
        tuning = {name + "_" * (name in own): member for name, member in kernel.config.items()}
        values = _named(values, [*own, *tuning], [name for name, member in own.items() if member.required])
        sizes, config, self._handle = kernel.Sizes(), kernel.tuned_config(), ctypes.c_void_p()
        _assign({**_views(sizes, kernel.sizes), **_views(config, tuning)}, values)
        self._create(ctypes.byref(sizes), ctypes.byref(config))
        self.steps: int = kernel.steps(self._handle)
        self._sizes = bytes(sizes)
        params = kernel.default_params(self._handle)
        self._params, self._param_views = ctypes.byref(params), _views(params, kernel.params)
        _assign(self._param_views, values)

    @property
    def params(self) -> Mapping[str, Any]:
        """The value of each param."""
        return MappingProxyType({name: view.tolist() for name, view in self._param_views.items()})

    def set(self, /, **params: Any) -> None:
        """Changes params for the calls that follow."""
        _assign(self._param_views, _named(params, list(self._param_views)))

    def allocate(self) -> Grids:
        """The fastest arrays: zeroed, padded and aligned. They are freed when the last of them goes."""
        grids = self._Grids(self)
        self._kernel.check(self._kernel.allocate(self._handle, grids._words))
        return grids

    def wrap(self, /, **arrays: Any) -> Grids:
        """Your own arrays, which are not copied: for each grid an array, or a tuple with one for each time level."""
        kernel, grids = self._kernel, self._described(self._Grids)
        used = [name for name, grid in kernel.grids.items() if any(field.levels for field in grid.fields)]
        for name, value in _named(arrays, list(kernel.grids), used).items():
            grids._attach(name, value)
        return grids

    def initialize(self, grids: Grids) -> None:
        """Runs the statements of `initial`."""
        self._check(grids)
        for label in grids._read_only:
            raise TypeError(f"'{label}' is read-only, but `initial` writes it")
        self._finish(self._kernel.initialize(self._handle, grids._words, self._params, *grids._streams()))
        grids.step = 0

    def run(self, grids: Grids, steps: int | None = None) -> dict[str, Any]:
        """Goes on from `grids.step` for up to `steps` steps, by default those that remain of the stencil's count.

        Returns the results by name, and the "steps" that it took.
        """
        self._check(grids)
        kernel, first = self._kernel, _whole("step", grids.step + 1)
        count = max(self.steps - grids.step, 0) if steps is None else _whole("steps", steps)
        results = kernel.Results()
        arguments = self._params, first, count, ctypes.byref(results), *grids._streams()
        self._finish(kernel.run(self._handle, grids._words, *arguments))
        grids.step += results.f0
        return {name: getattr(results, field) for name, field in kernel.result_fields}

    def _create(self, sizes: Any, config: Any) -> None:
        self._finish(self._kernel.create(ctypes.byref(self._handle), sizes, config))
        weakref.finalize(self, self._kernel.destroy, self._handle).atexit = False

    def _finish(self, status: int) -> None:
        self._kernel.check(status)

    def _described(self, kind: type[Grids]) -> Grids:
        grids = kind(self)
        self._kernel.describe(self._handle, grids._words)
        return grids

    def _check(self, grids: Grids) -> None:
        if not isinstance(grids, self._Grids):
            raise TypeError(f"expected grids from this module's `allocate` or `wrap`, not {type(grids).__name__}")
        if grids._sizes != self._sizes:
            raise Error("PATUS_BAD_SIZE", "the grids were made for other sizes")
