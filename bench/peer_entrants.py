"""The programs of the comparison: how each is tuned for a case, and how it is then timed."""

import json
import os
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from environments import pinned_version, python_with
from measure import ROOT, WORK, Case, Timer, harness_timer, output, plain_timer, tune, winner_of
from yardstick import SCHEDULES, best_schedule, build_yardstick, yardstick_timer

PEERS = ("devito", "pystencils", "halide")
REQUIREMENTS = ROOT / "bench" / "peers-requirements.txt"
KEPT = WORK / "peers"

# Huge pages for whatever a peer takes from malloc, and no page faults when Halide takes a tile's memory again.
MALLOC = {"hugetlb": 1, "arena_max": 1, "mmap_threshold": 32 << 20, "trim_threshold": 1 << 30}


@dataclass(frozen=True)
class Rules:
    """What is the same for everybody."""

    threads: int
    budget: float
    avx2: bool

    @property
    def vector_bits(self) -> int:
        return 512 if not self.avx2 and "avx512f" in Path("/proc/cpuinfo").read_text() else 256

    @property
    def arch(self) -> str:
        return "avx512" if self.vector_bits == 512 else "avx2"

    @property
    def flags(self) -> list[str]:
        return ["-mno-avx512f"] if self.avx2 else []


@dataclass(frozen=True)
class Entrant(ABC):
    name: str
    rules: Rules

    def version(self) -> str:
        return ""

    def takes(self, case: Case) -> bool:
        return True

    def search(self, case: Case) -> str:
        """The setting to time; empty if there is nothing to search."""
        return ""

    @abstractmethod
    def timer(self, case: Case, setting: str) -> AbstractContextManager[Timer]: ...


class Plain(Entrant):
    def timer(self, case: Case, setting: str) -> AbstractContextManager[Timer]:
        return nullcontext(plain_timer(case, *self.rules.flags))


class Patus(Entrant):
    def version(self) -> str:
        return output(ROOT / "patus", "--version").split()[-1]

    def label(self, case: Case) -> str:
        return f"peers-{case.length}-{self.rules.arch}-{self.rules.threads}"

    def search(self, case: Case) -> str:
        return winner_of(tune(case, f"{self.rules.budget:g}s", self.label(case), f"--arch={self.rules.arch}")[1])

    def timer(self, case: Case, setting: str) -> AbstractContextManager[Timer]:
        return nullcontext(harness_timer(case, WORK / f"{case.name}-{self.label(case)}"))


class PythonPeer(Entrant):
    def version(self) -> str:
        return pinned_version(REQUIREMENTS, self.name)

    def start(self, case: Case, *words: object) -> subprocess.Popen[str]:
        command = [python_with(REQUIREMENTS), ROOT / "bench" / "cpu" / "run_peer.py"]
        arguments = [case.name, case.length, case.steps, self.rules.vector_bits, *words]
        environment = {
            **os.environ,
            "PYTHONPATH": str(ROOT / "bench"),
            "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in MALLOC.items()),
            "HL_NUM_THREADS": str(self.rules.threads),
            "XDG_CACHE_HOME": str(KEPT),
            "XDG_CONFIG_HOME": str(KEPT),
        }
        pipe = subprocess.PIPE
        return subprocess.Popen(
            list(map(str, command + arguments)), stdin=pipe, stdout=pipe, text=True, env=environment
        )

    def reply(self, worker: subprocess.Popen[str]) -> str:
        assert worker.stdout
        return worker.stdout.readline().strip() or sys.exit(f"error: {self.name} failed, so it cannot be counted")

    def search(self, case: Case) -> str:
        with self.start(case, "search", self.name, self.rules.budget) as worker:
            return " ".join(f"{name}={value}" for name, value in json.loads(self.reply(worker)).items())

    @contextmanager
    def timer(self, case: Case, setting: str) -> Iterator[Timer]:
        answer = KEPT / f"{case.name}-{case.length}-{case.steps}.npy"
        if not answer.exists():
            with self.start(case, "answer", answer) as worker:
                if worker.wait():
                    sys.exit(f"error: patus gave no answer for {case.name}")
        values = {name: int(value) for name, value in (word.split("=") for word in setting.split())}
        with self.start(case, "serve", self.name, json.dumps(values), answer) as worker:

            def rate() -> float:
                print(file=worker.stdin, flush=True)
                return float(self.reply(worker))

            self.reply(worker)
            yield rate


@dataclass(frozen=True)
class Yardstick(Entrant):
    source: Path

    def takes(self, case: Case) -> bool:
        return case.name in SCHEDULES

    def search(self, case: Case) -> str:
        return best_schedule(case, build_yardstick(case, self.source, *self.rules.flags))

    def timer(self, case: Case, setting: str) -> AbstractContextManager[Timer]:
        return nullcontext(yardstick_timer(case, build_yardstick(case, self.source, *self.rules.flags), setting))


@dataclass(frozen=True)
class Rival(Entrant):
    """A command that takes a stencil's name and prints GPoints/s. It is tuned and checked by whoever supplies it."""

    command: str

    def timer(self, case: Case, setting: str) -> AbstractContextManager[Timer]:
        return nullcontext(lambda: float(output(*shlex.split(self.command), case.name)))
