"""Writes the page and the plot that compare search methods."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from measure import RESULTS, draw
from replay import CURVE, LIMIT, NEAR, SEEDS, Space

PEERS = {"opentuner": "OpenTuner", "kernel_tuner": "Kernel Tuner"}
NAMES = {"patus": "patus", **PEERS}
STARTS = ("model", "random")
TARGET = 0.5

PAGE = """# Search methods compared

`make bench-methods` writes this page. It replays each method on the fully measured spaces in [spaces/](spaces/) with \
{seeds} seeds, and counts the distinct configurations tried until one costs within {near} of the optimum. Every count \
is a median over the seeds. A replay looks its costs up, so the counts do not depend on the machine that replays.

A search starts from the cache **model**'s choice, as `patus tune` does, or from a **random** point, \
which each tuner draws for itself.

## `auto` and the best peer

The target is a ratio of at most {target}. The best peer is chosen afterwards, for each space and start, from \
OpenTuner and {strategies} strategies of Kernel Tuner. One that takes no start point competes in both rows.

{verdicts}

The constants of `auto` were chosen with replays of `box27`, `heat2d` and `wave13` and of made-up noisy spaces, so \
only the other spaces are independent tests. Its count on `heat2d`, which has two points within {near}, changes \
severalfold with small changes to those constants.

![Quality against trials](methods.svg)

Quality is the optimum's cost over the best cost so far; the dashed line marks {near}. \
[methods.csv](methods.csv) has each method's curve and each \
seed's count.

## The spaces

`bench/spaces.py` measured them; a cost is the median of three timings. Timing noise is frozen into a space. An \
optimum that lies far below its best neighbour (one step along one parameter) is probably a lucky sample, which no \
method can aim for.

{spaces}

## Every method

Each cell gives the trials from the model's start, then from a random one. A search is given up after {limit} trials, \
or when the method stops by itself; "never" means that this happened for at least half of the seeds.

{methods}

- OpenTuner {opentuner} runs its default ensemble. Its parameters are indices into the ordered values.
- Kernel Tuner {kernel_tuner} runs in its simulation mode, with each strategy's default options. Left out are \
`brute_force`, the multi-objective `nsga2` and `nsga3`, and `skopt` and `pyatf_strategies`, which need further \
packages.
"""


@dataclass(frozen=True)
class Result:
    """One method's replays on one space."""

    space: str
    tuner: str
    method: str
    start: str
    inputs: str
    """A digest of what a peer's result depends on."""
    trials: list[float]
    """Until each seed arrived; infinite if it never did."""
    quality: list[float]
    """The median after each number of trials in CURVE."""

    @property
    def median(self) -> float:
        return statistics.median(self.trials)

    @property
    def label(self) -> str:
        return f"{NAMES[self.tuner]} `{self.method}`"


def count_text(count: float) -> str:
    return "never" if math.isinf(count) else f"{count:g}"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows))


def entrants(results: list[Result], space: Space, start: str) -> dict[tuple[str, str], Result]:
    """Each method's result from a start, or from a random one if it takes no other."""
    here = [result for result in results if result.space == space.path.stem]
    return {(row.tuner, row.method): row for wanted in ("random", start) for row in here if row.start == wanted}


def best_of(rows: dict[tuple[str, str], Result], *tuners: str) -> Result:
    return min((row for row in rows.values() if row.tuner in tuners), key=lambda row: row.median)


def verdict(results: list[Result], space: Space, start: str) -> list[object]:
    rows = entrants(results, space, start)
    ours, peer = rows["patus", "auto"], best_of(rows, *PEERS)
    ratio = ours.median / peer.median
    counts = [count_text(row.median) for row in (ours, best_of(rows, "opentuner"))]
    strategy = best_of(rows, "kernel_tuner")
    best_strategy = f"{count_text(strategy.median)} (`{strategy.method}`)"
    return [space.path.stem, start, *counts, best_strategy, f"{ratio:.2f}", "met" if ratio <= TARGET else "missed"]


