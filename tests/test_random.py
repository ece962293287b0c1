"""Random stencils agree with the interpreter, and give the same bits however they are scheduled.

PATUS_SEEDS=100:400 tries other seeds. A failure prints the stencil and leaves its files in pytest's folder.
"""

import os
import random

import pytest
import support
from oracle.compare import assert_same_bits
from oracle.generator import CHANCES, Generator
from oracle.schedules import gpu_schedule, schedule

DEFAULT_SEEDS = range(36)
SEEDS = range(*map(int, os.environ["PATUS_SEEDS"].split(":"))) if "PATUS_SEEDS" in os.environ else DEFAULT_SEEDS


@pytest.mark.parametrize("seed", SEEDS)
def test_random_stencil(seed, tmp_path):
    generator, chooser = Generator(seed), random.Random(f"schedule {seed}")
    problem, axes = generator.problem(), len(generator.axes)
    arch = support.ARCHS[seed % len(support.ARCHS)]
    may_tile_time = not generator.traits & {"boundaries", "early stop"}
    first = schedule(chooser, tmp_path, axes, "timetiled") if seed % 4 else []
    second = schedule(chooser, tmp_path, axes, may_tile_time=may_tile_time)
    print(problem.text, problem.values, arch, " ".join(first), " ".join(second), sep="\n")

    report, grids = problem.check(tmp_path, *first, arch=arch)
    other_report, other_grids = problem.run(tmp_path, *second, "--no-validate", arch=arch)
    assert_same_bits(other_grids, grids)
    assert other_report["steps"] == report["steps"]
    assert other_report["results"] == pytest.approx(report["results"], rel=1e-6)


@pytest.mark.parametrize("seed", SEEDS if "PATUS_SEEDS" in os.environ else SEEDS[:10])
def test_random_stencil_on_opencl(seed, tmp_path):
    generator = Generator(seed)
    problem = generator.problem()
    words = gpu_schedule(random.Random(f"schedule {seed}"), len(generator.axes))
    print(problem.text, problem.values, " ".join(words), sep="\n")
    problem.check(tmp_path, *words, arch="opencl")


def test_default_seeds_cover_the_language():
    traits = set()
    for seed in DEFAULT_SEEDS:
        generator = Generator(seed)
        generator.problem()
        traits |= generator.traits
    assert traits >= {*CHANCES, "arrays of params", "explicit extents", "inferred extents"}
    assert traits >= {"float", "double", "float and double"}
    assert traits >= {f"{count} axes" for count in range(1, 7)} | {f"{count} levels" for count in range(5)}
