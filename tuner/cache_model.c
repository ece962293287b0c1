#include "tuner/cache_model.h"

#include "codegen/blocks.h"
#include "tuner/model/schedule.h"

#include <math.h>

/* These were fitted to some 2,000 timings of random configs of eleven stencils on a Zen 5, and rounded.
 *
 * Bytes that a core gets in a cycle from each source. The figure for memory is lowered to that of a full node. */
static const double FROM_L2 = 32, FROM_L3 = 48, FROM_MEMORY = 5, FROM_NEIGHBOUR = 4;
static const double FROM_MEMORY_TO_A_NODE = 200; /* all threads together: two sockets of DDR5 */
static const double USABLE_L1 = 1.15, USABLE_L2 = 1.2, USABLE_L3 = 0.8;
/* The prefetcher must find each contiguous run of cells anew, and then goes on past its end. */
static const double BYTES_LOST_ON_A_RUN = 1000, BYTES_LOST_ON_A_STRIP = 320;
static const double CYCLES_TO_START_A_ROW = 30, CYCLES_TO_START_A_SWEEP = 250, CYCLES_TO_PREFETCH = 0.2;
static const double CYCLES_TO_MISS = 100; /* the one line of each row that a time tile leans into along x */
static const double CYCLES_TO_END_A_PASS = 1500;
static const double MOST_ROWS = 20; /* of a block in 2D; on dense arrays they may all fall into one cache set */
static const double LEFT_AFTER_PREFETCHING = 0.9;
static const double OVERLAP = 1.3; /* of arithmetic and loads from L2: 1 adds their times, infinity takes the longer */

/* A cache reads a line before it writes to it, so a buffer that is written moves twice. */
double bytes_per_point(const Stencil *stencil, const Form *form, bool in_place)
{
    double bytes = resident_bytes(stencil, form, in_place);
    EACH (const Field, field, stencil->fields)
        bytes += field->written * type_bytes(field->grid->type);
    return bytes;
}

CacheModel *cache_model_new(const Problem *problem)
{
    const Kernel *kernel = problem->kernel;
    CacheModel *model = NEW(kernel->stencil->pool->arena, CacheModel);
    model->problem = problem;
    for (int axis = 0; axis < kernel->stencil->axes; axis++)
        model->lengths[axis] = problem_length(problem, axis);
    for (guint i = 0; i < kernel->blocks->len; i++)
        model->work[i] = block_work(kernel, &g_array_index(kernel->blocks, Block, i), problem->steps > 1);
    return model;
}

/* The traffic into a cache: `few` if it holds a working set, and `many` if not. It rises smoothly, since caches are not
 * ideal, and the large ones less so than the first. */
static double traffic(double working_set, double capacity, double few, double many)
{
    const double fill = pow(working_set / capacity, capacity < 1e5 ? 6 : 4);
    return MIN(few, many) + MAX(many - few, 0) * fill / (1 + fill);
}

/* The traffic of a cache that holds only the rows of one block until the next. */
static double row_traffic(const Schedule *schedule)
{
    return schedule->work->new_rows *
           (schedule->stream ? 1 + schedule->work->spread[1] / schedule->tiling.inner[1] : 1);
}

/* The traffic of a cache that may keep a time tile's box from step to step, and then loads only what it leans into. If
 * the box is a whole column's, it may even keep all that is in flight, and then loads the column once. Columns of
 * `sharers` threads lie side by side in it. */
static double tile_traffic(const Schedule *schedule, const double *sizes, double capacity, int sharers,
                           double otherwise)
{
    const int stream = schedule->stream;
    const double depth = schedule->tiling.depth, front = sizes[stream], lean = lean_along(schedule, sizes, stream);
    if (!schedule->skewed)
        return otherwise;
    double kept = MAX(1 - lean / front, 0) * (depth - 1) / depth, overlap = 1;
    bool column = true;
    for (int axis = 0; axis < stream; axis++) {
        kept *= MAX(1 - lean_along(schedule, sizes, axis) / sizes[axis], 0);
        if (sizes[axis] < schedule->model->lengths[axis])
            overlap *= 1 + (schedule->form->lean[0][axis] * (depth - 1) + schedule->work->spread[axis]) / sizes[axis] /
                               (axis == stream - 1 ? sharers : 1);
        column &= sizes[axis] == schedule->tiling.sizes[axis];
    }
    const double leaning =
        traffic(box_bytes(schedule, sizes, front + lean), capacity, schedule->resident * (1 - kept), otherwise);
    const double in_flight = box_bytes(schedule, sizes, MIN(front + lean * depth, schedule->model->lengths[stream]));
    return column ? traffic(in_flight, capacity, schedule->resident * overlap / depth, leaning) : leaning;
}

static double loop_cycles(const Schedule *schedule)
{
    const int lanes = kernel_lanes(schedule->kernel);
    const BlockWork *work = schedule->work;
    double blocked = 1, vectors = schedule->row / lanes;
    for (int axis = 1; axis <= schedule->stream; axis++) {
        const double size = schedule->tiling.inner[axis];
        blocked *= axis < 3 ? 1 - fmod(size, schedule->block->size[axis]) / size : 1;
        vectors *= size;
    }
    const double cycles = work->cycles + (1 - blocked) * (schedule->model->work[0].cycles * 1.1 - work->cycles + 0.5);
    const double streams = work->touched * lanes / schedule->kernel->target->vector_bytes;
    const double row_cycles = CYCLES_TO_START_A_ROW / block_points(schedule->block) +
                              cycles * (0.3 + ceil(fmod(schedule->row, lanes * schedule->block->size[0]) / lanes));
    return cycles + row_cycles * lanes / schedule->row + CYCLES_TO_START_A_SWEEP / vectors +
           (schedule->options[CONFIG_PREFETCH] ? CYCLES_TO_PREFETCH * streams : 0);
}

