"""Times every library stencil, and some random ones, untuned, at sizes that nobody tuned to.

Each runs as plain loops and through both interfaces, with each compiler; with the first, also through `patus run`. The
linked kernel is generated without sizes, as it is by a user who will choose them at run time."""

import argparse
import csv
import json
import math
import os
import random
import subprocess
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from measure import RESULTS, ROOT, WORK, output, print_table

Size = tuple[int, ...]

SIZES: dict[int, list[Size]] = {
    2: [(1000, 1000), (2049, 2049), (5000, 7001)],
    3: [(100,) * 3, (257,) * 3, (1000, 1000, 30), (512,) * 3],
}
IN_CACHE: dict[int, Size] = {2: (256, 256), 3: (64, 64, 64)}
MOST_STEPS = 20
WAYS = ["run", "ours", "original"]


@dataclass
class Result:
    """GPoints/s; `run` is NaN where it was not timed."""

    stencil: str
    compiler: str
    size: str
    steps: int
    plain: float
    original: float
    ours: float
    run: float = math.nan


def random_stencil(seed: int) -> Path:
    """Taps anywhere within a radius, which share a few weights; some have a second level or a grid of factors."""
    chooser = random.Random(seed)
    axes, radius, real = "xyz"[: chooser.choice([2, 3, 3])], chooser.randint(1, 3), chooser.choice(["float", "double"])
    offsets = {tuple(chooser.randint(-radius, radius) for _ in axes) for _ in range(chooser.randint(4, 20))}
    taps = [", ".join(f"{axis}{by:+}" for axis, by in zip(axes, offset, strict=True)) for offset in sorted(offsets)]
    weights = [chooser.choice([1, 2, 3, 5]) for _ in taps]
    point = ", ".join(axes)
    value = " + ".join(f"{weight}/{sum(weights)} * u[{tap}; t]" for weight, tap in zip(weights, taps, strict=True))
    value = chooser.choice([value, f"k[{point}] * ({value})", f"0.5 * u[{point}; t-1] + 0.5 * ({value})"])
    path = WORK / "width" / f"random{seed}.stc"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"stencil random{seed} ({real} grid u, const {real} grid k) {{\n"
        f"    domainsize = ({', '.join(f'1 .. n{axis}' for axis in axes)});\n    iterate while t < {MOST_STEPS};\n"
        f"    operation {{ u[{point}; t+1] = {value}; }}\n}}\n"
    )
    return path


def build(stencil: Path, compiler: str) -> Path:
    """The program of bench/width/driver.c."""
    folder = WORK / "width" / f"{stencil.stem}-{Path(compiler).name}"
    output(ROOT / "patus", stencil, "--generate=kernel", "--outdir", folder)
    (folder / "plain.c").write_text(output(ROOT / "build/bench/width/write_plain", stencil))
    common = [compiler, "-fopenmp", "-I", folder, "-I", ROOT / "bench/width"]
    output(*common, "-O3", "-march=native", "-fno-math-errno", "-c", folder / "plain.c", "-o", folder / "plain.o")
    kernel = f"-DKERNEL=patus_of_{stencil.stem}_this"
    output(*common, "-O2", kernel, "-c", ROOT / "bench/width/driver.c", "-o", folder / "driver.o")
    output(*common, folder / "driver.o", folder / "plain.o", "-o", folder / "driver", "-lm")
    return folder / "driver"


def drive(driver: Path, size: Size, steps: int) -> list[float]:
    """The seconds for a step as plain loops, through the original's interface, and through ours."""
    lines = [[float(word) for word in line.split()] for line in output(driver, steps, *size).splitlines()]
    if not all(math.isclose(total, lines[0][1], rel_tol=1e-2) for _, total in lines):
        raise SystemExit(f"{driver} at {size}: the results differ: {lines}")
    return [seconds for seconds, _ in lines]


def size_words(stencil: Path, size: Size) -> list[object]:
    return [stencil, *(f"n{axis}={length}" for axis, length in zip("xyz", size, strict=False))]


def measure(stencil: Path, drivers: dict[str, Path], most_bytes: float) -> list[Result]:
    axes = 3 if "nz" in stencil.read_text() else 2
    steps = MOST_STEPS if "iterate" in stencil.read_text() else 1
    point_bytes = json.loads(output(ROOT / "patus", "explain", *size_words(stencil, IN_CACHE[axes]), "--json"))["bytes"]
    results = []
    for size in (size for size in [IN_CACHE[axes], *SIZES[axes]] if math.prod(size) * point_bytes <= most_bytes):
        rows = []
        for name, driver in drivers.items():
            rates = [1e-9 * math.prod(size) / seconds for seconds in drive(driver, size, steps)]
            rows.append(Result(stencil.stem, name, "x".join(map(str, size)), steps, *rates))
        if size != IN_CACHE[axes]:
            words = [ROOT / "patus", "run", *size_words(stencil, size), f"--steps={steps}", "--no-validate", "--json"]
            done = subprocess.run(
                list(map(str, words)), env={**os.environ, "CC": rows[0].compiler}, check=True, stdout=subprocess.PIPE
            )
            rows[0].run = json.loads(done.stdout)["gpoints_per_s"]
        results += rows
    return results


def summarise(results: list[Result]) -> None:
    rows: list[list[object]] = []
    for compiler, way in ((compiler, way) for compiler in dict.fromkeys(r.compiler for r in results) for way in WAYS):
        ratios = {f"{r.stencil} {r.size}": getattr(r, way) / r.plain for r in results if r.compiler == compiler}
        ratios = {case: ratio for case, ratio in ratios.items() if not math.isnan(ratio)}
        if ratios:
            worst, mean = (
                min(ratios, key=ratios.__getitem__),
                math.exp(sum(map(math.log, ratios.values())) / len(ratios)),
            )
            rows.append([compiler, way, len(ratios), mean, sum(r < 1 for r in ratios.values()), ratios[worst], worst])
    print_table(["compiler", "through", "cases", "to plain, geometric mean", "slower than plain", "worst", "at"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stencils", nargs="*", help="default: the library and ten random ones")
    parser.add_argument("--compilers", default="gcc,clang")
    parser.add_argument("--seed", type=int, default=0, help="of the first random stencil")
    parser.add_argument("--most-gb", type=float, default=4, help="leave out the sizes at which a step moves more")
    options = parser.parse_args()
    os.environ.setdefault("OMP_PROC_BIND", "spread")
    stencils = [
        *sorted((ROOT / "stencils").glob("*.stc")),
        *map(random_stencil, range(options.seed, options.seed + 10)),
    ]
    results = []
    for stencil in (path for path in stencils if path.stem in options.stencils or not options.stencils):
        drivers = {compiler: build(stencil, compiler) for compiler in options.compilers.split(",")}
        results += measure(stencil, drivers, 1e9 * options.most_gb)
    with (WORK if options.stencils else RESULTS).joinpath("width.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(field.name for field in fields(Result))
        table.writerows([f"{cell:.3g}" if isinstance(cell, float) else cell for cell in astuple(r)] for r in results)
    summarise(results)


if __name__ == "__main__":
    main()
