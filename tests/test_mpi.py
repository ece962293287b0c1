"""The commands, the interfaces and the failures of distributed kernels. test_mpi_bits.py sweeps their cuts."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from mpi_support import MPICC, mpiexec, needs_mpi
from oracle.compare import Problem, assert_same_bits
from support import PATUS, ROOT, execute, patus, run

pytestmark = needs_mpi
WAVE, HEAT = ROOT / "stencils/wave13.stc", ROOT / "stencils/heat2d.stc"
SEAMS = ROOT / "tests/cases/seams.stc"
FULL = os.environ.get("PATUS_FULL") == "1"
STRICT = ["-Wall", "-Wextra", "-Werror", "-fopenmp"]
PAIRS = """stencil pairs (float grid g(0 .. nx+1, 0 .. ny+1)[2], const float grid c(0 .. nx+1, 0 .. ny+1),
    float param k = 0.3) {
    domainsize = (1 .. nx, 1 .. ny);
    operation {
        g[x, y; t+1; 0] = k * g[x-1, y+1; t; 1] + c[x+1, y] * g[x, y-1; t; 0];
        g[x, y; t+1; 1] = 0.6 * g[x+1, y; t; 0] - 0.2 * g[x, y; t; 1];
    }
    boundaries { periodic y; }
}"""


def explain(path, *words):
    return json.loads(patus("explain", path, "--json", *words).stdout)["distribution"]


@pytest.mark.parametrize("words", [["--ranks=3", "halo=2"], ["--ranks=4", "ranks_x=2", "one_sided=1", "--arch=opencl"]])
def test_run_agrees_with_the_interpreter_and_with_one_process(words, tmp_path):
    problem = Problem(SEAMS.read_text(), {"nx": 23, "ny": 19}, 5).with_noise()
    report, grids = problem.check(tmp_path, *words)
    alone, expected = problem.run(tmp_path, "--no-validate", *(word for word in words if "arch" in word))
    assert_same_bits(grids, expected)
    assert (report["ranks"], report["results"]) == (int(words[0][-1]), alone["results"])
    assert report["config"]["ranks_x"] * report["config"]["ranks_y"] == report["ranks"]


@pytest.mark.parametrize("layout", ["cell", "vector", "row"][: 3 if FULL else 1])
def test_files_of_any_order_and_type_are_read_in_parts_under_a_layout(layout, tmp_path):
    random = np.random.default_rng(1)
    inputs = {"g": np.asfortranarray(random.random((2, 21, 35)).astype(">f8")), "c": random.integers(0, 2, (21, 35))}
    (tmp_path / "layout.txt").write_text(f"Arch cpu\nStruct all By {layout} Field fp g Field fp c\n")
    words = ["--ranks=4", "ranks_x=2", "halo=3", "datatypes=1", "--layout=layout.txt"]
    _, grids = run(tmp_path, PAIRS, "--steps=7", *words, inputs=inputs, outputs=["g", "c"])
    assert_same_bits(grids, run(tmp_path, PAIRS, "--steps=7", "--no-validate", inputs=inputs, outputs=["g", "c"])[1])


def test_tuning_leaves_a_folder_and_a_record_that_other_counts_can_use(tmp_path):
    sizes = ["nx=90", "ny=70", "--steps=8", "--unroll=1"]
    report = json.loads(
        patus("tune", HEAT, *sizes, "--ranks=2", "--budget=12", "--method=random", "--json", cwd=tmp_path).stdout
    )
    assert (report["ranks"], report["validation"], report["failed_trials"]) == (2, "ok", 0)
    lines = [json.loads(line) for line in (tmp_path / "out/tuning.jsonl").read_text().splitlines()]
    for name in ("halo", "overlap", "one_sided", "datatypes", "ranks_x"):
        assert len({line["config"][name] for line in lines if "config" in line}) > 1, name
    tuned = json.loads(
        patus("explain", HEAT, *sizes, "--ranks=2", "--tuning=out/tuning.json", "--json", cwd=tmp_path).stdout
    )
    assert tuned["config"] == report["config"]
    assert np.prod(explain(HEAT, *sizes, "--ranks=6", f"--tuning={tmp_path}/out/tuning.json")["process_grid"]) == 6
    assert "tuned under MPI" in patus("report", "out", cwd=tmp_path).stderr + (tmp_path / "out/report.html").read_text()

    execute("make", "-C", tmp_path / "out")
    assert mpiexec(3, "./bench", 40, 9, "--steps=5", "-o", cwd=tmp_path / "out").stdout.count("Validation OK.") == 1
    assert np.load(tmp_path / "out/u.npy").shape == (11, 42)


FAULTS = [
    (
        "patus_mail.h",
        "*need = trace->needs[field->first_buffer + level];",
        "*need = trace->needs[field->first_buffer + level], need->ways[4] = false;",
    ),
    ("patus_zone.h", "footprint->lean[0][axis] * (step - 1)", "0"),
]


@pytest.mark.parametrize(("file", "right", "wrong"), FAULTS if FULL else FAULTS[:1])
def test_validation_catches_a_fault_between_ranks(file, right, wrong, tmp_path):
    patus(HEAT, "--mpi", "--unroll=1", cwd=tmp_path)
    path = tmp_path / "out" / file
    assert path.read_text().count(right) == 1
    path.write_text(path.read_text().replace(right, wrong))
    execute("make", "-C", tmp_path / "out")
    done = mpiexec(4, "./bench", 40, 40, "halo=3", "ranks_x=2", "--steps=6", cwd=tmp_path / "out", status=1)
    assert done.stdout.count("Validation failed.") == 1 and "differs" in done.stderr


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    folder = tmp_path_factory.mktemp("caller")
    patus(WAVE, "--mpi", "--unroll=1", "--generate=kernel", "--outdir", folder)
    execute(*MPICC, *STRICT, "-Og", "-I.", "-c", "kernel.c", cwd=folder)
    execute(*MPICC, "-fopenmp", "-I.", ROOT / "tests/callers/ranks.c", "kernel.o", "-lm", "-o", "ranks", cwd=folder)
    return folder


def test_a_refusal_is_the_same_on_all_ranks_and_changes_nothing(caller):
    expected = {
        ("sizes", 1): "create: the ranks disagree.*the size 'nz': it is 16 on one, and 17 on another\n",
        ("halos", 1): "create: the ranks disagree.*a tuning value for MPI\n",
        (
            "thin",
            5,
        ): "create: .*thinner than its halo: with 3 ranks along ., one has . of the .. points, but halo=5 needs 10.*\n",
        ("grid", 1): "create: .*no process grid of 3 ranks.*\n",
        ("gaps", 1): "create: .*without gaps or overlaps\n",
        ("steps", 1): "run: .*disagree on the number of steps\n0 wrong\n",
        ("null", 1): r"run: a pointer is null: a pointer is null \(on rank 1\)\n0 wrong\n",
        ("grids", 1): "run: .*not described or allocated for this plan\n0 wrong\n",
        ("sound", 2): "0 wrong\n",
    }
    done = mpiexec(3, "./ranks", *(word for scene in expected for word in scene), cwd=caller)
    assert done.stdout.count("too soon: MPI is not running") == 3
    for (scene, halo), pattern in expected.items():
        said = {re.sub("send .*\n", "", (caller / f"{scene}-{halo}.{rank}").read_text()) for rank in range(3)}
        assert len(said) == 1 and re.fullmatch(pattern, said.pop()), scene


def test_explain_counts_what_is_sent_and_corners_go_only_where_they_are_read(caller):
    mpiexec(8, "./ranks", "count", 1, "count", 2, "count", 3, cwd=caller)
    for halo, messages in [(1, 3), (2, 6), (3, 7)]:
        assert all((caller / f"count-{halo}.{rank}").read_text().endswith("0 wrong\n") for rank in range(8))
        later = dict(re.findall(r"send (\d+) (\d+)", (caller / f"count-{halo}.0").read_text())[-messages:])
        told = explain(WAVE, "nx=24", "ny=20", "nz=16", "--ranks=8", "ranks_x=2", "ranks_y=2", f"halo={halo}")
        assert (told["messages"], told["bytes"]) == (messages, sum(map(int, later.values())))
        if halo == 1:  # two cells deep, of the level t alone; each face takes the grid's border along
            assert told["bytes"] == 4 * 2 * (14 * 12 + 14 * 10 + 12 * 10)


def test_only_the_grids_and_sides_that_are_read_are_sent(tmp_path):
    (
        tmp_path / "wind.stc"
    ).write_text("""stencil wind (double grid u(-2 .. n+1), double grid flux, double grid age, const double grid k) {
        domainsize = (1 .. n);
        operation {
            sequence ({ flux[x; t] = k[x] * u[x-1; t]; },
                      { u[x; t+1] = u[x; t] + flux[x-2; t]; age[x; t+1] = age[x; t] + 1; });
        }
        boundaries { u[n+1; t+1] = u[n; t+1]; u[0; t+1] = u[1; t+1]; }
    }""")
    for halo, cells in [(1, 3), (2, 6 + 3)]:  # with two steps, the stage that is done twice reads `age` as well
        told = explain(tmp_path / "wind.stc", "n=100", "--steps=9", "--ranks=4", f"halo={halo}")
        assert (told["messages"], told["bytes"]) == (1, 8 * cells)


def test_the_model_favours_deep_halos_and_overlap_on_a_slow_network():
    """The rate is so low that the memory bandwidth, which `explain` measures, makes no difference."""
    words = [HEAT, "nx=2048", "ny=2048", "--steps=100", "--ranks=16", "--latency=50000", "--rate=0.01"]
    plain, overlapped, deep = (
        explain(*words, f"halo={h}", f"overlap={o}")["efficiency"] for h, o in [(1, 0), (1, 1), (20, 0)]
    )
    assert 0 < plain < overlapped < deep < 1
    large = explain(WAVE, "nx=8192", "ny=8192", "nz=8192", "--ranks=1024", "--steps=100")
    assert 1 < large["memory_bytes"] / (3 * 4 * 8192**3 / 1024) < 1.2


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (
            [ROOT / "stencils/iso25.stc", "nx=3", "ny=3", "nz=12", "--ranks=4"],
            1,
            "one has 3 of the 12 points, but halo=1 needs 4",
        ),
        ([HEAT, "nx=9", "ny=9", "--ranks=2", "halo=5"], 1, "use fewer ranks, or a smaller halo"),
        ([HEAT, "nx=9", "ny=9", "--ranks=4", "ranks_x=3"], 1, "no process grid of 4 ranks"),
        ([HEAT, "nx=0", "ny=9", "--ranks=2"], 1, "the domain is empty"),
        (
            [ROOT / "tests/cases/far_boundary.stc", "--ranks=2", "nx=99", "ny=99", "ranks_x=2"],
            1,
            "cannot share the domain along x: each step writes",
        ),
        ([HEAT, "nx=9", "ny=9", "--ranks=2", "overlap=2"], 1, "from 0 to 1"),
        ([HEAT, "nx=9", "ny=9", "--ranks=0"], 2, "--ranks takes a whole number"),
        ([HEAT, "nx=9", "ny=9", "halo=2"], 2, "'halo' is not a size"),
    ],
)
def test_bad_cuts_are_refused_before_anything_starts(words, status, message, tmp_path):
    done = patus("run", *words, env={"MPIEXEC": "false", "MPICC": "false"}, cwd=tmp_path, status=status)
    assert message in done.stderr and done.stderr.count("error") == 1


def test_only_mpi_kernels_need_mpi(tmp_path):
    patus(HEAT, cwd=tmp_path)
    assert not [path.name for path in (tmp_path / "out").glob("*.[ch]") if "<mpi.h>" in path.read_text()]
    assert "libmpi" not in execute("ldd", PATUS).stdout
    done = patus("run", HEAT, "nx=9", "ny=9", "--ranks=2", env={"MPICC": "no-such-mpicc"}, status=1)
    assert "cannot run no-such-mpicc" in done.stderr


def ranks_under(folder):
    """The harness processes of a run whose scratch folder is in this one."""
    found = []
    for path in Path("/proc").glob("[0-9]*/exe"):
        try:
            found += [int(path.parent.name)] * os.readlink(path).startswith(str(folder))
        except OSError:
            continue
    return found


def peak_bytes(process):
    """Less the libraries and the memory that MPI shares."""
    sizes = dict(re.findall(r"(\w+):\s*(\d+) kB", Path(f"/proc/{process}/status").read_text()))
    return 1024 * (int(sizes["VmHWM"]) - int(sizes["RssFile"]) - int(sizes["RssShmem"]))


def await_that(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never came to pass")


@pytest.mark.parametrize("victim", ["a rank", "patus"])
def test_a_rank_holds_only_its_share_and_a_death_ends_the_job(victim, tmp_path):
    length, count = 5000, 4
    share = 2 * 4 * length**2 / count
    (tmp_path / "u.npy").write_text("earlier")
    words = [
        PATUS,
        "run",
        HEAT,
        f"nx={length}",
        f"ny={length}",
        f"--ranks={count}",
        "--steps=2000000000",
        "--no-validate",
        "--out=u=u.npy",
    ]
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        words, cwd=tmp_path, env={**os.environ, "TMPDIR": str(scratch)}, stderr=subprocess.PIPE, text=True
    ) as job:
        try:
            await_that(lambda: sum(peak_bytes(rank) > share for rank in ranks_under(scratch)) == count)
            time.sleep(0.3)
            peak = max(map(peak_bytes, ranks_under(scratch)))
            print(f"a share of {share} bytes takes {peak}")
            assert peak < 1.2 * share + 25e6
            os.kill(
                ranks_under(scratch)[-1] if victim == "a rank" else job.pid,
                signal.SIGKILL if victim == "a rank" else signal.SIGTERM,
            )
            assert "error: " in job.communicate(timeout=120)[1] and job.returncode > 0
        finally:
            job.kill()
    await_that(lambda: not ranks_under(scratch))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["scratch", "u.npy"]
    assert (tmp_path / "u.npy").read_text() == "earlier"


def test_python_takes_its_own_arrays_and_refuses_what_would_go_wrong(tmp_path):
    (tmp_path / "pairs.stc").write_text(PAIRS)
    patus("pairs.stc", "--mpi", "--unroll=1", cwd=tmp_path)
    execute("make", "-C", tmp_path / "out", "python")
    done = mpiexec(
        2, sys.executable, "-m", "mpi4py", ROOT / "tests/callers/ranks.py", env={"PYTHONPATH": str(tmp_path / "out")}
    )
    assert done.stdout.count("done") == 2


@pytest.mark.skipif(not FULL, reason="PATUS_FULL=1")
def test_cmake_links_mpi(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        project(ranks C)
        find_package(Patus REQUIRED)
        patus_add_stencil(wave "{WAVE}" ARCH generic OPTIONS --mpi --unroll=1)
        add_executable(ranks "{ROOT}/tests/callers/ranks.c")
        target_link_libraries(ranks wave)""")
    execute("cmake", "-B", "build", f"-DPatus_DIR={ROOT}/cmake", f"-DPatus_EXECUTABLE={PATUS.resolve()}", cwd=tmp_path)
    execute("cmake", "--build", "build", cwd=tmp_path)
    mpiexec(2, "build/ranks", "sound", 2, cwd=tmp_path)
    assert (tmp_path / "sound-2.1").read_text() == "0 wrong\n"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc on the PATH")
def test_cuda_compiles_and_links_without_warnings(tmp_path):
    patus(SEAMS, "--mpi", "--arch=cuda", "--generate=kernel", "--unroll=1", "--outdir", tmp_path)
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")
    flags = ["-O0", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"]
    assert (
        "warning"
        not in execute("nvcc", "-ccbin", "mpicxx", *flags, "kernel.cu", "main.c", cwd=tmp_path, timeout=300).stderr
    )
