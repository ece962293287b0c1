/* Times one kernel three ways: as plain loops, through the original's interface, and through ours. The first two get
 * dense arrays from malloc. KERNEL names the kernel's table; the interfaces' functions only pass that on.
 *
 * The arguments are the steps and the sizes. Prints a line for each way: seconds for a step, and a sum of the result.
 */
#include "kernel.c" // NOLINT(bugprone-suspicious-include)
#include "plain.h"

#ifndef KERNEL
#define KERNEL patus_of_wave13_this
#endif

typedef enum { PLAIN, ORIGINAL, OURS } Way;

static patus_plan plan;
static patus_call call;
static long sizes[PATUS_SIZES];
static double params[PATUS_PARAMS], results[PATUS_RESULTS + 2];

void wrap(int field, void *buffer, const patus_box *box)
{
    patus_wrap(&call, &KERNEL.fields[field], buffer, box, 0, &patus_no_shift);
}

static void require(bool met)
{
    if (!met)
        exit(EXIT_FAILURE);
}

/* Sets each cell to a value that depends on its coordinates alone, or else adds the cells up. */
static double visit(void *cells, const patus_layout *layout, const patus_box *box, bool fill)
{
    double sum = 0;
    for (patus_row row = patus_rows(box); row.more; patus_next_row(&row, box))
        for (long i = 0, at = patus_offset(layout, row.at); i < patus_length(box, 0); i++, at++)
            if (!fill)
                sum += fabs(layout->bytes == 4 ? ((float *)cells)[at] : ((double *)cells)[at]);
            else if (layout->bytes == 4)
                ((float *)cells)[at] = 0.5f + (float)((i + row.at[1] + row.at[2]) & 7) / 64;
            else
                ((double *)cells)[at] = 0.5 + (double)((i + row.at[1] + row.at[2]) & 7) / 64;
    return sum;
}

static double visit_grids(void *grids, bool fill)
{
    double sum = 0;
    for (const patus_field *field = KERNEL.fields; field < KERNEL.fields + KERNEL.field_count; field++)
        for (int level = 0; level < field->levels; level++)
            if (fill || (field->written && level == patus_kept_levels(field) - 1)) {
#pragma omp parallel reduction(+ : sum)
                {
                    const patus_box box = patus_share(plan.boxes[fill ? 1 + field->grid : 0], omp_get_thread_num(),
                                                      omp_get_num_threads());
                    sum += visit(patus_levels_of(grids, field)[level], patus_layout_of(&KERNEL, grids, field->grid),
                                 &box, fill);
                }
            }
    return sum;
}

static void run_plain(void *grids, long steps)
{
    for (long step = 1; step <= steps; step++) {
        plain_step(call.buffers, call.layouts, plan.sizes, (double)step, results);
        for (const patus_field *field = KERNEL.fields; field < KERNEL.fields + KERNEL.field_count; field++)
            if (patus_kept_levels(field) < field->levels) {
                void **levels = call.buffers + field->first_buffer, *oldest = levels[0];
                memmove(levels, levels + 1, (size_t)(field->levels - 1) * sizeof *levels);
                levels[field->levels - 1] = oldest;
            }
    }
    patus_report(&call, &(patus_job){.steps_done = steps}, grids, NULL);
}

/* The original's interface takes its step count from the stencil, so this is its body with another. */
static void run_original(void *grids, long steps)
{
#pragma omp parallel
    {
        patus_call own = call;
        patus_job job = {PATUS_ROTATING, 1, steps, 0, {0}};
        patus_join(&own, &job);
#pragma omp master
        patus_report(&own, &job, grids, NULL);
    }
}

static void time_way(Way way, void *grids, long steps)
{
    const double least_seconds = 0.05;
    double best = INFINITY, sum = NAN;
    visit_grids(grids, true);
    require(patus_run(&plan, grids, params, PATUS_INITIALIZE, 1, 0, NULL) == PATUS_OK);
    for (double spent = 0; spent < least_seconds;) {
        const double start = omp_get_wtime();
        if (way == OURS) {
            require(patus_run(&plan, grids, params, PATUS_TUNED, 1, steps, NULL) == PATUS_OK);
        } else {
            require(patus_call_init(&call, &plan, grids, params) == PATUS_OK);
            (way == PLAIN ? run_plain : run_original)(grids, steps);
        }
        const double seconds = omp_get_wtime() - start;
        sum = spent ? sum : visit_grids(grids, false);
        best = fmin(best, seconds);
        spent += seconds;
    }
    printf("%g %g\n", best / (double)steps, sum);
}

int main(int argc, char **argv)
{
    require(argc == 2 + KERNEL.size_count);
    const long steps = strtol(argv[1], NULL, 10);
    for (int i = 0; i < KERNEL.size_count; i++)
        sizes[i] = strtol(argv[2 + i], NULL, 10);
    require(patus_plan_init(&plan, &KERNEL, sizes, NULL) == PATUS_OK);
    plain_set_params(plan.sizes);
    for (int i = 0; i < KERNEL.param_count; i++)
        if (KERNEL.params[i].bytes == sizeof(float))
            memcpy((char *)params + KERNEL.params[i].offset, &(float){(float)plain_params[i]}, sizeof(float));
        else
            memcpy((char *)params + KERNEL.params[i].offset, &plain_params[i], sizeof(double));
#pragma omp parallel
    patus_set_float_mode(PATUS_FLUSH_DENORMALS, true);

    void *grids = malloc(KERNEL.memory_offset + sizeof(void *));
    patus_describe(&plan, grids, false);
    for (const patus_field *field = KERNEL.fields; field < KERNEL.fields + KERNEL.field_count; field++) {
        const patus_layout *layout = patus_layout_of(&KERNEL, grids, field->grid);
        for (int level = 0; level < field->levels; level++)
            require((patus_levels_of(grids, field)[level] = malloc((size_t)(patus_span(layout) * layout->bytes))));
    }
    time_way(PLAIN, grids, steps);
    time_way(ORIGINAL, grids, steps);
    for (int i = 0; i < PATUS_BUFFERS; i++)
        free(call.buffers[i]);
    require(patus_allocate(&plan, grids) == PATUS_OK);
    time_way(OURS, grids, steps);
    patus_free(&KERNEL, grids);
    free(grids);
    return 0;
}
