"""A full disk, a folder that cannot be written, a missing compiler and a kill leave earlier output whole.

strace makes one system call after another fail, or sends a signal at it. That covers every moment that matters.
"""

import itertools
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import PLAIN_PATUS, execute
from test_cli import contents

STENCIL = "stencil s (float grid u) { initial { u[x; 0] = x; } operation { u[x; t+1] = FACTOR * u[x-1; t]; } }"
GENERATE = ["new.stc", "--unroll=1"]
RUN = ["run", *GENERATE, "x_max=200000", "--out=u=u.npy"]
TUNE = ["tune", *GENERATE, "x_max=100", "--budget=2"]
REPORT = ["report", "out", "--no-measure"]
each_command = pytest.mark.parametrize(
    "words", [GENERATE, RUN, TUNE, REPORT], ids=["generate", "run", "tune", "report"]
)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """What each command has left of another stencil."""
    folder = tmp_path_factory.mktemp("earlier")
    (folder / "new.stc").write_text(STENCIL.replace("FACTOR", "0.5"))
    execute(PLAIN_PATUS, *TUNE, cwd=folder)
    (folder / "new.stc").write_text(STENCIL.replace("FACTOR", "0.25").replace("x-1", "x-2"))
    for name in ("u.npy", "out/report.html"):
        (folder / name).write_text("earlier")
    return folder


@pytest.fixture
def folder(earlier, tmp_path):
    return shutil.copytree(earlier, tmp_path / "work")


def at_each_call(calls, fault, earlier, folder):
    """Generates with a fault at the first such call, then at the second, and so on. Yields each outcome."""
    for call in calls:
        for number in itertools.count(1):
            shutil.rmtree(folder)
            shutil.copytree(earlier, folder)
            inject = f"--inject={call}:{fault}:when={number}"
            done = execute("strace", "-o/dev/null", inject, PLAIN_PATUS, *GENERATE, cwd=folder, status=None)
            if done.returncode == 0:
                assert number > 1
                break
            yield done


def test_a_full_disk_at_any_write(earlier, folder):
    for done in at_each_call(["write"], "error=ENOSPC", earlier, folder):
        assert done.returncode == 1 and "No space left" in done.stderr and contents(folder) == contents(earlier)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_at_any_moment_of_generating(number, earlier, folder):
    execute(PLAIN_PATUS, *GENERATE, cwd=folder)
    old, new = contents(earlier), contents(folder)
    for done in at_each_call(["/^mkdir", "write", "/^rename"], f"signal={number.name}", earlier, folder):
        assert done.returncode == -number
        left = contents(folder)
        if number != signal.SIGKILL:
            assert left in (old, new)
            continue
        assert all(left[name] in (old[name], new[name]) for name in old)
        execute(PLAIN_PATUS, *GENERATE, cwd=folder)
        assert contents(folder).items() >= new.items()


@each_command
def test_files_that_cannot_grow(words, earlier, folder):
    """The limit lets `run` compile, but not write its array."""
    limit = f"--fsize={700_000 if words == RUN else 2000}"
    done = execute("env", "--ignore-signal=XFSZ", "prlimit", limit, PLAIN_PATUS, *words, cwd=folder, status=1)
    assert "File too large" in done.stderr and contents(folder) == contents(earlier)


@each_command
def test_a_folder_that_cannot_be_written(words, earlier, folder):
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    execute("chmod", "-R", "a-w", folder)
    done = execute(*unprivileged, PLAIN_PATUS, *words, cwd=folder, status=1)
    execute("chmod", "-R", "u+w", folder)
    assert "Permission denied" in done.stderr and contents(folder) == contents(earlier)


@pytest.mark.parametrize("words", [RUN, TUNE], ids=["run", "tune"])
def test_a_missing_compiler(words, earlier, folder):
    done = execute(PLAIN_PATUS, *words, cwd=folder, env={"CC": "absent-cc"}, status=1)
    assert "cannot run absent-cc" in done.stderr and contents(folder) == contents(earlier)


def processes_with(variable):
    """The command line of each live process that has inherited a variable."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if variable.encode() in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_text())
        except OSError:
            continue
    return found


@pytest.mark.parametrize("child", ["cc1", "/bench"])
@pytest.mark.parametrize("words", [RUN, TUNE], ids=["run", "tune"])
def test_a_kill_leaves_no_process_and_the_earlier_results(words, child, earlier, folder, tmp_path):
    env = {**os.environ, "TMPDIR": str(tmp_path), **({"CC": "gcc"} if child == "cc1" else {})}
    mark, endless = f"TMPDIR={tmp_path}\0", ["--steps=2000000000"] if words == RUN else ["--budget=1h", "x_max=99999"]
    with subprocess.Popen([PLAIN_PATUS, *words, *endless], cwd=folder, env=env, stderr=subprocess.DEVNULL) as running:
        while not any(line.split("\0")[0].endswith(child) for line in processes_with(mark)):
            assert running.poll() is None
            time.sleep(0.01)
        running.kill()
    for _ in range(3000):
        if not processes_with(mark):
            break
        time.sleep(0.01)
    assert processes_with(mark) == []
    # A new search takes over the journal with its first good trial, so that it can be resumed.
    assert all(contents(folder)[name] == data for name, data in contents(earlier).items() if name != "out/tuning.jsonl")
