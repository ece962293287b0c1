"""What both versions of the solver share: the command line, the charges, the convergence test and the output."""

import argparse
import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

STEPS_BETWEEN = 20
TOLERANCE = 1e-8


def read_size() -> int:
    parser = argparse.ArgumentParser(description="Finds the potential of three charged clouds in a grounded box.")
    parser.add_argument("n", type=int, help="points along each edge")
    return int(parser.parse_args().n)


def fill_charges(f: NDArray[np.float64]) -> None:
    """Gaussian clouds in the middle plane. The density is scaled by h^2."""
    place = np.linspace(0, 1, len(f))

    def bell(centre: float) -> NDArray[np.float64]:
        return np.exp(-(((place - centre) / 0.06) ** 2))

    clouds = [(1.0, 0.3, 0.35), (-1.0, 0.65, 0.4), (0.6, 0.55, 0.72)]
    plane = sum(charge * np.outer(bell(y), bell(x)) for charge, x, y in clouds)
    np.multiply(bell(0.5)[:, None, None], plane * place[1] ** 2, out=f)


def solve(relax: Callable[[int], float], u: NDArray[np.float64]) -> None:
    """Calls `relax(steps)` until the residual that it returns is small, and prints two blocks for gnuplot.

    They are the residual, as a share of the greatest density, and the potential in the middle plane.
    """
    step, residual = 0, np.inf
    while residual > TOLERANCE:
        residual = relax(STEPS_BETWEEN) * (len(u) - 1) ** 2
        step += STEPS_BETWEEN
        print(step, residual)
    print("\n")
    np.savetxt(sys.stdout, u[len(u) // 2], "%.9g")
