#include "tuner/cache_model.h"

#include "codegen/blocks.h"
#include "tuner/block_work.h"

#include <math.h>
#include <string.h>

/* These were fitted to some 2,000 timings of random configs of eleven stencils on a Zen 5, and rounded.
 *
 * Bytes that a core gets in a cycle from each source. The figure for memory is lowered to that of a full node. */
static const double FROM_L2 = 32, FROM_L3 = 48, FROM_MEMORY = 5, FROM_NEIGHBOUR = 4;
static const double USABLE_L2 = 1.2, USABLE_L3 = 0.7;
/* The prefetcher must find each contiguous run of cells anew, and then goes on past its end. */
static const double BYTES_LOST_ON_A_RUN = 1000, BYTES_LOST_ON_A_STRIP = 100;
static const double CYCLES_TO_START_A_ROW = 30, CYCLES_TO_START_A_SWEEP = 250, CYCLES_TO_PREFETCH = 0.2;
static const double CYCLES_TO_MISS = 100; /* the one line of each row that a time tile leans into along x */
static const double LEFT_AFTER_PREFETCHING = 0.9;
static const double OVERLAP = 1.3; /* of arithmetic and loads from L2: 1 adds their times, infinity takes the longer */

struct CacheModel {
    const Problem *problem;
    double lengths[MAX_AXES]; /* of the domain */
    BlockWork work[MAX_BLOCKS];
};

static int element_bytes(const Field *field)
{
    return type_bytes(field->grid->type);
}

static double resident_bytes(const Stencil *stencil, const Form *form, bool in_place)
{
    double bytes = 0;
    for (guint i = 0; i < stencil->fields->len; i++)
        bytes += element_bytes(field_at(stencil, i)) *
                 (field_levels(field_at(stencil, i)) - (in_place && form->overwrites[i]));
    return bytes;
}

/* A cache reads a line before it writes to it, so a buffer that is written moves twice. */
double bytes_per_point(const Stencil *stencil, const Form *form, bool in_place)
{
    double bytes = resident_bytes(stencil, form, in_place);
    EACH (const Field, field, stencil->fields)
        bytes += field->written * element_bytes(field);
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

/* A config, worked out. Sizes in bytes are for one point. */
typedef struct {
    const CacheModel *model;
    const Kernel *kernel;
    const int *options; /* by CONFIG_UNROLL and the rest */
    const Form *form;
    const Block *block;
    const BlockWork *work;
    Tiling tiling;
    bool skewed;
    bool crowded;          /* a pipeline of more than two threads */
    int stream;            /* the slowest axis */
    double part[MAX_AXES]; /* the box that goes through all steps of a pass at once */
    double row;            /* the length of a sweep's loop along x */
    double resident;       /* bytes in all buffers */
} Schedule;

/* A pipeline narrows its columns until each thread has one. */
static void share_columns(const CacheModel *model, Tiling *tiling, int across)
{
    double others = 1;
    for (int axis = 0; axis < across; axis++)
        others *= ceil(model->lengths[axis] / tiling->sizes[axis]);
    const double share = ceil(model->lengths[across] / ceil(model->problem->threads / others));
    tiling->sizes[across] = MIN(tiling->sizes[across], share);
    tiling->inner[across] = MIN(tiling->inner[across], share);
}

static Schedule schedule_of(const CacheModel *model, const int *config)
{
    const Kernel *kernel = model->problem->kernel;
    const int *options = config + config_index(kernel, 0);
    Schedule schedule = {model,
                         kernel,
                         options,
                         kernel->forms[options[CONFIG_GROUPING]],
                         &g_array_index(kernel->blocks, Block, options[CONFIG_UNROLL]),
                         &model->work[options[CONFIG_UNROLL]],
                         find_tiling(model->problem, model->lengths, config)};
    Tiling *tiling = &schedule.tiling;
    const int across = kernel->stencil->axes - 2;
    schedule.stream = across + 1;
    schedule.skewed = tiling->loop && tiling->loop->skewed;
    schedule.crowded = schedule.skewed && across >= 0 && model->problem->threads > 2;
    if (schedule.crowded)
        share_columns(model, tiling, across);
    memcpy(schedule.part, tiling->sizes, sizeof schedule.part);
    if (schedule.skewed && across >= 0 && options[CONFIG_PART]) {
        schedule.part[across] = MIN(schedule.part[across], options[CONFIG_PART]);
        tiling->inner[across] = MIN(tiling->inner[across], schedule.part[across]);
    }
    schedule.row = options[CONFIG_STRIP] ? MIN(tiling->inner[0], options[CONFIG_STRIP]) : tiling->inner[0];
    schedule.resident = resident_bytes(kernel->stencil, schedule.form, model->problem->steps > 1);
    return schedule;
}

/* The traffic into a cache: `few` if it holds a working set, and `many` if not. It rises smoothly, since caches are not
 * ideal, and the large ones less so than the first. */
static double traffic(double working_set, double capacity, double few, double many)
{
    const double fill = pow(working_set / capacity, capacity < 1e5 ? 6 : 3);
    return MIN(few, many) + MAX(many - few, 0) * fill / (1 + fill);
}

/* The bytes of a box and the cells that it reads, with the given length along the slowest axis. */
static double box_bytes(const Schedule *schedule, const double *sizes, double planes)
{
    double bytes = schedule->resident;
    for (int axis = 0; axis <= schedule->stream; axis++)
        bytes *= (axis == schedule->stream ? planes : sizes[axis]) + schedule->work->spread[axis];
    return bytes;
}

static double lean_along(const Schedule *schedule, const double *sizes, int axis)
{
    return sizes[axis] < schedule->model->lengths[axis] ? schedule->form->lean[0][axis] : 0;
}

/* The traffic of a cache that holds the planes that a sweep of a box reads, but nothing from the sweep before. */
static double sweep_traffic(const Schedule *schedule, const double *sizes)
{
    double bytes = schedule->work->touched;
    for (int axis = 1; axis <= schedule->stream; axis++)
        bytes *= 1 + schedule->work->spread[axis] / sizes[axis];
    return bytes;
}

/* The same for one that holds only the rows of one block until the next. */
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
    const double row_cycles =
        CYCLES_TO_START_A_ROW / block_points(schedule->block) + cycles * (fmod(schedule->row, lanes) ? 1 : 0.3);
    return cycles + row_cycles * lanes / schedule->row + CYCLES_TO_START_A_SWEEP / vectors +
           (schedule->options[CONFIG_PREFETCH] ? CYCLES_TO_PREFETCH * streams : 0);
}

