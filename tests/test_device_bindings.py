"""The modules and the CMake package for GPUs. The CUDA module runs on the OpenCL library, with mock arrays."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from support import execute, patus
from test_bindings import CALLERS, FORTRAN, NX, NY, load
from test_building import CONFIGURE, PLAIN_CC

SECOND = np.broadcast_to(np.full((NY, NX), 3, "f"), (NY, NX))


def generate(tmp_path_factory, arch):
    folder = tmp_path_factory.mktemp(arch)
    patus(CALLERS / "mix.stc", "--arch", arch, "--outdir", folder)
    return folder


@pytest.fixture(scope="module")
def opencl_folder(tmp_path_factory):
    folder = generate(tmp_path_factory, "opencl")
    execute("make", "python", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def opencl(opencl_folder):
    return load(opencl_folder / "mix_kernel.py")


@pytest.fixture(scope="module")
def cuda(opencl_folder, tmp_path_factory):
    """The two libraries have one interface, so a cl_mem can pose as a device pointer."""
    module = generate(tmp_path_factory, "cuda") / "mix_kernel.py"
    library = re.search(r'library="(.*)"', module.read_text())[1]
    shutil.copy(next(opencl_folder.glob("*.so")), module.with_name(library))
    return load(module)


def simulate(plan, grids, parts):
    plan.initialize(grids)
    plan.upload(grids, in_=[plan.download(grids, "in", 0), SECOND])
    for steps in parts:
        plan.run(grids, steps)
    return plan.download(grids, "u")


@pytest.fixture(scope="module")
def unbroken(opencl):
    plan = opencl.Plan(nx=NX, ny=NY)
    return simulate(plan, plan.allocate(), [23])


def test_opencl_agrees_with_numpy(unbroken):
    y, x = np.mgrid[0 : NY + 3, -1 : NX + 2]
    old = now = np.sin(x + 3 * y)
    for t in range(1, 24):
        new = now.copy()
        new[1:-2, 2:-1] = (0.25 * now[1:-2, :-3] + 0.2 * now[3:, 3:] - 0.5 * old[1:-2, 2:-1] + 0.1 * now[:-3, 2:-1]) + (
            2 * np.cos(x * y)[1:-2, 2:-1] * np.sin(t) + 4 * SECOND / 100
        )
        old, now = now, new
    np.testing.assert_allclose(unbroken, now, atol=1e-4)


def test_opencl_in_parts_and_its_refusals(opencl, unbroken):
    plan = opencl.Plan(nx=NX, ny=NY)
    grids = plan.allocate()
    np.testing.assert_array_equal(simulate(plan, grids, [1, 9, 13]), unbroken)
    with pytest.raises(opencl.Error, match="'U' has the shape"):
        plan.upload(grids, U=np.ones((2, 2)))
    with pytest.raises(TypeError, match="use `download`"):
        grids["u"]
    with pytest.raises(TypeError, match="use `allocate` and `upload`"):
        plan.wrap(U=np.ones((NY, NX)), u=None, in_=None)
    with pytest.raises(opencl.Error, match="PATUS_NO_MEMORY: the grids need"):
        opencl.Plan(nx=1_000_000, ny=1_000_000).allocate()


def test_opencl_from_fortran_with_cmake(unbroken, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(device Fortran)
        find_package(Patus REQUIRED)
        patus_add_stencil(mix "{CALLERS}/mix.stc" ARCH opencl)
        add_executable(main "{CALLERS}/mix_device.f90")
        target_link_libraries(main mix)
    """)
    execute(*CONFIGURE, cwd=tmp_path, env=PLAIN_CC)
    execute("cmake", "--build", "build", cwd=tmp_path)
    execute("build/main", cwd=tmp_path)
    assert (tmp_path / "grids.bin").read_bytes() == unbroken.tobytes()


def mock(array, **changes):
    """An array as PyTorch shows it, with no stream."""
    return SimpleNamespace(
        owner=array, __cuda_array_interface__={**array.__cuda_array_interface__, "stream": None, **changes}
    )


def mock_arrays(plan):
    grids = plan.allocate()
    assert grids["U"].__cuda_array_interface__["stream"] == 1
    u, big_u, first, second = ([mock(a) for a in grids.levels(*key)] for key in (["u"], ["U"], ["in", 0], ["in", 1]))
    return {"u": u, "U": big_u[0], "in": [first, second]}


def test_cuda_arrays_are_used_in_place(cuda, unbroken):
    plan = cuda.Plan(nx=NX, ny=NY)
    arrays = mock_arrays(plan)
    grids = plan.wrap(**arrays)
    np.testing.assert_array_equal(simulate(plan, grids, [10, 13]), unbroken)
    assert any(grids["u"] is array for array in arrays["u"])


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"shape": (NY, NX + 1)}, "'U' has the shape"),
        ({"typestr": "<f4"}, "'U' has the type float32"),
        ({"strides": (8, 8 * NY)}, "'U' has the strides"),
        ({"mask": SECOND}, "'U' must be a CUDA array"),
        ({"stream": 64}, "'U' is on another stream"),
        (None, "'U' must be a CUDA array with no mask, not ndarray"),
    ],
)
def test_cuda_arrays_are_refused_by_name(changes, message, cuda):
    plan = cuda.Plan(nx=NX, ny=NY)
    arrays = mock_arrays(plan)
    arrays["u"][0] = mock(arrays["u"][0], stream=32)
    arrays["U"] = mock(arrays["U"], **changes) if changes else np.ones((NY, NX))
    with pytest.raises((cuda.Error, TypeError), match=message):
        plan.wrap(**arrays)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_cuda_builds_for_python_and_fortran(tmp_path):
    (tmp_path / "add.stc").write_text("stencil add (float grid u) { operation { u[x; t] += 1; } }")
    patus("add.stc", "--arch=cuda", "--outdir=.", cwd=tmp_path)
    execute("make", "python", cwd=tmp_path)
    execute(*FORTRAN, "-c", "patus_binding.f90", "add_kernel.f90", cwd=tmp_path)
    module = load(tmp_path / "add_kernel.py")
    try:
        plan = module.Plan(x_max=3)
    except module.Error as error:
        assert error.status == "PATUS_NO_DEVICE" and "CUDA" in str(error)
    else:
        plan.run(grids := plan.allocate(), 2)
        assert list(plan.download(grids, "u")) == [2, 2, 2]
