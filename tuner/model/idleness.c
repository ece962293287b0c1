#include "tuner/model/schedule.h"

#include <math.h>

/* How much longer a pass takes for its waits. Each thread starts one sweep after the thread before it. The columns at
 * the ends make up for a lean of twice their width; beyond that, they or all the others grow. */
static double pipeline_waits(const Schedule *schedule)
{
    const double *lengths = schedule->model->lengths, *sizes = schedule->tiling.sizes, depth = schedule->tiling.depth;
    const int stream = schedule->stream, across = stream - 1;
    const double excess = MAX(lean_along(schedule, sizes, across) * depth / (2 * sizes[across]), 1);
    const double unit = across == 0 ? 16 : across < 3 ? schedule->block->size[across] : 1;
    double waits = 1 + schedule->model->problem->threads * sizes[stream] / (lengths[stream] * depth);
    for (int axis = 0; axis < across; axis++)
        waits *= ceil((lengths[axis] + lean_along(schedule, sizes, axis) * depth) / sizes[axis]) * sizes[axis] /
                 lengths[axis];
    return waits * MIN(pow(1 + excess, 2) / (4 * excess), 1 + unit / sizes[across]);
}

/* How many times a column's planes in flight fill its core's share of the last cache. A narrow column drifts by much of
 * its width while a plane is live. */
static double cache_overflow(const Schedule *schedule)
{
    const Machine *machine = schedule->model->problem->machine;
    const int stream = schedule->stream;
    const double *sizes = schedule->tiling.sizes;
    const double planes = sizes[stream] + 2 * schedule->form->lean[0][stream];
    double live = schedule->resident * (planes + schedule->form->lean[0][stream] * (schedule->tiling.depth - 1));
    for (int axis = 0; axis < stream; axis++)
        live *= sizes[axis] + 2 * lean_along(schedule, sizes, axis) + (axis == stream - 1 ? planes : 0);
    const Cache *last = machine->l3.bytes ? &machine->l3 : &machine->l2;
    return MAX(live * last->cores / (double)last->bytes, 1);
}

/* With few columns, the lean gives the first more work early in a pass and the last more work late. Bands trail each
 * other by a whole step. */
static double unevenness(const Schedule *schedule)
{
    const double threads = schedule->model->problem->threads, depth = schedule->tiling.depth;
    const double length = schedule->model->lengths[schedule->across];
    const double rounds = ceil(length / schedule->tiling.sizes[schedule->across] / threads);
    if (threads == 1 || schedule->crowded || !schedule->stream || depth * schedule->form->stages->len == 1)
        return 1;
    const double leaning = 1 + 0.4 * schedule->form->lean[0][schedule->across] * (depth - 1) / length / rounds;
    return schedule->banded ? leaning * MAX(threads / depth, 1 + (threads - 1) / (rounds * depth)) : leaning;
}

/* Among many threads, one that waits holds up all behind it, so waits count twice. Columns that evict each other lose
 * the whole gain of a time tile, so that is all but forbidden. */
static double crowding(const Schedule *schedule)
{
    if (!(schedule->crowded || schedule->banded) || schedule->model->problem->threads <= 2 ||
        schedule->tiling.depth == 1)
        return 1;
    const double waits = schedule->banded ? unevenness(schedule) : pow(pipeline_waits(schedule), 2);
    return waits * pow(cache_overflow(schedule), 8);
}

/* A pipeline evens out its columns by itself, but with parts each trails by a whole tile. Elsewhere the last round of
 * chunks may leave threads idle. */
double idleness(const Schedule *schedule)
{
    const Tiling *tiling = &schedule->tiling;
    const double *lengths = schedule->model->lengths, threads = schedule->model->problem->threads;
    const bool parted = schedule->options[CONFIG_PART];
    if (schedule->skewed)
        return tiling->chunk * crowding(schedule) * unevenness(schedule) *
               (1 + (parted ? threads * tiling->sizes[schedule->stream] / lengths[schedule->stream] : 0));
    double rounds = 1 / tiling->chunk / threads;
    for (int axis = 0; axis <= schedule->stream; axis++)
        rounds *= ceil(lengths[axis] / tiling->sizes[axis]);
    return ceil(rounds) / rounds *
           (1 + (sweep_traffic(schedule, tiling->inner) / MAX(schedule->work->touched, 1) - 1) / tiling->chunk / 8);
}
