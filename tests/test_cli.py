"""The command line: options, exit codes, reports, arrays, and what it does to the file system."""

import json
import os
import re

import numpy as np
import pytest
import support

HEAT = """\
stencil heat (double grid temperature, const float grid source, double param alpha = 0.25)
{
    domainsize = (1 .. width, 1 .. height);
    t_max = 3;
    operation {
        temperature[x, y; t+1] = alpha * temperature[x-1, y; t] + 0.5 * temperature[x, y+2; t] + source[x, y];
    }
}
"""
BROKEN = HEAT.replace("alpha *", "beta *")
SIZES = ["width=5", "height=4"]
ARRAYS = ["--in=temperature=temperature.npy", "--in=source=source.npy", "--out=temperature=result.npy"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "heat.stc").write_text(HEAT)
    np.save(tmp_path / "temperature.npy", np.arange(36.0).reshape(6, 6))
    np.save(tmp_path / "source.npy", np.ones((4, 5), np.float32))
    return tmp_path


def heated(alpha=0.25, steps=3):
    grid = np.arange(36.0).reshape(6, 6)
    for _ in range(steps):
        grid[:4, 1:] = alpha * grid[:4, :5] + 0.5 * grid[2:, 1:] + 1
    return grid


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refusal(folder, *words, status=1, env=None):
    """The message of a command that fails with one error, and changes no file."""
    before = contents(folder)
    done = support.patus(*words, cwd=folder, status=status, env=env)
    assert done.stdout == ""
    assert done.stderr.count("error:") == 1, done.stderr
    assert contents(folder) == before
    return done.stderr


# Usage


def test_help_names_every_command():
    text = support.patus("--help").stdout
    assert all(command in text for command in ("run", "tune", "check", "explain"))


def test_help_as_a_command():
    assert support.patus("help", "tune").stdout == support.patus("tune", "--help").stdout


def test_no_arguments_is_bad_usage():
    assert "usage" in support.patus(status=2).stderr.lower()


@pytest.mark.parametrize(
    ("words", "suggestion"),
    [
        ("rnu heat.stc", "run"),
        ("heat.stc --outdri=x", "--outdir"),
        ("heat.stc --arch=avx521", "avx512"),
        ("heat.stc --strategy=cachebloked", "cacheblocked"),
        ("heat.stc --stencil-name=haet", "heat"),
        ("run heat.stc widht=5 height=4", "width"),
        ("run heat.stc width=5 height=4 alhpa=1", "alpha"),
        ("run heat.stc width=5 height=4 dept=2", "depth"),
        ("run heat.stc --in=sorce=source.npy", "source"),
        ("run heat.stc width=5 height=4 --out=temperatur=result.npy", "temperature"),
    ],
)
def test_unknown_name_suggests_the_nearest(words, suggestion, folder):
    assert f"'{suggestion}'" in refusal(folder, *words.split(), status=None)


@pytest.mark.parametrize(
    "option",
    """--bogus --steps --steps=many --steps=-1 --steps=2.5 --threads=0 --unroll=0 --unroll=2:x --unroll= --in=source
       --in=temperature:-1=temperature.npy""".split(),
)
def test_bad_option_is_bad_usage(option, folder):
    assert option.partition("=")[0] in refusal(folder, "run", "heat.stc", *SIZES, option, status=2)


@pytest.mark.parametrize(
    "setting", "width=five width=2.5 width= width=99999999999999999999 alpha=1x depth=0 cb_x=-4 unroll=99".split()
)
def test_bad_value_is_refused_by_name(setting, folder):
    name = setting.partition("=")[0]
    others = [size for size in SIZES if not size.startswith(name)]
    assert name in refusal(folder, "run", "heat.stc", *others, setting, status=None)


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("absent.stc", "absent.stc"),
        ("check absent.stg", "absent.stg"),
        ("heat.stc --strategy=absent.stg", "absent.stg"),
        ("heat.stc --tuning=absent.json", "absent.json"),
        ("heat.stc --include=absent.h", "absent.h"),
        ("heat.stc --outdir=source.npy", "source.npy"),
        ("run heat.stc width=5 height=4 --in=source=absent.npy", "absent.npy"),
        ("run heat.stc --in=source=source.npy --out=temperature=result.npy", "temperature"),
        ("run heat.stc width=6 --in=source=source.npy", "source"),
        ("run heat.stc --in=source=source.npy --in=temperature=source.npy", "temperature"),
        ("run heat.stc width=2000000000 height=2000000000", "too large"),
        ("run heat.stc width=2000000 height=2000000", "memory"),
        ("run heat.stc width=-3 height=4", "negative"),
        (f"run heat.stc {ARRAYS[0]} {ARRAYS[1]} --out=temperature=absent/result.npy", "absent/result.npy"),
    ],
)
def test_bad_input_is_one_error(words, mention, folder):
    assert mention in refusal(folder, *words.split())


