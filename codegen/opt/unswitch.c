#include "codegen/opt/passes.h"

#include "dsl/ir/split.h"

enum { MOST_CONDITIONS = 2 }; /* each doubles the code */

static const Expr *invariant_condition(const Piece *piece)
{
    g_autoptr(GPtrArray) nodes = effect_nodes(piece->effects);
    EACH (const Expr, node, nodes)
        if (node->op == OP_SELECT && node->arg[0]->rate <= RATE_STEP &&
            (node->arg[1]->rate == RATE_POINT || node->arg[2]->rate == RATE_POINT))
            return node->arg[0];
    return NULL;
}

static void add_with_and_without_reductions(Arena *arena, const Piece *piece, GPtrArray *pieces)
{
    Piece *quiet = COPY(arena, piece), *full = COPY(arena, piece);
    quiet->effects = arena_list(arena);
    EACH (const Effect, effect, piece->effects)
        if (effect->cell)
            APPEND(quiet->effects, effect);
    full->reporting = quiet->effects->len < piece->effects->len;
    quiet->reporting = -1;
    if (full->effects->len)
        APPEND(pieces, full);
    if (full->reporting && quiet->effects->len)
        APPEND(pieces, quiet);
}

static void unswitch(const Stencil *stencil, const Piece *piece, int conditions, GPtrArray *pieces)
{
    Pool *pool = stencil->pool;
    const Expr *condition = conditions > 0 ? invariant_condition(piece) : NULL;
    if (!condition)
        add_with_and_without_reductions(pool->arena, piece, pieces);
    for (int truth = 2; condition && truth-- > 0;) {
        Piece *version = piece_assuming(stencil, piece, condition, truth);
        const Expr *guard = truth ? condition : expr_unary(pool, OP_NOT, condition);
        version->guard = piece->guard ? expr_binary(pool, OP_AND, piece->guard, guard) : guard;
        unswitch(stencil, version, conditions - 1, pieces);
    }
}

GPtrArray *unswitch_stages(const Stencil *stencil, const GPtrArray *stages)
{
    GPtrArray *result = arena_list(stencil->pool->arena);
    EACH (const Stage, stage, stages) {
        Stage *copy = stage_without_pieces(stencil->pool->arena, stage);
        EACH (const Piece, piece, stage->pieces)
            unswitch(stencil, piece, piece_is_thin(stencil, piece) ? 0 : MOST_CONDITIONS, copy->pieces);
        APPEND(result, copy);
    }
    return result;
}
