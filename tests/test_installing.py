"""What `make install` leaves; and with PATUS_FULL=1, each way of docs/installing.md, with its sources deleted."""

import json
import os
import re
import shlex
import shutil
import stat

import pytest
from support import ARCHS, PLAIN_PATUS, ROOT, STRATEGIES, execute, patus
from test_autotune import METHODS
from test_building import FILES, MAIN, PLAIN_CC, STENCIL

COMMANDS = ["run", "tune", "check", "explain", "report", "autotune"]
full = pytest.mark.skipif(os.environ.get("PATUS_FULL") != "1", reason="builds patus anew; set PATUS_FULL=1")


def make_as_built(scratch, *words):
    """Runs make on the program as it is, whatever its date, and writes nothing in the checkout."""
    execute("make", "-o", "patus", f"BUILD={scratch}", *words, cwd=ROOT)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def assert_tunes_and_runs(prefix, folder, *launcher):
    program, stencil = prefix / "bin/patus", prefix / "share/patus/stencils/heat2d.stc"
    words = [stencil, "nx=60", "ny=40", "--steps=5", "--unroll=1", "--json"]
    tuned = json.loads(execute(*launcher, program, "tune", *words, "--budget=2", cwd=folder).stdout)
    ran = json.loads(execute(*launcher, program, "run", *words, "--tuning=out/tuning.json", cwd=folder).stdout)
    assert (tuned["trials"], ran["validation"], ran["config"]) == (2, "ok", tuned["config"])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    make_as_built(folder / "build", "install", f"PREFIX={folder}/my tools")
    return folder / "my tools"


def test_the_installed_program_tunes_and_runs(prefix, tmp_path):
    assert_tunes_and_runs(prefix, tmp_path)


def test_staging_and_uninstalling(prefix, tmp_path):
    root = tmp_path / 'Zoë\'s "$stage"'
    places = [f"DESTDIR={root}".replace("$", "$$"), "PREFIX=/opt/p"]
    make_as_built(tmp_path / "build", "install", *places)
    assert files_in(root / "opt/p") == files_in(prefix)
    assert {stat.S_IMODE(path.stat().st_mode) for path in root.rglob("*")} == {0o644, 0o755}
    (root / "opt/p/share/patus/stencils/mine.stc").touch()
    make_as_built(tmp_path / "build", "uninstall", *places)
    assert files_in(root) == {"opt/p/share/patus/stencils/mine.stc"}


