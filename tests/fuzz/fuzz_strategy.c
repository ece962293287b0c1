/* A strategy, lowered and emitted for a CPU or a GPU. */
#include "cli/commands.h"
#include "tests/fuzz/fuzz.h"

static const char STENCIL[] = "stencil s (float grid u) { domainsize = (1 .. nx, 1 .. ny, 1 .. nz); t_max = 9;\n"
                              "operation { u[x, y, z; t+1] = u[x-1, y+1, z; t] + u[x, y, z-1; t-1]; } }";

void fuzz(const char *bytes, size_t size)
{
    TRY(command_generate, scratch_file("s.stc", STENCIL, sizeof STENCIL - 1), size % 4 ? "--arch=sse" : "--arch=opencl",
        "--strategy", scratch_file("input.stg", bytes, size), "--unroll=1", "--outdir", scratch_path("out"));
}
