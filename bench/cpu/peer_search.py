"""Spends a budget on finding a peer's fastest setting."""

import math
import statistics
import sys
import time

from cpu_peer import Kernel, Peer, Setting

FINALISTS, FINALS_SHARE = 4, 0.2
LEAST_TRIAL_STEPS = 2

Key = tuple[tuple[str, int], ...]


class Trials:
    """The settings tried so far, each with its kernel and its seconds a step."""

    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.kernels: dict[Key, Kernel] = {}
        self.costs: dict[Key, list[float]] = {}

    def run(self, key: Key) -> float:
        setting = dict(key)
        if key not in self.kernels:
            self.kernels[key] = self.peer.compile(setting)
        steps = max(setting.get("depth", 1), LEAST_TRIAL_STEPS)
        cost = self.kernels[key](steps) / steps
        self.costs.setdefault(key, []).append(cost)
        print(f"  {setting}: {1e-9 * math.prod(self.peer.domain) / cost:.2f} GPoints/s", file=sys.stderr)
        return cost

    def ranked(self) -> list[Key]:
        """Noise only ever slows a trial, so a setting counts at its best."""
        return sorted(self.costs, key=lambda key: min(self.costs[key]))

    def next_untried(self) -> Key | None:
        """The nearest change to one value of the best setting that still has one."""
        for key in self.ranked():
            changes = []
            for name, values in self.peer.space().items():
                here = min(values, key=lambda value: abs(value - dict(key)[name]))
                for place, value in enumerate(values):
                    changes.append((abs(place - values.index(here)), tuple({**dict(key), name: value}.items())))
            if untried := [change for change in changes if change[1] not in self.costs]:
                return min(untried, key=lambda change: change[0])[1]
        return None


def search(peer: Peer, budget: float) -> Setting:
    """Best first from the peer's starts; then the leaders take turns until the budget is spent."""
    deadline = time.monotonic() + budget
    trials = Trials(peer)
    for start in peer.starts():
        for _ in range(2):  # the first touches the peer's scratch memory
            trials.run(tuple(start.items()))
    while time.monotonic() < deadline - FINALS_SHARE * budget and (key := trials.next_untried()):
        trials.run(key)
    finals: dict[Key, list[float]] = {key: [] for key in trials.ranked()[:FINALISTS]}
    while time.monotonic() < deadline or not all(finals.values()):
        for key, costs in finals.items():
            costs.append(trials.run(key))
    winner = min(finals, key=lambda key: statistics.median(finals[key]))
    return dict(winner)
