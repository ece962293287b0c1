/* The kernel of one piece of one step (runtime/gpu/patus_sweep.h). */
#include "codegen/gpu/device.h"

#include "codegen/emit/body.h"
#include "dsl/ir/print.h"

static const Spelling spelling = {{"x", "y", "z", "u", "v", "w"}, "a.frame.step"};

/* When a store changes its cell, or NULL for always. Another thread may be reading a cell that keeps its value. */
static const Expr *when_it_stores(Pool *pool, const Effect *effect)
{
    const Expr *when = NULL;
    for (const Expr *value = effect->value; value->op == OP_SELECT;) {
        const int kept = value->arg[2] == effect->cell ? 2 : value->arg[1] == effect->cell ? 1 : 0;
        if (!kept)
            break;
        const Expr *test = kept == 2 ? value->arg[0] : expr_unary(pool, OP_NOT, value->arg[0]);
        when = when ? expr_binary(pool, OP_AND, when, test) : test;
        value = value->arg[3 - kept];
    }
    return when;
}

static const char *condition_text(Scalars *scalars, const Expr *condition)
{
    bind_leaves(scalars, condition);
    return scalar_statement(scalars, condition);
}

/* All loads come before all stores. A point that changes nothing loads nothing. */
static void emit_point(Scalars *scalars, const Piece *piece)
{
    const Stencil *stencil = scalars->emitter->stencil;
    Writer *out = scalars->out;
    const Expr *common = when_it_stores(stencil->pool, AT(piece->effects, 0));
    EACH (const Effect, effect, piece->effects)
        common = when_it_stores(stencil->pool, effect) == common ? common : NULL;
    if (common)
        line(out, "if (!(%s))\n%*scontinue;", condition_text(scalars, common), 4 * out->depth + 4, "");
    for (guint i = 0; i < piece->effects->len; i++) {
        const Effect *effect = AT(piece->effects, i);
        const Expr *when = when_it_stores(stencil->pool, effect);
        line(out, "const %s value%u = %s;", type_name(effect->value->type), i,
             scalar_statement(scalars, effect->value));
        if (when != common)
            line(out, "const bool changes%u = %s;", i, condition_text(scalars, when));
    }
    for (guint i = 0; i < piece->effects->len; i++) {
        const Effect *effect = AT(piece->effects, i);
        const Argument *result = effect->cell ? NULL : AT(stencil->results, effect->result);
        const bool conditional = when_it_stores(stencil->pool, effect) != common;
        if (conditional)
            line(out, "if (changes%u)", i);
        if (result)
            line(out, "patus_add_term(%s, &total_%s, value%u);", reducer_name(result), result->name, i);
        else
            line(out, "%s%s = value%u;", conditional ? "    " : "", cell_text(scalars, effect->cell), i);
    }
}

static void emit_totals(const Emitter *emitter, Writer *out, const Piece *piece, bool start)
{
    if (start && piece->reporting > 0)
        line(out, "PATUS_DECLARE_SHARED;");
    EACH (const Effect, effect, piece->effects) {
        const Argument *result = effect->cell ? NULL : AT(emitter->stencil->results, effect->result);
        if (result && start)
            line(out, "patus_total total_%s = {patus_identity(%s), 0};", result->name, reducer_name(result));
        else if (result)
            line(out, "patus_hand_in(%s, total_%s, patus_shared, totals + %d * PATUS_REDUCING_BLOCKS);",
                 reducer_name(result), result->name, result->index);
    }
}

int emit_sweep(Emitter *emitter, Writer *out, const Stage *stage, const Piece *piece)
{
    const Stencil *stencil = emitter->stencil;
    const int known = (int)emitter->bodies->len, place = body_place(emitter, piece, false);
    if (place < known)
        return 1 + place;
    EACH (const char, statement, stage->statements)
        comment(out, "%s", statement);
    comment(out, "At the points %s.", region_text(stencil, &piece->region));
    line(out,
         "PATUS_KERNEL(PATUS_SWEEP_THREADS)\n@piece%d(PATUS_ARGUMENTS patus_sweep_arguments a, @buffers "
         "PATUS_SHARED_PARAMETER)",
         place);
    line(out, "{");
    Scalars scalars = point_scalars(emitter, out, &spelling);
    bind_piece(&scalars, piece);
    if (piece->guard)
        line(out, "if (!%s)\n        return;", scalar_text(&scalars, piece->guard));
    emit_totals(emitter, out, piece, true);
    line(out, "PATUS_EACH_TILE (a.tiling) {");
    line(out, "patus_part part;\n        patus_find_part(&part, &a.tiling, tile);");
    for (int axis = stencil->axes; axis-- > 0;)
        line(out, "PATUS_ALONG (%d, %c) {", axis, AXIS_NAMES[axis]);
    emit_point(&scalars, piece);
    for (int axis = 0; axis <= stencil->axes; axis++)
        line(out, "}");
    emit_totals(emitter, out, piece, false);
    line(out, "}");
    blank_line(out);
    return 1 + place;
}
