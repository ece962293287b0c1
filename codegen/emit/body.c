#include "codegen/emit/body.h"

#include "codegen/opt/passes.h"
#include "codegen/shifts.h"
#include "dsl/ir/print.h"

static const char *const reducer_names[] = {"PATUS_SUM", "PATUS_MIN", "PATUS_MAX"};

const char *reducer_name(const Argument *result)
{
    return reducer_names[result->reducer];
}

const char *row_pointer(const Emitter *emitter, const Cell *cell)
{
    const Field *field = field_at(emitter->stencil, cell->field);
    return arena_printf(emitter->arena, "g%d_%s", buffer_of(emitter->stencil, cell), field->grid->name);
}

const char *pitch_name(const Emitter *emitter, const Argument *grid, int axis)
{
    return arena_printf(emitter->arena, "%c_pitch_%s", AXIS_NAMES[axis], grid->name);
}

static patus_storage storage_of(const Emitter *emitter, const Cell *cell)
{
    return grid_storage(emitter->kernel, field_at(emitter->stencil, cell->field)->grid);
}

/* For a grid whose rows hold other members too: a cell's place in its row, the run and the members. */
static const char *spread_text(Scalars *scalars, const Cell *cell)
{
    const Emitter *emitter = scalars->emitter;
    const patus_storage storage = storage_of(emitter, cell);
    return arena_printf(emitter->arena, "%s%s %+d - first_%s, %d, %d", cell->fixed[0] ? "(long)" : "",
                        cell->fixed[0] ? scalar_text(scalars, cell->fixed[0]) : "x", cell->offset[0],
                        field_at(emitter->stencil, cell->field)->grid->name, storage.run, storage.members);
}

const char *cell_address(Scalars *scalars, const Cell *cell)
{
    const Emitter *emitter = scalars->emitter;
    const Argument *grid = field_at(emitter->stencil, cell->field)->grid;
    GString *index = arena_string(emitter->arena);
    if (cell->fixed[0])
        g_string_append_printf(index, "(long)%s", scalar_text(scalars, cell->fixed[0]));
    else
        g_string_append_c(index, 'x');
    for (int axis = 0; axis < emitter->stencil->axes; axis++) {
        int offset = cell->offset[axis];
        const char *pitch = axis ? pitch_name(emitter, grid, axis) : NULL;
        if (axis && cell->fixed[axis])
            g_string_append_printf(index, " + ((long)%s - %c) * %s", scalar_text(scalars, cell->fixed[axis]),
                                   AXIS_NAMES[axis], pitch);
        if (!offset)
            continue;
        g_string_append(index, offset < 0 ? " - " : " + ");
        if (!pitch || abs(offset) > 1)
            g_string_append_printf(index, "%d%s", abs(offset), pitch ? " * " : "");
        g_string_append(index, pitch ? pitch : "");
    }
    if (storage_of(emitter, cell).run)
        g_string_append_printf(index, " + PATUS_SKIPPED(%s)", spread_text(scalars, cell));
    return arena_printf(emitter->arena, "&%s[%s]", row_pointer(emitter, cell), index->str);
}

static const char *vector_type(const Expr *expr)
{
    static const char *const names[2][2] = {{"patus_d", "patus_d_mask"}, {"patus_f", "patus_f_mask"}};
    return names[expr->type == TYPE_FLOAT][expr->condition];
}

static int halves_of(const Body *body, const Expr *expr)
{
    return body->lane_type == TYPE_FLOAT && expr->type != TYPE_FLOAT
               ? MIN(lanes_of(body->emitter->kernel->target, TYPE_FLOAT), 2)
               : 1;
}

static const char *operand(Body *body, const Expr *expr, int half)
{
    Arena *arena = body->emitter->arena;
    if (expr->rate < RATE_POINT)
        return arena_printf(arena, "%s_all(%s)", vector_type(expr), scalar_statement(body->scalars, expr));
    const char *name = g_hash_table_lookup(body->names, expr);
    return halves_of(body, expr) == 1 ? name : arena_printf(arena, "%s%c", name, 'a' + half);
}

/* How many lanes of a half exist. */
static const char *lane_count(const Body *body, int half)
{
    return !body->masked ? "patus_f_lanes" : half ? "n - patus_d_lanes" : "n";
}

static Cell half_of(const Body *body, const Expr *load, int half)
{
    Cell cell = load->cell;
    cell.offset[0] += half * lanes_of(body->emitter->kernel->target, TYPE_DOUBLE);
    return cell;
}

static const char *vector_address(Body *body, const Expr *load, int half)
{
    const Cell cell = half_of(body, load, half);
    return cell_address(body->scalars, &cell);
}

