/* The loops over the rows of a piece, and all that is hoisted out of them. */
#include "codegen/emit/body.h"

#include "codegen/opt/passes.h"
#include "codegen/shifts.h"
#include "dsl/ir/print.h"
#include "dsl/ir/region.h"

#define CODE_PARAMETERS "const patus_sweep *sweep, const patus_box *box, const patus_box *piece"

typedef struct {
    Emitter *emitter;
    Writer *out;
    const Piece *piece;
    const Block *block;
    GPtrArray *effects; /* of the whole block */
    GPtrArray *cells;   /* a load of each buffer that is touched; those that are written come first */
    guint written;
    GPtrArray *grids;
    Scalars scalars;
    bool tunable; /* it is worth streaming stores and prefetching */
} Rows;

static gboolean same_buffer(const void *a, const void *b)
{
    const Cell *first = &((const Expr *)a)->cell, *second = &((const Expr *)b)->cell;
    return first->field == second->field && first->level == second->level;
}

static void find_buffers(Rows *rows)
{
    const Stencil *stencil = rows->emitter->stencil;
    g_autoptr(GPtrArray) nodes = effect_nodes(rows->piece->effects);
    rows->cells = arena_list(rows->emitter->arena);
    rows->grids = arena_list(rows->emitter->arena);
    EACH (const Effect, effect, rows->piece->effects)
        if (effect->cell)
            list_place(rows->cells, effect->cell, same_buffer);
    rows->written = rows->cells->len;
    EACH (const Expr, node, nodes)
        if (node->op == OP_LOAD)
            list_place(rows->cells, node, same_buffer);
    EACH (const Expr, load, rows->cells)
        list_place(rows->grids, field_at(stencil, load->cell.field)->grid, NULL);
}

static const char *scalar_load(Scalars *scalars, const Expr *load)
{
    return cell_address(scalars, &load->cell) + 1;
}

static void emit_invariant(Rows *rows, const Expr *value)
{
    Emitter *emitter = rows->emitter;
    if (value->rate != RATE_CALL || g_hash_table_contains(rows->scalars.texts, value))
        return;
    const char *type = value->condition ? "bool" : type_name(value->type);
    const char *name = value->op != OP_PARAM ? NULL
                                             : arena_printf(emitter->arena, "p%d_%s", value->index,
                                                            param_at(emitter->stencil, value->index)->name);
    scalar_variable(
        &rows->scalars, value, name,
        arena_printf(emitter->arena, "(%s)sweep->invariants[%d]", type, list_place(emitter->invariants, value, NULL)));
}

static void emit_hoisted(Rows *rows, const GPtrArray *effects, Rate rate)
{
    g_autoptr(GPtrArray) hoisted = find_hoisted(effects, rate);
    EACH (const Expr, value, hoisted) {
        if (rate == RATE_CALL) {
            emit_invariant(rows, value);
            continue;
        }
        const char *text = scalar_statement(&rows->scalars, value);
        if (strpbrk(text, "([ "))
            scalar_variable(&rows->scalars, value, NULL, text);
    }
}

/* What is the same for all rows of a box. */
static void emit_preamble(Rows *rows)
{
    const Emitter *emitter = rows->emitter;
    Writer *out = rows->out;
    const Piece *piece = rows->piece;
    GPtrArray *needs = arena_list(emitter->arena);
    g_ptr_array_extend(needs, rows->effects, NULL, NULL);
    if (piece->guard)
        APPEND(needs, COPY(emitter->arena, (&(Effect){.value = piece->guard})));
    g_autoptr(GPtrArray) nodes = effect_nodes(needs);
    EACH (const Expr, node, nodes) {
        if (node->op == OP_STEP)
            line(out, "const double step = sweep->step;");
        for (int axis = 0; axis < MAX_AXES; axis++)
            if (node->cell.fixed[axis])
                emit_invariant(rows, node->cell.fixed[axis]);
    }
    emit_hoisted(rows, needs, RATE_CALL);
    emit_hoisted(rows, needs, RATE_STEP);
    GString *idle = arena_string(emitter->arena);
    if (piece->guard)
        list_add(idle, " || ", "!%s", scalar_text(&rows->scalars, piece->guard));
    if (piece->reporting)
        list_add(idle, " || ", "%ssweep->reporting", piece->reporting > 0 ? "!" : "");
    if (idle->len)
        line(out, "if (%s)\n        return;", idle->str);

    for (guint i = 0; i < rows->cells->len; i++) {
        const Expr *load = AT(rows->cells, i);
        const char *type =
            arena_printf(emitter->arena, "%s%s", i < rows->written ? "" : "const ", type_name(load->type));
        line(out, "%s *const all_%s = (%s *)sweep->buffers[%d];", type, row_pointer(emitter, &load->cell), type,
             buffer_of(emitter->stencil, &load->cell));
    }
    EACH (const Argument, grid, rows->grids)
        line(out,
             "const long first_%1$s = sweep->layouts[%2$d].low[0];\n    const long origin_%1$s = "
             "patus_offset(&sweep->layouts[%2$d], (const long[PATUS_MAX_AXES]){first_%1$s}) - first_%1$s;",
             grid->name, grid->index);
    line(out, "const patus_box own = *box;");
}

