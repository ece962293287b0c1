/* One running child with its process group and what it has printed: the part that child.h is built on. */
#pragma once

#include "tuner/child.h"

typedef struct {
    int descriptor; /* -1 once it has ended */
    GString *text;
} Stream;

typedef struct {
    char *program;
    GPid id;
    GPid guardian; /* leads the process group */
    int lifeline;  /* when this closes, the guardian kills the group */
    int input;     /* a socket to its standard input, or -1 */
    Stream output, errors;
    bool exited;
    int wait_status;
} Process;

/* Starts a command; without `with_input`, it reads nothing. */
Process *process_start(const char *const *argv, const ChildOptions *options, bool with_input, GError **error);

/* Waits a moment for any of the processes to print or to exit. Once the deadline has come or the stop flag is set,
 * it kills the first and fails. */
bool process_wait(Process *const *processes, int count, const ChildOptions *options, double deadline, GError **error);

/* Says how an exited process ended, and quotes what it printed. */
void process_explain_exit(const Process *process, GError **error);

/* Kills what is left of the process group, and frees the process. */
void process_free(Process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_free)
