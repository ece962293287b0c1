#define _POSIX_C_SOURCE 200809L
#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

double harness_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool harness_set_up(harness_bench *bench, long *steps)
{
    if (!harness_agree(bench, harness_plan(bench, steps)))
        return false;
    bench->allocations += !bench->grids;
    return bench->grids || harness_agree(bench, harness_allocate(bench));
}

bool harness_time(harness_bench *bench, long steps, double least, double *seconds)
{
    long taken = 0;
    *seconds = INFINITY;
    harness_agree(bench, true); /* so that all ranks start together */
    const double begun = harness_now();
    /* A GPU loads a kernel when it is first launched. */
    for (int runs = 0; runs <= (harness.kernel->gpu && least > 0) || harness_most(harness_now() - begun) < least;
         runs++) {
        double start = harness_now();
        if (!harness_run(bench, PATUS_TUNED, steps))
            return false;
        double time = harness_most(bench->seconds > 0 ? bench->seconds : harness_now() - start);
        /* A run that goes on from a converged one stops sooner, so runs are compared step for step. */
        if (!isfinite(*seconds) || time * (double)taken < *seconds * (double)bench->results.steps) {
            *seconds = time;
            taken = bench->results.steps;
        }
    }
    bench->results.steps = taken;
    return true;
}

int harness_config_place(int index)
{
    const int tunables = harness.kernel->tunable_count;
    return index < tunables       ? PATUS_TUNABLES + index
           : index < tunables + 2 ? PATUS_UNROLL + index - tunables
                                  : 1 + index;
}

/* Library functions are slow on infinities and NaNs, so grids that have blown up are not fit for timing. */
static bool has_blown_up(harness_bench *bench)
{
    for (int field = 0; field < harness.kernel->field_count; field++) {
        const patus_layout *layout = harness_layout(bench, field);
        long middle[PATUS_MAX_AXES];
        for (int axis = 0; axis < PATUS_MAX_AXES; axis++)
            middle[axis] = (layout->low[axis] + layout->high[axis]) / 2;
        const long index = patus_offset(layout, middle);
        if (harness.kernel->fields[field].written && patus_span(layout) &&
            harness_move(bench, field, 0, index, index + 1, false) &&
            !isfinite(harness_get(harness_buffer(bench, field, 0), harness_element_bytes(field), index)))
            return true;
    }
    return false;
}

static char *read_config(char *text, int *config)
{
    for (int i = 0; harness.config_names[i]; i++)
        config[harness_config_place(i)] = (int)strtol(text, &text, 10);
    return text;
}

static bool prepare(harness_bench *bench, char *text, long count)
{
    enum { MOST_CONFIGS = 64, STRIDE = 64 };
    static int configs[MOST_CONFIGS * STRIDE];
    count = patus_lesser(count, MOST_CONFIGS);
    for (long i = 0; i < count; i++)
        text = read_config(text, configs + i * STRIDE);
    harness_prepare(bench, configs, (int)count, STRIDE);
    return true;
}

static bool answer(harness_bench *bench, char *request, char *reply, size_t bytes)
{
    char *rest = request + strcspn(request, " ");
    long steps = strtol(rest, &rest, 10), own_steps;
    if (strncmp(request, "device", 6) == 0)
        return harness_describe_device(bench, reply, bytes);
    if (strncmp(request, "prepare", 7) == 0)
        return prepare(bench, rest, steps);
    rest = read_config(rest, bench->config);
    bench->config[PATUS_THREADS] = (int)strtol(rest, &rest, 10);
    bench->hopeless_seconds = strtod(rest, &rest);
    bench->window_seconds = strtod(rest, NULL);
    const int allocations = bench->allocations;
    if (!harness_set_up(bench, &own_steps) || (bench->allocations != allocations && !harness_fill(bench, 0)))
        return false;
    if (strncmp(request, "check", 5) == 0)
        return harness_check_arithmetic(bench) && harness_check_schedule(bench, steps);
    double seconds;
    return (!harness_on_any_rank(has_blown_up(bench)) || harness_fill(bench, 0)) &&
           harness_time(bench, steps, 0.02, &seconds) &&
           snprintf(reply, bytes, "%.9g %ld", seconds, bench->results.steps) > 0;
}

/* The first rank reads for all. */
static bool next_request(const harness_bench *bench, char *request, int bytes)
{
    if (bench->rank == 0 && !(fflush(stdout) == 0 && fgets(request, bytes, stdin)))
        strcpy(request, "quit");
    harness_broadcast(request, (size_t)bytes);
    return strncmp(request, "quit", 4) != 0;
}

void harness_serve(harness_bench *bench)
{
    static char request[1 << 16];
    puts("ready");
    while (next_request(bench, request, sizeof request)) {
        char reply[256] = "";
        bench->busy_seconds = 0;
        if (answer(bench, request, reply, sizeof reply))
            printf("ok %.6f %s\n", bench->busy_seconds, reply);
        else
            printf("failed %.*s\n", (int)strcspn(bench->problem, "\n"), bench->problem);
    }
}
