"""Each peer's way to take one step of a stencil. Sizes are constants in all of them, and no step allocates a grid."""

import importlib
import math
import os
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peer_stencils import Offset, Stencil, Value

Step = Callable[..., Any]
"""Takes the result's grid and the grids to read, and returns the result's grid."""

Domain = tuple[int, ...]
"""The length of each axis, slowest first."""


class UnavailableError(Exception):
    """The peer cannot use the device."""


@dataclass(frozen=True)
class Peer:
    version: str
    to_device: Callable[[Any], Any]
    to_host: Callable[[Any], Any]
    wait: Callable[[Any], object]
    variants: Callable[[Stencil, Domain], list[Step]]
    """A step for each block shape that is worth trying."""


def window(domain: Domain, halo: int, offset: Offset = (0, 0, 0)) -> tuple[slice, ...]:
    return tuple([slice(halo + offset[axis], halo + offset[axis] + domain[axis]) for axis in range(len(domain))])


def array_value(stencil: Stencil, domain: Domain, old: Value, grids: Sequence[Any]) -> Value:
    return stencil.new_value(old, grids, lambda grid, halo, offset: grid[window(domain, halo, offset)])


class Text:
    """An expression in the syntax that C and Python share; `number` is the format of a constant."""

    def __init__(self, text: str, number: str) -> None:
        self.text, self.number = text, number

    def join(self, operator: str, other: "Text") -> "Text":
        return Text(f"({self.text} {operator} {other.text})", self.number)

    def __add__(self, other: "Text") -> "Text":
        return self.join("+", other)

    def __sub__(self, other: "Text") -> "Text":
        return self.join("-", other)

    def __mul__(self, other: "Text") -> "Text":
        return self.join("*", other)

    def __truediv__(self, other: "Text") -> "Text":
        return self.join("/", other)

    def __rmul__(self, weight: float) -> "Text":
        return Text(self.number.format(weight), self.number) * self


def index_text(domain: Domain, halo: int, offset: Offset = (0, 0, 0)) -> str:
    strides = [math.prod(length + 2 * halo for length in domain[axis + 1 :]) for axis in range(len(domain))]
    terms = [f"{name} * {stride}" for name, stride in zip("zyx"[-len(domain) :], strides, strict=True)]
    return f"({' + '.join(terms)}) + {sum((halo + at) * stride for at, stride in zip(offset, strides, strict=False))}"


def value_text(stencil: Stencil, domain: Domain, load: str, number: str) -> str:
    """`load` is the format of reading a grid at an index."""

    def read(grid: str, halo: int, offset: Offset = (0, 0, 0)) -> Text:
        return Text(load.format(grid, index_text(domain, halo, offset)), number)

    return str(stencil.new_value(read("out", stencil.halo), list(stencil.halos), read).text)


def blocks(domain: Domain, block: Sequence[int]) -> tuple[int, ...]:
    """How many blocks cover the domain, along x, y and z."""
    return tuple(math.ceil(length / side) for length, side in zip((*domain[::-1], 1), block, strict=False))[:3]


def tensor_peer(torch: Any, device: str, version: str, variants: Callable[[Stencil, Domain], list[Step]]) -> Peer:
    if device == "gpu" and not torch.cuda.is_available():
        raise UnavailableError("PyTorch has no CUDA device")
    return Peer(
        version,
        lambda array: torch.tensor(array, device="cuda" if device == "gpu" else "cpu"),
        lambda tensor: tensor.cpu().numpy(),
        lambda _: device == "gpu" and torch.cuda.synchronize(),
        variants,
    )


def torch_peer(device: str, _: Path) -> Peer:
    torch = importlib.import_module("torch")

    def variants(stencil: Stencil, domain: Domain) -> list[Step]:
        # Given a view to write to, the compiler makes one kernel and leaves the halo alone.
        def update(inside: Any, *grids: Any) -> None:
            inside.copy_(array_value(stencil, domain, inside, grids))

        compiled = torch.compile(update, fullgraph=True, dynamic=False, mode="max-autotune-no-cudagraphs")
        interior = window(domain, stencil.halo)

        def step(out: Any, *grids: Any) -> Any:
            compiled(out[interior], *grids)
            return out

        return [step]

    return tensor_peer(torch, device, torch.__version__, variants)


