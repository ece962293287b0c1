#include "tuner/gpu_model.h"

#include "codegen/opt/passes.h"
#include "tuner/cache_model.h"

#include <math.h>

/* What a multiprocessor has, and what it does in a cycle. */
static const double REGISTERS = 65536, THREADS = 2048, SHARED_BYTES = 160 << 10, LARGEST_SHARED = 227 << 10;
static const double FROM_MEMORY = 11, FROM_SHARED = 128, INSTRUCTIONS = 100, DOUBLE_OPERATIONS = 48;
static const double BYTES_IN_FLIGHT = 12000;  /* that hide the latency of memory */
static const double BYTES_LOST_ON_A_ROW = 48; /* since memory moves in sectors */
static const double CYCLES_TO_LAUNCH = 6000;
static const double MULTIPROCESSORS = 120, WARP = 32;

static double registers_allowed(double threads)
{
    return fmin(255, 8 * floor(REGISTERS / (4 * WARP * ceil(threads / (4 * WARP))) / 8));
}

static double one_step_bytes(const Kernel *kernel)
{
    const Stencil *stencil = kernel->stencil;
    g_autofree int *moves = g_new0(int, stencil->buffer_count);
    double bytes = 0;
    EACH (const Access, access, kernel->forms[GROUPING_WRITTEN]->accesses) {
        int *done = &moves[buffer_of(stencil, &access->load->cell)], kind = 1 + access->write;
        if (!(*done & kind) && (access->write || !(*done & 2)) && !piece_is_thin(stencil, access->piece)) {
            bytes += type_bytes(access->load->type);
            *done |= kind;
        }
    }
    return bytes;
}

/* The passes that runtime/gpu/patus_passes.h takes for so many steps. */
static double count_passes(const Kernel *kernel, const patus_shape *shape, double steps)
{
    const double deepest = (double)patus_deepest(&kernel->mapping->stream->overlap, shape, kernel->stencil->axes);
    bool spares = false, in_place = false;
    EACH (const Field, field, kernel->stencil->fields) {
        spares |= field->written && field_levels(field) != 2;
        in_place |= field->written && field_levels(field) == 1;
    }
    if (deepest == 0 || steps < 1 + in_place)
        return 0;
    double passes = ceil(steps / deepest);
    return passes + (spares && fmod(passes, 2) == 1 && passes < steps);
}

/* Sweeps leave reuse to the caches, and do best in middling blocks with long rows. */
static double sweep_cycles(const Problem *problem, const patus_shape *shape, const GpuCost *cost)
{
    const int axes = problem->kernel->stencil->axes;
    double oddness = fabs(log2(cost->threads / 256)) + fabs(log2((double)shape->tile[0] / 128)) / 2 +
                     log2((double)(shape->cells[0] * shape->cells[1]));
    for (int axis = MIN(2, axes - (shape->depth > 0)); axis < axes; axis++)
        oddness += fabs(log2((double)shape->tile[axis] / 2)) / 4;
    return 1.3 * cost->least_bytes / FROM_MEMORY * (1 + oddness / 50);
}

/* The cycles of one cell in one step. */
static double step_cycles(const Problem *problem, const patus_shape *shape)
{
    const Stream *stream = problem->kernel->mapping->stream;
    const double cells = (double)(shape->cells[0] * shape->cells[1]);
    double instructions = stream->operations + stream->step_words / 2.0 + (2 + 8 / cells) * stream->groups->len,
           shared = 0;
    EACH (const Group, group, stream->groups)
        EACH (const View, view, group->views) {
            double loads = 0;
            for (int axis = 0; view->shared && axis < problem->kernel->stencil->axes - 1; axis++)
                loads += (double)(view->reach.high[axis] - view->reach.low[axis]) / (double)shape->cells[axis];
            instructions += loads + fmin(loads, 1);
            shared += (loads + fmin(loads, 1)) * type_bytes(view->cell->type);
        }
    return fmax(fmax(instructions / INSTRUCTIONS, shared / FROM_SHARED),
                stream->doubles ? stream->operations / DOUBLE_OPERATIONS : 0);
}