/* The last arguments of a load or store of runtime/cpu/patus_spread.h; NULL if the vector's cells lie together. */
static const char *spread_arguments(Body *body, const Expr *load, int half)
{
    const Cell cell = half_of(body, load, half);
    if (!storage_of(body->emitter, &cell).run)
        return NULL;
    return arena_printf(body->emitter->arena, "%s, %s", spread_text(body->scalars, &cell), lane_count(body, half));
}

/* The load of the same row at another offset along x. */
static const Expr *load_at(const Body *body, const Expr *load, int offset)
{
    Cell cell = load->cell;
    cell.offset[0] = offset;
    return expr_load(body->emitter->stencil->pool, load->type, &cell);
}

static const char *load_text(Body *body, const Expr *load, int half)
{
    Arena *arena = body->emitter->arena;
    const char *type = vector_type(load), *spread = spread_arguments(body, load, half);
    if (spread)
        return arena_printf(arena, "%s_load_spread(%s, %s)", type, vector_address(body, load, half), spread);
    if (body->masked)
        return arena_printf(arena, "%s_load_first(%s, %s)", type, vector_address(body, load, half),
                            lane_count(body, half));
    return arena_printf(arena, "%s_load(%s)", type, vector_address(body, load, half));
}

static const char *cast_text(Body *body, const Expr *cast, int half)
{
    const Expr *from = cast->arg[0];
    Arena *arena = body->emitter->arena;
    if (from->type == TYPE_FLOAT)
        return arena_printf(arena, "%s_widen(%s, %d)", vector_type(from), operand(body, from, 0), half);
    if (cast->type == TYPE_FLOAT)
        return arena_printf(arena, "%s_narrow(%s, %s)", vector_type(from), operand(body, from, 0),
                            operand(body, from, 1));
    return operand(body, from, half);
}

static const char *call_text(Body *body, const Expr *expr, int half)
{
    Arena *arena = body->emitter->arena;
    GString *operands = arena_string(arena);
    for (int i = 0; i < expr->arity; i++)
        if (expr->function == &lane_shift && i == 2)
            list_add(operands, ", ", "%.0f", expr->arg[i]->value);
        else
            list_add(operands, ", ", "%s", operand(body, expr->arg[i], half));
    if (expr->op != OP_CALL)
        return arena_printf(arena, "%s_%s(%s)", vector_type(expr), expr->op == OP_FMA ? "fused" : "select",
                            operands->str);
    need_function(body->emitter, expr);
    if (expr->function->traits & FUNCTION_USERS)
        return arena_printf(arena, "%s_user_%s(%s, %s)", vector_type(expr), expr->function->name, operands->str,
                            lane_count(body, half));
    return arena_printf(arena, "%s_%s(%s)", vector_type(expr), expr->function->name, operands->str);
}

static const char *value_text(Body *body, const Expr *expr, int half)
{
    Arena *arena = body->emitter->arena;
    switch (expr->op) {
    case OP_COORDINATE: return half ? "patus_d_count(x + patus_d_lanes)" : "patus_d_count(x)";
    case OP_LOAD: return load_text(body, expr, half);
    case OP_CAST: return cast_text(body, expr, half);
    case OP_NEGATE:
    case OP_NOT: return arena_printf(arena, "%c%s", expr->op == OP_NOT ? '~' : '-', operand(body, expr->arg[0], half));
    case OP_FMA:
    case OP_SELECT:
    case OP_CALL: return call_text(body, expr, half);
    default: {
        const char *symbol = expr->op == OP_AND ? "&" : expr->op == OP_OR ? "|" : op_symbol(expr->op);
        return arena_printf(arena, "%s %s %s", operand(body, expr->arg[0], half), symbol,
                            operand(body, expr->arg[1], half));
    }
    }
}

static void name_anew(Body *body, const Expr *expr)
{
    g_hash_table_insert(body->names, (void *)expr, (void *)arena_printf(body->emitter->arena, "v%d", body->count++));
}

static void emit_value(Body *body, const Expr *root)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    walk_unknown(root, body->names, order);
    EACH (const Expr, node, order) {
        if (node->rate == RATE_POINT)
            name_anew(body, node);
        for (int half = 0; node->rate == RATE_POINT && half < halves_of(body, node); half++) {
            const char *value = value_text(body, node, half);
            line(body->out, "const %s %s = %s;", vector_type(node), operand(body, node, half), value);
        }
    }
}

static bool in_buffer(const Expr *load, const Cell *cell)
{
    return load->op == OP_LOAD && load->cell.field == cell->field && load->cell.level == cell->level;
}

