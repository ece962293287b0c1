/* What every command starts from: a compiled kernel, and the values that the command line gives it. */
#pragma once

#include "cli/options.h"
#include "dsl/syntax/syntax.h"
#include "tuner/kernel_trials.h"
#include "tuner/ranks.h"
#include "tuner/record.h"

typedef struct {
    const Options *options;
    Diagnostics *diag;
    Arena *arena;
    Stencil *stencil;
    Kernel *kernel;
    OutputOptions output;
    const Record *record;    /* that the config comes from, or NULL */
    const Strategy *forgone; /* the default strategy, if the stencil forbids it */
    Machine machine;
    Problem problem;
    Space *space;
    const patus_cuts *cuts; /* with ranks, those of the kernel's config */

    long *sizes;
    bool *sized;
    double *params; /* NaN where there is neither a value nor a default */
    bool *given;
    bool misused; /* an error was one of usage */
} Job;

/* load.c */
/* The stencils of a file: all, or the one that --stencil-name picks. NULL after an error. */
GPtrArray *parse_file(const Options *options, const char *path, Diagnostics *diag);
/* Checks a stencil with the header of --include. */
Stencil *load_stencil(const Options *options, const Node *node, Diagnostics *diag);
/* Compiles it for --arch, with the layout of --layout. */
Kernel *load_kernel(const Options *options, Stencil *stencil, Diagnostics *diag);
/* A shipped strategy or a file. */
const Source *strategy_source(const char *name, Diagnostics *diag);
/* Compiles a stencil, or with no `node` that of the command's file, and reads NAME=VALUE. */
bool job_open(Job *job, const Options *options, const Node *node, Diagnostics *diag);
/* The status to exit with after an error. */
int job_failure(const Job *job);
/* The output folder. */
const char *job_folder(const Job *job);

/* values.c */
bool read_assignments(Job *job);
/* Checks the sizes and params, and completes the kernel's config. Sizes that are missing are an error if `need_sizes`;
 * otherwise typical ones stand in for them. */
bool job_settle(Job *job, bool need_sizes);
/* Works out the pitches of the kernel's grids, and checks that so many copies of them fit the memory. */
bool job_lay_out(Job *job, int copies);
/* The points in the domain, and a region's cells along an axis. */
double job_points(const Job *job);
double job_length(const Job *job, const Region *region, int axis);

/* harness.c */
/* Builds and starts a harness that answers requests; with `variants`, for any config. NULL after an error. */
ChildServer *serve_job(Job *job, bool variants, double time_limit, const volatile sig_atomic_t *stop);
/* The variables that pin a harness's threads, ending with NULL. */
const char *const *harness_environment(const Job *job);
/* The words that give a harness the job's sizes, params and threads, after its program and any launcher.
 * NULL after an error. */
GPtrArray *harness_words(const Job *job, const char *program);
