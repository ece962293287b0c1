"""The GPU's kernels and host driver, run through OpenCL: on PoCL for values, and on Oclgrind for races and traffic."""

import json
import re
import shutil

import numpy as np
import pytest
from oracle.compare import Problem
from support import ROOT, execute, patus, run

CALLERS = ROOT / "tests" / "callers"
STRICT = ["-O1", "-Wall", "-Wextra", "-Werror", "-fopenmp"]

# A box, two levels back, a coefficient with neighbours, mixed types, walls, a periodic axis, a source and a result.
RICH = """
stencil rich (float grid u, double grid v, const float grid c, double result r)
{
    domainsize = (1 .. nx, 1 .. ny, 1 .. nz);
    t_max = 7;
    operation {
        sequence ({ v[x, y, z; t] = 0.5 * v[x, y, z; t] + 0.2 * u[x+1, y, z-1; t] - 0.1 * c[x-1, y, z+1] + y / 100; },
                  { u[x, y, z; t+1] = 0.3 * u[x, y, z; t-1] + 0.1 * v[x, y-1, z; t] + c[x, y+1, z] / 9 + 0.02 * {
                        i = -1..1, j = -1..1, k = -1..1 } sum((3 + i + 2 * j) / 4 * u[x+i, y+j, z+k; t]);
                    r = sum(u[x, y, z; t+1]); });
        u[2, 1, 2; t+1] += sin(t);
    }
    boundaries { periodic y; u[0, y, z; t+1] = u[1, y, z; t+1]; u[x, y, nz+1; t+1] = 0.5 * u[x, y, nz; t+1]; }
}"""


def bench(folder, stencil, *options):
    if isinstance(stencil, str):
        (folder / "case.stc").write_text(stencil)
    patus("case.stc" if isinstance(stencil, str) else stencil, "--arch=opencl", *options, cwd=folder)
    execute("make", cwd=folder / "out")
    return folder / "out" / "bench"


def oclgrind(*words, status=0):
    return execute("oclgrind", "--local-mem-size", 1 << 18, *words, status=status, timeout=300)


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    return bench(tmp_path_factory.mktemp("rich"), RICH, "--strategy=streamed", "--unroll=1,3:2:1,4:1:1")


@pytest.mark.parametrize("borders_differ", [False, True])
def test_values_are_the_interpreters(borders_differ, tmp_path):
    problem = Problem(RICH, {"nx": 37, "ny": 11, "nz": 9}).with_noise(borders_differ=borders_differ)
    report, _ = problem.check(
        tmp_path, "--strategy=streamed", "depth=2", "cb_x=24", "cb_y=16", "planes=4", "--unroll=1", arch="opencl"
    )
    assert report["strategy"] == "streamed"


@pytest.mark.parametrize("shape", ["2 24 16 4 0", "3 33 18 5 1", "1 16 7 1 2"])
def test_same_bits_under_any_shape_and_size(shape, rich):
    for sizes, steps in (("37 23 9", 7), ("2 1 2", 6), ("5 3 40", 2), ("70 2 3", 3)):
        assert execute(rich, *sizes.split(), *shape.split(), "--steps", steps).stdout.endswith("Validation OK.\n")


def test_oclgrind_finds_nothing_until_a_barrier_is_removed(rich, tmp_path):
    words = ["9", "5", "2", "2", "12", "10", "3", "2", "--steps=3", "--no-validate"]
    assert oclgrind("--data-races", "--check-api", rich, *words).stderr == ""
    folder = shutil.copytree(rich.parent, tmp_path / "out")
    text, count = re.subn(
        r'"        PATUS_BARRIER;\\n"(?=\s*"    }\\n"\s*"}\\n")', "", (folder / "kernel.c").read_text()
    )
    assert count == 1
    (folder / "kernel.c").write_text(text)
    execute("make", cwd=folder)
    assert "data race at local memory" in oclgrind("--data-races", "--max-errors", 1, folder / "bench", *words).stderr


@pytest.mark.parametrize("strategy", ["streamed", "gpu"])
def test_oclgrind_finds_nothing_in_place(strategy, tmp_path):
    program = bench(tmp_path, ROOT / "stencils" / "poisson.stc", f"--strategy={strategy}", "nx=20", "ny=9")
    done = oclgrind("--data-races", "--check-api", program, 20, 9, "--steps=4")
    assert done.stderr == "" and done.stdout.endswith("Validation OK.\n")


