#include "tuner/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tuner/clock.h"

enum { KEPT_BYTES = 2 << 20, QUOTED_BYTES = 4000, POLL_MILLISECONDS = 20 };

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static int reap(GPid id)
{
    int status = 0;
    while (waitpid(id, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

/* The kernel's parent-death signal reaches a child but not the child's children, such as a compiler's passes.
 * So each group is led by a process that only waits for patus to go. It also keeps the group's id from being reused. */
static G_GNUC_NORETURN void guard_group(const int lifeline[2])
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    close(lifeline[1]);
    char byte;
    if (setpgid(0, 0) == 0 && read(lifeline[0], &byte, 1) <= 0)
        kill(0, SIGKILL);
    _exit(1);
}

static bool start_guardian(Process *process)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        return false;
    process->guardian = fork();
    if (process->guardian == 0)
        guard_group(lifeline);
    close(lifeline[0]);
    process->lifeline = lifeline[1];
    return process->guardian > 0 && setpgid(process->guardian, process->guardian) == 0;
}

static void join_group(void *data)
{
    const Process *process = data;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (setpgid(0, process->guardian) != 0)
        _exit(127);
}

static bool open_stream(Stream *stream, int *far_end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    stream->descriptor = ends[0];
    *far_end = ends[1];
    return fcntl(stream->descriptor, F_SETFL, O_NONBLOCK) == 0;
}

/* Unlike a pipe, a socket can be written to without a SIGPIPE when its reader has died. */
static bool open_input(Process *process, int *far_end)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    process->input = ends[0];
    *far_end = ends[1];
    return true;
}

static char **extend_environment(const char *const *additions)
{
    char **environment = g_get_environ();
    for (const char *const *addition = additions; addition && *addition; addition++) {
        g_auto(GStrv) parts = g_strsplit(*addition, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], true);
    }
    return environment;
}

static bool spawn(Process *process, const char *const *argv, const ChildOptions *options, const int far_ends[3],
                  GError **error)
{
    g_auto(GStrv) environment = extend_environment(options->environment);
    g_autoptr(GError) cause = NULL;
    if (g_spawn_async_with_fds(options->folder, (char **)argv, environment,
                               G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD, join_group, process,
                               &process->id, far_ends[0], far_ends[1], far_ends[2], &cause))
        return true;
    const char *reason = cause->code == G_SPAWN_ERROR_NOENT   ? g_strerror(ENOENT)
                         : cause->code == G_SPAWN_ERROR_ACCES ? g_strerror(EACCES)
                                                              : cause->message;
    g_set_error(error, CHILD_ERROR, CHILD_ERROR_START, "cannot run %s: %s", argv[0], reason);
    return false;
}

Process *process_start(const char *const *argv, const ChildOptions *options, bool with_input, GError **error)
{
    Process *process = g_new(Process, 1);
    *process = (Process){
        .program = g_strdup(argv[0]),
        .lifeline = -1,
        .input = -1,
        .output = {-1, g_string_new(NULL)},
        .errors = {-1, g_string_new(NULL)},
    };
    signal(SIGCHLD, SIG_DFL); /* were it inherited as ignored, exit statuses would be lost */
    int far_ends[3] = {-1, -1, -1};
    bool prepared = start_guardian(process) && (!with_input || open_input(process, &far_ends[0])) &&
                    open_stream(&process->output, &far_ends[1]) && open_stream(&process->errors, &far_ends[2]);
    if (!prepared)
        g_set_error(error, CHILD_ERROR, CHILD_ERROR_START, "cannot run %s: %s", argv[0], g_strerror(errno));
    bool started = prepared && spawn(process, argv, options, far_ends, error);
    for (size_t i = 0; i < G_N_ELEMENTS(far_ends); i++)
        close_descriptor(&far_ends[i]);
    if (started)
        return process;
    process_free(process);
    return NULL;
}

