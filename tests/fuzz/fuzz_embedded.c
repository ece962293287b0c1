/* A C or Fortran file with stencils between pragmas. */
#include "cli/commands.h"
#include "tests/fuzz/fuzz.h"

void fuzz(const char *bytes, size_t size)
{
    TRY(command_generate, scratch_file(size % 2 ? "input.c" : "input.f90", bytes, size), "--embedded", "--arch=sse",
        "--unroll=1", "--outdir", scratch_path("out"));
}