def describe(space: Space) -> list[object]:
    best = min(space.costs, key=space.costs.__getitem__)

    def steps_from_best(config: tuple[int, ...]) -> int:
        axes = zip(space.values.values(), config, best, strict=True)
        return sum(abs(values.index(a) - values.index(b)) for values, a, b in axes)

    neighbour = min((cost for config, cost in space.costs.items() if steps_from_best(config) == 1), default=math.inf)
    near = sum(cost <= NEAR * space.optimum for cost in space.costs.values())
    costs = (neighbour, space.costs[space.start], statistics.median(space.costs.values()))
    return [space.path.stem, len(space.costs), near, *(f"{cost / space.optimum - 1:+.1%}" for cost in costs)]


def method_rows(spaces: list[Space], results: list[Result]) -> list[list[str]]:
    counts = {(row.label, row.space, row.start): count_text(row.median) for row in results}
    return [
        [label, *(" / ".join(counts.get((label, space.path.stem, start), "–") for start in STARTS) for space in spaces)]
        for label in dict.fromkeys(row.label for row in results)
    ]


def write_page(spaces: list[Space], results: list[Result], versions: dict[str, str]) -> str:
    near = f"{NEAR - 1:.0%}"
    page = PAGE.format(
        seeds=SEEDS,
        near=near,
        target=TARGET,
        limit=LIMIT,
        strategies=len({row.method for row in results if row.tuner == "kernel_tuner"}),
        verdicts=table(
            ["space", "start", "`auto`", "OpenTuner", "Kernel Tuner's best", "ratio", "target"],
            [verdict(results, space, start) for start in STARTS for space in spaces],
        ),
        spaces=table(
            ["space", "points", f"within {near}", "optimum's best neighbour", "model's start", "median point"],
            [describe(space) for space in spaces],
        ),
        methods=table(["method", *(space.path.stem for space in spaces)], method_rows(spaces, results)),
        **versions,
    )
    (RESULTS / "methods.md").write_text(page)
    return page


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def panel(results: list[Result], space: Space, start: str) -> str:
    rows = entrants(results, space, start)
    highlighted = [best_of(rows, "opentuner"), best_of(rows, "kernel_tuner"), rows["patus", "auto"]]
    others = [row for row in rows.values() if row.tuner == "patus" and row not in highlighted]
    styles = [f"lc '#c8c8c8' title {quoted('' if place else 'other patus methods')}" for place in range(len(others))]
    for row, colour in zip(highlighted, ("#e69f00", "#009e73", "#0072b2"), strict=True):
        name = NAMES[row.tuner] if row.tuner == "opentuner" else f"{NAMES[row.tuner]} {row.method}"
        styles.append(f"lw 2 lc '{colour}' title {quoted(name)}")
    lines = [f"set title {quoted(f'{space.path.stem}, {start} start')}"]
    lines.append(
        f"plot {1 / NEAR} dt 2 lc 'black' notitle, " + ", ".join(f"'-' with lines {style}" for style in styles)
    )
    for row in others + highlighted:
        lines += [*(f"{count} {quality}" for count, quality in zip(CURVE, row.quality, strict=True)), "e"]
    return "\n".join(lines)


def write_plot(spaces: list[Space], results: list[Result]) -> None:
    script = [
        f"set terminal svg size 920,{290 * len(spaces)} noenhanced background 'white' font 'sans-serif,11'",
        f"set multiplot layout {len(spaces)},{len(STARTS)}",
        "set logscale x; set xtics (1, 2, 5, 10, 20, 50, 100); set key bottom right samplen 2 font ',10'",
        f"set xrange [1:{CURVE[-1]}]; set yrange [0.4:1.01]; set xlabel 'trials'; set ylabel 'median quality'",
        *(panel(results, space, start) for space in spaces for start in STARTS),
        "unset multiplot\n",
    ]
    draw(RESULTS / "methods.svg", script)