def test_cmake_finds_the_package_and_its_program(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(FILES["CMakeLists.txt"].replace(" TUNING tuning.json", ""))
    (tmp_path / "cool.stc").write_text(STENCIL.replace("FACTOR", "2"))
    (tmp_path / "main.c").write_text(MAIN)
    execute("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path, env=PLAIN_CC)
    assert f"Patus_EXECUTABLE:FILEPATH={prefix}/bin/patus\n" in (tmp_path / "build/CMakeCache.txt").read_text()
    assert "cool_create" in (tmp_path / "build/patus/cool/kernel.h").read_text()


def help_of(command):
    text = patus(command, "--help").stdout
    return re.search(r"example:\n  (.*)", text)[1], re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)


def test_the_example_in_each_help_works(prefix, tmp_path):
    (tmp_path / "stencils").symlink_to(prefix / "share/patus/stencils")
    (tmp_path / "program").write_text("#!/bin/sh\necho $(($1 - $2))\n")
    (tmp_path / "program").chmod(0o755)
    smaller = {"tune": ["nx=9", "ny=9", "nz=9", "--budget=1", "--unroll=1"], "report": ["--no-measure"]}
    for command in ["codegen", *COMMANDS]:
        words = shlex.split(help_of(command)[0])
        assert words[0] == "patus" and command in (words[1], "codegen")
        execute(PLAIN_PATUS, *words[1:], *smaller.get(command, []), cwd=tmp_path)
    assert files_in(tmp_path) >= {"heat/kernel.c", "result.npy", "wave/report.html", "tuned_params.h"}


def test_the_man_page_has_every_example_and_option(prefix):
    page = execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", prefix / "share/man/man1/patus.1")
    assert page.stderr == ""
    for section, command in zip(page.stdout.split("\n   patus ")[1:], ["codegen", *COMMANDS], strict=True):
        example, options = help_of(command)
        assert example in section and re.findall(r"^ {7}(--[a-z-]+)", section, re.MULTILINE) == options


def completions(prefix, folder, *words):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _patus "$1" "${@: -1}" "${@: -2:1}"; '
    script += 'printf "%s\\n" "${COMPREPLY[@]}"'
    path = prefix / "share/bash-completion/completions/patus"
    return execute("bash", "-c", script, path, prefix / "bin/patus", *words, cwd=folder).stdout.split()


def test_completion(prefix, tmp_path):
    assert completions(prefix, tmp_path, "") == COMMANDS
    (tmp_path / "ripple.stc").touch()
    assert completions(prefix, tmp_path, "r") == ["run", "report", "ripple.stc"]
    assert completions(prefix, tmp_path, "run", "") == []
    assert completions(prefix, tmp_path, "tune", "-") == help_of("tune")[1]
    assert completions(prefix, tmp_path, "ripple.stc", "--ou") == ["--outdir"]
    assert completions(prefix, tmp_path, "tune", "--method", "") == list(METHODS)
    assert completions(prefix, tmp_path, "run", "--strategy", "=", "cache") == STRATEGIES[1:3]
    shipped = {path.stem for path in ROOT.glob("strategies/*.stg")}
    assert set(completions(prefix, tmp_path, "run", "--strategy", "")) == shipped
    known = re.search("there are ([^;\n]*)", patus("a.stc", "--arch=?", status=2).stderr)[1].split(", ")
    assert set(completions(prefix, tmp_path, "run", "--arch", "=")) == set(known) > set(ARCHS)


def keywords():
    reserved = re.search(r"<STENCILS>\{(.*?)\n\{DIGITS\}", (ROOT / "dsl/syntax/scanner.l").read_text(), re.DOTALL)[1]
    parts = re.search(r"part_names\[PARTS\] = \{(.*?)\}", (ROOT / "dsl/check/stencil.c").read_text(), re.DOTALL)[1]
    return {*re.findall(r'"([a-z_]+)"', reserved + parts), "grid", "param", "result", "sequence", "periodic"}


def test_vim_knows_every_keyword(prefix, tmp_path):
    groups = {word: "patus(Part|Loop|Type)" for word in keywords()}
    groups |= {"1.5e-3f": "patusNumber", "sin(": "patusFunction", "// for": "patusComment", "inner": ""}
    (tmp_path / "a.stg").write_text("\n".join(groups))
    setup = f"set runtimepath^={prefix}/share/vim/vimfiles".replace("my tools", r"my\ tools")
    report = "call writefile(map(range(1, line('$')), {_, n -> synIDattr(synID(n, 1, 1), 'name')}), 'groups')"
    commands = [f"+{command}" for command in (setup, "syntax on", "edit a.stg", report, "quit")]
    execute("vim", "-Nes", "-i", "NONE", "-u", "NONE", *commands, cwd=tmp_path)
    found = (tmp_path / "groups").read_text().split("\n")[:-1]
    assert [word for word, group in zip(groups, found, strict=True) if not re.fullmatch(groups[word], group)] == []


def test_the_grammar_for_vscode_knows_every_keyword(prefix):
    folder = prefix / "share/patus/editors/vscode"
    grammar = json.loads((folder / "package.json").read_text())["contributes"]["grammars"][0]["path"]
    patterns = [rule["match"] for rule in json.loads((folder / grammar).read_text())["patterns"] if "match" in rule]
    assert {word for word in [*keywords(), "inner"] if any(re.fullmatch(rule, word) for rule in patterns)} == keywords()


@pytest.fixture
def clone(tmp_path):
    """Of what is committed."""
    execute("git", "clone", f"file://{ROOT}", tmp_path / "clone")
    return tmp_path / "clone"


def make(folder, *words, env=None):
    execute("make", *words, cwd=folder, env={"CFLAGS": "-O2", **(env or {})}, timeout=None)


@full
def test_a_clone(clone, tmp_path):
    make(clone, "install", f"PREFIX={tmp_path}/prefix")
    shutil.rmtree(clone)
    assert_tunes_and_runs(tmp_path / "prefix", tmp_path)


@full
def test_the_tarball_needs_no_flex_or_bison(clone, tmp_path):
    make(clone, "dist")
    execute("tar", "-xf", *clone.glob("build/*.tar.gz"), cwd=tmp_path)
    (source,) = tmp_path.glob("patus-*")
    for tool in ("flex", "bison"):
        (clone / tool).symlink_to(shutil.which("false"))
    for goals in (["clean"], ["install", f"PREFIX={tmp_path}/prefix"]):
        make(source, *goals, env={"PATH": f"{clone}:{os.environ['PATH']}"})
    for folder in (clone, source):
        shutil.rmtree(folder)
    assert_tunes_and_runs(tmp_path / "prefix", tmp_path)


@full
def test_the_debian_package(clone, tmp_path):
    make(clone, "deb")
    (package,) = clone.glob("build/patus_*.deb")
    assert "Inst patus" in execute("apt-get", "--simulate", "install", package).stdout
    assert "libnlopt" in execute("dpkg-deb", "--field", package, "Depends").stdout
    execute("dpkg-deb", "--extract", package, tmp_path / "root")
    shutil.rmtree(clone)
    assert_tunes_and_runs(tmp_path / "root/usr", tmp_path)


@full
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_conda_environment(clone, tmp_path, monkeypatch):
    prefix = tmp_path / "environment"
    for name in ("CC", "CFLAGS"):
        monkeypatch.delenv(name, raising=False)
    execute("micromamba", "create", "--yes", "--prefix", prefix, "--file=environment.yml", cwd=clone, timeout=None)
    inside = ["micromamba", "run", "--prefix", prefix]
    execute(*inside, "make", "install", f"PREFIX={prefix}", cwd=clone, timeout=None)
    assert execute("git", "status", "--short", cwd=clone).stdout == ""
    shutil.rmtree(clone)
    libraries = re.findall(r"lib(?:glib|jansson|hwloc|nlopt)\S* => (\S+)", execute("ldd", prefix / "bin/patus").stdout)
    assert len(libraries) == 4 and all(path.startswith(str(prefix)) for path in libraries)
    assert execute(*inside, "sh", "-c", "command -v ${CC:-cc}").stdout.startswith(str(prefix))
    assert_tunes_and_runs(prefix, tmp_path, *inside)