/* Cycles for a vector to fill the first cache. */
static double near_cycles(const Schedule *schedule)
{
    const BlockWork *work = schedule->work;
    const double l1 = (double)schedule->model->problem->machine->l1.bytes;
    const double by_rows = traffic(work->held_rows * schedule->row, l1, row_traffic(schedule), work->rows);
    return kernel_lanes(schedule->kernel) * tile_traffic(schedule, schedule->part, l1, 1, by_rows) / FROM_L2;
}

/* How much longer memory takes than it would as a few long streams. */
static double stream_penalty(const Schedule *schedule)
{
    const double element = (double)schedule->kernel->target->vector_bytes / kernel_lanes(schedule->kernel);
    const double width = schedule->tiling.sizes[0];
    double penalty = 1;
    const double run = width < schedule->model->lengths[0] ? width : width * schedule->tiling.inner[1];
    if (schedule->stream > 1 || (schedule->stream && run == width))
        penalty += BYTES_LOST_ON_A_RUN / element / run;
    if (schedule->row < width)
        penalty += BYTES_LOST_ON_A_STRIP / element / schedule->row;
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

    double cycles = (to_l2 / FROM_L3 + to_last / FROM_MEMORY) * stream_penalty(schedule);
    if (schedule->skewed && problem->threads > 1 && stream && tiling->depth > 1)
        cycles += schedule->resident * schedule->form->lean[0][stream - 1] / tiling->sizes[stream - 1] / FROM_NEIGHBOUR;
    if (schedule->skewed && stream && tiling->sizes[0] < lengths[0] && tiling->depth > 1)
        cycles += CYCLES_TO_MISS * schedule->resident / schedule->kernel->target->vector_bytes *
                  kernel_lanes(schedule->kernel) / tiling->sizes[0];
    /* Streaming stores save reading a line first, but the next step then finds it in no cache. So the sizes must be
     * known. */
    if (schedule->options[CONFIG_STREAMING])
        cycles = problem->kernel->pitches && problem->steps == 1 && share > 2 * last ? 0.85 * cycles : 2 * cycles + 1;
    return kernel_lanes(schedule->kernel) * cycles;
}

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
    double sizes[MAX_AXES];
    memcpy(sizes, schedule->tiling.sizes, sizeof sizes);
    sizes[stream - 1] += sizes[stream] + schedule->work->spread[stream];
    const double live =
        box_bytes(schedule, sizes, sizes[stream] + schedule->form->lean[0][stream] * schedule->tiling.depth);
    const Cache *last = machine->l3.bytes ? &machine->l3 : &machine->l2;
    return MAX(live * last->cores / (double)last->bytes, 1);
}

/* Among many threads, one that waits or that evicts the planes of others holds up all behind it, so both count twice.
 */
static double crowding(const Schedule *schedule)
{
    if (!schedule->crowded || schedule->tiling.depth == 1)
        return 1;
    return pow(pipeline_waits(schedule) * cache_overflow(schedule), 2);
}

/* A pipeline evens out its columns by itself, but with parts each trails by a whole tile. Elsewhere the last round of
 * chunks may leave threads idle. */
static double idleness(const Schedule *schedule)
{
    const Tiling *tiling = &schedule->tiling;
    const double *lengths = schedule->model->lengths, threads = schedule->model->problem->threads;
    if (schedule->skewed)
        return tiling->chunk * (1 + (schedule->options[CONFIG_PART]
                                         ? threads * tiling->sizes[schedule->stream] / lengths[schedule->stream]
                                         : 0));
    double rounds = 1 / tiling->chunk / threads;
    for (int axis = 0; axis <= schedule->stream; axis++)
        rounds *= ceil(lengths[axis] / tiling->sizes[axis]);
    return ceil(rounds) / rounds *
           (1 + (sweep_traffic(schedule, tiling->inner) / MAX(schedule->work->touched, 1) - 1) / tiling->chunk / 8);
}

double cache_model_cost(const CacheModel *model, const int *config)
{
    const Schedule schedule = schedule_of(model, config);
    const double core = pow(pow(loop_cycles(&schedule), OVERLAP) + pow(near_cycles(&schedule), OVERLAP), 1 / OVERLAP);
    return (core + far_cycles(&schedule)) * idleness(&schedule) * crowding(&schedule);
}
