/* Child processes, started from argument vectors and never through a shell. Neither a child nor its process
 * group outlives patus, however patus ends. A `time_limit` is in seconds and may be INFINITY. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

#define CHILD_ERROR g_quark_from_static_string("patus-child-error")
typedef enum { CHILD_ERROR_START, CHILD_ERROR_FAILED, CHILD_ERROR_TIMEOUT, CHILD_ERROR_STOPPED } ChildError;

/* Every field may be left zero, and NULL stands for all of them being so. */
typedef struct {
    const char *folder;                /* where the child runs; a relative program path starts here */
    const char *const *environment;    /* further "NAME=VALUE" strings, ending with NULL */
    const volatile sig_atomic_t *stop; /* once non-zero, waiting ends and the child is killed */
} ChildOptions;

typedef struct {
    char *output, *errors; /* the last few megabytes of standard output and standard error */
    int status;            /* the exit status; 128 plus the signal that ended it; -1 if it never started */
} ChildResult;

/* Runs one command, and fails unless it exits with 0; the error then quotes the end of what it printed.
 * Either way it fills `result`, if that is not NULL, and the caller clears it. */
bool child_run(const char *const *argv, const ChildOptions *options, double time_limit, ChildResult *result,
               GError **error);

/* Frees what a result holds. */
void child_result_clear(ChildResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChildResult, child_result_clear)

/* Runs `commands`, an array of argument vectors, `jobs` at a time and all within one time limit.
 * The first to fail ends the others, and the error quotes what it printed. */
bool child_run_all(const GPtrArray *commands, int jobs, const ChildOptions *options, double time_limit, GError **error);

/* A long-lived child that prints the line "ready", and then one line for each line that it reads. */
typedef struct ChildServer ChildServer;

/* Describes a server, copying the arguments and options, without starting it. */
ChildServer *child_server_new(const char *const *argv, const ChildOptions *options);

/* Starts the server unless it is running, and waits until it is ready. */
bool child_server_start(ChildServer *server, double time_limit, GError **error);

/* Whether it has been started, and has not been seen to end. */
bool child_server_runs(const ChildServer *server);

/* Starts the server if need be, sends a line and returns the reply as a new string, both without a newline.
 * After a crash or a hang it returns NULL, naming the signal and quoting standard error; the next call restarts. */
char *child_server_request(ChildServer *server, const char *request, double time_limit, GError **error);

/* Kills the server and frees it. */
void child_server_free(ChildServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChildServer, child_server_free)
