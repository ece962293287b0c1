/* Stencils between pragmas in a C or Fortran file, and the copy of that file in which they are calls. */
#pragma once

#include "codegen/kernel.h"

typedef struct {
    const Source *source;
    GPtrArray *stencils; /* of Node */
    GPtrArray *spans;    /* of Location: for each stencil, the pragmas and all between them */
    bool fortran;        /* by its extension */
    const char *output;  /* the path of the copy */
} EmbeddedSource;

/* Returns NULL after an error. */
const EmbeddedSource *read_embedded_source(const char *path, Diagnostics *diag);
/* Whether the copy would replace nothing but an earlier one. */
bool check_embedded_output(const EmbeddedSource *host, Diagnostics *diag);
/* Writes the copy, given a kernel for each stencil. */
bool write_embedded_output(const EmbeddedSource *host, const GPtrArray *kernels, Diagnostics *diag);
