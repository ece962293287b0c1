#include "tuner/model/tiling.h"

#include <math.h>

enum { GPU_MARGINS = 32 }; /* a GPU's tile may be this much longer than the domain */

static double value_or(const Expr *expr, const Values *values, double otherwise)
{
    double value = expr ? evaluate(expr, values) : NAN;
    return isnan(value) ? otherwise : MAX(value, 1);
}

Tiling find_tiling(const Problem *problem, const double *lengths, const int *config)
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