static void emit_row_pointers(const Rows *rows)
{
    const Emitter *emitter = rows->emitter;
    for (guint i = 0; i < rows->cells->len; i++) {
        const Expr *load = AT(rows->cells, i);
        const Argument *grid = field_at(emitter->stencil, load->cell.field)->grid;
        const char *pointer = row_pointer(emitter, &load->cell);
        GString *offset = arena_string(emitter->arena);
        list_add(offset, "", "origin_%s", grid->name);
        for (int axis = 1; axis < emitter->stencil->axes; axis++)
            list_add(offset, " + ", "%c * %s", AXIS_NAMES[axis], pitch_name(emitter, grid, axis));
        line(rows->out, "%s%s *const %s = all_%s + (%s);", i < rows->written ? "" : "const ", type_name(load->type),
             pointer, pointer, offset->str);
    }
}

static int block_along(const Rows *rows, int axis)
{
    return axis < 3 ? rows->block->size[axis] : 1;
}

static void emit_body_bounds(const Rows *rows, int lanes, int step, bool overreads)
{
    const Emitter *emitter = rows->emitter;
    const char *safe = "row";
    if (overreads) {
        GString *first = arena_string(emitter->arena), *last = arena_string(emitter->arena);
        for (int axis = 1; axis < emitter->stencil->axes; axis++) {
            list_add(first, " && ", "%c == piece->low[%d]", AXIS_NAMES[axis], axis);
            list_add(last, " && ", "%c + %d == piece->end[%d]", AXIS_NAMES[axis], block_along(rows, axis), axis);
        }
        line(rows->out, "const patus_body safe = patus_safe_body(piece, %s, %s, %d);", first->len ? first->str : "true",
             last->len ? last->str : "true", lanes);
        safe = "safe";
    }
    const char *leader =
        rows->cells->len ? row_pointer(emitter, &((const Expr *)AT(rows->cells, 0))->cell) : "(const double *)0";
    line(rows->out, "const patus_body body = patus_split_row(%s, sizeof *%s, PATUS_VECTOR_BYTES, row, %s, %d);", leader,
         leader, safe, step);
}

/* A masked vector at a time up to the aligned body, the body a block at a time, and masked vectors to the end. */
static void emit_row(Rows *rows)
{
    Emitter *emitter = rows->emitter;
    Writer *out = rows->out;
    Type type = lane_type_of(rows->piece->effects);
    int lanes = lanes_of(emitter->kernel->target, type);
    const Block column = {{1, rows->block->size[1], rows->block->size[2]}};
    const int step = lanes * rows->block->size[0];
    const Shifts shifts = plan_shifts(emitter->kernel, rows->effects, step);
    Body full = {emitter,        out,   &rows->scalars, shifts.effects,           type,
                 shifts.carries, false, rows->tunable,  arena_map(emitter->arena)};
    Body edge = {emitter,
                 out,
                 &rows->scalars,
                 block_effects(emitter->stencil, rows->piece, &column, lanes),
                 type,
                 arena_list(emitter->arena),
                 true,
                 false,
                 arena_map(emitter->arena)};
    bool narrow = region_is_flat(&rows->piece->region, 0);
    if (!narrow)
        emit_body_bounds(rows, lanes, step, shifts.overreads);
    line(out, "for (long x = row.low; x < %s;) {", narrow ? "row.low + 1" : "row.end");
    if (narrow) {
        line(out, "const long n = 1;");
    } else {
        line(out, "if (x == body.low) {");
        body_emit_prologue(&full);
        line(out, "do {");
        body_emit(&full);
        line(out, "} while ((x += %d) < body.end);", step);
        line(out, "continue;");
        line(out, "}");
        line(out, "const long n = patus_lesser((x < body.low ? body.low : row.end) - x, %d);", lanes);
    }
    body_emit(&edge);
    line(out, "x += n;");
    line(out, "}");
}

