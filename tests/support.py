"""Runs patus as a user would."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
PATUS = Path(os.environ.get("PATUS", ROOT / "patus"))
# Without sanitizers, which allow neither a limit on address space nor a tracer.
PLAIN_PATUS = ROOT / "patus"
STRATEGIES = ["simple", "cacheblocked", "cacheblocked2", "timetiled"]
ARCH_FLAGS = {"generic": None, "sse": "sse2", "avx": "avx", "avx2": "avx2", "avx512": "avx512dq"}
ARCHS = list(ARCH_FLAGS)
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()

# Most of a small run is compiling the harness, which is the same every time.
if shutil.which("ccache"):
    os.environ.setdefault("CC", "ccache cc")
# Tests that name a target compile as users do; the others, faster.
os.environ.setdefault("CFLAGS", "-Og")
# Spinning threads would take the cores from other tests.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# PoCL would compile each kernel again for each shape of block.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")


def arch_environment(arch):
    """What lets a kernel for `arch` run here: the portable vector layer, if the CPU lacks its instructions."""
    if arch not in ARCH_FLAGS:
        return {}
    flag = ARCH_FLAGS[arch]
    return {"CFLAGS": "-O2" if flag is None or flag in CPU_FLAGS else "-O1 -DPATUS_PORTABLE"}


def execute(*command, cwd=None, env=None, status=0, timeout=120):
    """Runs a program, with `env` added to the environment, and checks its exit status unless that is None."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    assert status in (None, done.returncode), f"{command} exited {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def patus(*arguments, **options):
    return execute(PATUS, *arguments, **options)


def run(folder, stencil, *arguments, inputs=None, outputs=(), arch=None, env=None):
    """`patus run` on a stencil's text or path. Returns its JSON report and the `outputs` grids by name.

    `inputs` maps a grid's name, or "name:level", to an array.
    """
    if isinstance(stencil, str):
        (folder / "case.stc").write_text(stencil)
        stencil = folder / "case.stc"
    words = [f"--arch={arch}"] if arch else []
    for index, (name, array) in enumerate((inputs or {}).items()):
        np.save(folder / f"in{index}.npy", array)
        words.append(f"--in={name}=in{index}.npy")
    words += [f"--out={name}=out{index}.npy" for index, name in enumerate(outputs)]
    env = {**(arch_environment(arch) if arch else {}), **(env or {})}
    report = json.loads(patus("run", stencil, "--json", *words, *arguments, cwd=folder, env=env).stdout)
    return report, {name: np.load(folder / f"out{index}.npy") for index, name in enumerate(outputs)}
