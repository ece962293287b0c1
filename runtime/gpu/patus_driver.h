/* Part of the patus runtime: a run on a GPU, from its first step to its last. */
#ifndef PATUS_DRIVER_H
#define PATUS_DRIVER_H

#include "patus_passes.h"

static inline patus_status patus_driver_init(patus_driver *driver, const patus_plan *plan, const void *grids,
                                             const void *params, const patus_job *job, void *stream)
{
    patus_call *call = &driver->call;
    patus_device_problem[0] = 0;
    memset(call->invariants, 0, sizeof call->invariants);
    const patus_status status = patus_check_job(call, plan, grids, params, job);
    if (status != PATUS_OK)
        return status;
    const bool simplest = job->mode == PATUS_SIMPLEST || job->mode == PATUS_INITIALIZE;
    driver->queue = patus_queue_of(plan, stream);
    driver->shape = simplest ? patus_simplest_shape() : patus_shape_of(plan);
    driver->workspace = *patus_workspace_of(plan->kernel, grids);
    driver->compared = false;
    if (simplest || driver->shape.depth)
        call->form = job->mode == PATUS_INITIALIZE ? plan->kernel->initial : plan->kernel->forms[0];
    return driver->workspace ? PATUS_OK : PATUS_NOT_RESERVED;
}

/* Time tiles neither reduce nor leave the level before those that are kept. Where either is wanted, the last step of a
 * segment is a sweep. */
static inline void patus_drive(patus_driver *driver, patus_job *job)
{
    patus_call *call = &driver->call;
    const patus_kernel *kernel = call->kernel;
    const bool idle = patus_volume(&call->plan->boxes[0]) == 0, rotating = job->mode == PATUS_ROTATING;
    const bool ends_in_sweep = kernel->result_count || (rotating && job->steps > 1);
    if (job->mode == PATUS_INITIALIZE) {
        if (!idle)
            patus_sweep_step(driver, 1, NULL);
        return;
    }
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++) {
        const patus_box own = patus_own_cells(call, field);
        if (!idle && job->steps > 0)
            patus_wrap_levels(call, field, &own);
    }
    const long longest = patus_lesser(job->steps, kernel->go_on ? kernel->check_every : PATUS_FAR);
    const bool tiled =
        !idle && driver->shape.depth && longest > ends_in_sweep && patus_begin_passes(driver, job->steps);
    for (long steps; driver->queue.status == PATUS_OK && (steps = patus_next_segment(call, job));
         job->steps_done += steps) {
        const long first = job->first_step + job->steps_done, in_tiles = tiled ? steps - ends_in_sweep : 0;
        if (in_tiles)
            patus_take_passes(driver, first, in_tiles, rotating);
        for (long step = in_tiles; step < steps && !idle && driver->queue.status == PATUS_OK; step++) {
            patus_sweep_step(driver, first + step, step == steps - 1 ? job->results : NULL);
            patus_rotate(call, 1);
        }
        for (int i = 0; i < kernel->result_count && idle; i++)
            job->results[i] = patus_identity(kernel->reducers[i]);
    }
}

static inline patus_status patus_gpu_run(const patus_plan *plan, void *grids, const void *params, patus_mode mode,
                                         long first_step, long steps, void *results, void *stream)
{
    if (plan && plan->run)
        return plan->run(plan, grids, params, mode, first_step, steps, results, stream);
    patus_driver driver;
    patus_job job = {mode, first_step, steps, 0, {0}};
    const patus_status status = patus_driver_init(&driver, plan, grids, params, &job, stream);
    if (driver.call.problem)
        snprintf(patus_device_problem, sizeof patus_device_problem, "%s", driver.call.problem);
    if (status != PATUS_OK)
        return status;
    patus_drive(&driver, &job);
    if (driver.queue.status == PATUS_OK)
        patus_report(&driver.call, &job, grids, results);
    return driver.queue.status;
}

#endif
