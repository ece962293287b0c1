#include "tuner/child.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "tuner/clock.h"
#include "tuner/process.h"

static const ChildOptions *or_defaults(const ChildOptions *options)
{
    static const ChildOptions defaults = {0};
    return options ? options : &defaults;
}

static bool check_exit(const Process *process, GError **error)
{
    if (process->wait_status != 0)
        process_explain_exit(process, error);
    return process->wait_status == 0;
}

static ChildResult result_of(const Process *process)
{
    if (!process)
        return (ChildResult){g_strdup(""), g_strdup(""), -1};
    int status = process->wait_status;
    return (ChildResult){g_strdup(process->output.text->str), g_strdup(process->errors.text->str),
                         WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)};
}

bool child_run(const char *const *argv, const ChildOptions *options, double time_limit, ChildResult *result,
               GError **error)
{
    double deadline = clock_now() + time_limit;
    options = or_defaults(options);
    g_autoptr(Process) process = process_start(argv, options, false, error);
    bool good = process != NULL;
    while (good && !process->exited)
        good = process_wait(&process, 1, options, deadline, error);
    if (result)
        *result = result_of(process);
    return good && check_exit(process, error);
}

void child_result_clear(ChildResult *result)
{
    g_clear_pointer(&result->output, g_free);
    g_clear_pointer(&result->errors, g_free);
}

/* Removes the processes that have exited; false if one of them failed. */
static bool retire(GPtrArray *running, GError **error)
{
    for (guint i = running->len; i-- > 0;) {
        const Process *process = running->pdata[i];
        if (!process->exited)
            continue;
        if (!check_exit(process, error))
            return false;
        g_ptr_array_remove_index(running, i);
    }
    return true;
}

bool child_run_all(const GPtrArray *commands, int jobs, const ChildOptions *options, double time_limit, GError **error)
{
    double deadline = clock_now() + time_limit;
    options = or_defaults(options);
    g_autoptr(GPtrArray) running = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    for (guint next = 0; next < commands->len || running->len > 0;) {
        if (next < commands->len && (int)running->len < MAX(jobs, 1)) {
            Process *process = process_start(commands->pdata[next++], options, false, error);
            if (!process)
                return false;
            g_ptr_array_add(running, process);
        } else if (!process_wait((Process **)running->pdata, (int)running->len, options, deadline, error) ||
                   !retire(running, error)) {
            return false;
        }
    }
    return true;
}

struct ChildServer {
    char **argv;
    ChildOptions options; /* owns its strings */
    Process *process;     /* NULL unless it is ready */
};

ChildServer *child_server_new(const char *const *argv, const ChildOptions *options)
{
    options = or_defaults(options);
    ChildServer *server = g_new0(ChildServer, 1);
    server->argv = g_strdupv((char **)argv);
    server->options = (ChildOptions){
        .folder = g_strdup(options->folder),
        .environment = (const char *const *)g_strdupv((char **)options->environment),
        .stop = options->stop,
    };
    return server;
}

static void stop_server(ChildServer *server)
{
    g_clear_pointer(&server->process, process_free);
}

/* Waits a moment for the server; stops it and fails if it has exited or is out of time. */
static bool await_server(ChildServer *server, double deadline, GError **error)
{
    if (server->process->exited)
        process_explain_exit(server->process, error);
    else if (process_wait(&server->process, 1, &server->options, deadline, error))
        return true;
    stop_server(server);
    return false;
}

static char *receive_line(ChildServer *server, double deadline, GError **error)
{
    GString *output = server->process->output.text;
    const char *end;
    while (!(end = strchr(output->str, '\n')))
        if (!await_server(server, deadline, error))
            return NULL;
    char *line = g_strndup(output->str, end - output->str);
    g_string_erase(output, 0, end + 1 - output->str);
    return line;
}

/* A server that has died cannot be written to; waiting for its reply then tells why. */
static bool send_line(ChildServer *server, const char *request, double deadline, GError **error)
{
    g_autofree char *line = g_strconcat(request, "\n", NULL);
    for (const char *rest = line; *rest;) {
        ssize_t sent = send(server->process->input, rest, strlen(rest), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            rest += sent;
        else if (errno != EAGAIN)
            break;
        else if (!await_server(server, deadline, error))
            return false;
    }
    return true;
}

/* Lines before "ready" are skipped, since launchers and drivers print banners. */
bool child_server_start(ChildServer *server, double time_limit, GError **error)
{
    if (server->process)
        return true;
    double deadline = clock_now() + time_limit;
    server->process = process_start((const char *const *)server->argv, &server->options, true, error);
    while (server->process) {
        g_autofree char *line = receive_line(server, deadline, error);
        if (line && g_str_equal(line, "ready"))
            return true;
    }
    return false;
}

bool child_server_runs(const ChildServer *server)
{
    return server->process;
}

char *child_server_request(ChildServer *server, const char *request, double time_limit, GError **error)
{
    double deadline = clock_now() + time_limit;
    if (!child_server_start(server, time_limit, error))
        return NULL;
    g_string_truncate(server->process->errors.text, 0);
    return send_line(server, request, deadline, error) ? receive_line(server, deadline, error) : NULL;
}

void child_server_free(ChildServer *server)
{
    if (!server)
        return;
    stop_server(server);
    g_strfreev(server->argv);
    g_strfreev((char **)server->options.environment);
    g_free((char *)server->options.folder);
    g_free(server);
}
