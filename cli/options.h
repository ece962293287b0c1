/* The options of the commands that take a stencil. */
#pragma once

#include "codegen/output.h"

#include <stdlib.h>

enum { EXIT_USAGE = 2 };

typedef enum { FOR_GENERATE = 1, FOR_RUN = 2, FOR_TUNE = 4, FOR_CHECK = 8, FOR_EXPLAIN = 16 } Command;

/* A text is NULL where it was not given. */
typedef struct {
    Command command;
    GPtrArray *files, *assignments; /* the words that are not options: file names, and NAME=VALUE */
    const Target *target;
    char *arch, *strategy, *unroll, *tuning, *stencil_name, *include, *layout, *outdir;
    char *budget, *method;
    long steps, threads, seed; /* -1 if not given */
    char **inputs, **outputs;
    gboolean no_validate, resume, json, embedded;
    int fortran; /* -1 leaves it to the stencil */
    OutputOptions output;
} Options;

/* Parses a command line, whose first word is skipped. --help prints and exits. Returns false after reporting bad usage.
 */
bool parse_options(Options *options, Command command, int argc, char **argv, Diagnostics *diag);

/* Runs a command with its options, prints its diagnostics, and returns its exit status. */
int with_options(Command command, int argc, char **argv, int (*body)(const Options *, Diagnostics *));
/* Whether --layout is `auto`. */
bool chooses_layout(const Options *options);
