#include "codegen/gpu/mapping.h"

#include "codegen/blocks.h"

#include <math.h>

/* The loops of a nest that matter, from the outside in. */
typedef struct {
    const Loop *outer_time, *blocks, *inner_time, *planes, *threads;
} Roles;

static bool is_plane_loop(const Loop *loop, int axes)
{
    bool is = loop->kind == LOOP_TILES && loop->size[axes - 1] && expr_is(loop->size[axes - 1], 1);
    for (int axis = 0; axis < axes - 1; axis++)
        is &= !loop->size[axis];
    return is;
}

static bool runs_forwards(const Loop *loop, int axes)
{
    bool forwards = true;
    for (int i = 0; i < axes; i++)
        forwards &= loop->order[i] == axes - 1 - i && !loop->reverse[i];
    return forwards;
}

/* Returns what is wrong with a loop in this place, or NULL. */
static const char *give_role(Roles *roles, const Loop *loop, int axes)
{
    bool parallel_follows = false;
    for (const Loop *inner = loop->body; inner; inner = inner->body)
        parallel_follows |= inner->parallel;
    if (loop->kind == LOOP_BRANCH)
        return "a GPU runs one nest, so it cannot choose between two";
    if (loop->kind == LOOP_TIME && loop->parallel)
        return "on a GPU, steps cannot run in parallel";
    if (loop->kind == LOOP_TIME && (roles->threads || roles->planes))
        return "on a GPU, a time tile's loop over steps comes right inside the parallel loop over blocks";
    if (loop->kind == LOOP_TIME)
        *(roles->blocks ? &roles->inner_time : &roles->outer_time) = loop;
    else if (loop->parallel && parallel_follows && roles->blocks)
        return "a GPU has two levels of parallel loops: blocks, and their threads";
    else if (loop->parallel)
        *(parallel_follows ? &roles->blocks : &roles->threads) = loop;
    else if (roles->blocks && !roles->threads && !roles->planes && is_plane_loop(loop, axes) &&
             runs_forwards(loop, axes))
        roles->planes = loop;
    else if (!roles->threads || loop->kind != LOOP_POINTS || !runs_forwards(loop, axes))
        return "on a GPU, a loop over space is parallel, or goes forwards through a block's planes or a thread's "
               "points";
    return NULL;
}

static bool is_known_to_compiler(const Expr *size)
{
    return size && (size->op == OP_TUNABLE || size->op == OP_CONSTANT);
}

static const char *check_time_tile(const Kernel *kernel, const Roles *roles)
{
    bool known = roles->outer_time && is_known_to_compiler(roles->outer_time->step);
    for (int axis = 0; axis < kernel->stencil->axes - 1; axis++)
        known &= is_known_to_compiler(roles->blocks->size[axis]);
    if (!known)
        return "on a GPU, a time tile's depth and its sizes within a plane must each be a number or a parameter";
    if (!roles->planes || roles->threads->kind != LOOP_POINTS)
        return "on a GPU, a time tile streams: it needs a 'for plane' loop round a parallel 'for point' loop";
    for (guint i = 0; i < kernel->blocks->len; i++) {
        const int *size = g_array_index(kernel->blocks, Block, i).size;
        if (size[0] * (kernel->stencil->axes > 2 ? size[1] : 1) > PATUS_MOST_CELLS)
            return "on a GPU, a register block has at most 32 cells in a plane";
    }
    return NULL;
}

static const Expr *size_along(const Kernel *kernel, const Loop *loop, int axis)
{
    return loop->kind == LOOP_POINTS ? expr_number(kernel->stencil->pool, 1)
           : loop->size[axis]        ? loop->size[axis]
                                     : domain_length(kernel->stencil, axis);
}

/* With no loop over blocks, a block has 256 threads. */
static bool find_sizes(const Kernel *kernel, const Roles *roles, Mapping *mapping)
{
    Pool *pool = kernel->stencil->pool;
    const int axes = kernel->stencil->axes, threads[MAX_AXES] = {axes > 1 ? 64 : 256, 4, 1, 1, 1, 1};
    bool uniform = true;
    for (int axis = 0; axis < axes; axis++) {
        const Expr *own = size_along(kernel, roles->threads, axis);
        mapping->tile[axis] = roles->blocks ? size_along(kernel, roles->blocks, axis)
                                            : expr_binary(pool, OP_MULTIPLY, own, expr_number(pool, threads[axis]));
        if (roles->planes && axis == axes - 1)
            own = roles->inner_time ? expr_number(pool, 1) : mapping->tile[axis];
        if (axis < 3 && (roles->threads->kind != LOOP_POINTS || (roles->planes && axis == axes - 1)))
            mapping->cells[axis] = own;
        uniform &= own->rate <= RATE_CALL && mapping->tile[axis]->rate <= RATE_CALL;
    }
    return uniform;
}

bool map_strategy(Kernel *kernel, bool remark, Diagnostics *diag)
{
    Roles roles = {NULL};
    const char *problem = NULL;
    for (const Loop *loop = kernel->strategy->root; loop->kind != LOOP_APPLY; loop = loop->body)
        if ((problem = give_role(&roles, loop, kernel->stencil->axes)))
            return report_error(diag, loop->where, "%s", problem);
    Mapping *mapping = COPY(kernel->stencil->pool->arena, (&(Mapping){roles.blocks, roles.threads}));
    if (!find_sizes(kernel, &roles, mapping))
        return report_error(diag, (roles.blocks ? roles.blocks : roles.threads)->where,
                            "on a GPU, all blocks and threads have the same sizes");
    if (roles.inner_time) {
        mapping->stream = plan_stream(kernel, &problem);
        if (problem && remark)
            APPEND(kernel->remarks, problem);
        if (problem || (problem = check_time_tile(kernel, &roles)))
            return report_error(diag, roles.inner_time->where, "%s", problem);
        mapping->depth = roles.outer_time->step;
    }
    if (roles.threads->kind != LOOP_POINTS)
        g_array_set_size(kernel->blocks, 1);
    kernel->nest = kernel->strategy->root;
    kernel->mapping = mapping;
    return true;
}

static long count_of(const Expr *expr, const Values *values)
{
    return patus_at_least_one(evaluate(expr, values));
}

patus_shape mapped_shape(const Kernel *kernel, const long *sizes, const int *config)
{
    const Mapping *mapping = kernel->mapping;
    const Block *block = &g_array_index(kernel->blocks, Block, config[config_index(kernel, CONFIG_UNROLL)]);
    long tunables[MAX_CONFIG];
    const Values values = config_values(kernel, sizes, config, tunables);
    patus_shape shape = {mapping->depth ? count_of(mapping->depth, &values) : 0, {1, 1, 1, 1, 1, 1}, {1, 1, 1}};
    for (int axis = 0; axis < kernel->stencil->axes; axis++) {
        shape.tile[axis] = count_of(mapping->tile[axis], &values);
        if (axis < 3)
            shape.cells[axis] = mapping->cells[axis] ? count_of(mapping->cells[axis], &values) : block->size[axis];
    }
    return shape;
}
