/* Part of the patus runtime: a run from its first step to its last. */
#ifndef PATUS_RUN_H
#define PATUS_RUN_H

#include "patus_job.h"
#include "patus_tiles.h"

static inline void patus_sweep_stages(patus_worker *worker, long step)
{
    const patus_form *form = worker->call.form;
    for (const patus_stage *stage = form->stages; stage < form->stages + form->stage_count; stage++) {
        patus_box share = patus_share(patus_stage_box(&worker->call, stage), worker->thread, worker->threads);
        patus_sweep_stage(worker, stage, step, &share);
        patus_barrier(worker);
    }
}

/* Fills the halos of periodic axes, and finds the fields that can do with a buffer fewer. Those are the ones whose
 * levels have equal borders, so that it makes no difference which buffer a level is in. */
static inline void patus_look_at_halos(patus_worker *worker, bool may_overwrite)
{
    const patus_call *call = &worker->call;
    bool agreed[PATUS_FIELDS] = {false};
    for (int i = 0; i < call->kernel->field_count; i++) {
        const patus_field *field = &call->kernel->fields[i];
        patus_box share = patus_share(patus_own_cells(call, field), worker->thread, worker->threads);
        patus_wrap_levels(call, field, &share);
        worker->may_overwrite[i] =
            may_overwrite && patus_can_overwrite(call, field) && patus_levels_agree(call, field, &share);
    }
    patus_barrier(worker); /* after which every slot is set up, too */
    for (int i = 0; i < call->kernel->field_count && may_overwrite; i++) {
        agreed[i] = true;
        for (int thread = 0; thread < worker->threads; thread++)
            agreed[i] &= worker->slots[thread].worker->may_overwrite[i];
    }
    if (may_overwrite)
        patus_barrier(worker);
    memcpy(worker->may_overwrite, agreed, sizeof agreed);
}

/* After a multiple of n (n - 1) steps, rings of n and of n - 1 buffers have both come full circle. So even a run that
 * must end as though it had rotated can take all but its last few steps in place. */
static inline long patus_steps_in_place(const patus_worker *worker, int index, patus_mode mode)
{
    const patus_field *field = &worker->call.kernel->fields[index];
    long circle = field->levels * (field->levels - 1);
    if (patus_shares_buffer(&worker->call, field))
        return worker->steps;
    if (!worker->may_overwrite[index])
        return 0;
    return mode == PATUS_ROTATING ? (worker->steps - 1) / circle * circle : worker->steps;
}

static inline void patus_rotate_buffers(patus_worker *worker)
{
    patus_call *call = &worker->call;
    patus_enter_step(worker, worker->steps + 1);
    for (int i = 0; i < call->kernel->field_count; i++) {
        const patus_field *field = &call->kernel->fields[i];
        int top = field->first_buffer + field->levels - 1;
        if (patus_shares_buffer(call, field))
            worker->buffers[top] = worker->buffers[field->first_buffer];
        else if (worker->in_place[i] == worker->steps)
            worker->buffers[top] = call->buffers[top];
    }
    memcpy(call->buffers, worker->buffers, sizeof call->buffers);
}

static inline void patus_combine_results(const patus_worker *worker, double *results)
{
    const patus_kernel *kernel = worker->call.kernel;
    for (int i = 0; i < kernel->result_count; i++) {
        patus_total total = patus_no_total(kernel->reducers[i]);
        for (int thread = 0; thread < worker->threads; thread++)
            patus_reduce(kernel->reducers[i], &total, worker->slots[thread].worker->totals[i]);
        results[i] = patus_total_value(total);
    }
    if (kernel->result_count)
        patus_barrier(worker);
}

static inline void patus_run_segment(patus_worker *worker, patus_mode mode)
{
    const patus_call *call = &worker->call;
    const patus_kernel *kernel = call->kernel;
    for (int i = 0; i < kernel->field_count; i++)
        worker->in_place[i] = patus_steps_in_place(worker, i, mode);
    for (int i = 0; i < kernel->result_count; i++)
        worker->totals[i] = patus_no_total(kernel->reducers[i]);
    worker->step = 0;
    patus_tile run = {.box = call->plan->boxes[0], .first = 1, .last = worker->steps};
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        run.box.low[axis] = -PATUS_FAR;
        run.box.end[axis] = PATUS_FAR;
    }
    if (patus_volume(&call->plan->boxes[0]) == 0) {
        patus_barrier(worker);
        return;
    }
    if (mode == PATUS_SIMPLEST)
        for (long step = 1; step <= worker->steps; step++)
            patus_sweep_stages(worker, step);
    else
        kernel->traverse(worker, &run, call->plan->sizes, call->plan->config);
    patus_rotate_buffers(worker);
}

static inline void patus_run_steps(patus_worker *worker, patus_job *job)
{
    const patus_call *call = &worker->call;
    if (job->steps > 0 && patus_volume(&call->plan->boxes[0]) > 0)
        patus_look_at_halos(worker, job->mode != PATUS_SIMPLEST && job->steps > 1);
    while ((worker->steps = patus_next_segment(call, job))) {
        worker->steps_before = job->first_step - 1 + job->steps_done;
        patus_run_segment(worker, job->mode);
        patus_combine_results(worker, job->results);
        job->steps_done += worker->steps;
    }
}

