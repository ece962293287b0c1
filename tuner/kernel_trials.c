#include "tuner/kernel_trials.h"

#include "codegen/gpu/mapping.h"
#include "tuner/model/tiling.h"
#include "tuner/ranks.h"

#include <math.h>

static const double SECONDS_FOR_A_FINALIST = 0.3;
static const double HOPELESS = 1.5; /* times the best cost */
static const double WINDOW_SECONDS = 0.15, WINDOW_IF_LONGER = 0.25;

/* After so many steps, a run repeats itself: a pass over the grids or, between ranks, a round. */
static long period_of(const Problem *problem, const int *config)
{
    return problem->ranks > 1 ? cuts_for(problem, config, NULL)->halo : config_depth(problem, config);
}

/* Doubling, so that few different references are needed. */
long steps_to_validate(const Problem *problem, const int *config)
{
    const Stencil *stencil = problem->kernel->stencil;
    long steps = 6, needed = MAX(period_of(problem, config), stencil->go_on ? MIN(stencil->check_every, 100) : 0) + 1;
    while (steps < needed)
        steps *= 2;
    return MIN(steps, problem->steps);
}

/* Returns the answer in the reply. `rest` ends the request. */
static char *request(KernelTrials *trials, const char *verb, long number, const int *const *configs, int count,
                     const char *rest, double time_limit, GError **error)
{
    g_autoptr(GString) text = g_string_new(verb);
    g_string_append_printf(text, " %ld", number);
    for (int k = 0; k < count; k++)
        for (int i = 0; i < config_length(trials->problem->kernel); i++)
            g_string_append_printf(text, " %d", configs[k][i]);
    g_string_append_printf(text, " %d %s", count ? config_threads(trials->problem, configs[0]) : 0, rest);
    g_autofree char *reply = child_server_request(trials->server, text->str, time_limit, error);
    if (!reply || !g_str_has_prefix(reply, "ok")) {
        if (reply)
            g_set_error(error, CHILD_ERROR, CHILD_ERROR_FAILED, "%s %s", *verb == 'c' ? "validation" : "the run",
                        reply);
        return NULL;
    }
    char *answer;
    trials->kernel_seconds += g_ascii_strtod(reply + 2, &answer);
    return g_strdup(answer);
}

bool ask_device(KernelTrials *trials, Gpu *gpu, double time_limit, GError **error)
{
    g_autofree char *reply = request(trials, "device", 0, NULL, 0, "", time_limit, error);
    if (!reply)
        return false;
    char *rest;
    gpu->shared_bytes = strtol(reply, &rest, 10);
    gpu->threads = strtol(rest, &rest, 10);
    gpu->multiprocessors = strtol(rest, &rest, 10);
    g_strlcpy(gpu->name, g_strstrip(rest), sizeof gpu->name);
    return true;
}

static void prepare(const int *const *configs, int count, double time_limit, void *data)
{
    g_free(request(data, "prepare", count, configs, count, "", time_limit, NULL));
}

static bool time_steps(KernelTrials *trials, const int *config, long steps, double best, double window,
                       double time_limit, double *cost, GError **error)
{
    char hopeless[G_ASCII_DTOSTR_BUF_SIZE], most[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_dtostr(hopeless, sizeof hopeless, isfinite(best) ? HOPELESS * best * (double)steps : 0);
    g_autofree char *limits = g_strjoin(" ", hopeless, g_ascii_dtostr(most, sizeof most, window), NULL);
    g_autofree char *reply = request(trials, "time", steps, &config, 1, limits, time_limit, error);
    if (!reply)
        return false;
    char *rest;
    double seconds = g_ascii_strtod(reply, &rest);
    *cost = seconds / g_ascii_strtod(rest, NULL);
    trials->seconds_per_step = trials->seconds_per_step ? MIN(trials->seconds_per_step, *cost) : *cost;
    return true;
}

/* One pass stands for the run, and a window for a long pass. Threads that are not in a pipeline get no window, since
 * one of them could skip all of its share. */
static bool measure(const int *config, double time_limit, double best, double *cost, void *data, GError **error)
{
    KernelTrials *trials = data;
    long steps = trials->problem->steps, depth = period_of(trials->problem, config);
    /* On a GPU, levels may go to spare buffers in one pass and come back in the next. */
    long passes = trials->problem->kernel->mapping ? 2 : 1;
    steps = MIN(steps, depth >= 3 ? passes * depth : 4);
    bool windowed = MIN(depth, steps) >= 3 && trials->seconds_per_step * (double)steps > WINDOW_IF_LONGER;
    return time_steps(trials, config, steps, best, windowed ? WINDOW_SECONDS : 0, time_limit, cost, error);
}

static bool measure_final(const int *config, double time_limit, double *cost, void *data, GError **error)
{
    KernelTrials *trials = data;
    long depth = period_of(trials->problem, config);
    double passes =
        trials->seconds_per_step ? ceil(SECONDS_FOR_A_FINALIST / trials->seconds_per_step / (double)depth) : 1;
    return time_steps(trials, config, (long)MIN((double)trials->problem->steps, passes * (double)depth), INFINITY, 0,
                      time_limit, cost, error);
}

static bool validate(const int *config, double time_limit, void *data, GError **error)
{
    KernelTrials *trials = data;
    g_autofree char *reply =
        request(trials, "check", steps_to_validate(trials->problem, config), &config, 1, "", time_limit, error);
    return reply;
}

/* A launcher that is killed leaves its files and shared memory behind. The harness ends without a reply. */
void end_trials(KernelTrials *trials)
{
    enum { SECONDS_TO_END = 10 };
    if (trials->server && trials->problem->ranks && child_server_runs(trials->server))
        g_free(child_server_request(trials->server, "quit", SECONDS_TO_END, NULL));
    g_clear_pointer(&trials->server, child_server_free);
}

SearchCallbacks kernel_callbacks(KernelTrials *trials)
{
    const Mapping *mapping = trials->problem->kernel->mapping;
    return (SearchCallbacks){.measure = measure,
                             .validate = validate,
                             .measure_final = measure_final,
                             .prepare = mapping && mapping->stream ? prepare : NULL,
                             .batch = trials->problem->threads,
                             .data = trials};
}
