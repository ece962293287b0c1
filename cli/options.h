/* The options of all commands. */
#pragma once

#include "codegen/output.h"
#include "tuner/search/driver.h"

#include <stdlib.h>

enum { EXIT_USAGE = 2 };

typedef enum {
    FOR_GENERATE = 1,
    FOR_RUN = 2,
    FOR_TUNE = 4,
    FOR_CHECK = 8,
    FOR_EXPLAIN = 16,
    FOR_REPORT = 32,
    FOR_AUTOTUNE = 64
} Command;

/* A text is NULL where it was not given. */
typedef struct {
    Command command;
    GPtrArray *files, *assignments; /* the words that are not options: file names, and NAME=VALUE */
    const Target *target;
    char *arch, *strategy, *unroll, *tuning, *stencil_name, *include, *layout, *outdir;
    char *budget, *method, *timeout;
    long steps, threads, ranks, seed; /* -1 if not given */
    double latency, bandwidth, rate;  /* likewise */
    char **inputs, **outputs;
    gboolean no_validate, resume, json, embedded, mpi;
    gboolean no_measure, help;
    int fortran; /* -1 leaves it to the stencil */
    OutputOptions output;
} Options;

/* Parses a command line, whose first word is skipped, runs the command, prints its diagnostics, and returns its exit
 * status. */
int with_options(Command command, int argc, char **argv, int (*body)(const Options *, Diagnostics *));
/* The GOptionEntry of each option that a command's help shows. */
GPtrArray *listed_options(Arena *arena, Command command);
/* Reads --method, --seed and --budget, for which `otherwise` stands in unless it is NULL. */
bool read_search_settings(const Options *options, const char *otherwise, SearchSettings *settings, Diagnostics *diag);
/* Whether --layout is `auto`. */
bool chooses_layout(const Options *options);
