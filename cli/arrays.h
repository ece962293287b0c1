/* The files of --in and --out. */
#pragma once

#include "cli/job.h"
#include "runtime/harness/npy.h"

typedef struct {
    const Argument *grid;
    const char *level; /* as given, or NULL for all */
    const char *path;
    const char *draft; /* where an output is written until the run has succeeded */
    npy_header header;
} ArrayFile;

/* Reads the inputs' headers, and takes from their shapes the sizes that were not given. NULL after an error. */
GPtrArray *open_inputs(Job *job);
/* Whether the inputs have their grids' shapes, once the job is settled. */
bool check_shapes(Job *job, const GPtrArray *inputs);
/* Makes a draft beside each output, which goes away with the job's arena. NULL after an error. */
GPtrArray *open_outputs(Job *job);
/* Puts the drafts in the outputs' places. */
bool commit_outputs(Job *job, const GPtrArray *outputs);
