"""Poisson's equation with the plain OpenMP loops of plain.c."""

import ctypes

import numpy as np
from model import fill_charges, read_size, solve

array = np.ctypeslib.ndpointer(np.float64, ndim=3, flags="C_CONTIGUOUS")
relax = ctypes.CDLL("./libplain.so").relax
relax.restype, relax.argtypes = ctypes.c_double, [array, array, ctypes.c_long, ctypes.c_double, ctypes.c_long]

n = read_size()
u, f = np.zeros((n + 2,) * 3), np.zeros((n + 2,) * 3)
fill_charges(f)
solve(lambda steps: relax(u, f, n, 2 / (1 + np.sin(np.pi / (n + 1))), steps), u)
