#include "tuner/cache_model.h"

#include "codegen/blocks.h"
#include "codegen/opt/passes.h"

#include <math.h>

/* Bytes that one core gets in a cycle from each level. The figure for memory is that of a full node, not of a lone
 * core. */
static const double FROM_L2 = 40, FROM_L3 = 16, FROM_MEMORY = 4;
/* Where a tile has only part of each row, the prefetcher must find the row anew, and then runs on past its end. */
static const double BYTES_LOST_ON_A_CUT_ROW = 1200;
static const double CYCLES_TO_START_A_ROW = 12, CYCLES_TO_START_A_SWEEP = 300;

enum { GPU_MARGINS = 32 }; /* a GPU's tile may be this much longer than the domain */

struct CacheModel {
    const Problem *problem;
    double lengths[MAX_AXES], spread[MAX_AXES]; /* of the domain, and of the footprint beyond one cell */
    double block_cycles[MAX_BLOCKS];
};

/* The outermost cut of a nest. */
typedef struct {
    double depth, chunk, sizes[MAX_AXES];
    double inner[MAX_AXES]; /* the sizes of the innermost cut */
    const Loop *loop;
} Tiling;

static double value_or(const Expr *expr, const Values *values, double otherwise)
{
    double value = expr ? evaluate(expr, values) : NAN;
    return isnan(value) ? otherwise : MAX(value, 1);
}

static Tiling find_tiling(const Problem *problem, const double *lengths, const int *config)
{
    const Kernel *kernel = problem->kernel;
    long tunables[MAX_CONFIG];
    const Values values = config_values(problem->kernel, problem->sizes, config, tunables);
    const Block *block = &g_array_index(kernel->blocks, Block, config[config_index(kernel, CONFIG_UNROLL)]);
    Tiling tiling = {
        MAX(kernel->stencil->go_on ? MIN(problem->steps, kernel->stencil->check_every) : problem->steps, 1), 1};
    for (int axis = 0; axis < kernel->stencil->axes; axis++)
        tiling.sizes[axis] = tiling.inner[axis] = lengths[axis];
    for (const Loop *loop = kernel->nest; loop;
         loop = loop->otherwise && !evaluate(loop->condition, &values) ? loop->otherwise : loop->body) {
        if (loop->kind == LOOP_TIME && !tiling.loop)
            tiling.depth = ceil(tiling.depth / ceil(tiling.depth / value_or(loop->step, &values, tiling.depth)));
        for (int axis = 0; loop->kind == LOOP_TILES && axis < kernel->stencil->axes; axis++) {
            double size =
                loop->by_block[axis] && axis < 3 ? block->size[axis] : value_or(loop->size[axis], &values, INFINITY);
            tiling.inner[axis] = MIN(tiling.inner[axis], size);
            tiling.sizes[axis] = tiling.loop ? tiling.sizes[axis] : tiling.inner[axis];
        }
        if (loop->kind == LOOP_TILES && !tiling.loop) {
            tiling.loop = loop;
            tiling.chunk = value_or(loop->chunk, &values, 1);
        }
    }
    return tiling;
}

long config_depth(const Problem *problem, const int *config)
{
    return (long)find_tiling(problem, (double[MAX_AXES]){0}, config).depth;
}

long tunable_limit(const Problem *problem, int index, bool *strides)
{
    const Stencil *stencil = problem->kernel->stencil;
    const Expr *tunable = expr_leaf(stencil->pool, OP_TUNABLE, TYPE_EXACT, index);
    long limit = 0;
    for (const Loop *loop = problem->kernel->nest; loop; loop = loop->body) {
        *strides |= loop->step == tunable;
        if (loop->step == tunable)
            limit = MAX(limit, stencil->go_on ? MIN(problem->steps, stencil->check_every) : problem->steps);
        for (int axis = 0; axis < stencil->axes; axis++)
            if (loop->size[axis] == tunable)
                limit = MAX(limit, (long)problem_length(problem, axis) + (problem->kernel->mapping ? GPU_MARGINS : 0));
    }
    return limit ? limit : G_MAXINT;
}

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

/* A core starts two loads and two to four operations a cycle, and pays for each value that has no register. */
static double block_cycles(const Kernel *kernel, const Block *block)
{
    double cycles = 0;
    EACH (const Stage, stage, kernel->forms[GROUPING_WRITTEN]->stages) {
        const Piece *thick = NULL;
        EACH (const Piece, piece, stage->pieces)
            thick = thick || piece_is_thin(kernel->stencil, piece) ? thick : piece;
        if (!thick)
            continue;
        Work work = count_work(block_effects(kernel->stencil, thick, block, kernel_lanes(kernel)));
        double spills = MAX(work.live_values - kernel->target->registers, 0);
        cycles += (work.loads / 2.0 + work.operations / 3.0 + work.stores + spills) / block_points(block);
    }
    return cycles;
}

CacheModel *cache_model_new(const Problem *problem)
{
    const Kernel *kernel = problem->kernel;
    CacheModel *model = NEW(kernel->stencil->pool->arena, CacheModel);
    model->problem = problem;
    Reach reach = {{0}, {0}};
    EACH (const Access, access, kernel->forms[GROUPING_WRITTEN]->accesses)
        reach_include(&reach, &access->load->cell);
    for (int axis = 0; axis < kernel->stencil->axes; axis++) {
        model->lengths[axis] = problem_length(problem, axis);
        model->spread[axis] = reach.high[axis] - reach.low[axis];
    }
    for (guint i = 0; i < kernel->blocks->len; i++)
        model->block_cycles[i] = block_cycles(kernel, &g_array_index(kernel->blocks, Block, i));
    return model;
}

