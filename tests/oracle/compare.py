"""Runs patus and the interpreter on the same input, and compares them."""

from dataclasses import dataclass, field

import numpy as np
import pytest
import support

from .interpreter import Interpreter
from .syntax import Access

# A few hundred roundings, relative to a grid's largest value: far less than any wrong tap in a test stencil.
TOLERANCES = {"float": 3e-5, "double": 1e-12}


@dataclass
class Problem:
    """A stencil with all that a run needs: sizes and params in `values`, arrays in `inputs`."""

    text: str
    values: dict
    steps: int | None = None
    name: str | None = None
    inputs: dict = field(default_factory=dict)

    def interpreter(self):
        return Interpreter(self.text, self.values, self.name)

    def with_noise(self, seed=0, borders_differ=True):
        """Gives random values to the grids that `initial` leaves alone, and optionally to each level of them."""
        random, interpreter = np.random.default_rng(seed), self.interpreter()
        targets = [getattr(statement, "target", None) for statement in interpreter.stencil.initial]
        for name, grid in interpreter.grids.items():
            if not any(isinstance(target, Access) and target.name == name for target in targets):
                levels = grid.levels[1:] if borders_differ else []
                for key in [name, *(f"{name}:{level}" for level in levels)]:
                    self.inputs[key] = random.uniform(-1, 1, grid.shape)
        return self

    def run(self, folder, *options, **settings):
        """`patus run`: its report, and every grid."""
        words = [f"{name}={value!r}" for name, value in self.values.items()]
        words += [f"--steps={self.steps}"] * (self.steps is not None)
        words += [f"--stencil-name={self.name}"] * (self.name is not None)
        outputs = list(self.interpreter().grids)
        return support.run(folder, self.text, *words, *options, inputs=self.inputs, outputs=outputs, **settings)

    def check(self, folder, *options, **settings):
        """As `run`, and asserts that the step count, the grids and the results are the interpreter's."""
        interpreter = self.interpreter()
        expected = interpreter.run(self.inputs, self.steps)
        report, grids = self.run(folder, *options, **settings)
        assert report["validation"] == "ok"
        assert report["steps"] == len(interpreter.history)
        tolerance = TOLERANCES["float" if "float" in self.text else "double"]
        for name, grid in grids.items():
            assert (grid.shape, grid.dtype) == (expected[name].shape, expected[name].dtype), name
            assert np.isfinite(expected[name]).all(), f"the interpreter has no value for part of {name}"
            bound = tolerance * np.abs(expected[name]).max(initial=0.1)
            wrong = np.argwhere(~(np.abs(grid - expected[name]) <= bound))
            assert not len(wrong), f"{name} is wrong in {len(wrong)} of {grid.size} cells: " + ", ".join(
                f"{cell.tolist()} is {grid[tuple(cell)]}, not {expected[name][tuple(cell)]}" for cell in wrong[:5]
            )
        if interpreter.history:
            assert report["results"] == pytest.approx(interpreter.history[-1], rel=tolerance, abs=tolerance)
        return report, grids


def assert_same_bits(grids, expected):
    assert grids.keys() == expected.keys()
    for name, grid in grids.items():
        bits = f"u{grid.itemsize}"
        np.testing.assert_array_equal(grid.view(bits), expected[name].view(bits), err_msg=name)
