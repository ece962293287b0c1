"""The Fortran and Python modules of an output folder, against `patus run`."""

import ctypes
import gc
import importlib.util
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import ROOT, execute, patus, run

CALLERS = ROOT / "tests" / "callers"
NX, NY = 37, 11
FORTRAN = ["gfortran", "-std=f2008", "-Wall", "-Werror", "-fcheck=all", "-fopenmp"]


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mix")
    patus(CALLERS / "mix.stc", "--unroll=1", "--outdir", folder)
    execute("make", "python", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The total, `u` and `in[1]` after one run of all the steps."""
    words = [f"nx={NX}", f"ny={NY}", "lambda=0.125", "--unroll=1"]
    report, grids = run(tmp_path_factory.mktemp("run"), CALLERS / "mix.stc", *words, outputs=["u", "in"])
    return report["results"]["_total"], grids["u"], grids["in"][0]


@pytest.fixture(scope="module")
def fortran(folder):
    execute(*FORTRAN, "-O2", "patus_binding.f90", "mix_kernel.f90", CALLERS / "mix.f90", "kernel.pic.o", cwd=folder)
    return folder / "a.out"


@pytest.fixture(scope="module")
def mix(folder):
    return load(folder / "mix_kernel.py")


@pytest.fixture
def plan(mix):
    return mix.Plan(nx=NX, ny=NY, lambda_=0.125)


def own_arrays():
    """The levels of `u` are parts of larger arrays."""
    small = [np.ones((NY, NX), "f") for _ in range(3)]
    u = tuple(np.ones((NY + 5, NX + 8), "f")[1:-1, 2:-3] for _ in range(3))
    return {"u": u, "U": np.ones((NY, NX)), "in": [tuple(small[:2]), small[2]]}


def test_the_modules_have_the_c_layout_of_grids(mix, folder, tmp_path):
    kernel = mix.Plan._kernel
    checks = [f"sizeof(mix_grids) == {8 * kernel.words}", f"sizeof(mix_config) == {4 * len(kernel.config)}"]
    checks += [f"sizeof(mix_results) == {ctypes.sizeof(kernel.Results)}"]
    checks += [f"offsetof(mix_grids, do_.layout.pitch) == {8 * (kernel.grids['do'].layout + kernel.pitch)}"]
    checks += [f"{name} == {value}" for value, name in enumerate(kernel.statuses)]
    (tmp_path / "check.c").write_text("".join(f'_Static_assert({check}, "");\n' for check in checks))
    execute("cc", "-fsyntax-only", "-include", folder / "kernel.h", tmp_path / "check.c")


@pytest.mark.parametrize("case", ["allocated", "attached"])
def test_fortran_in_parts_has_the_bits_of_an_unbroken_run(case, fortran, unbroken, tmp_path):
    total, *grids = unbroken
    assert float(execute(fortran, case, cwd=tmp_path).stdout) == total
    assert (tmp_path / "grids.bin").read_bytes() == b"".join(grid.tobytes() for grid in grids)


def test_fortran_statuses(fortran):
    assert execute(fortran, "errors").stdout == "PATUS_ALIASED: an array that is written overlaps another\n"


def test_fortran_stops_without_a_status(fortran):
    assert "mix_attach, grid in: PATUS_BAD_SIZE" in execute(fortran, "unchecked", status=1).stderr


@pytest.mark.parametrize("declaration", ["real :: a(3, 3)", "real(8), target :: a(3, 3)", "real, target :: a(3)"])
def test_fortran_compiler_refuses_an_unfit_array(declaration, fortran, tmp_path):
    lines = ["use mix_kernel", "type(mix_grids) :: g", declaration, "call mix_attach(g, mix_grid_u, a)", "end"]
    (tmp_path / "main.f90").write_text("\n".join(lines))
    assert "mix_attach" in execute(*FORTRAN, f"-I{fortran.parent}", "-c", "main.f90", cwd=tmp_path, status=1).stderr


def test_a_run_in_parts_converges_where_an_unbroken_one_does(tmp_path):
    """With 10 steps a call, the test that says to stop falls on a call's last step."""
    patus(ROOT / "stencils" / "poisson.stc", "--unroll=1", "--outdir", tmp_path)
    execute("make", "python", cwd=tmp_path)
    plan = load(tmp_path / "poisson_kernel.py").Plan(nx=20, ny=20)
    ends = []
    for k in (plan.steps, 10, 7):
        grids = plan.allocate()
        plan.initialize(grids)
        while not plan.run(grids, k)["converged"]:
            assert grids.step < 1000
        ends.append((grids.step, grids["u"].tobytes()))
    assert 10 < ends[0][0] < 1000 and ends[1] == ends[0] == ends[2]


@pytest.mark.parametrize("k", [1, 5, None])
@pytest.mark.parametrize("own", [False, True])
def test_python_in_parts_has_the_bits_of_an_unbroken_run(own, k, plan, unbroken):
    arrays = own_arrays()
    grids = plan.wrap(**arrays) if own else plan.allocate()
    plan.initialize(grids)
    while grids.step < plan.steps:
        results = plan.run(grids, k and min(k, plan.steps - grids.step))
    assert results == {"steps": {1: 1, 5: 3, None: 23}[k], "_total": unbroken[0]}
    np.testing.assert_array_equal(grids["u"], unbroken[1])
    np.testing.assert_array_equal(grids["in", 0], unbroken[2])
    assert grids.low("u") == (0, -1)
    assert any(grids["u"] is array for array in arrays["u"]) == own


def test_python_params(plan, mix):
    plan.set(c=[[0, 1, 2], [3, 4, 5]], C=2)
    with pytest.raises(mix.Error, match=r"'c' has the shape \(2,\), not \(2, 3\)"):
        plan.set(C=3, c=[1, 2])
    assert plan.params == {"lambda": 0.125, "c": [[0, 1, 2], [3, 4, 5]], "C": 2}


def test_allocated_arrays_outlive_their_grids(mix):
    plan = mix.Plan(nx=1000, ny=1000)
    row = plan.allocate()["U"][999]
    del plan
    gc.collect()
    row += 1
    assert row.sum() == 1000 and row.ctypes.data % 64 == 0


def read_only(array):
    return np.broadcast_to(array, array.shape)


SMALL = np.ones((NY, NX), "f")
WRONG_ARRAYS = [
    ("U", np.ones((NX, NY)), "PATUS_BAD_SIZE: 'U' has the shape (37, 11), not (11, 37)"),
    ("U", SMALL, "'U' has the type float32, not float64"),
    ("U", np.ones((NY, NX), ">f8"), "'U' has the type >f8"),
    ("U", np.ones((NY, NX), order="F"), "PATUS_BAD_PITCH: 'U' has the strides"),
    ("U", np.ones((NY, 2 * NX))[:, ::2], "PATUS_BAD_PITCH: 'U' has the strides"),
    ("U", np.ones((NY, NX))[::-1], "PATUS_BAD_PITCH: 'U' has the strides"),
    ("U", np.broadcast_to(np.ones(NX), (NY, NX)), "PATUS_BAD_PITCH: 'U' has the strides"),
    ("U", np.ndarray((NY, NX), "d", bytearray(8 * NX * NY + 1), 1), "PATUS_BAD_PITCH: 'U' is not aligned"),
    ("U", None, "PATUS_NULL_POINTER: 'U' is None"),
    ("U", 1.0, "'U' must be a NumPy array"),
    ("U", read_only(np.ones((NY, NX))), "'U' is read-only, but `initial` writes it"),
    ("u", np.ones((NY + 3, NX + 3), "f"), "PATUS_BAD_SIZE: 'u' needs an array for each time level, 3 in all"),
    ("in", [SMALL], "PATUS_BAD_SIZE: 'in' needs a sequence of 2"),
    ("in", [(SMALL, read_only(SMALL.copy())), SMALL.copy()], "'in[0]' is read-only, but the stencil writes it"),
    ("in", [(SMALL, SMALL.copy()), np.ones((NY, 50), "f")[:, :NX]], "PATUS_BAD_PITCH: the arrays of 'in' differ"),
    ("in", [(SMALL.copy(), SMALL), SMALL], "PATUS_ALIASED"),
    ("v", SMALL, "'v' is none of: u, U, in, do"),
]


@pytest.mark.parametrize("name, value, message", WRONG_ARRAYS, ids=[message for *_, message in WRONG_ARRAYS])
def test_python_refuses_an_array_by_name(name, value, message, plan, mix):
    arrays = {**own_arrays(), name: value}
    with pytest.raises(mix.Error if message.startswith("PATUS") else TypeError) as caught:
        plan.initialize(plan.wrap(**arrays))
    assert message in str(caught.value)
    assert np.all(np.array(arrays["u"]) == 1) and np.all(SMALL == 1)


@pytest.mark.parametrize(
    "call, status",
    [
        (lambda mix, plan: mix.Plan(nx=2**40, ny=2**40), "PATUS_BAD_SIZE"),
        (lambda mix, plan: mix.Plan(nx=2**64 + 5, ny=5), "PATUS_BAD_SIZE"),
        (lambda mix, plan: mix.Plan(nx=5, ny=5, unroll=99), "PATUS_BAD_CONFIG"),
        (lambda mix, plan: mix.Plan(nx=5, ny=5, threads=2**32), "PATUS_BAD_CONFIG"),
        (lambda mix, plan: mix.Plan(nx=4_000_000, ny=4_000_000).allocate(), "PATUS_NO_MEMORY"),
        (lambda mix, plan: mix.Plan(nx=NX, ny=NY + 1).run(plan.allocate()), "PATUS_BAD_SIZE"),
        (lambda mix, plan: plan.run(plan.allocate(), -1), "PATUS_BAD_SIZE"),
        (lambda mix, plan: plan.run(plan.allocate(), 2**64 + 1), "PATUS_BAD_SIZE"),
    ],
)
def test_python_statuses(call, status, mix, plan):
    with pytest.raises(mix.Error) as caught:
        call(mix, plan)
    assert caught.value.status == status


@pytest.mark.parametrize("values", [{"nx": 5}, {"nx": 5, "ny": 2.5}, {"nx": 5, "ny": 5, "C": "1"}])
def test_python_refuses_a_value_by_name(values, mix):
    with pytest.raises(TypeError, match="'C'" if "C" in values else "'ny'"):
        mix.Plan(**values)


def test_python_with_an_empty_domain(mix):
    plan = mix.Plan(nx=0, ny=3)
    grids = plan.allocate()
    assert plan.run(grids)["_total"] == 0 and grids["U"].shape == (3, 0)


def test_python_never_loads_a_stale_library(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "out")
    (tmp_path / "mix.stc").write_text((CALLERS / "mix.stc").read_text().replace("0.2 *", "0.3 *"))
    patus("mix.stc", cwd=tmp_path)
    with pytest.raises(ImportError, match="make python"):
        load(copy / "mix_kernel.py")
    execute("make", "clean", cwd=copy)
    assert not list(copy.glob("*.so"))


LONG = "name_" * 30
SEVERAL = f"""
#pragma patus begin-stencil-specification
stencil wait (double grid flag(1 .. 2), double result waiting) {{
    domainsize = (2 .. 2);
    iterate while t < 1000000000 && waiting > 0;
    operation {{ flag[x; t] = 1; waiting = max(1 - flag[x-1; t]); }}
}}
#pragma patus end-stencil-specification
#pragma patus begin-stencil-specification
stencil add (float grid a, float param threads) {{ operation {{ a[x, y, z, u, v, w; t] += threads; }} }}
#pragma patus end-stencil-specification
#pragma patus begin-stencil-specification
stencil _{LONG} (float grid {LONG}a, float grid {LONG}b, float param {LONG}c = 3, float param {LONG}d = 4) {{
    domainsize = (1 .. {LONG});
    operation {{ {LONG}a[x; t] = {LONG}c; {LONG}b[x; t] = {LONG}d; }}
}}
#pragma patus end-stencil-specification
"""


@pytest.fixture(scope="module")
def several(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    (folder / "host.c").write_text(SEVERAL)
    patus("host.c", "--embedded", "--unroll=1", cwd=folder)
    execute("make", "python", cwd=folder / "out")
    return folder / "out"


def test_several_kernels_and_long_names_in_fortran(several):
    prefix = f"x_{LONG}"[:32]
    grid = f"{prefix}_grid_{LONG}"[:61] + "_2"
    (several / "main.f90").write_text(f"""
        use wait_kernel
        use add_kernel
        use {prefix}_kernel, only: create => {prefix}_create, &
            run => {prefix}_run, view => {prefix}_view, &
            plan => {prefix}_plan, grids => {prefix}_grids, &
            sizes => {prefix}_sizes, defaults => {prefix}_default_params, &
            make => {prefix}_allocate, b => {grid}
        type(plan) :: p
        type(grids) :: g
        type(wait_plan) :: unsized
        call wait_create(unsized, wait_sizes())
        call create(p, sizes(5))
        call make(p, g)
        call run(p, g, defaults(p), 1, 1)
        print *, nint(sum(view(g, b)))
        end
    """)
    modules = ["patus_binding.f90", *several.glob("*_kernel.f90")]
    execute(*FORTRAN, *modules, "main.f90", "kernel.pic.o", cwd=several)
    assert execute(several / "a.out").stdout.split() == ["20"]


def test_two_kernels_at_once_from_python_threads(several):
    """The first kernel runs until the second has written to its array, which it could not if a run held the GIL."""
    wait, add = load(several / "wait_kernel.py"), load(several / "add_kernel.py")
    flag, waiter = np.zeros(2), wait.Plan()
    adder = add.Plan(**{f"{axis}_max": 1 for axis in "xyzuvw"}, threads=1.875, threads_=1)
    upper_half = flag[:1].view("f")[1:].reshape((1,) * 6)  # as a float, that of 1.0 is 1.875
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(waiter.run, waiter.wrap(flag=flag))
        while not flag[1] and not waiting.done():
            time.sleep(0.001)
        adder.run(adder.wrap(a=upper_half))
    assert waiting.result()["waiting"] == 0 and list(flag) == [1, 1]