/* The cells that are loaded for each that is stored, by loads that keep `inset` from the edges of tiles. */
static double loaded_share(const Problem *problem, const patus_shape *shape, long steps, const int *inset)
{
    const patus_overlap *overlap = &problem->kernel->mapping->stream->overlap;
    const int axes = problem->kernel->stencil->axes;
    double share = 1;
    for (int axis = 0; axis < axes; axis++) {
        const double length = problem_length(problem, axis),
                     count = ceil(length / (double)patus_stored_length(overlap, shape, axes, axis, steps));
        const long unit = axis ? 1 : shape->cells[0];
        const long idle = inset[axis] / unit * unit;
        const double margins = (double)(patus_margin(overlap, shape, axis, 0, steps) +
                                        patus_margin(overlap, shape, axis, 1, steps) - 2 * idle);
        share *=
            1 + ((count - 1) * margins + fmin(margins, overlap->margin[axis][0] + overlap->margin[axis][1])) / length;
    }
    return share;
}

static void price_passes(const Problem *problem, const patus_shape *shape, GpuCost *cost)
{
    const Stream *stream = problem->kernel->mapping->stream;
    const patus_overlap *overlap = &stream->overlap;
    const int axes = problem->kernel->stencil->axes;
    const long steps = lround(ceil(cost->steps));
    double computed = 1, tiles = 1, points = 1;
    for (int axis = 0; axis < axes; axis++) {
        const double length = problem_length(problem, axis),
                     stored = (double)patus_stored_length(overlap, shape, axes, axis, steps);
        const double margins =
            (double)(patus_margin(overlap, shape, axis, 0, steps) + patus_margin(overlap, shape, axis, 1, steps));
        const double count = ceil(length / stored);
        computed *= axis < axes - 1
                        ? count * (stored + margins) / length
                        : 1 + count * (margins / 2 + overlap->lead + (double)steps * overlap->lean) / length;
        tiles *= count;
        points *= length;
    }
    /* The L2 cache catches some of the margins, and most of what later steps load again. */
    cost->bytes = stream->direct_bytes;
    EACH (const Queue, queue, stream->queues)
        cost->bytes += type_bytes(queue->cell->type) * fmin(queue->earlier / cost->steps, 1);
    double from_memory = cost->bytes, in_flight = 0;
    EACH (const Load, load, stream->loads) {
        const double bytes = type_bytes(load->queue->cell->type),
                     share = loaded_share(problem, shape, steps, load->inset);
        const double again = load->queue->earlier ? 0 : cost->steps - 1;
        cost->bytes += bytes * share * (1 + again) / cost->steps;
        from_memory += bytes * (1 + 3 * share) / 4 * (1 + again / 4) / cost->steps;
        in_flight += bytes;
    }
    const double cells = (double)(shape->cells[0] * shape->cells[1]), threads = WARP * ceil(cost->threads / WARP);
    const double blocks =
        fmax(floor(fmin(fmin(THREADS, REGISTERS / cost->registers) / threads, SHARED_BYTES / cost->shared_bytes)), 1);
    const double memory = from_memory / FROM_MEMORY *
                          (1 + BYTES_LOST_ON_A_ROW / (double)(patus_stored_length(overlap, shape, axes, 0, steps) *
                                                              (stream->doubles ? 8 : 4))) *
                          fmax(1, BYTES_IN_FLIGHT / (blocks * threads * cells * fmax(in_flight, 4)));
    const double arithmetic = ((double)shape->depth * step_cycles(problem, shape) + (4 + 30 / cells) / INSTRUCTIONS) /
                              cost->steps * computed * threads / cost->threads *
                              (1 + 8 * WARP / (blocks * threads * sqrt(cells)) + 0.15 / blocks);
    const double units = problem->gpu.multiprocessors ? (double)problem->gpu.multiprocessors : MULTIPROCESSORS,
                 waves = tiles / blocks / units;
    cost->cycles = (fmax(memory, arithmetic) + fmin(memory, arithmetic) / 4) * fmax(1 + 0.5 / waves, 1 / waves) +
                   CYCLES_TO_LAUNCH * units / points / cost->steps;
}

