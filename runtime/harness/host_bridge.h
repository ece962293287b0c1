/* Included after a CPU's kernel, whose runtime is private to its file: gives the harness what it needs of it. */
#include "bridge.h"

bool harness_plan(harness_bench *bench, long *steps)
{
    return harness_plan_on_host(bench, steps);
}

bool harness_allocate(harness_bench *bench)
{
    return harness_allocate_on_host(bench);
}

bool harness_run(harness_bench *bench, patus_mode mode, long steps)
{
    patus_call call;
    return harness_begin_call(bench, &call) &&
           harness_succeeded(
               bench, patus_run(bench->plan, bench->grids, bench->packed_params, mode, 1, steps, &bench->results),
               NULL);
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