def test_missing_size_is_named(folder):
    assert "height" in refusal(folder, "run", "heat.stc", "width=5", status=None)


def test_param_without_a_value_is_made_up_only_when_nothing_is_written(folder):
    (folder / "heat.stc").write_text(HEAT.replace(" = 0.25", ""))
    assert "alpha" in refusal(folder, "run", "heat.stc", *ARRAYS, status=None)
    before = contents(folder)
    assert "GPoints/s" in support.patus("run", "heat.stc", *SIZES, cwd=folder).stdout
    assert contents(folder) == before


def test_several_stencils_need_a_name(folder):
    (folder / "heat.stc").write_text(HEAT + HEAT.replace("heat", "warmth"))
    assert "--stencil-name" in refusal(folder, "heat.stc", status=None)


# Running


def test_report_and_options_given_as_two_words(folder):
    options = "--arch generic --strategy cacheblocked --steps 2 --threads 3 --json cb_y=3 alpha=-1.5e0".split()
    report = json.loads(support.patus("run", "heat.stc", *options, *ARRAYS, cwd=folder).stdout)
    expected = {"stencil": "heat", "arch": "generic", "strategy": "cacheblocked", "sizes": {"width": 5, "height": 4}}
    expected |= {"steps": 2, "threads": 3, "validation": "ok", "results": {}}
    assert {key: report[key] for key in expected} == expected
    assert report["config"]["cb_y"] == 3
    assert report["gpoints_per_s"] == pytest.approx(5 * 4 * 2 / report["seconds"] / 1e9, rel=0.01)
    assert report["gflops"] == pytest.approx(4 * report["gpoints_per_s"], rel=0.01)
    np.testing.assert_array_equal(np.load(folder / "result.npy"), heated(-1.5, 2))


def test_thread_count_from_the_environment_and_no_validation(folder):
    report, _ = support.run(folder, HEAT, *SIZES, "--no-validate", env={"OMP_NUM_THREADS": "5"})
    assert (report["threads"], report["validation"]) == (5, "skipped")


def test_report_is_json_even_if_a_result_is_not_finite(folder):
    (folder / "s.stc").write_text("stencil s (float grid u, double result r) { operation { r = max(1 / u[x; t]); } }")
    np.save(folder / "zeros.npy", np.zeros(3))
    text = support.patus("run", "s.stc", "--in=u=zeros.npy", "--json", cwd=folder).stdout
    assert "r" in json.loads(text, parse_constant=pytest.fail)["results"]


@pytest.mark.parametrize(("values", "access"), [("last=9 at=9", "'u[x+1; t]'"), ("last=10 at=10", "'u[at; t+1]'")])
def test_access_out_of_bounds_with_these_values_fails_the_run(values, access, folder):
    (folder / "s.stc").write_text("""stencil s (float grid u(0 .. last), float param at) {
        domainsize = (1 .. 9); operation { u[x; t+1] = u[x+1; t]; u[at; t+1] += 1; } }""")
    assert access in refusal(folder, "run", "s.stc", *values.split())


def test_two_colours_on_a_torus_of_odd_length_are_refused(folder):
    assert "multiple of 2" in refusal(folder, "run", support.ROOT / "tests/cases/periodic_colours.stc", "nx=21", "ny=8")


def test_array_param_as_a_whole_or_by_element(folder):
    text = """stencil s (double grid u[2], double param a[2], double param b[-1..0] = {3, 4}) {
        operation { u[x; t; 0] = 10 * a[0] + a[1]; u[x; t; 1] = 10 * b[-1] + b[0]; } }"""
    _, grids = support.run(folder, text, "x_max=1", "a=1,2", "b[-1]=5", outputs=["u"])
    assert grids["u"].tolist() == [[12], [54]]