def jax_peer(device: str, _: Path) -> Peer:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    try:
        place = jax.devices(device)[0]
    except RuntimeError as error:
        raise UnavailableError(f"JAX has no {device}") from error

    def variants(stencil: Stencil, domain: Domain) -> list[Step]:
        def step(out: Any, *grids: Any) -> Any:
            new = array_value(stencil, domain, out[window(domain, stencil.halo)], grids)
            return jax.lax.dynamic_update_slice(out, new, (stencil.halo,) * stencil.axes)

        return [jax.jit(step, donate_argnums=0)]

    return Peer(
        jax.__version__,
        lambda array: jax.device_put(array.copy(), place),
        jax.device_get,
        jax.block_until_ready,
        variants,
    )


def triton_source(stencil: Stencil, domain: Domain) -> str:
    number = f"tl.full((), {{!r}}, tl.{stencil.dtype})"  # a bare constant may be rounded to single precision
    return f"""import triton
import triton.language as tl


@triton.jit
def step(out, {", ".join(stencil.halos)}, COLUMNS: tl.constexpr, ROWS: tl.constexpr):
    x = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    y = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None]
    z = tl.program_id(2)
    inside = (x < {domain[-1]}) & (y < {domain[-2]})
    new = {value_text(stencil, domain, "tl.load({} + {}, mask=inside)", number)}
    tl.store(out + {index_text(domain, stencil.halo)}, new, mask=inside)
"""


def triton_peer(device: str, scratch: Path) -> Peer:
    if device == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"
    torch, triton = importlib.import_module("torch"), importlib.import_module("triton")

    def variants(stencil: Stencil, domain: Domain) -> list[Step]:
        source = scratch / f"triton_{math.prod(domain)}.py"  # Triton reads a kernel from its file
        source.write_text(triton_source(stencil, domain))
        kernel = runpy.run_path(str(source))["step"]

        def variant(columns: int, rows: int) -> Step:
            launch = kernel[blocks(domain, (columns, rows, 1))]

            def step(out: Any, *grids: Any) -> Any:
                launch(out, *grids, columns, rows)
                return out

            return step

        return [variant(128, 4), variant(64, 16), variant(128, 2)]

    return tensor_peer(torch, device, triton.__version__, variants)


def cuda_source(stencil: Stencil, domain: Domain) -> str:
    real, number = ("float", "{!r}f") if stencil.dtype == "float32" else ("double", "{!r}")
    grids = ", ".join(f"const {real} *__restrict__ {name}" for name in stencil.halos)
    inside = " && ".join(f"{axis} < {length}" for axis, length in zip("xyz", (*domain[::-1], 1), strict=False))
    return f"""extern "C" __global__ void step({real} *__restrict__ out, {grids})
{{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int z = blockIdx.z * blockDim.z + threadIdx.z;
    if ({inside})
        out[{index_text(domain, stencil.halo)}] = {value_text(stencil, domain, "{}[{}]", number)};
}}
"""


def cupy_peer(device: str, _: Path) -> Peer:
    cupy = importlib.import_module("cupy")
    if device != "gpu" or not cupy.is_available():
        raise UnavailableError(f"CuPy has no {device}")

    def variants(stencil: Stencil, domain: Domain) -> list[Step]:
        kernel = cupy.RawKernel(cuda_source(stencil, domain), "step")

        def variant(block: tuple[int, int, int]) -> Step:
            grid = blocks(domain, block)

            def step(out: Any, *grids: Any) -> Any:
                kernel(grid, block, (out, *grids))
                return out

            return step

        shapes = [(256, 1, 1), (128, 4, 1), (32, 8, 1), (64, 2, 2), (32, 4, 4)]
        return [variant(block) for block in shapes if stencil.axes == 3 or block[2] == 1]

    return Peer(cupy.__version__, cupy.asarray, cupy.asnumpy, lambda _: cupy.cuda.Device().synchronize(), variants)


PEERS = {"torch": torch_peer, "jax": jax_peer, "triton": triton_peer, "cupy": cupy_peer}
