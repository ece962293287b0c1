#include "codegen/shifts.h"

#include "codegen/blocks.h"
#include "codegen/opt/passes.h"

const Function lane_shift = {"shift", 3, FUNCTION_NATIVE};

bool column_offset(GHashTable *columns, const Expr *node, int *offset)
{
    void *value = NULL;
    const bool found = g_hash_table_lookup_extended(columns, node, NULL, &value);
    *offset = GPOINTER_TO_INT(value);
    return found;
}

static bool is_plain_load(const Kernel *kernel, const Expr *load)
{
    for (int axis = 0; axis < MAX_AXES; axis++)
        if (load->cell.fixed[axis])
            return false;
    return !grid_storage(kernel, field_at(kernel->stencil, load->cell.field)->grid).run;
}

/* Only arithmetic counts, since the lanes that are shifted away may hold anything. */
GHashTable *find_columns(const Kernel *kernel, const GPtrArray *nodes, Type lane_type)
{
    GHashTable *columns = g_hash_table_new(NULL, NULL);
    EACH (const Expr, node, nodes) {
        bool column = node->rate == RATE_POINT && node->type == lane_type &&
                      (node->op == OP_LOAD ? is_plain_load(kernel, node) : node->op >= OP_NEGATE && node->op <= OP_FMA);
        int offset = node->cell.offset[0];
        for (int i = 0, seen = 0, other; column && i < node->arity; i++)
            if (node->arg[i]->rate == RATE_POINT) {
                column = column_offset(columns, node->arg[i], &other) && (!seen++ || other == offset);
                offset = other;
            }
        if (column)
            g_hash_table_insert(columns, (void *)node, GINT_TO_POINTER(offset));
    }
    return columns;
}

typedef struct {
    const Kernel *kernel;
    Pool *pool;
    const GPtrArray *effects, *nodes;
    GHashTable *columns;
    int lanes, step;
} Planner;

static const Expr *along_x(const Planner *planner, const Expr *value, int by)
{
    return by ? expr_moved(planner->pool, value, (int[MAX_AXES]){by}) : value;
}

/* A load that touches two cache lines costs about three. */
static double unaligned_load_cost(const Target *target)
{
    return 1 + 2.0 * target->vector_bytes / PATUS_LINE;
}

/* What the pass computes, given the vectors that it has from the one before. The caller frees the list. */
static GPtrArray *pass_nodes(const Shifts *shifts)
{
    GPtrArray *nodes = g_ptr_array_new();
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    EACH (const Carry, carry, shifts->carries)
        g_hash_table_add(known, (void *)carry->value);
    EACH (const Effect, effect, shifts->effects)
        walk_unknown(effect->value, known, nodes);
    EACH (const Carry, carry, shifts->carries)
        walk_unknown(carry->next, known, nodes);
    return nodes;
}

static void add_cost(const Planner *planner, Shifts *shifts)
{
    const Target *target = planner->kernel->target;
    g_autoptr(GPtrArray) nodes = pass_nodes(shifts);
    shifts->cost = shifts->carries->len / 3.0;
    EACH (const Expr, node, nodes)
        shifts->cost += node->rate < RATE_POINT || node->op == OP_NEGATE               ? 0
                        : node->function == &lane_shift                                ? target->shift_cost
                        : node->op == OP_LOAD && node->cell.offset[0] % planner->lanes ? unaligned_load_cost(target)
                                                                                       : 1;
}

/* The column values that are not only part of a larger one; or else all loads. */
static GPtrArray *whole_columns(const Planner *planner, bool computed)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    GPtrArray *whole = g_ptr_array_new();
    EACH (const Effect, effect, planner->effects)
        g_hash_table_add(used, (void *)effect->value);
    EACH (const Expr, node, planner->nodes)
        for (int i = 0; i < node->arity && !g_hash_table_contains(planner->columns, node); i++)
            g_hash_table_add(used, (void *)node->arg[i]);
    EACH (const Expr, node, planner->nodes)
        if (g_hash_table_contains(planner->columns, node) &&
            (computed ? g_hash_table_contains(used, node) : node->op == OP_LOAD))
            APPEND(whole, node);
    return whole;
}

