"""Each folder includes only from itself, and from the folders that the table in docs/architecture.md gives it."""

import re

import pytest
from support import ROOT

TABLE = (ROOT / "docs/architecture.md").read_text()
ALLOWED = {
    folder: re.findall(r"`(\w+)`", others)
    for folder, others in re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", TABLE, re.MULTILINE)
}
SOURCES = {folder: sorted((ROOT / folder).rglob("*.[chly]")) for folder in ALLOWED}


def included(path):
    """The project's files that a file includes, wherever the build could find them."""
    names = re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.MULTILINE)
    candidates = [base / name for name in names for base in (path.parent, ROOT, ROOT / "runtime")]
    return {candidate.resolve() for candidate in candidates if candidate.is_file()}


def folder_of(path):
    return path.relative_to(ROOT).parts[0]


@pytest.mark.parametrize("folder", ["dsl", "codegen", "runtime", "tuner", "cli"])
def test_includes_follow_the_table(folder):
    pairs = [(path, other) for path in SOURCES[folder] for other in included(path)]
    assert pairs and [pair for pair in pairs if folder_of(pair[1]) not in (folder, *ALLOWED[folder])] == []


def test_the_search_knows_nothing_of_stencils():
    reached = set((ROOT / "tuner/search").iterdir())
    while more := {other for path in reached for other in included(path)} - reached:
        reached |= more
    assert {folder_of(path) for path in reached} == {"tuner"}


def test_the_runtime_needs_none_of_the_compilers_libraries():
    assert [path for path in SOURCES["runtime"] if re.search("<(glib|jansson|hwloc|nlopt)", path.read_text())] == []