GpuCost gpu_cost(const Problem *problem, const int *config)
{
    const Kernel *kernel = problem->kernel;
    const Stencil *stencil = kernel->stencil;
    const Stream *stream = kernel->mapping->stream;
    const patus_shape shape = mapped_shape(kernel, problem->sizes, config);
    GpuCost cost = {.threads = patus_block_threads(&shape, stencil->axes)};
    cost.bytes = cost.least_bytes = one_step_bytes(kernel);
    const double swept = cost.cycles = sweep_cycles(problem, &shape, &cost);
    if (!stream)
        return cost;
    cost.shared_bytes = patus_shared_bytes(&stream->overlap, &shape, stencil->axes);
    cost.registers = stream_registers(stream, shape.depth, shape.cells[0] * shape.cells[1]);
    const double segment = (double)MAX(MIN(problem->steps, stencil->go_on ? stencil->check_every : G_MAXLONG), 1);
    const double in_tiles = segment - (stencil->results->len > 0), passes = count_passes(kernel, &shape, in_tiles);
    if (passes > 0) {
        cost.steps = in_tiles / passes;
        price_passes(problem, &shape, &cost);
        cost.bytes += (cost.least_bytes - cost.bytes) * (segment - in_tiles) / segment;
        cost.cycles += (swept - cost.cycles) * (segment - in_tiles) / segment;
    }
    if (patus_deepest(&stream->overlap, &shape, stencil->axes) < shape.depth)
        cost.cycles *= 100; /* not what was asked for */
                            /* Until the device is known, the default must suit any. */
    const Dialect *dialect = kernel->target->dialect;
    cost.cycles *= pow(fmax(cost.registers / registers_allowed(cost.threads), 1), 4) *
                   (cost.registers > registers_allowed(cost.threads) ? 10 : 1);
    if (!problem->gpu.threads)
        cost.cycles *= 1 + 10 * (floor((cost.shared_bytes - 1) / dialect->shared_bytes) +
                                 floor((cost.threads - 1) / dialect->threads));
    return cost;
}

bool gpu_allows(const Problem *problem, const int *config)
{
    const Kernel *kernel = problem->kernel;
    const Gpu *gpu = &problem->gpu;
    const patus_shape shape = mapped_shape(kernel, problem->sizes, config);
    const GpuCost cost = gpu_cost(problem, config);
    bool chosen = problem->pinned[config_index(kernel, CONFIG_UNROLL)];
    for (int i = 0; i < config_index(kernel, 0); i++)
        chosen |= problem->pinned[i];
    if (!shape.depth)
        return chosen || 2 * cost.threads <= PATUS_MOST_THREADS; /* a sweep cuts a larger block down */
    /* The leanest shapes stay even if they spill, so that there always are some. */
    const bool lean =
        shape.depth * shape.cells[0] * shape.cells[1] == 1 || cost.registers <= 1.3 * registers_allowed(cost.threads);
    return shape.depth <= MOST_DEPTH &&
           cost.threads <= (gpu->threads ? MIN(gpu->threads, PATUS_MOST_THREADS) : PATUS_MOST_THREADS) &&
           cost.shared_bytes <= (gpu->threads ? (double)gpu->shared_bytes : LARGEST_SHARED) &&
           (chosen ||
            (lean && patus_deepest(&kernel->mapping->stream->overlap, &shape, kernel->stencil->axes) == shape.depth));
}