@pytest.mark.parametrize(
    ("name", "words", "depths"),
    [
        ("heat2d", "nx=96 ny=32 cb_x=64 planes=32", (1, 2, 4)),
        ("wave13", "nx=44 ny=20 nz=8 cb_x=32 cb_y=32 planes=8", (1, 2)),
    ],
)
def test_traffic_falls_with_depth_as_explain_predicts(name, words, depths, tmp_path):
    words, stencil = [*words.split(), f"--steps={2 * depths[-1]}"], ROOT / "stencils" / f"{name}.stc"
    program, counts = bench(tmp_path, stencil, "--unroll=2:1:1"), []
    for depth in depths:
        report = json.loads(
            patus("explain", stencil, "--arch=opencl", "--unroll=2:1:1", *words, f"depth={depth}", "--json").stdout
        )
        kernels = oclgrind("--inst-counts", program, *words, f"depth={depth}", "--no-validate", "--report").stdout
        moved = sum(
            int(count.replace(",", ""))
            for kernel in kernels.split("Instructions executed for kernel ")
            if kernel.startswith(f"'patus_of_{name}_tiles'")
            for count in re.findall(r"(?:load|store) global \(([\d,]+) bytes\)", kernel)
        )
        assert kernels.count(f"'patus_of_{name}_tiles'") == 2 * depths[-1] // depth
        counts.append(moved / np.prod(list(report["sizes"].values())) / (2 * depths[-1]))
        assert counts[-1] == pytest.approx(report["limit"]["bytes_per_update"], rel=0.1)
    assert counts == sorted(counts, reverse=True) and counts[-1] < 0.85 * counts[0]


def test_a_margin_that_is_too_narrow_fails_validation(tmp_path):
    kernel = bench(tmp_path, ROOT / "stencils" / "heat2d.stc", "--unroll=1", "depth=3", "cb_x=32").parent / "kernel.c"
    kernel.write_text(kernel.read_text().replace(".growth = {{1, 1}", ".growth = {{1, 0}"))
    execute("make", cwd=kernel.parent)
    assert "schedule" in execute(kernel.parent / "bench", 100, 20, status=1).stderr


@pytest.mark.parametrize(
    "words", [["--strategy=gpu", "block_y=1"], ["planes=1", "depth=2", "cb_x=8", "--unroll=4:1:1"]]
)
def test_more_rows_than_a_grid_of_blocks_may_have(words, tmp_path):
    assert (
        run(tmp_path, ROOT / "stencils" / "heat2d.stc", "nx=3", "ny=70000", "--steps=2", *words, arch="opencl")[0][
            "validation"
        ]
        == "ok"
    )


def test_a_tile_with_more_than_48_kib_of_shared_memory(tmp_path):
    words = [
        ROOT / "stencils" / "heat3d.stc",
        "nx=70",
        "ny=40",
        "nz=9",
        "--steps=8",
        "depth=4",
        "cb_x=64",
        "cb_y=32",
        "--unroll=2:2:1",
    ]
    assert json.loads(patus("explain", *words, "--arch=opencl", "--json").stdout)["limit"]["shared_bytes"] > 48 << 10
    assert run(tmp_path, *words, arch="opencl")[0]["validation"] == "ok"


def test_names_that_opencl_has(tmp_path):
    names = "step half in kernel local a".split()
    body = " ".join(
        f"{a}[x, y; t+1] = 0.5 * {a}[x-1, y; t] - 0.3 * {b}[x, y+1; t];"
        for a, b in zip(names[:3], names[3:], strict=False)
    )
    text = f"""stencil step ({", ".join(f"float grid {name}" for name in names)}, double result min_) {{
        domainsize = (1 .. s, 1 .. plane); t_max = 3; operation {{ {body} min_ = min(in[x, y; t]); }} }}"""
    Problem(text, {"s": 9, "plane": 5}).with_noise(borders_differ=False).check(tmp_path, arch="opencl")


def test_functions_of_the_user_and_of_math_h(tmp_path):
    (tmp_path / "own.h").write_text("#include <math.h>\nstatic inline float soft(float a) { return tanhf(a) / 2; }\n")
    text = """stencil f (float grid u) { t_max = 2; operation {
        u[x, y; t+1] = soft(u[x-1, y; t]) + ldexp(u[x, y; t], -2) + nearbyint(y / 3) + exp10(u[x, y+1; t] / 9); } }"""
    report, _ = run(tmp_path, text, "x_max=9", "y_max=5", "--include=own.h", arch="opencl")
    assert (report["strategy"], report["validation"]) == ("gpu", "ok")
    (tmp_path / "case.stc").write_text(text.replace("soft", "j0"))
    assert "OpenCL has no function 'j0'" in patus("case.stc", "--arch=opencl", cwd=tmp_path, status=1).stderr


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("callers")
    words = ["--arch=opencl", "--generate=kernel", "depth=3", "cb_x=32", "planes=64", "--outdir", folder / "opencl"]
    patus(CALLERS / "wave.stc", *words, "--unroll=2:1:1,2:1:1,2:1:1,2:1:1")
    # Without OpenMP, as nvcc would build it.
    execute("cc", *STRICT[:-1], "-std=c11", "-c", "opencl/kernel.c", cwd=folder)
    for name in ("device", "original"):
        execute("cc", *STRICT, "-I.", CALLERS / f"{name}.c", "kernel.o", "-lOpenCL", "-lm", "-o", name, cwd=folder)
    return folder


