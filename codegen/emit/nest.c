/* The loop nest, as C over the loops of runtime/cpu/patus_tiles.h. */
#include "codegen/emit/emitter.h"

static const char *variable_name(const Emitter *emitter, int id)
{
    return arena_printf(emitter->arena, "l%d_%s", id, (char *)AT(emitter->kernel->strategy->names, id));
}

static const char *strategy_leaf(Scalars *scalars, const Expr *leaf)
{
    const Emitter *emitter = scalars->emitter;
    int id = leaf->index / VARIABLE_KINDS, what = leaf->index % VARIABLE_KINDS;
    if (leaf->op == OP_TUNABLE)
        return scalar_variable(scalars, leaf,
                               arena_printf(emitter->arena, "tuned_%s", config_name(emitter->kernel, leaf->index)),
                               arena_printf(emitter->arena, "config[PATUS_TUNABLES + %d]", leaf->index));
    if (id == 0)
        return "(double)run->last";
    if (what == VARIABLE_TIME)
        return arena_printf(emitter->arena, "(double)%s.first", variable_name(emitter, id));
    return arena_printf(emitter->arena, "patus_tile_bound(worker, &%s.tile, %d, %s)", variable_name(emitter, id),
                        (what - VARIABLE_MIN) % MAX_AXES, what >= VARIABLE_MAX ? "true" : "false");
}

Scalars strategy_scalars(Emitter *emitter, Writer *out)
{
    Scalars scalars = scalars_new(emitter, out);
    scalars.leaf = strategy_leaf;
    return scalars;
}

const char *count_text(Scalars *scalars, const Expr *expr)
{
    if (!expr || expr->op == OP_CONSTANT)
        return arena_printf(scalars->emitter->arena, "%.0f", expr ? CLAMP(expr->value, 1, 1e15) : 0);
    return arena_printf(scalars->emitter->arena, "patus_at_least_one(%s)", scalar_statement(scalars, expr));
}

static void emit_tile_loop(Scalars *scalars, const Loop *loop, const char *name, const char *parent)
{
    Arena *arena = scalars->emitter->arena;
    int axes = scalars->emitter->stencil->axes;
    GString *sizes = arena_string(arena), *reverse = arena_string(arena);
    for (int axis = 0; axis < axes; axis++) {
        list_add(sizes, ", ", "%s",
                 loop->by_block[axis] ? arena_printf(arena, "patus_block(worker, %d)", axis)
                                      : count_text(scalars, loop->size[axis]));
        list_add(reverse, ", ", "%d", loop->reverse[axis]);
    }
    const char *threads = count_text(scalars, loop->threads), *chunk = count_text(scalars, loop->chunk);
    line(scalars->out, "const patus_cut cut_%s = {", name);
    line(scalars->out, ".size = {%s},", sizes->str);
    line(scalars->out, ".order = %s, .reverse = {%s},", integers_text(arena, loop->order, axes), reverse->str);
    line(scalars->out, ".parallel = %d, .by_step = %d, .threads = %s, .chunk = %s,", loop->parallel,
         loop->body->kind == LOOP_TIME, threads, chunk);
    line(scalars->out, "};");
    line(scalars->out, "patus_loop %s;", name);
    line(scalars->out, "for (patus_begin_tiles(&%s, worker, %s, &cut_%s); patus_next_tile(&%s);) {", name, parent, name,
         name);
}

/* Each block starts with no variables of its own, so that none is used outside the block that declares it. */
static void emit_loop(Emitter *emitter, Writer *out, const Loop *loop, const char *parent)
{
    Arena *arena = emitter->arena;
    Scalars scalars = strategy_scalars(emitter, out);
    const char *name = loop->kind == LOOP_STAGES ? "stages" : variable_name(emitter, loop->id);
    const char *tile = arena_printf(arena, "&%s%s", name, loop->kind == LOOP_TIME ? "" : ".tile");
    if (loop->kind == LOOP_TIME || loop->kind == LOOP_TILES)
        comment(out, "%s", location_text(arena, loop->where));
    switch (loop->kind) {
    case LOOP_APPLY: line(out, "patus_apply(worker, %s);", parent); return;
    case LOOP_TIME: {
        const char *stride = count_text(&scalars, loop->step);
        line(out, "patus_tile %s;", name);
        line(out, "for (patus_begin_steps(%1$s, %2$s); patus_next_steps(%1$s, %2$s, %3$s);) {", tile, parent, stride);
        break;
    }
    case LOOP_STAGES:
        line(out, "patus_stages stages;");
        line(out, "for (patus_begin_stages(&stages, %1$s); patus_next_stage(&stages, worker, %1$s);) {", parent);
        break;
    case LOOP_BRANCH:
        line(out, "if (%s) {", scalar_statement(&scalars, expr_as_condition(emitter->stencil->pool, loop->condition)));
        emit_loop(emitter, out, loop->body, parent);
        line(out, "} else {");
        break;
    default: emit_tile_loop(&scalars, loop, name, parent);
    }
    emit_loop(emitter, out, loop->otherwise ? loop->otherwise : loop->body, loop->otherwise ? parent : tile);
    line(out, "}");
}

void emit_strategy(Emitter *emitter, Writer *out)
{
    comment(out, "The strategy '%s'. Every thread runs it.", emitter->kernel->strategy->name);
    line(out,
         "static void @traverse(patus_worker *worker, const patus_tile *run, const double *sizes, const int *config)");
    line(out, "{");
    line(out, "(void)sizes, (void)config;");
    emit_loop(emitter, out, emitter->kernel->nest, "run");
    line(out, "}");
    blank_line(out);
}
