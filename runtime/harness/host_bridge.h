/* Included after a CPU's kernel, whose runtime is private to its file: gives the harness what it needs of it. */
#include "bridge.h"
#include "pace.h"

bool harness_plan(harness_bench *bench, long *steps)
{
    static int padding;
    if (!harness_plan_on_host(bench, steps))
        return false;
    if (bench->grids && padding != patus_option_of(bench->plan, PATUS_PADDING)) {
        harness_drop_guards(bench);
        patus_place_buffers(bench->plan, bench->grids,
                            *PATUS_MEMBER(char *, bench->grids, harness.kernel->memory_offset));
    }
    padding = patus_option_of(bench->plan, PATUS_PADDING);
    return true;
}

bool harness_allocate(harness_bench *bench)
{
    return harness_allocate_on_host(bench);
}

bool harness_run(harness_bench *bench, patus_mode mode, long steps)
{
    patus_call call;
    if (!harness_begin_call(bench, &call))
        return false;
    const bool may_leave_out = mode == PATUS_TUNED && !harness.kernel->go_on && !call.plan->run;
    const double begun = harness_now();
    harness_begin_pace(&call, steps, may_leave_out * bench->hopeless_seconds, may_leave_out * bench->window_seconds);
    const patus_status status =
        patus_run(bench->plan, bench->grids, bench->packed_params, mode, 1, steps, &bench->results);
    bench->seconds = harness_end_pace();
    bench->busy_seconds += harness_now() - begun;
    if (isinf(bench->seconds) && status == PATUS_OK) { /* its tiles are too large for a window */
        bench->window_seconds = 0;
        return harness_run(bench, mode, steps);
    }
    return harness_ran(bench, status, NULL);
}

bool harness_probe(harness_bench *bench, int stage, const patus_box *box, long step)
{
    patus_worker worker = {.threads = 1, .steps_before = step - 1, .steps = 1};
    if (!harness_begin_call(bench, &worker.call))
        return false;
    for (int i = 0; i < harness.kernel->result_count; i++)
        worker.totals[i] = patus_no_total(harness.kernel->reducers[i]);
    unsigned long mode = patus_set_float_mode(PATUS_FLUSH_DENORMALS, true);
    patus_sweep_stage(&worker, &harness.kernel->forms[0]->stages[stage], 1, box);
    patus_set_float_mode(mode, false);
    for (int i = 0; i < harness.kernel->result_count; i++)
        bench->results.values[i] = patus_total_value(worker.totals[i]);
    return true;
}

bool harness_move(harness_bench *bench, int field, int level, long first, long end, bool to_device)
{
    (void)bench, (void)field, (void)level, (void)first, (void)end, (void)to_device;
    return true;
}

void harness_prepare(harness_bench *bench, const int *configs, int count, int stride)
{
    (void)bench, (void)configs, (void)count, (void)stride;
}

bool harness_describe_device(harness_bench *bench, char *text, size_t bytes)
{
    (void)text, (void)bytes;
    return harness_fail(bench, "this kernel is for a CPU");
}
