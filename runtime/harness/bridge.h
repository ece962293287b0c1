/* What the bridges to a CPU's runtime and to a GPU's share. */
#include "harness.h"

static bool harness_succeeded(harness_bench *bench, patus_status status, const char *problem)
{
    return status == PATUS_OK || harness_fail(bench, "%s", problem && *problem ? problem : patus_status_text(status));
}

static patus_plan harness_own_plan;

#ifdef PATUS_MPI
#include "mpi_bridge.h"
#else
#include "alone.h"
#endif

static bool harness_begin_call(harness_bench *bench, patus_call *call)
{
    for (int i = 0; i < harness.kernel->param_count; i++) {
        const patus_param *param = &harness.kernel->params[i];
        harness_set((char *)bench->packed_params + param->offset, param->bytes, 0, bench->params[i]);
    }
    patus_status status = patus_call_init(call, (patus_plan *)bench->plan, bench->grids, bench->packed_params);
    return harness_succeeded(bench, status, call->problem);
}

static bool harness_plan_on_host(harness_bench *bench, long *steps)
{
    const bool made = harness_make_plan(bench, &harness_own_plan);
    bench->plan = &harness_own_plan;
    *steps = harness_own_plan.steps;
    return made;
}

static bool harness_allocate_on_host(harness_bench *bench)
{
    bench->grids = calloc(1, harness.grids_bytes);
    bench->packed_params = calloc(1, harness.params_bytes);
    return harness_succeeded(
        bench, bench->packed_params ? patus_allocate((patus_plan *)bench->plan, bench->grids) : PATUS_NO_MEMORY, NULL);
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
