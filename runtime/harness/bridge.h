/* Included after the kernel, whose runtime is private to its file: gives the harness what it needs of it. */
#include "harness.h"

static bool harness_succeeded(harness_bench *bench, patus_status status, const char *problem)
{
    return status == PATUS_OK || harness_fail(bench, "%s", problem ? problem : patus_status_text(status));
}

static bool harness_begin_call(harness_bench *bench, patus_call *call)
{
    for (int i = 0; i < harness.kernel->param_count; i++) {
        const patus_param *param = &harness.kernel->params[i];
        harness_set((char *)bench->packed_params + param->offset, param->bytes, 0, bench->params[i]);
    }
    patus_status status = patus_call_init(call, bench->plan, bench->grids, bench->packed_params);
    return harness_succeeded(bench, status, call->problem);
}

bool harness_plan(harness_bench *bench, long *steps)
{
    static patus_plan plan;
    bench->plan = &plan;
    bench->boxes = plan.boxes;
    patus_status status = patus_plan_init(&plan, harness.kernel, bench->sizes, bench->config);
    *steps = plan.steps;
    return harness_succeeded(bench, status, NULL);
}

bool harness_allocate(harness_bench *bench)
{
    bench->grids = calloc(1, harness.grids_bytes);
    bench->packed_params = calloc(1, harness.params_bytes);
    return harness_succeeded(bench, bench->packed_params ? patus_allocate(bench->plan, bench->grids) : PATUS_NO_MEMORY,
                             NULL);
}

bool harness_run(harness_bench *bench, patus_mode mode, long steps)
{
    patus_call call;
    return harness_begin_call(bench, &call) &&
           harness_succeeded(
               bench, patus_run(bench->plan, bench->grids, bench->packed_params, mode, 1, steps, &bench->results),
               NULL);
}

bool harness_piece(harness_bench *bench, int stage, int piece, patus_box *box)
{
    const patus_stage *written = &harness.kernel->forms[0]->stages[stage];
    patus_call call;
    if (piece >= written->piece_count || !harness_begin_call(bench, &call))
        return false;
    *box = call.pieces[written->pieces[piece].box];
    return true;
}

void harness_probe(harness_bench *bench, int stage, const patus_box *box, long step)
{
    patus_worker worker = {.threads = 1, .steps_before = step - 1, .steps = 1};
    if (!harness_begin_call(bench, &worker.call))
        return;
    for (int i = 0; i < harness.kernel->result_count; i++)
        worker.totals[i] = patus_no_total(harness.kernel->reducers[i]);
    unsigned long mode = patus_set_float_mode(PATUS_FLUSH_DENORMALS, true);
    patus_sweep_stage(&worker, &harness.kernel->forms[0]->stages[stage], 1, box);
    patus_set_float_mode(mode, false);
    for (int i = 0; i < harness.kernel->result_count; i++)
        bench->results.values[i] = patus_total_value(worker.totals[i]);
}
