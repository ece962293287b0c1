/* The first check: each stage of the kernel agrees with the stencil as written, to within rounding.
 *
 * It looks at windows on the corners of every piece, wide enough to hold masked and whole vectors and a register block,
 * and reaching just past the piece. The schedule check shows that the other points get the same arithmetic. */
#include "harness.h"

#include <stdlib.h>

typedef struct {
    long double value, error;
} expectation;

typedef struct {
    harness_point point;
    const harness_stage *stage;
    int index;
    harness_value *values;
    long numbers, compared; /* values from the kernel that were numbers, of all */
} probe;

static void expect_term(patus_reducer reducer, expectation *total, expectation term, bool first)
{
    if (first)
        *total = term;
    else if (reducer == PATUS_SUM)
        *total = (expectation){total->value + term.value, total->error + term.error};
    else
        *total = (expectation){(reducer == PATUS_MIN ? patus_minl : patus_maxl)(total->value, term.value),
                               patus_maxl(total->error, term.error)};
}

static bool agrees(probe *probe, double got, expectation wanted, const long *at)
{
    probe->numbers += !isnan(got);
    probe->compared++;
    long double allowed = wanted.error + fabsl(wanted.value) * (harness.tolerance + 4e-16L);
    if (!isfinite(allowed) || fabsl(got - wanted.value) <= allowed)
        return true;
    char place[200] = "in its result";
    for (int axis = 0, length = 0; at && axis < harness.kernel->axes; axis++)
        length += snprintf(place + length, sizeof place - (size_t)length, "%s%c = %ld", axis ? ", " : "at ",
                           "xyzuvw"[axis], at[axis]);
    return harness_fail(probe->point.bench,
                        "arithmetic: %s, the kernel gives %.17g for %.17Lg (to within %.3Lg) in '%.300s'", place, got,
                        wanted.value, allowed, probe->stage->text);
}

/* Goes through the window twice: to make up its inputs and note what to expect, and after the kernel, to compare. */
static bool visit_window(probe *probe, const patus_box *window, expectation *cells, expectation *totals, bool compare)
{
    const harness_stage *stage = probe->stage;
    long *at = probe->point.at;
    bool first = true;
    for (patus_row row = patus_rows(window); row.more; patus_next_row(&row, window))
        for (long x = window->low[0]; x < window->end[0]; x++, first = false) {
            for (int axis = 0; axis < PATUS_MAX_AXES; axis++)
                at[axis] = axis ? row.at[axis] : x;
            if (!compare)
                harness_evaluate(stage->nodes, stage->node_count, &probe->point, probe->values);
            for (const harness_effect *effect = stage->effects; effect < stage->effects + stage->effect_count;
                 effect++, cells++) {
                const harness_value *value = &probe->values[effect->value];
                if (!compare)
                    *cells = (expectation){value->value, harness_error(&stage->nodes[effect->value], value)};
                if (!compare && effect->cell < 0)
                    expect_term(harness.kernel->reducers[effect->result], &totals[effect - stage->effects], *cells,
                                first);
                if (!compare || effect->cell < 0)
                    continue;
                const harness_node *cell = &stage->nodes[effect->cell];
                const patus_layout *layout = harness_layout(probe->point.bench, cell->index);
                bool exists = true;
                for (int axis = 0; axis < PATUS_MAX_AXES; axis++)
                    exists &= at[axis] >= layout->low[axis] && at[axis] <= layout->high[axis];
                const char *buffer = harness_buffer(probe->point.bench, cell->index, cell->level);
                if (exists &&
                    !agrees(probe, harness_get(buffer, harness_element_bytes(cell->index), patus_offset(layout, at)),
                            *cells, at))
                    return false;
            }
        }
    return true;
}

static bool check_window(probe *probe, const patus_box *window)
{
    const harness_stage *stage = probe->stage;
    harness_bench *bench = probe->point.bench;
    expectation *totals = calloc((size_t)(patus_volume(window) + 1) * (size_t)stage->effect_count, sizeof *totals);
    if (!totals)
        return harness_fail(bench, "out of memory");
    expectation *cells = totals + stage->effect_count;
    visit_window(probe, window, cells, totals, false);
    bool right = harness_probe(bench, probe->index, window, probe->point.step) &&
                 visit_window(probe, window, cells, totals, true);
    for (int i = 0; right && i < stage->effect_count; i++)
        if (stage->effects[i].cell < 0)
            right = agrees(probe, bench->results.values[stage->effects[i].result], totals[i], NULL);
    free(totals);
    return right;
}

/* Families take turns at the low corner, the high corner and the middle. */
static patus_box window_on(const probe *probe, const patus_box *piece)
{
    const int *block = harness.kernel->blocks[probe->point.bench->config[PATUS_UNROLL]];
    patus_box window = *piece;
    for (int axis = 0; axis < harness.kernel->axes; axis++) {
        long length = axis == 0 ? 52 + 16 * block[0] : axis < 3 ? block[axis] + 1 : 1;
        long slack = patus_greater(patus_length(piece, axis) + 2 - length, 0);
        window.low[axis] +=
            (long[]){0, slack, slack / 2}[probe->point.family % 3] - (axis < 3 || probe->point.family % 3);
        if (axis >= 3)
            window.low[axis] = patus_lesser(patus_greater(window.low[axis], piece->low[axis]), piece->end[axis] - 1);
        window.end[axis] = patus_lesser(window.low[axis] + length, piece->end[axis] + 1);
    }
    return window;
}

static bool check_stage(probe *probe)
{
    static const long steps[HARNESS_FAMILIES] = {1, 2, 3, 10, 100001};
    const harness_stage *stage = probe->stage;
    double bounds[2 * PATUS_MAX_AXES] = {0};
    probe->point.family = -1;
    harness_evaluate(stage->nodes, stage->node_count, &probe->point, probe->values);
    for (int i = 0; i < 2 * harness.kernel->axes; i++)
        bounds[i] = (double)probe->values[stage->bounds[i]].value;
    patus_box region = patus_box_of(harness.kernel->axes, bounds);
    patus_clip(&region, &probe->point.bench->own[0]);

    patus_box piece = region; /* in case the kernel has lost one */
    for (int next = 0; next == 0 || harness_piece(probe->point.bench, probe->index, next - 1, &piece); next++)
        for (int family = 0; family < (next ? HARNESS_FAMILIES : 1) && patus_clip(&piece, &probe->point.bench->own[0]);
             family++) {
            probe->point.family = family;
            probe->point.step = steps[family];
            patus_box window = window_on(probe, &piece);
            if (patus_clip(&window, &region) && !check_window(probe, &window))
                return false;
        }
    return true;
}

bool harness_check_arithmetic(harness_bench *bench)
{
    probe probe = {.point = {.bench = bench}};
    bool right = harness_run(bench, PATUS_SIMPLEST, 0);
    for (; right && probe.index < harness.kernel->forms[0]->stage_count && patus_volume(&bench->boxes[0]) > 0;
         probe.index++) {
        probe.stage = &harness.stages[probe.index];
        probe.values = calloc((size_t)probe.stage->node_count, sizeof *probe.values);
        right = probe.values ? check_stage(&probe) : harness_fail(bench, "out of memory");
        free(probe.values);
    }
    return harness_agree(bench, right) &&
           (harness_on_any_rank(probe.numbers > 0) || !harness_on_any_rank(probe.compared > 0) ||
            harness_fail(bench, "arithmetic: the kernel gives only NaN"));
}
