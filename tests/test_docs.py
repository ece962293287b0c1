"""Runs every example in the README and the manual, each page in a scratch folder of its own.

A fenced block's info string says what becomes of it:

    stc wave.stc, c main.c, ...   written to that file
    stc, stg                      named or not, must pass `patus check`
    sh                            run, stopping at the first command that fails
    any of these, then `error`    must exit 1; a `text` block straight after it quotes what it prints
    anything else                 left alone
"""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import PATUS, ROOT, execute, patus

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```\n", re.MULTILINE)


def blocks(text):
    """Yields each block's line, info words and body, and the body of a `text` block that follows it directly."""
    for match in FENCE.finditer(text):
        after = FENCE.match(text, match.end() + 1)
        body = re.sub(f"^{match[1]}", "", match[3], flags=re.MULTILINE)
        quoted = after[3] if after and after[2] == "text" else ""
        yield text.count("\n", 0, match.start()) + 1, match[2].split(), body, quoted


def run_examples(text, folder):
    (folder / "patus").symlink_to(PATUS.resolve())
    for name in ("stencils", "strategies"):
        (folder / name).symlink_to(ROOT / name)
    shutil.copytree(ROOT / "examples", folder / "examples")
    env = {"PATH": os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])}

    for line, words, body, quoted in blocks(text):
        language, status = "".join(words[:1]), int("error" in words)
        name = next((word for word in words[1:] if word != "error"), f"line{line}.{language}")
        (folder / name).write_text(body)
        if language in ("stc", "stg"):
            done = patus("check", name, cwd=folder, status=status)
        elif language == "sh":
            done = execute("bash", "-euo", "pipefail", name, cwd=folder, env=env, status=status, timeout=300)
        else:
            continue
        if status:
            assert quoted in done.stderr, f"line {line} now prints\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    run_examples(page.read_text(), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page",
    [
        "```sh\nfalse\ntrue\n```\n",
        "```sh error\ntrue\n```\n",
        "```stc\nstencil broken {\n```\n",
        "```stc broken.stc error\nstencil broken {\n```\n\n```text\nnot what it says\n```\n",
    ],
)
def test_a_wrong_example_is_noticed(page, tmp_path):
    with pytest.raises(AssertionError):
        run_examples(page, tmp_path)
