/* The files of an output folder, and putting them on disk. */
#pragma once

#include "codegen/kernel.h"

#define LAYOUT_FILE "layout.txt"

typedef struct {
    const char *path; /* within the folder */
    const char *text;
} OutputFile;

/* What a folder is generated with, beyond the kernel. */
typedef struct {
    const char *kernel_file;
    bool benchmark;            /* the harness and its Makefile */
    bool validation;           /* whether `bench` validates unless told otherwise */
    double tolerance;          /* a relative error that it accepts beyond the rounding bound */
    bool initialization;       /* the original's `initialize_` functions */
    const char *strategy_name; /* of a shipped strategy, or NULL */
    const char *program;       /* the path of patus itself, for `make tune`; may be NULL */
    bool for_any_cpu;          /* no target was named, so `make tune` takes the best of the machine that it runs on */
} OutputOptions;

/* All files of the folder for a list of kernels of one target; the harness is for the first. The same input gives the
 * same bytes. */
GPtrArray *generate_files(const GPtrArray *kernels, const OutputOptions *options);
/* The text of a stencil or strategy, free of comments and of the way that it was saved. */
const char *canonical_text(Arena *arena, Location text);
/* A short hash of that, for tuning records. */
const char *fingerprint(Arena *arena, Location text);

/* Whether `write_folder` would leave alone every file that patus did not write. Reports the first that it would not. */
bool check_folder(const char *folder, const GPtrArray *files, Diagnostics *diag);
/* Writes all the files or, after reporting why, none. */
bool write_folder(const char *folder, const GPtrArray *files, Diagnostics *diag);
/* Deletes a folder and all that is in it. */
void remove_folder(const char *folder);
