"""Two ranks call the kernel `pairs` of test_mpi.py."""

import numpy as np
from mpi4py import MPI
from pairs_kernel import Error, Plan

COMM = MPI.COMM_WORLD


def refused(kind, words, call, *arguments, **values):
    try:
        call(*arguments, **values)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no error about '{words}'")


alone = Plan(nx=12, ny=30)
whole = alone.allocate()
for array in [*whole.levels("g", 0), *whole.levels("g", 1), whole["c"]]:
    array[1:-1, 1:-1] = np.random.default_rng(0).random((30, 12))

with Plan(COMM, (range(1, 8) if COMM.rank else range(8, 31), range(1, 13)), nx=12, ny=30, halo=2) as plan:
    assert (plan.ranks, plan.place, plan.halo) == ((2, 1), (1 - COMM.rank, 0), 2)
    model = plan.allocate()
    g = [tuple(np.zeros_like(level) for level in model.levels("g", element)) for element in range(2)]
    c = np.zeros_like(model["c"])
    grids = plan.wrap(g=g, c=c)
    rows = slice(plan.share[0].start, plan.share[0].stop)
    for name, arrays in [("g", [*g[0], *g[1]]), ("c", [c])]:
        for array in arrays:
            array[plan.slices(grids, name)] = whole["c"][rows, 1:-1]
    assert plan.run(grids, 5) == alone.run(whole, 5)
    np.testing.assert_array_equal(grids["g", 1][plan.slices(grids, "g")], whole["g", 1][rows, 1:-1])

    plan.set(k=COMM.rank)
    refused(Error, "disagree on a param", plan.run, grids, 1)
    c.flags.writeable = False
    refused(TypeError, "an exchange writes its halo", plan.wrap, g=g, c=c)
    refused(Error, "other sizes", plan.run, whole, 1)
    refused(Error, "other sizes", alone.run, grids, 1)
refused(Error, "PATUS_NULL_POINTER", plan.run, grids, 1)
refused(Error, "closed", plan.wrap, g=g, c=c)
refused(Error, "the size 'nx'", Plan, COMM, nx=12 + COMM.rank, ny=30)
refused(Error, "PATUS_MPI_FAILED", Plan, MPI.COMM_NULL, nx=12, ny=30)
refused(TypeError, "2 ranges", Plan, COMM, (range(1, 9),), nx=12, ny=30)
print("done")