static void add_carry(const Planner *planner, Shifts *shifts, const Expr *value, int offset)
{
    APPEND(shifts->carries,
           COPY(planner->pool->arena, (&(Carry){value, along_x(planner, value, planner->step), offset})));
}

/* An aligned value that has arithmetic in common with those of the next pass is worked out together with them. */
static void carry_aligned(const Planner *planner, Shifts *shifts, const GPtrArray *whole, GHashTable *needed)
{
    g_autoptr(GHashTable) ahead = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) unused = g_ptr_array_new();
    EACH (const Carry, carry, shifts->carries)
        walk_unknown(carry->next, ahead, unused);
    EACH (const Expr, value, whole) {
        int offset;
        column_offset(planner->columns, value, &offset);
        if (offset % planner->lanes || g_hash_table_contains(needed, value))
            continue;
        g_autoptr(GPtrArray) parts = walk_node(along_x(planner, value, planner->step));
        bool shares = false;
        EACH (const Expr, part, parts)
            shares |= part->rate == RATE_POINT && part->arity && g_hash_table_contains(ahead, part);
        if (shares)
            add_carry(planner, shifts, value, offset);
    }
}

static int compare_carries(const void *a, const void *b)
{
    return (*(const Carry *const *)a)->offset - (*(const Carry *const *)b)->offset;
}

/* Without carrying, a row needs two more aligned loads, so shifts pay only where it has more unaligned ones. */
static Shifts make_plan(const Planner *planner, bool computed, bool carrying)
{
    Pool *pool = planner->pool;
    const int lanes = planner->lanes;
    g_autoptr(GPtrArray) whole = whole_columns(planner, computed);
    g_autoptr(Rewriter) rewriter = rewriter_new(pool, NULL, NULL);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) aligned = g_array_new(false, false, sizeof(Carry));
    Shifts shifts = {.carries = arena_list(pool->arena)};
    int offset;
    EACH (const Expr, value, whole)
        if (!carrying && column_offset(planner->columns, value, &offset) && offset % lanes) {
            const Expr *base = along_x(planner, value, -offset);
            g_hash_table_insert(copies, (void *)base, GINT_TO_POINTER(uses_of(copies, base) + 1));
        }
    EACH (const Expr, value, whole) {
        column_offset(planner->columns, value, &offset);
        const int by = (offset % lanes + lanes) % lanes;
        if (!by || (!carrying && uses_of(copies, along_x(planner, value, -offset)) <= 2))
            continue;
        const Expr *operands[] = {along_x(planner, value, -by), along_x(planner, value, lanes - by),
                                  expr_number(pool, by)};
        rewriter_replace(rewriter, value, expr_call(pool, &lane_shift, operands));
        for (int side = 0; side < 2; side++)
            if (g_hash_table_add(needed, (void *)operands[side]))
                g_array_append_val(aligned, ((Carry){operands[side], NULL, offset - by + side * lanes}));
    }
    for (guint i = 0; carrying && i < aligned->len; i++) {
        const Carry *carry = &g_array_index(aligned, Carry, i);
        if (g_hash_table_contains(needed, along_x(planner, carry->value, planner->step)))
            add_carry(planner, &shifts, carry->value, carry->offset);
    }
    if (computed)
        carry_aligned(planner, &shifts, whole, needed);
    g_ptr_array_sort(shifts.carries, compare_carries);
    shifts.effects = effects_rewrite(planner->effects, rewriter);
    shifts.overreads = aligned->len > 0;
    add_cost(planner, &shifts);
    return shifts;
}

Shifts plan_shifts(const Kernel *kernel, const GPtrArray *effects, int step)
{
    const Type type = lane_type_of(effects);
    g_autoptr(GPtrArray) nodes = effect_nodes(effects);
    g_autoptr(GHashTable) columns = find_columns(kernel, nodes, type);
    const Planner planner = {kernel,  kernel->stencil->pool,          effects, nodes,
                             columns, lanes_of(kernel->target, type), step};
    Shifts best = {effects, arena_list(planner.pool->arena)};
    add_cost(&planner, &best);
    for (int kind = 0; kind < 3 && kernel->target->shift_cost; kind++) {
        const Shifts shifts = make_plan(&planner, kind == 2, kind > 0);
        if (shifts.cost < best.cost && (int)shifts.carries->len <= kernel->target->registers / 2)
            best = shifts;
    }
    return best;
}
