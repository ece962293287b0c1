/* Fusion and fission. Both move whole values between stages and re-round nothing, so the tuner may choose freely. */
#include "codegen/opt/passes.h"

#include <string.h>

/* Beyond this, row pointers no longer fit the general registers, and rows evict each other from the L1 cache. */
enum { MOST_STREAMS = 24 };

/* Whether `readers` load a buffer that `writers` store to; with `beside`, only at a cell other than the point. */
static bool reads_stores(const Stencil *stencil, const GPtrArray *readers, const GPtrArray *writers, bool beside)
{
    g_autoptr(GPtrArray) nodes = effect_nodes(readers);
    EACH (const Expr, node, nodes)
        if (node->op == OP_LOAD && !(beside && cell_is_point(&node->cell)) &&
            effect_on(writers, field_load(stencil, node->cell.field, node->cell.level)))
            return true;
    return false;
}

static Stage *fuse_pair(const Stencil *stencil, const Stage *earlier, const Stage *later)
{
    Arena *arena = stencil->pool->arena;
    if (earlier->pieces->len != 1 || later->pieces->len != 1 || earlier->kind != later->kind)
        return NULL;
    const Piece *first = AT(earlier->pieces, 0), *second = AT(later->pieces, 0);
    if (memcmp(&first->region, &second->region, sizeof first->region) != 0 ||
        reads_stores(stencil, second->effects, first->effects, true) ||
        reads_stores(stencil, first->effects, second->effects, true))
        return NULL;
    g_autoptr(Rewriter) forward = rewriter_new(stencil->pool, NULL, NULL);
    Piece *piece = COPY(arena, first);
    piece->effects = arena_list(arena);
    EACH (const Effect, effect, first->effects) {
        if (effect->cell && effect->value->rate < RATE_POINT)
            return NULL; /* what depends on it would move to scalar code, whose functions round differently */
        if (effect->cell)
            rewriter_replace(forward, effect->cell, effect->value);
        if (!effect->cell || !effect_on(second->effects, effect->cell))
            APPEND(piece->effects, effect);
    }
    g_ptr_array_extend(piece->effects, effects_rewrite(second->effects, forward), NULL, NULL);

    Stage *fused = stage_without_pieces(arena, earlier);
    fused->statements = arena_list(arena);
    g_ptr_array_extend(fused->statements, earlier->statements, NULL, NULL);
    g_ptr_array_extend(fused->statements, later->statements, NULL, NULL);
    APPEND(fused->pieces, piece);
    return fused;
}

GPtrArray *fuse_stages(const Stencil *stencil, const GPtrArray *stages)
{
    GPtrArray *result = arena_list(stencil->pool->arena);
    EACH (Stage, stage, stages) {
        Stage *fused = result->len ? fuse_pair(stencil, AT(result, result->len - 1), stage) : NULL;
        if (fused)
            AT(result, result->len - 1) = fused;
        else
            APPEND(result, stage);
    }
    return result->len < stages->len ? result : NULL;
}

static bool fits(const Target *target, const GPtrArray *effects)
{
    Work work = count_work(effects);
    return work.streams <= MOST_STREAMS && work.live_values <= target->registers;
}

static GPtrArray *slice(Arena *arena, const GPtrArray *list, guint first, guint end)
{
    GPtrArray *part = arena_list(arena);
    for (guint i = first; i < end; i++)
        APPEND(part, AT(list, i));
    return part;
}

/* Cuts between effects, as late as fits, where the later ones do not load what the earlier ones store. */
static void split_piece(const Stencil *stencil, const Target *target, const Stage *stage, GPtrArray *result)
{
    Arena *arena = stencil->pool->arena;
    const Piece *whole = AT(stage->pieces, 0);
    const GPtrArray *effects = whole->effects;
    for (guint first = 0, end = 1; first < effects->len; end++) {
        GPtrArray *part = slice(arena, effects, first, end);
        if (end < effects->len && (fits(target, slice(arena, effects, first, end + 1)) ||
                                   reads_stores(stencil, slice(arena, effects, end, effects->len), part, false)))
            continue;
        Stage *copy = stage_without_pieces(arena, stage);
        APPEND(copy->pieces, COPY(arena, (&(Piece){.region = whole->region, .effects = part})));
        APPEND(result, copy);
        first = end;
    }
}

GPtrArray *fission_stages(const Stencil *stencil, const Target *target, const GPtrArray *stages)
{
    GPtrArray *result = arena_list(stencil->pool->arena);
    EACH (const Stage, stage, stages)
        if (stage->pieces->len == 1 && !fits(target, ((const Piece *)AT(stage->pieces, 0))->effects))
            split_piece(stencil, target, stage, result);
        else
            APPEND(result, stage);
    return result->len > stages->len ? result : NULL;
}
