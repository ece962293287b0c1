#include "codegen/opt/passes.h"

static const struct {
    const char *name;
    Pass *run;
} passes[] = {
    {"constant folding", fold_constants},
    {"dead code", remove_dead_code},
    {"common subexpressions", share_subexpressions},
    {"strength reduction", reduce_strength},
    {"factoring weights", factor_weights},
    {"placing FMAs", place_fmas},
};

void rewrite_piece(const Stencil *stencil, Piece *piece, Rule *rule, void *context)
{
    g_autoptr(Rewriter) rewriter = rewriter_new(stencil->pool, rule, context);
    piece->effects = effects_rewrite(piece->effects, rewriter);
}

Stage *stage_without_pieces(Arena *arena, const Stage *stage)
{
    Stage *copy = COPY(arena, stage);
    copy->pieces = arena_list(arena);
    return copy;
}

static const char *describe_change(Arena *arena, Work before, Work after)
{
    if (before.operations == after.operations && before.divisions == after.divisions)
        return arena_printf(arena, "%d operations, as before", after.operations);
    const char *text = arena_printf(arena, "%d -> %d operations", before.operations, after.operations);
    if (before.divisions == after.divisions)
        return text;
    return arena_printf(arena, "%s, of which %d -> %d divisions and functions", text, before.divisions,
                        after.divisions);
}

GPtrArray *optimise_stages(const Stencil *stencil, const Target *target, const GPtrArray *stages, GPtrArray *log)
{
    Arena *arena = stencil->pool->arena;
    GPtrArray *optimised = arena_list(arena);
    EACH (const Stage, stage, stages) {
        Stage *copy = stage_without_pieces(arena, stage);
        EACH (const Piece, piece, stage->pieces)
            APPEND(copy->pieces, COPY(arena, piece));
        APPEND(optimised, copy);
    }
    Work before = count_step(stencil, optimised);
    for (size_t i = 0; i < G_N_ELEMENTS(passes); i++) {
        EACH (const Stage, stage, optimised)
            EACH (Piece, piece, stage->pieces)
                passes[i].run(stencil, target, piece);
        Work after = count_step(stencil, optimised);
        APPEND(log, arena_printf(arena, "%s: %s", passes[i].name, describe_change(arena, before, after)));
        before = after;
    }
    return optimised;
}