/* A buffer that is also read is in the cache already. */
static bool can_stream(const Body *body, const Effect *effect, const GPtrArray *nodes)
{
    bool can = body->tunable && effect->cell && !storage_of(body->emitter, &effect->cell->cell).run;
    EACH (const Expr, node, nodes)
        can = can && !in_buffer(node, &effect->cell->cell);
    return can;
}

static void emit_streaming_test(Body *body)
{
    g_autoptr(GPtrArray) nodes = effect_nodes(body->effects);
    GString *test = arena_string(body->emitter->arena);
    body->streamed = arena_map(body->emitter->arena);
    EACH (const Effect, effect, body->effects)
        if (can_stream(body, effect, nodes) && g_hash_table_add(body->streamed, (void *)effect))
            g_string_append_printf(test, " && PATUS_IS_ALIGNED(%s)", vector_address(body, effect->cell, 0));
    if (test->len)
        line(body->out, "const bool streams = streaming%s;", test->str);
}

/* The rows of each buffer that the block is the first to reach, as it moves along the slowest axis. */
static void emit_prefetches(Body *body)
{
    const int slowest = body->emitter->stencil->axes - 1;
    g_autoptr(GPtrArray) nodes = effect_nodes(body->effects);
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    g_autofree Reach *reaches = g_new0(Reach, body->emitter->stencil->buffer_count);
    int planes = 1;
    EACH (const Effect, effect, body->effects)
        planes = effect->cell ? MAX(planes, effect->cell->cell.offset[slowest] + 1) : planes;
    EACH (const Expr, node, nodes)
        if (node->op == OP_LOAD)
            reach_include(&reaches[buffer_of(body->emitter->stencil, &node->cell)], &node->cell);
    line(body->out, "if (prefetch) {");
    EACH (const Expr, node, nodes)
        if (node->op == OP_LOAD && node->rate == RATE_POINT &&
            node->cell.offset[slowest] + planes >
                reaches[buffer_of(body->emitter->stencil, &node->cell)].high[slowest] &&
            g_hash_table_add(rows, (void *)load_at(body, node, 0)))
            line(body->out, "PATUS_PREFETCH_AFTER(%s, prefetch);", vector_address(body, load_at(body, node, 0), 0));
    line(body->out, "}");
}

void body_emit_prologue(Body *body)
{
    emit_streaming_test(body);
    EACH (const Carry, carry, body->carries)
        emit_value(body, carry->value);
    GHashTable *first = body->names;
    body->names = arena_map(body->emitter->arena);
    EACH (const Carry, carry, body->carries) {
        name_anew(body, carry->value);
        line(body->out, "%s %s = %s;", vector_type(carry->value), operand(body, carry->value, 0),
             (const char *)g_hash_table_lookup(first, carry->value));
    }
}

static void emit_effect(Body *body, const Effect *effect, bool streams)
{
    const Argument *result = effect->cell ? NULL : AT(body->emitter->stencil->results, effect->result);
    for (int half = 0; half < halves_of(body, effect->value); half++) {
        const char *value = operand(body, effect->value, half), *type = vector_type(effect->value);
        if (result)
            line(body->out, "patus_d_gather(%s, &total_%s, %s, %s);", reducer_name(result), result->name, value,
                 lane_count(body, half));
        else if (spread_arguments(body, effect->cell, half))
            line(body->out, "%s_store_spread(%s, %s, %s);", type, vector_address(body, effect->cell, half), value,
                 spread_arguments(body, effect->cell, half));
        else if (body->masked)
            line(body->out, "%s_store_first(%s, %s, %s);", type, vector_address(body, effect->cell, half), value,
                 lane_count(body, half));
        else
            line(body->out, "%s_%s(%s, %s);", type,
                 streams && g_hash_table_contains(body->streamed, effect) ? "stream" : "store",
                 vector_address(body, effect->cell, half), value);
    }
}

static void emit_effects(Body *body, bool streams)
{
    EACH (const Effect, effect, body->effects)
        emit_effect(body, effect, streams);
}

void body_emit(Body *body)
{
    const bool may_stream = body->streamed && g_hash_table_size(body->streamed);
    if (body->tunable)
        emit_prefetches(body);
    EACH (const Effect, effect, body->effects)
        emit_value(body, effect->value);
    EACH (const Carry, carry, body->carries)
        emit_value(body, carry->next);
    if (may_stream) {
        line(body->out, "if (__builtin_expect(streams, 0)) {");
        emit_effects(body, true);
        line(body->out, "} else {");
    }
    emit_effects(body, false);
    if (may_stream)
        line(body->out, "}");
    EACH (const Carry, carry, body->carries)
        line(body->out, "%s = %s;", operand(body, carry->value, 0), operand(body, carry->next, 0));
}
