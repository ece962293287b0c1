"""The CMake package and the Make rule, as docs/building.md gives them, from projects outside the checkout."""

import json
import os
import shutil

import pytest
from support import PATUS, ROOT, execute, patus
from test_docs import blocks

FILES = {words[1]: body for _, words, body, _ in blocks((ROOT / "docs" / "building.md").read_text()) if words[1:]}
STENCIL = "stencil cool (double grid u) { operation { u[x; t] = FACTOR * u[x; t] + x; } }"
MAIN = """
#include "kernel.h"
#include <stdio.h>
int main(void) {
    double u = 1, *out;
    cool(&out, &u, 1);
    printf("%g %d", u, cool_tuned_config().cb_x);
}
"""
CONFIGURE = ["cmake", "-B", "build", f"-DPatus_DIR={ROOT / 'cmake'}", f"-DPatus_EXECUTABLE={PATUS.resolve()}"]
# CMake takes a CC with a space for a compiler and its flags, and probes them slowly.
PLAIN_CC = {"CC": "cc"}


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("record")
    (folder / "cool.stc").write_text(STENCIL.replace("FACTOR", "2"))
    patus("tune", "cool.stc", "x_max=100", "--budget=1", "--unroll=1", cwd=folder)
    return json.loads((folder / "out" / "tuning.json").read_text())


def change(path, text):
    """Makes all else older first, so that the change shows whatever the resolution of the file system's clock."""
    for other in path.parent.rglob("*"):
        os.utime(other, ns=(0, other.stat().st_mtime_ns - 2_000_000_000))
    path.write_text(text)


@pytest.mark.parametrize("tool", ["cmake", "make"])
def test_a_change_of_stencil_or_record_reaches_the_program(tool, record, tmp_path):
    project = tmp_path / "a project"
    project.mkdir()
    command = ["cmake", "--build", "build"] if tool == "cmake" else ["make", f"PATUS={PATUS.resolve()}"]

    def build(status=0):
        return execute(*command, cwd=project, status=status)

    def output():
        build()
        return execute(project / ("build/main" if tool == "cmake" else "main")).stdout

    def with_block(cb_x):
        return json.dumps({**record, "config": {**record["config"], "cb_x": cb_x}})

    sources = {"main.c": MAIN, "cool.stc": STENCIL.replace("FACTOR", "2"), "tuning.json": with_block(48)}
    for name, text in {**FILES, **sources}.items():
        (project / name).write_text(text)
    if tool == "cmake":
        execute(*CONFIGURE, cwd=project, env=PLAIN_CC)
    assert output() == "3 48"
    assert "kernel" not in build().stdout
    change(project / "tuning.json", with_block(80))
    assert output() == "3 80"

    change(project / "cool.stc", STENCIL.replace("FACTOR", "5"))
    for _ in range(2):
        assert "tuning.json" in build(status=2).stderr
    patus("tune", "cool.stc", "x_max=100", "cb_x=32", "--budget=1", "--unroll=1", "--outdir=../tuned", cwd=project)
    change(project / "tuning.json", (tmp_path / "tuned" / "tuning.json").read_text())
    assert output() == "6 32"


MIXED = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.18)
        project(mixed CXX Fortran)
        find_package(Patus REQUIRED)
        find_package(Threads REQUIRED)
        patus_add_stencil(twice two.stc ARCH generic OPTIONS --stencil-name=twice --unroll=1)
        add_subdirectory(more)
        add_executable(threads main.cpp)
        target_link_libraries(threads twice thrice Threads::Threads)
        add_executable(fortran main.f90)
        target_link_libraries(fortran twice thrice)
    """,
    "more/CMakeLists.txt": """
        patus_add_stencil(thrice ../two.stc STRATEGY simple.stg OPTIONS --stencil-name=thrice --unroll=1)
    """,
    "two.stc": "".join(
        f"stencil {name} (double grid u) {{ operation {{ u[x; t] += {gain} * t; }} }}"
        for name, gain in (("twice", 2), ("thrice", 3))
    ),
    "main.cpp": """
        #include "thrice/kernel.h"
        #include "twice/kernel.h"
        #include <cstdio>
        #include <thread>
        #define SIMULATE(name) [] {                                                       \\
            name##_plan *plan, *vast;                                                     \\
            name##_grids grids;                                                           \\
            name##_sizes sizes{50000}, too_many{(1L << 44) - 1};                          \\
            name##_create(&plan, &sizes, nullptr);                                        \\
            name##_create(&vast, &too_many, nullptr);                                     \\
            bool refused = name##_allocate(vast, &grids) == PATUS_NO_MEMORY;              \\
            name##_allocate(plan, &grids);                                                \\
            for (long step = 1; step <= 200; step += 4)                                   \\
                name##_run(plan, &grids, nullptr, step, 4, nullptr);                      \\
            std::printf("%d:%g:%g\\n", refused, grids.u.newest[0], grids.u.newest[49999]); \\
        }
        int main() {
            std::thread first(SIMULATE(twice)), second(SIMULATE(thrice));
            first.join();
            second.join();
        }
    """,
    "main.f90": """
        use twice_kernel
        use thrice_kernel
        type(twice_plan) :: plan
        type(twice_grids) :: grids
        type(thrice_plan) :: other
        call thrice_create(other, thrice_sizes(5))
        call twice_create(plan, twice_sizes(5))
        call twice_allocate(plan, grids)
        call twice_run(plan, grids, twice_params(), 1, 4)
        print *, nint(sum(twice_view(grids, twice_grid_u))), thrice_steps(other)
        end
    """,
}


def test_two_kernels_from_cplusplus_threads_and_from_fortran(tmp_path):
    (tmp_path / "more").mkdir()
    shutil.copy(ROOT / "strategies" / "simple.stg", tmp_path / "more")
    for name, text in MIXED.items():
        (tmp_path / name).write_text(text)
    execute(*CONFIGURE, cwd=tmp_path, env=PLAIN_CC)
    execute("cmake", "--build", "build", cwd=tmp_path)
    assert sorted(execute(tmp_path / "build" / "threads").stdout.split()) == ["1:40200:40200", "1:60300:60300"]
    assert execute(tmp_path / "build" / "fortran").stdout.split() == ["100", "1"]
