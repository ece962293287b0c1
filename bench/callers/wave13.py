"""Takes LENGTH STEPS, and prints the GPoints/s of wave13 through the Python module, which must lie beside it."""

import importlib
import sys
import time

n, steps = map(int, sys.argv[1:])
plan = importlib.import_module("wave13_kernel").Plan(nx=n, ny=n, nz=n)
grids = plan.allocate()
plan.initialize(grids)
start = time.perf_counter()
plan.run(grids, steps)
print(1e-9 * n**3 * steps / (time.perf_counter() - start))
