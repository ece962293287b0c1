"""Each file in errors/ is refused by `patus check`. Comments at its end list every error, and the notes that matter:

// error 4:19: part of the message
// note 2:16: part of the message
"""

import re

import pytest
import support

FOLDER = support.ROOT / "tests/errors"


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.st[cg]")))
def test_error_is_located_and_explained(name):
    text = (FOLDER / name).read_text(encoding="utf-8")
    expected = re.findall(r"^// (error|note) (\d+:\d+): (.+)", text, re.MULTILINE)
    done = support.patus("check", name, cwd=FOLDER, status=1)
    print(done.stderr)
    found = re.findall(rf"^{name}:(\d+:\d+): (error|note): (.*)\n(?:.*\| (.*)\n.*?\| (.*))?", done.stderr, re.MULTILINE)

    errors = sorted(place for kind, place, _ in expected if kind == "error")
    assert errors and sorted(place for place, kind, *_ in found if kind == "error") == errors
    for kind, place, fragment in expected:
        assert any(
            (place, kind) == entry[:2] and fragment in entry[2] for entry in found
        ), f"no {fragment!r} at {place}"
    for place, _, _, quoted, marks in found:
        line, column = map(int, place.split(":"))
        assert quoted == text.split("\n")[line - 1]
        assert marks.index("^") == column - 1
    assert done.stdout == ""
