/* How a job's harness is started. */
#include "cli/job.h"

#include "cli/ranks.h"
#include "dsl/ir/print.h"
#include "tuner/build.h"

#include <math.h>

GPtrArray *harness_words(const Job *job, const char *program)
{
    Arena *arena = job->arena;
    GPtrArray *words = job->problem.ranks ? launcher_words(job) : arena_list(arena);
    if (!words)
        return NULL;
    APPEND(words, program);
    for (guint i = 0; i < job->stencil->sizes->len; i++)
        APPEND(words, arena_printf(arena, "%ld", job->sizes[i]));
    for (int i = 0; i < job->stencil->param_count; i++)
        if (!isnan(job->params[i]))
            APPEND(words, arena_printf(arena, "%s=%s", param_text(job->stencil, i),
                                       number_text(arena, TYPE_DOUBLE, job->params[i])));
    APPEND(words, arena_printf(arena, "--threads=%d", job->problem.threads));
    APPEND(words, arena_printf(arena, "--steps=%ld", job->problem.steps));
    return words;
}

/* Fewer threads than cores are left to the system, which knows what else is running. So is a user's own choice. */
const char *const *harness_environment(const Job *job)
{
    const Machine *machine = &job->machine;
    if (job->problem.ranks)
        return launcher_environment(job);
    const bool pins = *machine->places && job->problem.threads >= machine->cores &&
                      job->problem.threads <= machine->hardware_threads && !job->kernel->mapping &&
                      !g_getenv("OMP_PLACES") && !g_getenv("OMP_PROC_BIND");
    const char *variables[] = {pins ? arena_printf(job->arena, "OMP_PLACES=%s", machine->places) : NULL,
                               "OMP_PROC_BIND=close", NULL};
    return arena_copy(job->arena, variables, sizeof variables);
}

ChildServer *serve_job(Job *job, bool variants, double time_limit, const volatile sig_atomic_t *stop)
{
    const double deadline = clock_now() + time_limit;
    OutputOptions output = job->output;
    output.benchmark = true;
    const char *program =
        build_harness(job->kernel, &output, variants, job->machine.cores, time_limit, stop, job->diag);
    GPtrArray *words = program ? harness_words(job, program) : NULL;
    if (!words)
        return NULL;
    APPEND(words, "--serve");
    APPEND(words, NULL);
    g_autoptr(ChildServer) server = child_server_new(
        (const char *const *)words->pdata, &(ChildOptions){.environment = harness_environment(job), .stop = stop});
    GError *error = NULL;
    return child_server_start(server, deadline - clock_now(), &error) || report_gerror(job->diag, error)
               ? g_steal_pointer(&server)
               : NULL;
}
