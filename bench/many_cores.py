"""Simulates the untuned default of each suite stencil on made-up machines with many cores."""

import os
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from measure import ROOT, SUITE, WORK, Case, compile_c, number_after, output, print_table

MIB = 1 << 20


@dataclass(frozen=True)
class Node:
    """Two sockets, each with `groups` of `group_cores` cores around an L3."""

    groups: int
    group_cores: int
    l3_bytes: int
    l2_bytes: int
    arch: str

    @property
    def cores(self) -> int:
        return 2 * self.groups * self.group_cores

    @property
    def l3_share(self) -> float:
        return self.l3_bytes / self.group_cores

    @property
    def topology(self) -> str:
        caches = f"l3:{self.groups}(size={self.l3_bytes}) l2:{self.group_cores}(size={self.l2_bytes})"
        return f"pack:2 {caches} l1d:1(size=32768) core:1 pu:1"

    def __str__(self) -> str:
        return f"2 × {self.groups} × {self.group_cores} cores, {self.arch}"


NODES = [
    Node(1, 32, 60 * MIB, 2 * MIB, "avx512"),
    Node(4, 8, 32 * MIB, MIB // 2, "avx2"),
    Node(8, 8, 32 * MIB, MIB, "avx512"),
]


@dataclass(frozen=True)
class Outcome:
    points: int
    busy: float
    """The share of the cores' time that goes to sweeps."""
    live_bytes: float
    """Of the largest tile."""


def simulate(case: Case, node: Node, scratch: Path, *options: str, patus: Path = ROOT / "patus") -> Outcome:
    with patch.dict(os.environ, HWLOC_SYNTHETIC=node.topology, OMP_NUM_THREADS=str(node.cores)):
        output(patus, *case.words, f"--arch={node.arch}", "--outdir", scratch / case.name, *options)
    kernel = [f"-DKERNEL=patus_of_{case.name}_this", f'-DKERNEL_FILE="{case.name}/kernel.c"', f"-I{scratch}"]
    flags = ["-Og", *kernel, f"-I{ROOT}", ROOT / "bench" / "tiles" / "simulate.c"]
    program = compile_c(scratch / "simulate", *flags, *output("pkg-config", "--cflags", "--libs", "glib-2.0").split())
    printed = output(program, case.length, case.steps, node.cores)
    return Outcome(
        int(number_after("points", printed)), *(number_after(name, printed) for name in ("busy", "live_bytes"))
    )


def main() -> None:
    rows = []
    for node in NODES:
        outcomes = [simulate(case, node, WORK / "many-cores") for case in SUITE]
        cells = [f"{outcome.busy:.0%}, {outcome.live_bytes / MIB:.2f}" for outcome in outcomes]
        rows.append([node, node.l3_share / MIB, *cells])
    print("Simulated: the cores' busy share, and the largest tile's live MiB.\n")
    print_table(["sockets × L3s × cores", "L3 a core, MiB", *(f"`{case.name}`" for case in SUITE)], rows)


if __name__ == "__main__":
    main()
