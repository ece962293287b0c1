/* Part of the patus runtime: what a call is asked to do, and what it hands back. */
#ifndef PATUS_JOB_H
#define PATUS_JOB_H

#include "patus_call.h"

#include <stdio.h>

typedef struct {
    patus_mode mode;
    long first_step, steps;
    long steps_done;
    double results[PATUS_RESULTS];
} patus_job;

static inline patus_status patus_check_job(patus_call *call, const patus_plan *plan, const void *grids,
                                           const void *params, const patus_job *job)
{
    patus_status status = patus_call_init(call, plan, grids, params);
    bool in_range =
        job->first_step >= 1 && job->steps >= 0 && (double)job->first_step + (double)job->steps <= PATUS_LARGEST;
    return status == PATUS_OK && !in_range ? PATUS_BAD_SIZE : status;
}

/* Whether a convergence test follows the steps done so far, and says to stop. */
static inline bool patus_has_converged(const patus_call *call, const patus_job *job)
{
    const patus_kernel *kernel = call->kernel;
    const long last_step = job->first_step - 1 + job->steps_done;
    return job->steps_done && last_step % kernel->check_every == 0 &&
           !kernel->go_on(call->plan->sizes, call->params, job->results, (double)last_step);
}

/* A segment is the steps up to the next convergence test. Returns the length of the next, or 0 if the job is done. */
static inline long patus_next_segment(const patus_call *call, const patus_job *job)
{
    const patus_kernel *kernel = call->kernel;
    const long left = job->steps - job->steps_done, last_step = job->first_step - 1 + job->steps_done;
    if (!kernel->go_on)
        return left;
    return patus_has_converged(call, job) ? 0
                                          : patus_lesser(left, kernel->check_every - last_step % kernel->check_every);
}

/* Hands the rotated buffers, the step count and the results to the interface's structs. */
static inline void patus_report(const patus_call *call, const patus_job *job, void *grids, void *results)
{
    const patus_kernel *kernel = call->kernel;
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++) {
        memcpy(patus_levels_of(grids, field), call->buffers + field->first_buffer,
               (size_t)field->levels * sizeof(void *));
        patus_mark_newest(grids, field);
    }
    if (results) {
        *PATUS_MEMBER(long, results, 0) = job->steps_done;
        const size_t bytes = (size_t)kernel->result_count * sizeof(double);
        memcpy(PATUS_MEMBER(double, results, sizeof(long)), job->results, bytes);
        if (kernel->go_on) {
            const long converged = patus_has_converged(call, job);
            memcpy(PATUS_MEMBER(char, results, sizeof(long) + bytes), &converged, sizeof converged);
        }
    }
}

/* The original's interface has no status, and going on would give wrong results, so an error ends the program. */
static inline void patus_give_up(const char *name, patus_status status, const char *problem)
{
    fprintf(stderr, "%s: %s\n", name, problem ? problem : patus_status_text(status));
    exit(EXIT_FAILURE);
}

#endif
