/* Part of the patus runtime: the original's interface on a GPU. It takes host arrays, or under CUDA device pointers. */
#ifndef PATUS_ORIGINAL_H
#define PATUS_ORIGINAL_H

#include "patus_driver.h"

/* The caller may be in a parallel region even if this file is built without OpenMP. GCC's and LLVM's libraries both
 * have these entries, and they are NULL in a program that has neither. */
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) void GOMP_barrier(void);
__attribute__((weak)) void *GOMP_single_copy_start(void);
__attribute__((weak)) void GOMP_single_copy_end(void *data);
#ifdef __cplusplus
}
#endif

static inline bool patus_is_on_device(const patus_call *call)
{
#ifdef PATUS_OPENCL
    return !call;
#else
    patus_queue queue = patus_queue_of(call->plan, NULL);
    return patus_buffer_count(call->kernel) && call->buffers[0] && patus_is_buffer(&queue, call->buffers[0], 0);
#endif
}

/* Host arrays go to the device and back. Each returns to its own array, wherever the levels have rotated to. */
static inline patus_status patus_run_staged(const patus_plan *plan, void *grids, const void *params, patus_job *job,
                                            void *results)
{
    const patus_kernel *kernel = plan->kernel;
    void *staged = malloc(kernel->memory_offset + sizeof(void *));
    if (!staged)
        return PATUS_NO_MEMORY;
    patus_call call;
    patus_status status = patus_gpu_allocate(plan, staged);
    if (status == PATUS_OK)
        status = patus_move_grids(plan, grids, staged, NULL, true, true);
    if (status == PATUS_OK)
        status = patus_gpu_run(plan, staged, params, job->mode, 1, job->steps, results, NULL);
    if (status == PATUS_OK && (status = patus_call_init(&call, plan, grids, params)) == PATUS_OK) {
        patus_rotate(&call, *PATUS_MEMBER(long, results, 0));
        patus_report(&call, job, grids, NULL);
        /* An array that holds two levels takes the one that is kept. */
        for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++)
            if (patus_shares_buffer(&call, field))
                patus_levels_of(staged, field)[field->levels - 1] = NULL;
        status = patus_move_grids(plan, grids, staged, NULL, false, job->mode == PATUS_INITIALIZE);
    }
    patus_gpu_free(kernel, staged);
    free(staged);
    return status;
}

static inline patus_status patus_run_resident(const patus_plan *plan, void *grids, const void *params,
                                              const patus_job *job, void *results)
{
    patus_status status = patus_make_workspace(plan, grids, false, job->steps > 1);
    if (status == PATUS_OK)
        status = patus_gpu_run(plan, grids, params, job->mode, 1, job->steps, results, NULL);
    patus_queue queue = {&plan->program->device, NULL, status};
    patus_finish(&queue);
    patus_free_workspace(plan->kernel, grids);
    return queue.status;
}

/* There is no plan to keep the program in, so the last one stays here. Calls therefore take turns. */
static inline void patus_run_alone(const char *name, const patus_kernel *kernel, const void *sizes, const void *config,
                                   void *grids, const void *params, patus_mode mode, void *results)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static patus_plan last;
    patus_plan plan;
    patus_call call;
    call.problem = NULL;
    pthread_mutex_lock(&lock);
    patus_device_problem[0] = 0;
    patus_status status = patus_plan_init(&plan, kernel, sizes, config);
    if (status == PATUS_OK)
        status = patus_call_init(&call, &plan, grids, params);
    if (status == PATUS_OK && last.kernel == kernel &&
        patus_same_variant(last.program->variant, patus_variant_of(&plan))) {
        plan.program = last.program;
    } else if (status == PATUS_OK && (status = patus_make_program(&plan, NULL)) == PATUS_OK) {
        patus_free_program(last.kernel, last.program);
        last = plan;
    }
    patus_job job = {mode, 1, status == PATUS_OK ? plan.steps : 0, 0, {0}};
    if (status == PATUS_OK)
        status = patus_is_on_device(&call) ? patus_run_resident(&plan, grids, params, &job, results)
                                           : patus_run_staged(&plan, grids, params, &job, results);
    if (status != PATUS_OK)
        patus_give_up(name, status, patus_device_problem[0] ? patus_device_problem : call.problem);
    pthread_mutex_unlock(&lock);
}

static inline void patus_leave_original(void)
{
    if (GOMP_barrier)
        GOMP_barrier();
}

/* One of the caller's threads does the work, once all have arrived, and the others take its answer. */
static inline void patus_run_original(const char *name, const patus_kernel *kernel, const void *sizes,
                                      const void *config, void *grids, const void *params, patus_mode mode,
                                      void *results)
{
    void *own[] = {grids, results};
    patus_leave_original();
    void **done = GOMP_single_copy_start ? (void **)GOMP_single_copy_start() : NULL;
    if (done) {
        memcpy(grids, done[0], kernel->memory_offset);
        memcpy(results, done[1], sizeof(long) + (size_t)kernel->result_count * sizeof(double));
    } else {
        patus_run_alone(name, kernel, sizes, config, grids, params, mode, results);
        if (GOMP_single_copy_end)
            GOMP_single_copy_end(own);
    }
    patus_leave_original();
}

#endif