@pytest.mark.parametrize("case", ["allocated", "own_buffers", "errors", "threads"])
def test_our_interface(case, callers):
    assert execute(callers / "device", case).stdout == "ok\n"


def test_original_interface(callers):
    assert execute(callers / "original").stdout == "ok\n"
    assert "overlaps another" in execute(callers / "original", "alias", status=1).stderr


def test_tuning_leaves_a_record_that_names_the_device(tmp_path):
    words = [ROOT / "stencils" / "heat2d.stc", "nx=200", "ny=50", "--steps=8", "--arch=opencl", "--unroll=1,4:1:1"]
    report = json.loads(patus("tune", *words, "--budget=4", "--threads=2", "--json", cwd=tmp_path).stdout)
    assert (report["trials"], report["failed_trials"], report["validation"]) == (4, 0, "ok")
    assert json.loads((tmp_path / "out" / "tuning.json").read_text())["device"]
    assert run(tmp_path, *words, "--tuning=out/tuning.json")[0]["config"] == report["config"]


def test_no_device_and_too_small_a_device(rich, tmp_path):
    words = ["run", ROOT / "stencils" / "heat2d.stc", "nx=9", "ny=9", "--arch=opencl"]
    assert (
        patus(*words, env={"OCL_ICD_VENDORS": str(tmp_path)}, status=1).stderr
        == "patus: error: there is no OpenCL device\n"
    )
    assert re.fullmatch(
        r"bench: the grids need .* GB on the device, but it has .* GB\n", oclgrind(rich, 999, 999, 999, status=1).stderr
    )
    assert "shared memory" in execute("oclgrind", "--local-mem-size", 1024, rich, 9, 9, 9, status=1).stderr


@pytest.mark.parametrize(
    ("nest", "message"),
    [
        ("for t = 1 .. stencil.t_max for point p in g(:; t)", "a loop over space is parallel"),
        ("for t = 1 .. stencil.t_max for plane q in g(:; t) parallel for point p in q(:; t) reverse x", "forwards"),
        (
            "for subdomain b(32, 8) in g(:; t) parallel for t = 1 .. stencil.t_max for point p in b(:; t) parallel",
            "a number or a parameter",
        ),
    ],
)
def test_a_nest_that_a_gpu_cannot_run_is_refused(nest, message, tmp_path):
    (tmp_path / "my.stg").write_text(f"strategy my (domain g) {{\n{nest} g[p; t+1] = stencil(g[p; t]); }}")
    done = patus(ROOT / "stencils" / "heat2d.stc", "--arch=gpu", "--strategy=my.stg", cwd=tmp_path, status=1)
    assert done.stderr.startswith("my.stg:2:") and message in done.stderr and not (tmp_path / "out").exists()


@pytest.mark.parametrize("strategy", ["simple", "cacheblocked"])
def test_one_parallel_loop_gives_each_thread_a_part(strategy, tmp_path):
    words = ["nx=131", "ny=53", "--steps=3", f"--strategy={strategy}", *["cb_x=3", "cb_y=2"] * (strategy != "simple")]
    assert run(tmp_path, ROOT / "stencils" / "heat2d.stc", *words, arch="opencl")[0]["validation"] == "ok"


@pytest.mark.parametrize(("layer", "prefix"), [("opencl", "cl"), ("cuda", "cuda|nvrtc")])
def test_every_call_of_the_device_layer_is_checked(layer, prefix):
    """A call is the operand of a macro that checks it, or its status is compared or handed to a function that does."""
    text = (ROOT / "runtime" / "gpu" / f"patus_{layer}.h").read_text()
    calls = [statement for statement in text.split(";") if re.search(rf"\b(?:{prefix})[A-Z]\w+\(", statement)]
    checked = r"[=!]=\s+\w+_SUCCESS|_succeeded\(|cudaError_t error =|GetErrorString|GetLastError"
    assert calls and [call for call in calls if not re.search(checked, call)] == []
    for path in (ROOT / "runtime").glob("*/*"):
        if path.parent.name != "bindings" and path.name != f"patus_{layer}.h":
            assert not re.search(rf"\b(?:{prefix})[A-Z]\w+\(", path.read_text()), path
