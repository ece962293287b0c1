/* A layout file, and the kernel that it gives. */
#include "cli/commands.h"
#include "tests/fuzz/fuzz.h"

static const char STENCIL[] =
    "stencil s (float grid a(0 .. n, 0 .. m), float grid b(0 .. n, 0 .. m)[2], const float grid c(0 .. n, 0 .. m),\n"
    "           double grid d, const double grid e, float grid unused, float param k) { domainsize = (1 .. n, 1 .. "
    "m);\n"
    "operation { a[x, y; t+1] = a[x-1, y; t] + b[x, y; t; 0] * c[x, y]; b[x, y; t; 1] = k; d[x, y; t] = e[x, y]; } }";

void fuzz(const char *bytes, size_t size)
{
    TRY(command_generate, scratch_file("s.stc", STENCIL, sizeof STENCIL - 1), size % 4 ? "--arch=sse" : "--arch=opencl",
        "--layout", scratch_file("input.txt", bytes, size), "--unroll=1", "--outdir", scratch_path("out"));
}
