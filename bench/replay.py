"""The rules of a replay: a search that looks its costs up in a measured space."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

SEEDS = 20
NEAR = 1.05
"""A search has arrived once it has tried a point that costs at most this much of the optimum."""
CURVE = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
"""The numbers of trials after which quality is reported."""
LIMIT = 300
"""A search that has not arrived after this many trials is given up."""

Config = tuple[int, ...]


class Space:
    """A file that spaces.py wrote."""

    def __init__(self, path: Path) -> None:
        with path.open(newline="") as file:
            header, *rows = csv.reader(file)
        self.path = path
        self.costs = {tuple(map(int, row[:-1])): float(row[-1]) for row in rows}
        self.values = {name: sorted({config[axis] for config in self.costs}) for axis, name in enumerate(header[:-1])}
        self.start = next(iter(self.costs))
        self.optimum = min(self.costs.values())


class Finished(BaseException):
    """Ends a replay from inside a tuner; not an Exception, which the tuner might catch."""


@dataclass
class Replay:
    """Collects the costs of distinct valid configurations. Asking again for one is free."""

    space: Space
    tried: dict[Config, float] = field(default_factory=dict)
    idle: int = 0

    def cost(self, config: Config) -> float:
        cost = self.space.costs.get(config, float("inf"))
        if config in self.tried or config not in self.space.costs:
            self.wait()
            return cost
        self.tried[config], self.idle = cost, 0
        arrived = min(self.tried.values()) <= NEAR * self.space.optimum
        if len(self.tried) >= (CURVE[-1] if arrived else LIMIT):
            raise Finished
        return cost

    def wait(self) -> None:
        """Gives up on a tuner that has long asked for nothing new."""
        self.idle += 1
        if self.idle > 10 * LIMIT:
            raise Finished
