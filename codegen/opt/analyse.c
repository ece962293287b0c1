/* What the passes, the emitters and `explain` ask about a piece. */
#include "codegen/opt/passes.h"

#include "dsl/ir/region.h"

GHashTable *find_frozen(const GPtrArray *effects)
{
    GHashTable *frozen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = effect_nodes(effects);
    for (guint at = nodes->len; at-- > 0;) {
        const Expr *node = AT(nodes, at);
        bool jumps = node->condition || (node->op == OP_CALL && (node->function->traits & FUNCTION_JUMPS));
        for (int i = 0; i < node->arity && (jumps || g_hash_table_contains(frozen, node)); i++)
            g_hash_table_add(frozen, (void *)node->arg[i]);
    }
    EACH (const Expr, node, nodes)
        if (node->type == TYPE_EXACT)
            g_hash_table_add(frozen, (void *)node);
    return frozen;
}

GPtrArray *find_hoisted(const GPtrArray *effects, Rate rate)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = effect_nodes(effects);
    EACH (const Effect, effect, effects)
        g_hash_table_add(wanted, (void *)effect->value);
    EACH (const Expr, node, nodes)
        for (int i = 0; i < node->arity && node->rate > rate; i++)
            g_hash_table_add(wanted, (void *)node->arg[i]);
    GPtrArray *hoisted = g_ptr_array_new();
    EACH (const Expr, node, nodes)
        if (node->rate == rate && g_hash_table_contains(wanted, node))
            APPEND(hoisted, node);
    return hoisted;
}

Type lane_type_of(const GPtrArray *effects)
{
    g_autoptr(GPtrArray) nodes = effect_nodes(effects);
    EACH (const Expr, node, nodes)
        if (node->rate == RATE_POINT && node->type == TYPE_FLOAT)
            return TYPE_FLOAT;
    EACH (const Effect, effect, effects)
        if (effect->value->type == TYPE_FLOAT)
            return TYPE_FLOAT;
    return TYPE_DOUBLE;
}

int lanes_of(const Target *target, Type type)
{
    return MAX(target->vector_bytes / type_bytes(type), 1);
}

static void add_stream(GHashTable *streams, const Expr *load)
{
    Cell row = load->cell;
    row.offset[0] = 0;
    g_hash_table_add(streams, g_bytes_new(&row, sizeof row));
}

Work count_work(const GPtrArray *effects)
{
    g_autoptr(GPtrArray) values = effect_values(effects);
    g_autoptr(GPtrArray) nodes = walk_nodes(values);
    g_autoptr(GHashTable) uses = walk_uses(values);
    g_autoptr(GHashTable) streams =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    Work work = {0};
    int live = 0;
    EACH (const Expr, node, nodes) {
        if (node->rate != RATE_POINT)
            continue;
        bool arithmetic = node->op >= OP_ADD && node->op <= OP_CALL;
        work.operations += node->arity > 0 && node->op != OP_NEGATE;
        work.flops += arithmetic && node->type != TYPE_EXACT ? 1 + (node->op == OP_FMA) : 0;
        work.divisions += node->op == OP_DIVIDE || node->op == OP_CALL;
        work.loads += node->op == OP_LOAD;
        if (node->op == OP_LOAD)
            add_stream(streams, node);
        for (int i = 0; i < node->arity; i++) {
            int left = uses_of(uses, node->arg[i]) - 1;
            g_hash_table_insert(uses, (void *)node->arg[i], GINT_TO_POINTER(left));
            live -= !left && node->arg[i]->rate == RATE_POINT;
        }
        live++;
        work.live_values = MAX(work.live_values, live);
    }
    EACH (const Effect, effect, effects) {
        work.stores += effect->cell != NULL;
        work.flops += !effect->cell;
        if (effect->cell)
            add_stream(streams, effect->cell);
    }
    work.streams = g_hash_table_size(streams);
    return work;
}

bool piece_is_thin(const Stencil *stencil, const Piece *piece)
{
    enum { FEW = 8 };
    const Region *domain = &stencil->domain;
    for (int axis = 0; axis < stencil->axes; axis++)
        if (proves_at_most(stencil, piece->region.high[axis], -FEW, piece->region.low[axis]) &&
            !proves_at_most(stencil, domain->high[axis], -FEW, domain->low[axis]))
            return true;
    return false;
}

Work count_step(const Stencil *stencil, const GPtrArray *stages)
{
    Work step = {0};
    EACH (const Stage, stage, stages) {
        Work most = {0};
        EACH (const Piece, piece, stage->pieces) {
            Work work = count_work(piece->effects);
            if (!piece_is_thin(stencil, piece) && work.operations >= most.operations)
                most = work;
        }
        step.operations += most.operations;
        step.flops += most.flops;
        step.divisions += most.divisions;
        step.loads += most.loads;
        step.stores += most.stores;
        step.streams = MAX(step.streams, most.streams);
        step.live_values = MAX(step.live_values, most.live_values);
    }
    return step;
}
