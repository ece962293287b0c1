/* Included after a CPU's kernel, whose runtime is private to its file: gives the harness what it needs of it. */
#include "bridge.h"

/* How far thread 0 has come with a run that may be given up. It never waits at the start, so its pace flatters. */
static struct {
    double begun, hopeless_seconds, points, all_points, estimate;
    long calls;
    _Alignas(2 * PATUS_LINE) bool given_up;
} harness_pace;

#ifdef PATUS_TRIALS
static bool patus_is_hopeless(const patus_worker *worker, const patus_tile *tile)
{
    const double least_share = 0.15, least_seconds = 0.01;
    const bool given_up = __atomic_load_n(&harness_pace.given_up, __ATOMIC_RELAXED);
    if (given_up || worker->thread || !harness_pace.hopeless_seconds)
        return given_up;
    if (++harness_pace.calls % 16 == 0) {
        const double seconds = harness_now() - harness_pace.begun;
        harness_pace.estimate = seconds * harness_pace.all_points / worker->threads / harness_pace.points;
        if (seconds > patus_max(least_share * harness_pace.hopeless_seconds, least_seconds) &&
            harness_pace.estimate > harness_pace.hopeless_seconds)
            __atomic_store_n(&harness_pace.given_up, true, __ATOMIC_RELAXED);
    }
    harness_pace.points += patus_volume(&tile->box);
    return false;
}
#endif

bool harness_plan(harness_bench *bench, long *steps)
{
    const int padding = bench->plan ? patus_option_of(bench->plan, PATUS_PADDING) : 0;
    if (!harness_plan_on_host(bench, steps))
        return false;
    if (bench->grids && padding != patus_option_of(bench->plan, PATUS_PADDING)) {
        harness_drop_guards(bench);
        patus_place_buffers(bench->plan, bench->grids,
                            *PATUS_MEMBER(char *, bench->grids, harness.kernel->memory_offset));
    }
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
    memset(&harness_pace, 0, sizeof harness_pace);
    for (int i = 0; i < call.form->stage_count; i++) {
        const patus_box box = patus_stage_box(&call, &call.form->stages[i]);
        harness_pace.all_points += patus_volume(&box) * (double)steps;
    }
    harness_pace.hopeless_seconds = mode == PATUS_TUNED && !harness.kernel->go_on ? bench->hopeless_seconds : 0;
    harness_pace.begun = harness_now();
    const patus_status status =
        patus_run(bench->plan, bench->grids, bench->packed_params, mode, 1, steps, &bench->results);
    bench->busy_seconds += harness_now() - harness_pace.begun;
    bench->seconds = harness_pace.given_up ? harness_pace.estimate : 0;
    return harness_succeeded(bench, status, NULL);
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
