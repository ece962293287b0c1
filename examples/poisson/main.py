"""Poisson's equation with a kernel from patus, on NumPy arrays that the kernel has padded."""

import poisson_kernel
from model import fill_charges, read_size, solve

plan = poisson_kernel.Plan(n=read_size())
grids = plan.allocate()
fill_charges(grids["f"])
solve(lambda steps: plan.run(grids, steps)["residual"], grids["u"])