/* Reads what is there, but not for ever if the child floods the pipe. */
static void drain(Stream *stream)
{
    char buffer[1 << 16];
    for (int reads = 0; reads < 32 && stream->descriptor >= 0; reads++) {
        ssize_t length = read(stream->descriptor, buffer, sizeof buffer);
        if (length < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (length <= 0)
            close_descriptor(&stream->descriptor);
        for (ssize_t i = 0; i < length; i++)
            g_string_append_c(stream->text, buffer[i] ? buffer[i] : '?');
    }
    if (stream->text->len > 2 * (gsize)KEPT_BYTES)
        g_string_erase(stream->text, 0, (gssize)stream->text->len - KEPT_BYTES);
}

/* Looks for the exit first, so that nothing printed before it is missed. */
static void update(Process *process)
{
    if (!process->exited)
        process->exited = waitpid(process->id, &process->wait_status, WNOHANG) != 0;
    drain(&process->output);
    drain(&process->errors);
}

static void kill_group(Process *process)
{
    if (process->guardian > 0)
        kill(-process->guardian, SIGKILL);
    if (process->id > 0 && !process->exited) {
        kill(process->id, SIGKILL); /* it may have left the group */
        process->wait_status = reap(process->id);
        process->exited = true;
    }
}

/* A compiler's first message matters most, and a program's last, so a long text loses its middle. */
static void quote_output(GString *message, const Process *process)
{
    const GString *source = process->errors.text->len ? process->errors.text : process->output.text;
    g_autoptr(GString) text = g_string_new(source->str);
    if (text->len > QUOTED_BYTES) {
        g_string_erase(text, QUOTED_BYTES / 2, (gssize)text->len - QUOTED_BYTES);
        g_string_insert(text, QUOTED_BYTES / 2, "\n[...]\n");
    }
    g_autofree char *valid = g_strchomp(g_utf8_make_valid(text->str, -1));
    if (*valid)
        g_string_append_printf(message, ":\n%s", valid);
}

static void explain(const Process *process, ChildError code, const char *what, GError **error)
{
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "%s %s", process->program, what);
    quote_output(message, process);
    g_set_error_literal(error, CHILD_ERROR, code, message->str);
}

static char *describe_signal(int number)
{
    static const char *const names[NSIG] = {
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGILL] = "SIGILL",
        [SIGINT] = "SIGINT",   [SIGKILL] = "SIGKILL", [SIGSEGV] = "SIGSEGV", [SIGTERM] = "SIGTERM",
    };
    if (number < NSIG && names[number])
        return g_strdup_printf("was killed by %s (%s)", names[number], g_strsignal(number));
    return g_strdup_printf("was killed by signal %d (%s)", number, g_strsignal(number));
}

void process_explain_exit(const Process *process, GError **error)
{
    int status = process->wait_status;
    g_autofree char *what = WIFSIGNALED(status) ? describe_signal(WTERMSIG(status))
                                                : g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    explain(process, CHILD_ERROR_FAILED, what, error);
}

/* An exit wakes poll() only by closing the pipes, and it can be collected a little later: hence the short nap. */
static void await_output(Process *const *processes, int count, double seconds_left)
{
    struct pollfd *watched = g_new0(struct pollfd, 2 * count);
    int milliseconds = (int)fmin(ceil(seconds_left * 1000), POLL_MILLISECONDS);
    for (int i = 0; i < count; i++) {
        watched[2 * i] = (struct pollfd){.fd = processes[i]->output.descriptor, .events = POLLIN};
        watched[2 * i + 1] = (struct pollfd){.fd = processes[i]->errors.descriptor, .events = POLLIN};
        if (watched[2 * i].fd < 0 && watched[2 * i + 1].fd < 0)
            milliseconds = 1;
    }
    poll(watched, 2 * (nfds_t)count, milliseconds);
    g_free(watched);
}

bool process_wait(Process *const *processes, int count, const ChildOptions *options, double deadline, GError **error)
{
    bool stopped = options->stop && *options->stop;
    double seconds_left = deadline - clock_now();
    if (stopped || seconds_left <= 0) {
        kill_group(processes[0]);
        update(processes[0]);
        explain(processes[0], stopped ? CHILD_ERROR_STOPPED : CHILD_ERROR_TIMEOUT,
                stopped ? "was interrupted" : "timed out", error);
        return false;
    }
    await_output(processes, count, seconds_left);
    for (int i = 0; i < count; i++)
        update(processes[i]);
    return true;
}

void process_free(Process *process)
{
    kill_group(process);
    close_descriptor(&process->lifeline);
    if (process->guardian > 0)
        reap(process->guardian);
    close_descriptor(&process->input);
    close_descriptor(&process->output.descriptor);
    close_descriptor(&process->errors.descriptor);
    g_string_free(process->output.text, true);
    g_string_free(process->errors.text, true);
    g_free(process->program);
    g_free(process);
}