/* The share of a working set that a cache does not hold; it rises smoothly, since caches are shared and not ideal. */
static double misses(double bytes, double capacity)
{
    double fill = pow(bytes / capacity, 3);
    return fill / (1 + fill);
}

static double loop_cycles(const CacheModel *model, const Tiling *tiling, const int *config)
{
    const Kernel *kernel = model->problem->kernel;
    int unroll = config[config_index(kernel, CONFIG_UNROLL)], lanes = kernel_lanes(kernel);
    const Block *block = &g_array_index(kernel->blocks, Block, unroll);
    double blocked = 1, vectors = 1.0 / lanes, cycles = model->block_cycles[unroll];
    for (int axis = 0; axis < kernel->stencil->axes; axis++) {
        double size = tiling->inner[axis];
        blocked *= axis == 1 || axis == 2 ? 1 - fmod(size, block->size[axis]) / size : 1;
        vectors *= size;
    }
    cycles += (1 - blocked) * (model->block_cycles[0] * 1.1 - cycles + 0.5);
    return cycles + CYCLES_TO_START_A_ROW * lanes / tiling->inner[0] + CYCLES_TO_START_A_SWEEP / vectors;
}

double cache_model_cost(const CacheModel *model, const int *config)
{
    const Problem *problem = model->problem;
    const Kernel *kernel = problem->kernel;
    const Machine *machine = problem->machine;
    const Form *form = kernel->forms[config[config_index(kernel, CONFIG_GROUPING)]];
    const Tiling tiling = find_tiling(problem, model->lengths, config);
    const int axes = kernel->stencil->axes, stream = axes - 1;
    const bool skewed = tiling.loop && tiling.loop->skewed;

    /* A tile's cross-section, the cells that it reads for each that it writes, and how many tiles can run at once. */
    double area = 1, overlap = 1, reread = 1, tiles = 1, points = 1;
    for (int axis = 0; axis < axes; axis++) {
        double size = tiling.sizes[axis], lean = skewed ? form->lean[0][axis] * tiling.depth : 0;
        bool cut = size < model->lengths[axis] && !(skewed && axis == stream && axes > 1);
        area *= axis == stream ? 1 : size + model->spread[axis];
        overlap *= cut ? 1 + (lean + model->spread[axis]) / size : 1;
        reread *= 1 + model->spread[axis] / tiling.inner[axis];
        tiles *= cut ? ceil(model->lengths[axis] / size) : 1;
        points *= model->lengths[axis];
    }
    double resident = resident_bytes(kernel->stencil, form, problem->steps > 1);
    double front = skewed ? tiling.sizes[stream] : 1, planes = front + model->spread[stream];
    double slab = area * planes * resident;
    double live = area * (planes + (skewed ? form->lean[0][stream] * tiling.depth : 0)) * resident;
    double l2 = (double)machine->l2.bytes / machine->l2.cores,
           last = l2 + 0.8 * (double)machine->l3.bytes / machine->l3.cores;

    double moved = bytes_per_point(kernel->stencil, form, problem->steps > 1) * kernel_lanes(kernel);
    double passes = ceil(MAX(problem->steps, 1) / tiling.depth) / MAX(problem->steps, 1);
    double from_memory =
        misses(points * resident / problem->threads, last) * MIN(passes * overlap + misses(live, last), 4);
    double from_l3 =
        misses(live, l2) * (skewed ? MIN(form->lean[0][stream] / front, 1) : 0) + misses(slab, 1.5 * l2) * reread;
    /* A register block mainly along y takes neighbouring rows in turn, so that a plane is no longer one stream. */
    const Block *block = &g_array_index(kernel->blocks, Block, config[config_index(kernel, CONFIG_UNROLL)]);
    double scattered = axes > 2 && block->size[1] > block->size[2] ? 1.1 : 1;
    double cycles = loop_cycles(model, &tiling, config) +
                    moved * (reread / FROM_L2 + scattered * (from_l3 / FROM_L3 + from_memory / FROM_MEMORY));

    /* Streaming stores save reading a line first, but the next step then finds it in no cache. So the sizes must be
     * known. */
    if (config[config_index(kernel, CONFIG_STREAMING)])
        cycles *= kernel->pitches && problem->steps == 1 && misses(points * resident / problem->threads, last) > 0.9
                      ? 0.9
                      : 2;
    if (tiling.inner[0] < model->lengths[0] && axes > 1)
        cycles *= 1 + BYTES_LOST_ON_A_CUT_ROW * kernel_lanes(kernel) / kernel->target->vector_bytes / tiling.inner[0];

    /* A pipeline evens out its columns by itself; elsewhere the last round of chunks may leave threads idle. */
    double rounds = tiles / tiling.chunk / problem->threads;
    return skewed ? cycles * tiling.chunk : cycles * ceil(rounds) / rounds * (1 + (reread - 1) / tiling.chunk / 8);
}
