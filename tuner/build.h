/* Builds a kernel's harness in a scratch folder, for `run` and `tune`. */
#pragma once

#include "codegen/output.h"
#include "tuner/child.h"

/* Compiles with $CC and $CFLAGS, or $NVCC and $NVCCFLAGS, for the kernel's pitches only; with `variants`, for any
 * config. Returns the program, which is deleted with the kernel's arena, or NULL after reporting what the compiler
 * said. */
const char *build_harness(const Kernel *kernel, const OutputOptions *options, bool variants, int jobs,
                          double time_limit, const volatile sig_atomic_t *stop, Diagnostics *diag);
/* Adds the words of a variable, split as a shell would without running one; or else those of some other text. */
bool add_words(GPtrArray *words, const char *variable, const char *otherwise, Diagnostics *diag);