def test_failing_c_compiler_is_reported_and_output_is_kept(folder):
    (folder / "result.npy").write_text("earlier")
    (folder / "cc").write_text('#!/bin/sh\necho "no luck with $*" >&2\nexit 1\n')
    (folder / "cc").chmod(0o755)
    message = refusal(folder, "run", "heat.stc", *ARRAYS, env={"CC": str(folder / "cc"), "CFLAGS": "-DMINE"})
    assert "no luck" in message and "-DMINE" in message


def test_included_functions(folder):
    (folder / "mine.h").write_text("static inline double ramp(double a, double b) { return a > b ? a - b : 0; }\n")
    text = "stencil s (double grid u) { operation { u[x; t+1] = ramp(u[x; t], 5); } }"
    _, grids = support.run(folder, text, "--include=mine.h", inputs={"u": np.arange(21)}, outputs=["u"])
    np.testing.assert_array_equal(grids["u"], np.maximum(np.arange(21) - 5, 0))


def test_paths_with_spaces_quotes_and_accents(folder):
    odd = folder / 'Zoë\'s "best" $HOME; a=b'
    odd.mkdir()
    for name in ("heat.stc", "temperature.npy", "source.npy"):
        (folder / name).rename(odd / name)
    arrays = [f"{option.rpartition('=')[0]}={odd / option.rpartition('=')[2]}" for option in ARRAYS]
    support.patus("run", odd / "heat.stc", *arrays, cwd=folder, env={"TMPDIR": str(odd), "LC_ALL": "C"})
    np.testing.assert_array_equal(np.load(odd / "result.npy"), heated())
    assert not any(path.is_dir() for path in odd.iterdir()), "the build folder was left behind"

    support.patus(odd / "heat.stc", "--outdir", odd / "out put")
    support.execute("make", cwd=odd / "out put")
    assert support.execute("./bench", 5, 4, cwd=odd / "out put").stdout.endswith("Validation OK.\n")


def test_a_locale_with_a_decimal_comma(folder):
    support.execute("localedef", "--inputfile=de_DE", "--charmap=ISO-8859-1", folder / "de_DE")
    env = {"LOCPATH": str(folder), "LC_ALL": "de_DE"}
    assert support.execute("printf", "%.1f", "1", env=env).stdout == "1,0"
    support.patus("run", "heat.stc", "alpha=0.125", *ARRAYS, cwd=folder, env=env)
    np.testing.assert_array_equal(np.load(folder / "result.npy"), heated(0.125))

    support.patus("tune", "heat.stc", *SIZES, "--unroll=1", "--budget=2", cwd=folder, env=env)
    results = []
    for locale in (env, {}):
        support.patus("heat.stc", "--unroll=1", cwd=folder, env=locale)
        support.patus("report", "out", "--no-measure", cwd=folder, env=locale)
        results.append(contents(folder / "out"))
    assert results[0] == results[1]


# Arrays


def test_every_real_type_in_either_order(folder):
    types = "<f2 <f4 >f4 <f8 >f8 g i1 u1 <i2 >u2 >i4 <u4 <i8 >u8 ?".split()
    values = np.arange(-30, 30).reshape(3, 4, 5) * 3
    inputs = {
        f"g{number}": (abs(values) if "u" in type else values).astype(type, order=order)
        for number, (type, order) in enumerate((type, order) for type in types for order in "CF")
    }
    arguments = ", ".join(f"const double grid {name}" for name in inputs)
    body = " ".join(f"copy[x, y, z; t; {number}] = {name}[x, y, z];" for number, name in enumerate(inputs))
    text = f"stencil s (double grid copy[{len(inputs)}], {arguments}) {{ operation {{ {body} }} }}"
    _, grids = support.run(folder, text, inputs=inputs, outputs=["copy"])
    np.testing.assert_array_equal(grids["copy"], [array.astype(np.float64) for array in inputs.values()])


