"""What the benchmarks share: running patus, building C, and timing rivals in alternation."""

import json
import os
import re
import shlex
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "bench"
RESULTS = ROOT / "results"
ROUNDS = 5

Timer = Callable[[], float]
"""Runs something once, and returns its GPoints/s."""


@dataclass(frozen=True)
class Case:
    """A stencil at a size; every axis has `length` points."""

    name: str
    axes: int
    length: int
    steps: int
    folder: Path = ROOT / "stencils"

    @property
    def words(self) -> list[str]:
        """The stencil's file and sizes, as patus takes them."""
        return [str(self.folder / f"{self.name}.stc"), *self.sizes]

    @property
    def sizes(self) -> list[str]:
        return [*(f"n{axis}={self.length}" for axis in "xyz"[: self.axes]), f"--steps={self.steps}"]


SUITE = [
    Case("heat2d", 2, 8192, 100),
    Case("heat3d", 3, 512, 40),
    Case("wave13", 3, 512, 40),
    Case("iso25", 3, 512, 40),
    Case("box27", 3, 512, 40),
    Case("uxx1", 3, 384, 1),
]


def output(*command: object) -> str:
    """A program's standard output; its standard error is passed on."""
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def number_after(label: str, text: str) -> float:
    match = re.search(rf"{label}\s*(\S+)", text)
    if not match:
        raise SystemExit(f"no '{label}' in:\n{text}")
    return float(match[1])


def compile_c(program: Path, *words: object) -> Path:
    program.parent.mkdir(parents=True, exist_ok=True)
    output(*shlex.split(os.environ.get("CC", "cc")), "-fopenmp", *words, "-o", program, "-lm")
    return program


def harness_timer(case: Case, folder: Path) -> Timer:
    """Builds a folder's `bench`, checks that it validates, and times it."""
    output("make", "-C", folder, "bench")
    output(folder / "bench", *case.sizes)
    return lambda: number_after("Rate:", output(folder / "bench", *case.sizes, "--no-validate"))


def default_timer(case: Case) -> Timer:
    folder = WORK / f"{case.name}-default"
    output(ROOT / "patus", *case.words, "--outdir", folder)
    return harness_timer(case, folder)


def tune(case: Case, budget: str, label: str = "tuned", *options: str) -> tuple[Path, dict[str, Any]]:
    folder = WORK / f"{case.name}-{label}"
    report = output(ROOT / "patus", "tune", *case.words, "--budget", budget, "--outdir", folder, "--json", *options)
    return folder, json.loads(report)


def winner_of(report: Mapping[str, Any]) -> str:
    """A config in few words: the values that are not 0, and the register block."""
    values = [f"{name}={value}" for name, value in report["config"].items() if value and name != "unroll"]
    return " ".join([*values, report["register_block"]])


def native_flags(case: Case) -> list[str]:
    """For a C file of hand-written kernels, which a macro selects from."""
    return ["-O3", "-march=native", f"-D{case.name.upper()}"]


def plain_timer(case: Case, *flags: str) -> Timer:
    program = compile_c(WORK / f"{case.name}-plain", *native_flags(case), *flags, ROOT / "bench" / "plain.c")
    return lambda: float(output(program, case.length, case.steps))


def take_turns(timers: Mapping[str, Timer], rounds: int) -> dict[str, list[float]]:
    """Each timer's rates over rounds in which they take turns, so that all meet the same noise."""
    turns = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: [rates[name] for rates in turns] for name in timers}


def alternate(timers: Mapping[str, Timer]) -> dict[str, float]:
    """Each timer's median rate."""
    return {name: statistics.median(rates) for name, rates in take_turns(timers, ROUNDS).items()}


def aligned_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, *([f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |"
        for line in (header, ["-" * width for width in widths], *lines[1:])
    )


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(aligned_table(header, rows), flush=True)


def draw(plot: Path, script: Sequence[str]) -> None:
    """Saves what gnuplot prints for these lines."""
    done = subprocess.run(["gnuplot"], input="\n".join(script), text=True, check=True, stdout=subprocess.PIPE)
    plot.write_text(done.stdout)
