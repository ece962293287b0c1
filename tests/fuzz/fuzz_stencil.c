/* A stencil, through the whole compiler. Its length picks the command and the target. */
#include "cli/commands.h"
#include "tests/fuzz/fuzz.h"

void fuzz(const char *bytes, size_t size)
{
    static const char *const targets[] = {"--arch=avx512", "--arch=opencl", "--arch=sse"};
    const char *path = scratch_file("input.stc", bytes, size), *target = targets[size % G_N_ELEMENTS(targets)];
    if (size % 4 == 0)
        TRY(command_explain, path, target);
    else
        TRY(command_generate, path, target, "--unroll=1", "--outdir", scratch_path("out"));
}
