"""Hand-written kernels for the suite, from a C file that is not part of this repository."""

from pathlib import Path

from measure import WORK, Case, Timer, compile_c, native_flags, number_after, output

# The yardstick's own search can stop short, so these known schedules are tried as well.
SCHEDULES = {
    "heat2d": "5 50 4096 1 8",
    "heat3d": "2 20 512 48 4",
    "wave13": "2 20 512 64 2",
    "iso25": "5 10 512 64 8",
    "box27": "5 40 512 32 4",
}


def build_yardstick(case: Case, source: Path, *flags: str) -> Path:
    """With constant strides."""
    return compile_c(WORK / f"{case.name}-yardstick", *native_flags(case), f"-DSIZE={case.length}", *flags, source)


def best_schedule(case: Case, program: Path) -> str:
    """The better of the searched and the known schedule."""
    runs = [output(program, case.length, case.steps, *words) for words in ([], SCHEDULES[case.name].split())]
    return " ".join(max(runs, key=lambda run: number_after("tiled", run)).split()[1:6])


def yardstick_timer(case: Case, program: Path, schedule: str) -> Timer:
    return lambda: number_after("tiled", output(program, case.length, case.steps, *schedule.split()))