def test_later_versions_of_the_format_and_output_over_input(folder):
    for name, version in (("temperature.npy", (2, 0)), ("source.npy", (3, 0))):
        array = np.load(folder / name)
        with open(folder / name, "wb") as file:
            np.lib.format.write_array(file, array, version)
    support.patus("run", "heat.stc", *ARRAYS[:2], "--out=temperature=temperature.npy", cwd=folder)
    np.testing.assert_array_equal(np.load(folder / "temperature.npy"), heated())


def test_sizes_from_an_array_of_grids_which_overrides_initial(folder):
    text = """stencil s (float grid u(-1 .. 2*n, 0 .. m-1)[2]) { domainsize = (1 .. n, 0 .. m-1);
        initial { u[x, y; 0; 0] = 7; } operation { u[x, y; t; 0] += u[x, y; t; 1]; } }"""
    u = np.asfortranarray(np.arange(48).reshape(2, 3, 8))
    report, grids = support.run(folder, text, inputs={"u": u}, outputs=["u"])
    assert report["sizes"] == {"n": 3, "m": 3}
    u[0, :, 2:5] += u[1, :, 2:5]
    np.testing.assert_array_equal(grids["u"], u)


@pytest.mark.parametrize(
    "array",
    [np.ones(20), np.ones((1, 4, 5)), np.ones((5, 4)), np.float64(1)]
    + [np.ones((4, 5), type) for type in ("c8", "U3", "O", "f4,f4", "m8[s]")],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_array_of_the_wrong_shape_or_type(array, folder):
    np.save(folder / "source.npy", array)
    assert "source.npy" in refusal(folder, "run", "heat.stc", *SIZES, *ARRAYS)


DAMAGE = {
    "empty": lambda data: b"",
    "text": lambda data: b"1 2 3\n4 5 6\n" * 20,
    "header cut short": lambda data: data[:40],
    "data cut short": lambda data: data[:-1],
    "header too long": lambda data: data[:8] + b"\xff\xff" + data[10:],
    "no shape": lambda data: data.replace(b"shape", b"shame"),
    "negative shape": lambda data: data.replace(b"(4, 5)", b"(4,-5)"),
    "huge shape": lambda data: data.replace(b"(4, 5), }" + b" " * 18, b"(4294967296, 4294967296), }"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_array_file(damage, folder):
    path = folder / "source.npy"
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert "source.npy" in refusal(folder, "run", "heat.stc", *ARRAYS)


# Generating


def test_generation_is_reproducible(folder):
    other = folder / "elsewhere"
    other.mkdir()
    (other / "heat.stc").write_text(HEAT)
    support.patus("heat.stc", cwd=other, env={"TZ": "Asia/Tokyo", "MALLOC_PERTURB_": "165"})
    support.patus("heat.stc", "--outdir=a/b", cwd=folder)
    assert {"kernel.c", "kernel.h", "tuned_params.h", "Makefile"} <= set(os.listdir(other / "out"))
    assert contents(folder / "a/b") == contents(other / "out")


def test_generating_again_replaces_only_generated_files(folder):
    support.patus("heat.stc", cwd=folder)
    (folder / "out/notes.txt").write_text("mine")
    (folder / "out/helper.h").write_text("// mine")
    before = contents(folder / "out")
    (folder / "heat.stc").write_text(HEAT.replace("0.5", "0.375"))
    support.patus("heat.stc", cwd=folder)
    after = contents(folder / "out")
    assert after.keys() == before.keys() and b"0.375" in after["kernel.c"]
    assert (after["notes.txt"], after["helper.h"]) == (b"mine", b"// mine")


@pytest.mark.parametrize("name", ["Makefile", "kernel.c"])
def test_file_of_the_users_own_is_not_overwritten(name, folder):
    (folder / name).write_text("mine")
    assert name in refusal(folder, "heat.stc", "--outdir=.")


def test_failure_leaves_the_earlier_folder(folder):
    support.patus("heat.stc", cwd=folder)
    (folder / "heat.stc").write_text(BROKEN)
    assert "beta" in refusal(folder, "heat.stc")


# Source text


def test_windows_text_with_tabs_and_accents(folder):
    text = "\ufeff// Équation de la chaleur, ∂u/∂t\n" + HEAT.replace("    ", "\t").rstrip() + " // fin"
    (folder / "heat.stc").write_bytes(text.replace("\n", "\r\n").encode())
    support.patus("run", "heat.stc", *ARRAYS, cwd=folder)
    np.testing.assert_array_equal(np.load(folder / "result.npy"), heated())


def test_windows_text_gives_the_same_kernel_from_every_kind_of_file(folder):
    texts = {
        "heat.stc": HEAT,
        "own.stg": (support.ROOT / "strategies/cacheblocked.stg").read_text(),
        "layout.txt": "Arch cpu\n    Struct one By row\n    Field dp temperature\n",
    }
    kernels = []
    for windows in (False, True):
        for name, text in texts.items():
            saved = ("\ufeff// ∂u/∂t\n" + text).replace("    ", "\t").replace("\n", "\r\n") if windows else text
            (folder / name).write_bytes(saved.encode())
        support.patus("heat.stc", "--strategy=own.stg", "--layout=layout.txt", cwd=folder)
        kernels.append([(folder / "out" / name).read_bytes() for name in ("kernel.c", "kernel.h", "tuned_params.h")])
    assert kernels[0] == kernels[1]


def test_caret_lines_up_under_tabs_in_windows_text(folder):
    (folder / "heat.stc").write_bytes(("\ufeff" + BROKEN).replace("    ", "\t").replace("\n", "\r\n").encode())
    heading, quoted, marks = refusal(folder, "check", "heat.stc").expandtabs().splitlines()[:3]
    assert heading.startswith("heat.stc:6:")
    assert marks.index("^") == quoted.index("beta")


def test_comment_that_is_not_utf8(folder):
    (folder / "heat.stc").write_bytes(("// Équation\n" + HEAT).encode("latin-1"))
    support.patus("heat.stc", cwd=folder)
    assert (folder / "out/kernel.c").exists()


@pytest.mark.parametrize("data", [bytes(range(256)), HEAT.encode("utf-16")], ids=["binary", "utf-16"])
def test_file_that_is_not_a_stencil_gets_a_short_message(data, folder):
    (folder / "heat.stc").write_bytes(data)
    message = support.patus("check", "heat.stc", cwd=folder, status=1).stderr
    assert message.startswith("heat.stc:") and len(message.splitlines()) < 20


def test_stencil_cut_short_anywhere_is_a_located_error(folder):
    for end in range(1, len(HEAT) - 1, 3):
        (folder / "heat.stc").write_text(HEAT[:end])
        assert re.match(r"heat\.stc:\d+:\d+: error: ", support.patus("check", "heat.stc", cwd=folder, status=1).stderr)


# Checking and explaining


def test_check_is_silent_about_good_files_and_writes_nothing(folder):
    before = contents(folder)
    done = support.patus("check", "heat.stc", *support.ROOT.glob("strategies/*.stg"), cwd=folder)
    assert done.stderr == "" and contents(folder) == before


def test_check_reports_on_every_file(folder):
    for name in ("first.stc", "last.stc"):
        (folder / name).write_text(BROKEN)
    message = support.patus("check", "first.stc", "heat.stc", "last.stc", cwd=folder, status=1).stderr
    assert re.findall(r"^(\S+):6:34: error", message, re.MULTILINE) == ["first.stc", "last.stc"]


@pytest.mark.parametrize("sizes", [[], SIZES], ids=["no sizes", "sizes"])
def test_explain_covers_its_topics_without_compiling(sizes, folder):
    before = contents(folder)
    text = support.patus("explain", "heat.stc", *sizes, cwd=folder, env={"CC": "false"}).stdout.lower()
    assert [
        topic for topic in ("footprint", "flops", "bytes", "intensity", "depend", "loop") if topic not in text
    ] == []
    assert contents(folder) == before


def test_explain_counts_flops_in_json(folder):
    report = json.loads(support.patus("explain", "heat.stc", *SIZES, "--json", cwd=folder).stdout)
    assert (report["stencil"], report["flops"]) == ("heat", 4)


def test_explain_says_why_the_default_does_not_tile_time(folder):
    text = support.patus("explain", support.ROOT / "tests/cases/far_boundary.stc", cwd=folder).stdout
    assert "u[nx, y; t+1]" in text
