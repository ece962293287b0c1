"""Virtual environments for the programs that patus is compared with."""

import sys
from pathlib import Path

from measure import ROOT, output


def python_with(requirements: Path) -> Path:
    """A Python under build/ that has the packages of a requirements file. It is made anew when the file changes."""
    folder = ROOT / "build" / "environments" / requirements.stem
    installed = folder / requirements.name
    if not installed.exists() or installed.read_text() != requirements.read_text():
        output(sys.executable, "-m", "venv", "--clear", folder)
        output(folder / "bin" / "pip", "install", "--quiet", "--requirement", requirements)
        installed.write_text(requirements.read_text())
    return folder / "bin" / "python"


def pinned_version(requirements: Path, package: str) -> str:
    """The version after `package==` in a requirements file."""
    pins = dict(line.split("==") for line in requirements.read_text().splitlines() if "==" in line)
    return pins[package]
