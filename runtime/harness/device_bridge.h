/* Included after a GPU's kernel. The harness fills and checks a copy of the grids on the host. */
#include "bridge.h"

static void *harness_device_grids;

/* The programs of the latest configs, since one takes far longer to compile than to run. */
enum { HARNESS_PROGRAMS = 96 };
static patus_program *harness_programs[HARNESS_PROGRAMS];

static patus_program *harness_find_program(const patus_plan *plan)
{
    for (int i = 0; i < HARNESS_PROGRAMS && harness_programs[i]; i++)
        if (patus_same_variant(harness_programs[i]->variant, patus_variant_of(plan)))
            return harness_programs[i];
    return NULL;
}

static void harness_keep_program(patus_program *program)
{
    static int next;
    patus_free_program(harness.kernel, harness_programs[next]);
    harness_programs[next] = program;
    next = (next + 1) % HARNESS_PROGRAMS;
}

bool harness_plan(harness_bench *bench, long *steps)
{
    if (!harness_plan_on_host(bench, steps))
        return false;
    patus_plan *plan = (patus_plan *)bench->plan;
    if ((plan->program = harness_find_program(plan)))
        return true;
    if (!harness_succeeded(bench, patus_make_program(plan, NULL), patus_device_problem))
        return false;
    harness_keep_program(plan->program);
    return true;
}

/* A config that cannot be compiled is left for its trial to report. */
void harness_prepare(harness_bench *bench, const int *configs, int count, int stride)
{
    patus_plan *plans = (patus_plan *)calloc((size_t)count + 1, sizeof *plans);
    int wanted = 0;
    for (int i = 0; plans && i < count; i++) {
        bool known =
            patus_plan_init(&plans[wanted], harness.kernel, bench->sizes, configs + (long)i * stride) != PATUS_OK ||
            harness_find_program(&plans[wanted]);
        for (int k = 0; k < wanted && !known; k++)
            known = patus_same_variant(patus_variant_of(&plans[k]), patus_variant_of(&plans[wanted]));
        wanted += !known;
    }
#pragma omp parallel for schedule(dynamic) num_threads(harness_threads(bench))
    for (int i = 0; i < wanted; i++)
        patus_make_program(&plans[i], NULL);
    for (int i = 0; i < wanted; i++)
        if (plans[i].program)
            harness_keep_program(plans[i].program);
    free(plans);
}

bool harness_allocate(harness_bench *bench)
{
    patus_gpu_free(harness.kernel, harness_device_grids);
    free(harness_device_grids);
    harness_device_grids = calloc(1, harness.grids_bytes);
    const patus_status status = patus_gpu_allocate((patus_plan *)bench->plan, harness_device_grids);
    return harness_succeeded(bench, status, patus_device_problem) && harness_allocate_on_host(bench);
}

bool harness_describe_device(harness_bench *bench, char *text, size_t bytes)
{
    patus_queue queue = patus_queue_of((patus_plan *)bench->plan, NULL);
    const int length = snprintf(text, bytes, "%ld %ld %ld ", queue.device->shared_bytes, queue.device->threads,
                                queue.device->multiprocessors);
    patus_name_device(&queue, text + length, bytes - (size_t)length);
    return harness_succeeded(bench, queue.status, patus_device_problem);
}

bool harness_move(harness_bench *bench, int field, int level, long first, long end, bool to_device)
{
    patus_queue queue = patus_queue_of((patus_plan *)bench->plan, NULL);
    const size_t bytes = (size_t)harness_element_bytes(field), offset = (size_t)first * bytes;
    const patus_field *about = &harness.kernel->fields[field];
    void *buffer = patus_levels_of(harness_device_grids, about)[level];
    if (about->structure)
        patus_move_member(&queue, &bench->boxes[1 + about->grid], harness_layout(bench, field), about,
                          harness_buffer(bench, field, level), buffer, first, end, false, to_device);
    else
        patus_move_bytes(&queue, buffer, offset, harness_buffer(bench, field, level) + offset,
                         (size_t)patus_greater(end - first, 0) * bytes, to_device);
    return harness_succeeded(bench, queue.status, patus_device_problem);
}

bool harness_run(harness_bench *bench, patus_mode mode, long steps)
{
    patus_call call;
    if (!harness_begin_call(bench, &call))
        return false;
    patus_queue queue = patus_queue_of(call.plan, NULL);
    void *start = patus_mark(&queue);
    if (!harness_ran(bench, queue.status, patus_device_problem))
        return false;
    queue.status =
        patus_gpu_run(call.plan, harness_device_grids, bench->packed_params, mode, 1, steps, &bench->results, NULL);
    void *end = patus_mark(&queue);
    bench->seconds = patus_seconds_between(&queue, start, end);
    bench->busy_seconds += bench->seconds;
    return harness_ran(bench, queue.status, patus_device_problem);
}

/* Only the stretches of memory that the probe concerns go to the device and back. */
static bool harness_move_probed(harness_bench *bench, const patus_box *box, bool to_device)
{
    bool moved = true;
    for (int i = 0; i < harness.kernel->field_count; i++) {
        const patus_field *field = &harness.kernel->fields[i];
        patus_box part = *box;
        const bool written = field->written && patus_clip(&part, &bench->boxes[1 + field->grid]);
        for (int axis = 0; axis < PATUS_AXES; axis++)
            part.end[axis]--;
        for (int level = 0, buffer = field->first_buffer; level < field->levels && moved; level++, buffer++)
            if (to_device)
                moved = harness_move(bench, i, level, bench->touched[buffer].first, bench->touched[buffer].end, true);
            else if (written)
                moved = harness_move(bench, i, level, patus_offset(harness_layout(bench, i), part.low),
                                     patus_offset(harness_layout(bench, i), part.end) + 1, false);
    }
    memset(bench->touched, 0, sizeof bench->touched);
    return moved;
}

bool harness_probe(harness_bench *bench, int stage, const patus_box *box, long step)
{
    const patus_job job = {PATUS_SIMPLEST, step, 1, 0, {0}};
    patus_driver driver;
    if (!harness_move_probed(bench, box, true) ||
        !harness_succeeded(bench,
                           patus_driver_init(&driver, (patus_plan *)bench->plan, harness_device_grids,
                                             bench->packed_params, &job, NULL),
                           NULL))
        return false;
    patus_move_totals(&driver, NULL);
    patus_sweep_stage(&driver, &driver.call.form->stages[stage], step, true, box);
    patus_move_totals(&driver, bench->results.values);
    return harness_succeeded(bench, driver.queue.status, patus_device_problem) &&
           harness_move_probed(bench, box, false);
}