static inline void patus_begin_work(patus_worker *worker, patus_mode mode, patus_slot *slots, int thread, int threads)
{
    patus_call *call = &worker->call;
    worker->thread = thread;
    worker->threads = threads;
    worker->slots = slots;
    worker->epoch = worker->step = worker->steps_before = worker->steps = 0;
    memset(worker->in_place, 0, sizeof worker->in_place);
    slots[thread] = (patus_slot){0, worker};
    if (mode == PATUS_SIMPLEST || mode == PATUS_INITIALIZE) {
        call->form = mode == PATUS_SIMPLEST ? call->kernel->forms[0] : call->kernel->initial;
        call->block = -1;
    }
}

/* One thread's part of a job. Each thread of the team calls this, and ends with the same job and buffers. */
static inline void patus_work(patus_worker *worker, patus_job *job, patus_slot *slots, int thread, int threads)
{
    const patus_call *call = &worker->call;
    patus_begin_work(worker, job->mode, slots, thread, threads);
    unsigned long callers_mode = patus_set_float_mode(PATUS_FLUSH_DENORMALS, true);
    if (job->mode != PATUS_INITIALIZE)
        patus_run_steps(worker, job);
    else if (patus_volume(&call->plan->boxes[0]) > 0)
        patus_sweep_stages(worker, 1);
    patus_set_float_mode(callers_mode, false);
}

/* Does a job on threads of its own. */
static inline void patus_launch(patus_call *call, patus_job *job)
{
    bool parallel = call->kernel->parallel || job->mode == PATUS_SIMPLEST || job->mode == PATUS_INITIALIZE;
    int threads = parallel ? patus_threads_for(call->plan, job->steps) : 1;
    patus_slot slots[threads];
    const patus_job asked = *job;
    void *buffers[PATUS_BUFFERS];
    PATUS_OMP(omp parallel num_threads(threads) if (threads > 1))
    {
        patus_worker worker;
        patus_job own = asked;
        worker.call = *call;
        patus_work(&worker, &own, slots, PATUS_IF_OMP(omp_get_thread_num(), 0), PATUS_IF_OMP(omp_get_num_threads(), 1));
        if (worker.thread == 0) {
            *job = own;
            memcpy(buffers, worker.call.buffers, sizeof buffers);
        }
    }
    memcpy(call->buffers, buffers, sizeof buffers);
}

/* Does a job on the team that the caller is part of, once all of it has arrived. A small job is left to one thread. */
static inline void patus_join(patus_call *call, patus_job *job)
{
    int threads = PATUS_IF_OMP(omp_get_num_threads(), 1);
    patus_slot own[threads], *slots = own;
    patus_worker worker;
    worker.call = *call;
    if (!call->plan->config[PATUS_THREADS] && patus_threads_worth(call->plan, job->steps) == 1) {
        struct {
            patus_job job;
            void *buffers[PATUS_BUFFERS];
        } done = {*job, {NULL}};
        PATUS_OMP(omp barrier)
        PATUS_OMP(omp single copyprivate(done))
        {
            patus_work(&worker, &done.job, own, 0, 1);
            memcpy(done.buffers, worker.call.buffers, sizeof done.buffers);
        }
        *job = done.job;
        memcpy(call->buffers, done.buffers, sizeof call->buffers);
        return;
    }
    PATUS_OMP(omp single copyprivate(slots))
    slots = own;
    patus_work(&worker, job, slots, PATUS_IF_OMP(omp_get_thread_num(), 0), threads);
    memcpy(call->buffers, worker.call.buffers, sizeof call->buffers);
    patus_barrier(&worker);
}

static inline patus_status patus_run(const patus_plan *plan, void *grids, const void *params, patus_mode mode,
                                     long first_step, long steps, void *results)
{
    if (plan && plan->run)
        return plan->run(plan, grids, params, mode, first_step, steps, results, NULL);
    patus_call call;
    patus_job job = {mode, first_step, steps, 0, {0}};
    patus_status status = patus_check_job(&call, plan, grids, params, &job);
    if (status != PATUS_OK)
        return status;
    patus_launch(&call, &job);
    patus_report(&call, &job, grids, results);
    return PATUS_OK;
}

/* A call through the original's interface: from serial code, or from every thread of the caller's parallel region. */
static inline void patus_run_original(const char *name, const patus_kernel *kernel, const void *sizes,
                                      const void *config, void *grids, const void *params, patus_mode mode,
                                      void *results)
{
    patus_plan plan;
    patus_call call;
    call.problem = NULL;
    patus_status status = patus_plan_init(&plan, kernel, sizes, config);
    if (status == PATUS_OK)
        status = patus_call_init(&call, &plan, grids, params);
    if (status != PATUS_OK) {
        PATUS_OMP(omp critical(patus_failure))
        patus_give_up(name, status, call.problem);
    }
    patus_job job = {mode, 1, plan.steps, 0, {0}};
    if (PATUS_IF_OMP(omp_get_level(), 0) > 0)
        patus_join(&call, &job);
    else
        patus_launch(&call, &job);
    patus_report(&call, &job, grids, results);
}

/* Keeps the caller's threads together until all of them have set the `_out` pointers. */
static inline void patus_leave_original(void)
{
    PATUS_OMP(omp barrier)
}

#endif
