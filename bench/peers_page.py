"""Keeps the comparison's rows in peers.csv, and writes the page and the plot from them."""

import csv
import os
import re
import shlex
import statistics
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from measure import SUITE, aligned_table, draw, output

NAMES = {"devito": "Devito", "halide": "Halide", "plain": "plain loop"}
ARCHES = {"avx512": "AVX-512", "avx2": "AVX2"}
NOT_PEERS = ("patus", "plain", "yardstick")
COLOURS = ("#0072b2", "#bbbbbb", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#555555")

PAGE = """# patus beside other stencil tools

`make bench-peers` writes this page, from [peers.csv](peers.csv), which has every round. A rate is GPoints/s: domain \
points × steps over the time of the kernel alone.

- Machine: {machine}.
- Versions: {versions}.

![The rates](peers.svg)

{rates}

## Method

The programs take turns on one stencil, with the same pinned threads, and a rate is the median of a program's turns. \
A turn takes all the steps. Compiling, allocating and filling are not timed.

Before its first turn, each of Devito, pystencils and Halide runs the very kernel that is timed, at the full size and \
step count, on random grids. Every point must match an untiled kernel that patus makes from the stencil's `.stc` file. \
The peers' formulas are written separately, in `bench/peer_stencils.py`. patus's tuned kernel passes its own \
[validation](../docs/validation.md). The random grids give no denormals.

All three peers have huge pages, rows that start on a cache line, and padded rows. Each gets \
patus's tuning time for a best-first search, whose four leaders are then timed in turns.

| program | what is searched |
|---|---|
| Devito | Its aggressive autotuner runs to its end. The search goes on from that block shape, and tries the C \
compiler's vector widths. The new level replaces the oldest (`save=Buffer(2)`), and 2D has `blockinner`. |
| pystencils | Blocks along each axis, non-temporal stores, and the width of the intrinsics. Shapes and strides are \
constants. The version is the last that emits non-temporal stores. |
| Halide | A schedule written by hand that fuses steps: overlapped tiles, each of which slides along the slowest axis \
with folded storage. The search covers the depth, the tile and the unrolling. Bounds and strides are constants. |

The plain loop is `bench/plain.c` at `-O3 -march=native`. The yardstick, where it appears, is a set of hand-written, \
time-tiled kernels outside this repository. Neither counts as a peer.

## YASK and other rivals

`--rival NAME=COMMAND` adds a peer that is built, tuned and checked elsewhere. [yask.md](yask.md) has YASK's version, \
options and validation.

## The winners

{winners}

## Running it

The first run installs the peers under `build/`. \
The whole suite takes about 35 minutes, and keeps 3 GB of answers there.

| `make bench-peers ARGS=...` | effect |
|---|---|
| `iso25 box27` | only these stencils; the other rows stay |
| `--reuse peers` | the peers and the yardstick keep the settings of their last search; only patus is tuned |
| `--reuse patus` | patus keeps its tuned folder |
| `--search halide` | only this program's search, for a later `--reuse` |
| `--avx2` | nobody uses AVX-512; with `--reuse peers`, a peer with no AVX2 search keeps its AVX-512 setting, \
at 256 bits |
"""


@dataclass(frozen=True)
class Row:
    """One program's turns on one stencil."""

    machine: str
    arch: str
    stencil: str
    domain: str
    steps: int
    program: str
    version: str
    setting: str
    search_seconds: int
    search_arch: str
    rates: list[float]

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    @property
    def name(self) -> str:
        return NAMES.get(self.program, self.program)


def describe_machine(threads: int) -> str:
    facts = dict(re.findall(r"^([^:\n]+):\s+(.*)", output("env", "LC_ALL=C", "lscpu"), re.MULTILINE))
    caches = [f"{level} {facts[key]}" for level in ("L1d", "L2", "L3") if (key := f"{level} cache") in facts]
    compiler = output(*shlex.split(os.environ.get("CC", "cc")), "--version").splitlines()[0]
    processor = f"{facts['Model name']} (family {facts['CPU family']}, model {facts['Model']})"
    virtual = ", virtual" * ("Hypervisor vendor" in facts)
    return f"{processor}, {facts['CPU(s)']} CPUs{virtual}; {', '.join(caches)}; {compiler}; {threads} threads"


def read_rows(file: Path) -> list[Row]:
    if not file.exists():
        return []
    with file.open(newline="") as text:
        _, *lines = csv.reader(text)
    return [
        Row(machine, arch, stencil, domain, int(steps), program, version, setting, int(seconds), searched, rates)
        for machine, arch, stencil, domain, steps, program, version, setting, seconds, searched, turns in lines
        for rates in [list(map(float, turns.split()))]
    ]


def write_rows(file: Path, rows: list[Row]) -> None:
    with file.open("w", newline="") as text:
        table = csv.writer(text, lineterminator="\n")
        table.writerow(field.name for field in fields(Row))
        table.writerows([*astuple(row)[:-1], " ".join(f"{rate:.4g}" for rate in row.rates)] for row in rows)


Contests = dict[str, dict[str, Row]]
"""By stencil, then by the program's name."""


def contests_by_arch(rows: list[Row]) -> dict[str, Contests]:
    arches: dict[str, Contests] = {}
    for row in rows:
        arches.setdefault(ARCHES[row.arch], {}).setdefault(row.stencil, {})[row.name] = row
    return arches


def names_in(contests: Contests) -> list[str]:
    return list(dict.fromkeys(name for contest in contests.values() for name in contest))


def rates_section(arch: str, contests: Contests) -> str:
    names, lines = names_in(contests), []
    others = ["best peer", *(name for name in ("plain loop", "yardstick") if name in names)]
    many_steps: dict[str, list[float]] = {other: [] for other in others}
    for stencil, contest in contests.items():
        ours = contest["patus"]
        best = max((row for row in contest.values() if row.program not in NOT_PEERS), key=lambda row: row.rate)
        ratios = {name: ours.rate / row.rate for name, row in {**contest, "best peer": best}.items() if name in others}
        for other, ratio in ratios.items():
            many_steps[other] += [ratio] * (ours.steps > 1)
        rates = [contest[name].rate if name in contest else "" for name in names]
        case = f"{ours.domain}, {ours.steps}"
        lines.append([f"`{stencil}`", case, *rates, best.name, *(ratios.get(other, "") for other in others)])
    header = ["stencil", "domain, steps", *names, "best peer", *(f"patus / {other}" for other in others)]
    means = [
        f"- patus / {other}: **{statistics.geometric_mean(ratios):.2f}** as a geometric mean over {len(ratios)} of the "
        f"stencils with many steps, and {min(ratios):.2f} at the least."
        for other, ratios in many_steps.items()
        if ratios
    ]
    return "\n".join([f"## {arch}\n", aligned_table(header, lines), "", *means]).strip()


def winners_table(rows: list[Row]) -> str:
    def search(row: Row) -> str:
        return f"{row.search_seconds} s" + f", with {ARCHES[row.search_arch]}" * (row.search_arch != row.arch)

    lines = [[ARCHES[row.arch], f"`{row.stencil}`", row.name, f"`{row.setting}`", search(row)] for row in rows]
    return aligned_table(["instructions", "stencil", "program", "setting", "search, with its set-up"], lines)


def panel(arch: str, contests: Contests, names: list[str]) -> list[str]:
    """Bars of the medians, with whiskers from the slowest turn to the fastest."""
    styles = [
        f"'-' using 2:3:4:xtic(1) lc '{COLOURS[place % len(COLOURS)]}' title '{name}'"
        for place, name in enumerate(names)
    ]
    lines = [f"set title '{arch}'", "plot " + ", ".join(styles)]
    for name in names:
        for stencil, contest in contests.items():
            rates = contest[name].rates if name in contest else [0]
            lines.append(f"{stencil} {statistics.median(rates)} {min(rates)} {max(rates)}")
        lines.append("e")
    return lines


def write_plot(file: Path, arches: dict[str, Contests], names: list[str]) -> None:
    script = [
        f"set terminal svg size 920,{380 * len(arches)} noenhanced background 'white' font 'sans-serif,12'",
        f"set multiplot layout {len(arches)},1",
        "set style data histograms; set style histogram errorbars gap 2 lw 1; set style fill solid border -1",
        "set errorbars 0.5; set yrange [0:*]; set ylabel 'GPoints/s'; set grid ytics; set xtics scale 0",
        "set key reverse Left samplen 1.5",
        *(line for arch, contests in arches.items() for line in panel(arch, contests, names)),
        "unset multiplot\n",
    ]
    draw(file, script)


def record(contest: list[Row], folder: Path) -> str:
    """Puts one stencil's rows in place of its earlier ones, drops those of other machines, and returns the rates."""
    folder.mkdir(parents=True, exist_ok=True)
    new = contest[0]
    rows = [row for row in read_rows(folder / "peers.csv") if row.machine == new.machine]
    rows = [row for row in rows if (row.arch, row.stencil) != (new.arch, new.stencil)] + contest
    rows.sort(key=lambda row: (list(ARCHES).index(row.arch), [case.name for case in SUITE].index(row.stencil)))
    write_rows(folder / "peers.csv", rows)
    arches = contests_by_arch(rows)
    write_plot(folder / "peers.svg", arches, list(dict.fromkeys(row.name for row in rows)))
    rates = "\n\n".join(rates_section(arch, contests) for arch, contests in arches.items())
    versions = ", ".join(dict.fromkeys(f"{row.name} {row.version}" for row in rows if row.version))
    winners = winners_table([row for row in rows if row.setting])
    (folder / "peers.md").write_text(PAGE.format(machine=new.machine, versions=versions, rates=rates, winners=winners))
    return rates