/* The share of a strip's time that goes to finding each of its rows anew. */
static double strip_penalty(const Schedule *schedule)
{
    const double element = (double)schedule->kernel->target->vector_bytes / kernel_lanes(schedule->kernel);
    return schedule->row < schedule->tiling.sizes[0] ? BYTES_LOST_ON_A_STRIP / element / schedule->row : 0;
}

/* Cycles for a vector to fill the first cache. */
static double near_cycles(const Schedule *schedule)
{
    const BlockWork *work = schedule->work;
    const double l1 = USABLE_L1 * (double)schedule->model->problem->machine->l1.bytes;
    const double by_rows = traffic(work->held_rows * schedule->row, l1, row_traffic(schedule), work->rows) *
                           (1 + (schedule->options[CONFIG_STRIP] ? strip_penalty(schedule) : 0));
    const double lanes = kernel_lanes(schedule->kernel);
    const bool thrashes =
        schedule->stream == 1 && work->held_rows * lanes / schedule->kernel->target->vector_bytes > MOST_ROWS;
    return lanes * (thrashes ? work->rows : tile_traffic(schedule, schedule->part, l1, 1, by_rows)) / FROM_L2;
}

/* How much longer memory takes than it would as a few long streams. */
static double stream_penalty(const Schedule *schedule)
{
    const double element = (double)schedule->kernel->target->vector_bytes / kernel_lanes(schedule->kernel);
    const double width = schedule->tiling.sizes[0];
    double penalty = 1 + strip_penalty(schedule) / 4;
    const double run = width < schedule->model->lengths[0] ? width : width * schedule->tiling.inner[1];
    if (schedule->stream > 1 || (schedule->stream && run == width))
        penalty += BYTES_LOST_ON_A_RUN / element / run;

    /* A register block along y takes neighbouring rows in turn, so that a plane is no longer one stream. */
    if (schedule->stream > 1 && schedule->block->size[1] > 1)
        penalty *= 1.07;
    return schedule->options[CONFIG_PREFETCH] ? penalty * LEFT_AFTER_PREFETCHING : penalty;
}

/* Cycles for a vector to fill the second cache: from the last, from memory, and from the core that has the column
 * before. */
static double far_cycles(const Schedule *schedule)
{
    const Problem *problem = schedule->model->problem;
    const Machine *machine = problem->machine;
    const Tiling *tiling = &schedule->tiling;
    const int stream = schedule->stream;
    const double *lengths = schedule->model->lengths, new_rows = row_traffic(schedule);
    const double l2 = USABLE_L2 * (double)machine->l2.bytes / machine->l2.cores;
    const double last = l2 + USABLE_L3 * (double)machine->l3.bytes / machine->l3.cores;
    const double share = box_bytes(schedule, lengths, lengths[stream]) / problem->threads;
    const double slab = box_bytes(schedule, tiling->inner, stream < 3 ? schedule->block->size[stream] : 1) *
                        schedule->row / tiling->inner[0];
    const double by_planes = traffic(slab, l2, sweep_traffic(schedule, tiling->inner), new_rows);
    const double to_l2 = traffic(share, l2, 0, tile_traffic(schedule, schedule->part, l2, 1, by_planes));
    const double by_tiles = traffic(slab, last, sweep_traffic(schedule, tiling->sizes), new_rows);
    const int sharers = schedule->crowded ? MIN(machine->l3.cores, problem->threads) : 1;
    const double to_last = traffic(share, last, 0, tile_traffic(schedule, tiling->sizes, last, sharers, by_tiles));

    double cycles = (to_l2 / FROM_L3 + to_last / MIN(FROM_MEMORY, FROM_MEMORY_TO_A_NODE / problem->threads)) *
                    stream_penalty(schedule);
    if (schedule->skewed && problem->threads > 1 && stream && tiling->depth > 1)
        cycles += schedule->resident * schedule->form->lean[0][schedule->across] / tiling->sizes[schedule->across] /
                  FROM_NEIGHBOUR;
    if (schedule->skewed && stream && tiling->sizes[0] < lengths[0] && tiling->depth > 1)
        cycles += CYCLES_TO_MISS * schedule->resident / schedule->kernel->target->vector_bytes *
                  kernel_lanes(schedule->kernel) / tiling->sizes[0];
    /* Streaming stores save reading a line first, but the next step or call then finds it in no cache. */
    if (schedule->options[CONFIG_STREAMING])
        cycles = problem->steps == 1 && share > 4 * last ? 0.85 * cycles : 2 * cycles + 1;
    return kernel_lanes(schedule->kernel) * cycles;
}

double cache_model_cost(const CacheModel *model, const int *config)
{
    const Schedule schedule = schedule_of(model, config);
    const double core = pow(pow(loop_cycles(&schedule), OVERLAP) + pow(near_cycles(&schedule), OVERLAP), 1 / OVERLAP);
    double vectors = schedule.tiling.depth / kernel_lanes(schedule.kernel) / model->problem->threads;
    for (int axis = 0; axis <= schedule.stream; axis++)
        vectors *= model->lengths[axis];
    return (core + far_cycles(&schedule)) * idleness(&schedule) + CYCLES_TO_END_A_PASS / vectors;
}