static void emit_totals(const Rows *rows, bool start)
{
    EACH (const Effect, effect, rows->piece->effects) {
        const Argument *result = effect->cell ? NULL : AT(rows->emitter->stencil->results, effect->result);
        if (result && start)
            line(rows->out, "patus_d_totals total_%s = patus_d_no_totals(%s);", result->name, reducer_name(result));
        else if (result)
            line(rows->out, "patus_d_hand_in(%s, &sweep->totals[%d], total_%s);", reducer_name(result), result->index,
                 result->name);
    }
}

static void emit_loops(Rows *rows)
{
    Writer *out = rows->out;
    int axes = rows->emitter->stencil->axes;
    emit_preamble(rows);
    line(out, "const patus_body row = {own.low[0], own.end[0]};");
    emit_totals(rows, true);
    for (int axis = axes - 1; axis > 0; axis--) {
        char name = AXIS_NAMES[axis];
        line(out, "for (long %c = own.low[%d]; %c < own.end[%d]; %c += %d) {", name, axis, name, axis, name,
             block_along(rows, axis));
    }
    emit_row_pointers(rows);
    emit_hoisted(rows, rows->effects, RATE_ROW);
    emit_row(rows);
    for (int axis = 1; axis < axes; axis++)
        line(out, "}");
    emit_totals(rows, false);
    if (rows->tunable)
        line(out, "if (streaming)\n        patus_fence();");
    line(out, "(void)piece%s;", rows->tunable ? ", (void)prefetch" : "");
}

/* With constant pitches, every tap is one pointer plus a constant. So the loops are compiled a second time for the
 * pitches and options in tuned_params.h, if `specialised` holds. */
static void emit_variant(Emitter *emitter, Writer *out, const Piece *piece, const Block *block, const char *name,
                         const char *specialised)
{
    Arena *arena = emitter->arena;
    Rows rows = {
        emitter,
        out,
        piece,
        block,
        block_effects(emitter->stencil, piece, block, lanes_of(emitter->kernel->target, lane_type_of(piece->effects))),
        .scalars = scalars_new(emitter, out)};
    rows.scalars.leaf = scalar_load;
    rows.tunable = specialised;
    find_buffers(&rows);
    GString *parameters = arena_string(arena), *given = arena_string(arena), *tuned = arena_string(arena),
            *test = arena_string(arena);
    EACH (const Argument, grid, rows.grids)
        for (int axis = 1; axis < emitter->stencil->axes; axis++) {
            const char *pitch = arena_printf(arena, "sweep->layouts[%d].pitch[%d]", grid->index, axis);
            g_string_append_printf(parameters, ", const long %s", pitch_name(emitter, grid, axis));
            g_string_append_printf(given, ", %s", pitch);
            g_string_append_printf(tuned, ", %s", pitch_macro(emitter->stencil, grid, axis));
            g_string_append_printf(test, " && PATUS_TUNED_FOR_PITCH(%s, %s)", pitch_macro(emitter->stencil, grid, axis),
                                   pitch);
        }
    for (int extra = CONFIG_STREAMING; specialised && extra <= CONFIG_PREFETCH; extra++) {
        const char *option = extra == CONFIG_STREAMING ? "streaming" : "prefetch";
        const char *macro =
            tuned_macro(emitter->stencil, config_name(emitter->kernel, config_index(emitter->kernel, extra)));
        g_string_append_printf(parameters, ", const int %s", option);
        g_string_append_printf(given, ", sweep->%s", option);
        g_string_append_printf(tuned, ", PATUS_TUNED_OR(%s, sweep->%s)", macro, option);
        g_string_append_printf(test, " && PATUS_TUNED_FOR(%s + 1, sweep->%s + 1L)", macro, option);
    }
    line(out, "PATUS_INLINE void %s_loops(" CODE_PARAMETERS "%s)", name, parameters->str);
    line(out, "{");
    emit_loops(&rows);
    line(out, "}");
    blank_line(out);
    line(out, "static void %s(" CODE_PARAMETERS ")", name);
    line(out, "{");
    if (specialised) {
        line(out, "if (%s%s)", specialised, test->str);
        line(out, "    %s_loops(sweep, box, piece%s);", name, tuned->str);
        line(out, "else");
    }
    line(out, "%s%s_loops(sweep, box, piece%s);", specialised ? "    " : "", name, given->str);
    line(out, "}");
    blank_line(out);
}

