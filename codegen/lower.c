/* From a strategy tree to a loop nest: places the loop over stages, turns point loops into sweeps, and holds each loop
 * against the stencil's dependences. */
#include "codegen/gpu/mapping.h"

#include <string.h>

enum { POINTS_IN_A_LONG_ROW = 4096 }; /* a stencil with one axis has no rows to share out, so its one row is cut */

typedef struct {
    Kernel *kernel;
    Diagnostics *diag;
    bool weaken;
} Lowering;

typedef enum { ANY_STEP, ALONG_AXIS, FAR_ALONG_AXIS } Obstacle;

static const Dependence *find_obstacle(const Kernel *kernel, Obstacle obstacle, int axis)
{
    const Dependence *found = NULL;
    for (int grouping = 0; grouping < GROUPINGS && !found; grouping++)
        EACH (const Dependence, dependence, kernel->forms[grouping]->dependences) {
            bool matches = obstacle == ANY_STEP
                               ? dependence->steps > 0
                               : dependence->far[axis] || (obstacle == ALONG_AXIS && dependence->distance[axis]);
            bool flows = dependence->first->write && !dependence->second->write; /* the easiest kind to understand */
            if (matches && (!found || (flows && !(found->first->write && !found->second->write))))
                found = dependence;
        }
    return found;
}

static void refuse(const Lowering *lowering, const Loop *loop, const Dependence *dependence, const char *reason)
{
    Arena *arena = lowering->diag->arena;
    report_error(lowering->diag, loop->where, "this loop breaks the dependence between '%s' and '%s': %s",
                 location_text(arena, dependence->first->where), location_text(arena, dependence->second->where),
                 reason);
    note_dependence(lowering->diag, dependence);
}

static void check_time_tile(const Lowering *lowering, Loop *loop)
{
    Kernel *kernel = lowering->kernel;
    Arena *arena = lowering->diag->arena;
    if (lowering->weaken && kernel->stencil->go_on)
        APPEND(kernel->remarks,
               arena_printf(arena, "a time tile ends at each convergence test, so it has at most %d steps",
                            kernel->stencil->check_every));
    int free_axes = 0;
    for (int axis = 0; axis < kernel->stencil->axes; axis++)
        free_axes += loop->size[axis] && !find_obstacle(kernel, FAR_ALONG_AXIS, axis);
    for (int axis = 0; axis < kernel->stencil->axes; axis++) {
        const Dependence *obstacle = find_obstacle(kernel, loop->reverse[axis] ? ALONG_AXIS : FAR_ALONG_AXIS, axis);
        if (!loop->size[axis] || !obstacle)
            continue;
        const Access *far = obstacle->first->load->cell.fixed[axis] ? obstacle->first : obstacle->second;
        const char *reason =
            obstacle->far[axis]
                ? arena_printf(arena, "a time tile cannot cut %c, because '%s' is at no constant distance along it",
                               AXIS_NAMES[axis], location_text(arena, far->where))
                : arena_printf(arena, "time tiles lean back along %c, so they cannot run in reverse", AXIS_NAMES[axis]);
        if (lowering->weaken)
            APPEND(kernel->remarks, reason);
        if (lowering->weaken && obstacle->far[axis] && free_axes)
            loop->size[axis] = NULL;
        else
            refuse(lowering, loop, obstacle, reason);
    }
}

static bool has_time_loop(const Loop *loop)
{
    return loop && (loop->kind == LOOP_TIME || has_time_loop(loop->body) || has_time_loop(loop->otherwise));
}

/* A sweep goes through a box in memory order on one thread. Any other point loop cuts the box into rows first, or into
 * vectors if x is not innermost. */
static Loop *lower_sweep(const Kernel *kernel, Loop *loop, bool in_parallel)
{
    Pool *pool = kernel->stencil->pool;
    int axes = kernel->stencil->axes;
    bool plain = !loop->parallel || in_parallel;
    for (int i = 0; i < axes; i++) {
        plain &= loop->order[i] == axes - 1 - i && !loop->reverse[i];
        loop->size[i] = expr_number(pool, 1);
        loop->by_block[i] = i > 0;
    }
    if (loop->order[axes - 1] != 0 || loop->reverse[0])
        loop->size[0] = expr_number(pool, kernel_lanes(kernel));
    else
        loop->size[0] = axes == 1 ? expr_number(pool, POINTS_IN_A_LONG_ROW) : NULL;
    loop->kind = LOOP_TILES;
    loop->body = COPY(pool->arena, (&(Loop){LOOP_APPLY, loop->where, .name = "apply"}));
    return plain ? loop->body : loop;
}

/* Stages go just inside the innermost time loop. So without time tiling, each stage is a sweep of its own. */
static Loop *lower_loop(const Lowering *lowering, const Loop *source, bool in_stage, bool in_parallel)
{
    Kernel *kernel = lowering->kernel;
    Arena *arena = kernel->stencil->pool->arena;
    if (!source)
        return NULL;
    if (!in_stage && !has_time_loop(source)) {
        Loop stages = {LOOP_STAGES, source->where, "stage", .body = lower_loop(lowering, source, true, in_parallel)};
        return COPY(arena, &stages);
    }
    Loop *loop = COPY(arena, source);
    kernel->parallel |= loop->parallel;
    if (loop->kind == LOOP_POINTS && in_stage)
        return lower_sweep(kernel, loop, in_parallel);
    for (int axis = 0; loop->kind == LOOP_POINTS && axis < kernel->stencil->axes; axis++)
        loop->size[axis] = expr_number(kernel->stencil->pool, 1);
    if (loop->kind == LOOP_POINTS)
        loop->kind = LOOP_TILES;

    loop->skewed = loop->kind == LOOP_TILES && !in_stage;
    if (loop->skewed)
        check_time_tile(lowering, loop);
    const Dependence *carried = loop->kind == LOOP_TIME && loop->parallel ? find_obstacle(kernel, ANY_STEP, 0) : NULL;
    if (carried)
        refuse(lowering, loop, carried, "steps cannot run in parallel");
    in_parallel |= loop->parallel && loop->kind == LOOP_TILES;
    loop->body = lower_loop(lowering, source->body, in_stage, in_parallel);
    loop->otherwise = lower_loop(lowering, source->otherwise, in_stage, in_parallel);
    return loop;
}

bool kernel_set_strategy(Kernel *kernel, const Strategy *strategy, bool weaken, Diagnostics *diag)
{
    static const char *const taken[] = {"threads", "unroll", "grouping", NULL};
    int errors = diag->errors;
    EACH (const Tunable, tunable, strategy->tunables)
        if (g_strv_contains(taken, tunable->name))
            report_error(diag, tunable->where, "every kernel has a tuning parameter '%s'; choose another name",
                         tunable->name);
    kernel->strategy = strategy;
    kernel->parallel = false;
    if (kernel->target->dialect)
        return errors == diag->errors && map_strategy(kernel, weaken, diag);
    kernel->nest = lower_loop(&(Lowering){kernel, diag, weaken}, strategy->root, false, false);
    return errors == diag->errors;
}
