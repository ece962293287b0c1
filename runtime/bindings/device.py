"""What a GPU kernel's module has after module.py, which is all that follows the imports."""

import ctypes
from typing import Any

import numpy as np
from module import Error, Grids, _Field, _Grid, _Kernel, _Memory, _named, _Plan


class _DeviceKernel(_Kernel):
    stream_types = (ctypes.c_void_p,)

    def __post_init__(self) -> None:
        super().__post_init__()
        status, pointer = ctypes.c_int, ctypes.c_void_p
        self.reserve = self.function("reserve", status, pointer, pointer)
        self.upload = self.function("upload", status, pointer, pointer, pointer, pointer)
        self.download = self.function("download", status, pointer, pointer, pointer, pointer)
        self.problem = self.function("problem", ctypes.c_char_p)

    def check(self, status: int) -> None:
        if status:
            name, text = list(self.statuses.items())[status]
            raise Error(name, self.problem().decode(errors="replace") or text)


class _DeviceWindow:
    """Shows allocated memory to `cupy.asarray`, `torch.as_tensor` and the like."""

    def __init__(self, memory: _Memory, interface: dict[str, Any]) -> None:
        self.memory, self.interface = memory, interface

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return dict(self.interface, stream=self.memory.stream or 1)  # 1 stands for the default stream


class _DeviceGrids(Grids):
    @property
    def stream(self) -> int | None:
        """The cudaStream_t or cl_command_queue that calls go into, as an integer; None for the default."""
        return self._memory.stream

    @stream.setter
    def stream(self, stream: int | None) -> None:
        self._memory.stream = stream

    def _streams(self) -> tuple[int | None, ...]:
        return (self.stream,)

    def _move(self, *arguments: Any) -> None:
        raise TypeError("these grids are on a device; use `upload` and `download`")


class _OpenCLGrids(_DeviceGrids):
    def _window(self, interface: dict[str, Any]) -> Any:
        raise TypeError("OpenCL buffers are not arrays; use `download`")

    def _interface(self, label: str, array: Any) -> Any:
        raise TypeError(f"'{label}' cannot be an OpenCL buffer; use `allocate` and `upload`")


class _CUDAGrids(_DeviceGrids):
    def _window(self, interface: dict[str, Any]) -> Any:
        return _DeviceWindow(self._memory, interface)

    def _interface(self, label: str, array: Any) -> Any:
        """Work goes into the stream that the arrays name, after whatever fills them."""
        interface = getattr(array, "__cuda_array_interface__", None)
        if interface is None or interface.get("mask") is not None:
            raise TypeError(f"'{label}' must be a CUDA array with no mask, not {type(array).__name__}")
        stream = interface.get("stream")
        if stream and self.stream and stream != self.stream:
            raise TypeError(f"'{label}' is on another stream than the arrays before it")
        self.stream = stream or self.stream
        return interface


class _Sources(Grids):
    """Host arrays that are only read."""

    def _levels(self, label: str, field: _Field, given: Any) -> Any:
        return super()._levels(label, field, [given] * field.levels if isinstance(given, np.ndarray) else given)

    def _note_read_only(self, label: str, field: _Field) -> None:
        pass

    def _first_pitch(self, grid: _Grid) -> int:
        return 1


class _DevicePlan(_Plan):
    _kernel: _DeviceKernel

    def wrap(self, /, **arrays: Any) -> Grids:
        """Your own CUDA arrays, which are not copied: for each grid an array, or a tuple with one for each level."""
        grids = super().wrap(**arrays)
        self._kernel.check(self._kernel.reserve(self._handle, grids._words))
        return grids

    def upload(self, grids: Grids, /, **arrays: Any) -> None:
        """Copies NumPy arrays to some grids: an array for all levels of a grid, or a tuple with one for each."""
        self._check(grids)
        host = self._described(_Sources)
        for name, value in _named(arrays, list(self._kernel.grids)).items():
            host._attach(name, value)
        self._kernel.check(self._kernel.upload(self._handle, host._words, grids._words, *grids._streams()))

    def download(self, grids: Grids, name: str, *element: int) -> Any:
        """A grid's newest level as a new NumPy array, once the work before it is done."""
        self._check(grids)
        host, grid, field = self._described(Grids), self._kernel.grids[name], grids._field(name, element)
        array = np.empty(host._shape(grid), grid.code)
        host._words[field.word + field.newest] = array.ctypes.data
        self._kernel.check(self._kernel.download(self._handle, host._words, grids._words, *grids._streams()))
        return array