/* For several instruction sets, `out` gets only a function that calls the right one. */
static void emit_code(Emitter *emitter, Writer *out, const Piece *piece, const Block *block, const char *name,
                      const char *specialised)
{
    const Target *target = emitter->kernel->target, *member;
    if (!target->members) {
        emit_variant(emitter, out, piece, block, name, specialised);
        return;
    }
    line(out, "static void %s(" CODE_PARAMETERS ")", name);
    line(out, "{");
    for (int i = 0; (member = target_member(target, i)); i++) {
        Kernel kernel = *emitter->kernel;
        Emitter own = *emitter;
        kernel.target = member;
        own.kernel = &kernel;
        const char *variant = arena_printf(emitter->arena, "%s_%s", name, member->name);
        emit_variant(&own, emitter->members[i], piece, block, variant, specialised);
        if (target_member(target, i + 1))
            line(out, "%sif (%s)", i ? "else " : "", cpu_test(emitter->arena, member));
        else
            line(out, "else");
        line(out, "    %s(sweep, box, piece);", variant);
    }
    line(out, "}");
    blank_line(out);
}

typedef struct {
    const Piece *piece;
    bool blocked;
} Code;

static gboolean same_code(const void *a, const void *b)
{
    const Piece *first = ((const Code *)a)->piece, *second = ((const Code *)b)->piece;
    bool same = ((const Code *)a)->blocked == ((const Code *)b)->blocked && first->guard == second->guard &&
                first->reporting == second->reporting && first->effects->len == second->effects->len &&
                region_is_flat(&first->region, 0) == region_is_flat(&second->region, 0);
    for (guint i = 0; same && i < first->effects->len; i++) {
        const Effect *one = AT(first->effects, i), *other = AT(second->effects, i);
        same = one->cell == other->cell && one->result == other->result && one->value == other->value;
    }
    return same;
}

int body_place(Emitter *emitter, const Piece *piece, bool blocked)
{
    return list_place(emitter->bodies, COPY(emitter->arena, (&(Code){piece, blocked})), same_code);
}

const char *emit_piece(Emitter *emitter, Writer *out, const Stage *stage, const Piece *piece, bool blocked)
{
    Arena *arena = emitter->arena;
    int known = emitter->bodies->len, place = body_place(emitter, piece, blocked);
    const char *name = arena_printf(arena, "@piece%d", place);
    if (place < known)
        return name;
    EACH (const char, statement, stage->statements)
        comment(out, "%s", statement);
    comment(out, "At the points %s.", region_text(emitter->stencil, &piece->region));
    emit_code(emitter, out, piece, &(Block){{1, 1, 1}}, name, blocked ? "true" : NULL);
    if (!blocked)
        return name;
    GString *list = arena_string(arena);
    const GArray *blocks = emitter->kernel->blocks;
    for (guint i = 0; i < blocks->len; i++) {
        const Block *block = &g_array_index(blocks, Block, i);
        const char *variant = block_points(block) == 1 ? name : arena_printf(arena, "%s_block%u", name, i);
        list_add(list, ", ", "%s", variant);
        if (variant == name)
            continue;
        comment(out, "The same, in register blocks of %s.", block_text(arena, block));
        emit_code(emitter, out, piece, block, variant,
                  arena_printf(arena, "PATUS_TUNED_FOR(%s + 1, %u)", tuned_macro(emitter->stencil, "unroll"), i + 1));
    }
    line(out, "static patus_code *const %s_blocks[] = {%s};", name, list->str);
    blank_line(out);
    return name;
}
