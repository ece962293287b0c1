/* The harness's table (runtime/harness/harness.h): names, and the stencil as written, which no pass has touched. */
#include "codegen/emit/emitter.h"

#include "codegen/opt/passes.h"
#include "dsl/ir/print.h"

static const char *const op_names[] = {
    [OP_CONSTANT] = "CONSTANT", [OP_SIZE] = "SIZE",
    [OP_PARAM] = "PARAM",       [OP_STEP] = "STEP",
    [OP_COORDINATE] = "AXIS",   [OP_LOAD] = "LOAD",
    [OP_CAST] = "CAST",         [OP_NEGATE] = "NEGATE",
    [OP_ADD] = "ADD",           [OP_SUBTRACT] = "SUBTRACT",
    [OP_MULTIPLY] = "MULTIPLY", [OP_DIVIDE] = "DIVIDE",
    [OP_CALL] = "CALL",         [OP_SELECT] = "SELECT",
    [OP_LESS] = "LESS",         [OP_LESS_EQUAL] = "LESS_EQUAL",
    [OP_EQUAL] = "EQUAL",       [OP_NOT_EQUAL] = "NOT_EQUAL",
    [OP_AND] = "AND",           [OP_OR] = "OR",
    [OP_NOT] = "NOT",
};
static const char *const type_names[] = {"EXACT", "FLOAT", "DOUBLE"};

/* A list of nodes in which each refers to earlier ones by their place. */
typedef struct {
    Emitter *emitter;
    Writer *functions, *out;
    GPtrArray *calls;
    GHashTable *places;
    int count;
} Table;

static int node_place(Table *table, const Expr *root);

static gboolean same_function(const void *a, const void *b)
{
    return ((const Expr *)a)->function == ((const Expr *)b)->function &&
           ((const Expr *)a)->type == ((const Expr *)b)->type;
}

/* The user's functions have no long double form, so they are called as the kernel calls them. */
static int function_place(Table *table, const Expr *call)
{
    int known = table->calls->len, place = list_place(table->calls, call, same_function);
    if (place < known)
        return place;
    const Function *function = call->function;
    bool users = function->traits & FUNCTION_USERS;
    GString *operands = arena_string(table->emitter->arena);
    for (int i = 0; i < function->arity; i++)
        list_add(operands, ", ", "(%s)patus_operands[%d]", users ? type_name(call->type) : "long double", i);
    line(table->functions, "static long double harness_function%d(const long double *patus_operands)", place);
    line(table->functions, "{");
    line(table->functions, "return %s(%s);",
         users ? function->name : function_text(table->emitter->arena, function, "l"), operands->str);
    line(table->functions, "}");
    blank_line(table->functions);
    return place;
}

static const char *node_details(Table *table, const Expr *node)
{
    Arena *arena = table->emitter->arena;
    const Stencil *stencil = table->emitter->stencil;
    int places[MAX_OPERANDS];
    if (node->op == OP_CONSTANT)
        return arena_printf(arena, ".value = %s", literal_text(arena, TYPE_DOUBLE, node->value));
    if (node->op == OP_LOAD) {
        for (int axis = 0; axis < stencil->axes; axis++)
            places[axis] = node->cell.fixed[axis] ? node_place(table, node->cell.fixed[axis]) : -1;
        return arena_printf(arena, ".index = %d, .level = %d, .offset = %s, .operands = %s", node->cell.field,
                            node->cell.level - field_at(stencil, node->cell.field)->oldest,
                            integers_text(arena, node->cell.offset, stencil->axes),
                            integers_text(arena, places, stencil->axes));
    }
    if (!node->arity)
        return arena_printf(arena, ".index = %d", node->index);
    for (int i = 0; i < node->arity; i++)
        places[i] = GPOINTER_TO_INT(g_hash_table_lookup(table->places, node->arg[i]));
    const char *text =
        arena_printf(arena, ".arity = %d, .operands = %s", node->arity, integers_text(arena, places, node->arity));
    if (node->op != OP_CALL)
        return text;
    return arena_printf(arena, "%s, .function = harness_function%d, .index = %d", text, function_place(table, node),
                        (node->function->traits & FUNCTION_USERS) != 0);
}

static int node_place(Table *table, const Expr *root)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    walk_unknown(root, table->places, order);
    EACH (const Expr, node, order) {
        const char *details = node_details(table, node);
        line(table->out, "{HARNESS_%s, HARNESS_%s, %s},", op_names[node->op], type_names[node->type], details);
        g_hash_table_insert(table->places, (void *)node, GINT_TO_POINTER(table->count++));
    }
    return GPOINTER_TO_INT(g_hash_table_lookup(table->places, root));
}

static void begin_nodes(Table *table, const char *name)
{
    table->places = arena_map(table->emitter->arena);
    table->count = 0;
    line(table->out, "static const harness_node %s[] = {", name);
    node_place(table, expr_number(table->emitter->stencil->pool, 0));
}

static const char *emit_stage(Table *table, const Stage *stage, int index)
{
    const Stencil *stencil = table->emitter->stencil;
    Arena *arena = table->emitter->arena;
    const char *name = arena_printf(arena, "harness_stage%d", index);
    begin_nodes(table, name);
    int bounds[2 * MAX_AXES];
    for (int i = 0; i < 2 * stencil->axes; i++)
        bounds[i] = node_place(table, (i % 2 ? stage->region.high : stage->region.low)[i / 2]);
    /* A coordinate is placed before the walk that finds its load, which could otherwise hold a part of it back. */
    g_autoptr(GPtrArray) nodes = effect_nodes(stage->effects);
    EACH (const Expr, node, nodes)
        for (int axis = 0; axis < MAX_AXES; axis++)
            if (node->cell.fixed[axis])
                node_place(table, node->cell.fixed[axis]);
    GString *effects = arena_string(arena);
    EACH (const Effect, effect, stage->effects) {
        int cell = effect->cell ? node_place(table, effect->cell) : -1;
        list_add(effects, ", ", "{%d, %d, %d}", cell, effect->result, node_place(table, effect->value));
    }
    line(table->out, "};");
    blank_line(table->out);
    return arena_printf(arena, "{%d, %s, %s, %u, (const harness_effect[]){%s}, %s}", table->count, name,
                        integers_text(arena, bounds, 2 * stencil->axes), stage->effects->len, effects->str,
                        string_literal(arena, stage->statements->len ? AT(stage->statements, 0) : ""));
}

static void emit_names(Writer *out, const char *member, const GPtrArray *names)
{
    GString *list = arena_string(out->arena);
    EACH (const char, name, names)
        g_string_append_printf(list, "\"%s\", ", name);
    line(out, ".%s = (const char *const[]){%sNULL},", member, list->str);
}

static void emit_all_names(const Emitter *emitter, Writer *out)
{
    const Stencil *stencil = emitter->stencil;
    GPtrArray *params = arena_list(emitter->arena), *results = arena_list(emitter->arena),
              *config = arena_list(emitter->arena);
    for (int i = 0; i < stencil->param_count; i++)
        APPEND(params, param_text(stencil, i));
    EACH (const Argument, result, stencil->results)
        APPEND(results, result->name);
    for (int i = 0; i < config_length(emitter->kernel); i++)
        APPEND(config, config_name(emitter->kernel, i));
    emit_names(out, "size_names", stencil->sizes);
    emit_names(out, "param_names", params);
    emit_names(out, "result_names", results);
    emit_names(out, "config_names", config);
    line(out, ".grids = (const harness_grid[]){");
    EACH (const Argument, grid, stencil->grids)
        line(out, "{\"%s\", %d, %s, %d},", grid->name, grid->shape.rank,
             integers_text(emitter->arena, grid->shape.length, grid->shape.rank), grid->first);
    line(out, "},");
    line(out, ".fields = (const harness_field[]){");
    EACH (const Field, field, stencil->fields)
        line(out, "{%d, %d, %d},", field->oldest, field->read, field->initialised);
    line(out, "},");
}

/* A GPU's kernel may not be C, so it is compiled apart. */
static void emit_includes(const Emitter *emitter, Writer *out)
{
    if (!emitter->kernel->mapping) {
        line(out, "#include \"../%s\"\n\n#include \"host_bridge.h\"\n", emitter->options->kernel_file);
        return;
    }
    line(out, "#define _GNU_SOURCE\n#include \"../kernel.h\"\n\n#include \"harness.h\"\n");
    if (emitter->stencil->functions)
        line(out, "#include \"../%s_functions.h\"\n", interface_prefix(emitter->stencil));
    line(out, "extern const patus_kernel @this;\n");
}

const char *harness_table_text(Emitter *emitter)
{
    const Stencil *stencil = emitter->stencil;
    Arena *arena = emitter->arena;
    Table table = {emitter, writer_new(arena), writer_new(arena), arena_list(arena), NULL, 0};
    Writer *out = table.out;
    comment(table.functions, "Generated by patus: what the harness knows of '%s'.", stencil->name);
    emit_includes(emitter, table.functions);

    GPtrArray *stages = arena_list(arena);
    for (guint i = 0; i < stencil->stages->len; i++)
        APPEND(stages, emit_stage(&table, AT(stencil->stages, i), i));
    int *defaults = arena_alloc(arena, stencil->param_count * sizeof(int));
    begin_nodes(&table, "harness_defaults");
    EACH (const Argument, param, stencil->params)
        for (int element = 0; element < param->shape.count; element++)
            defaults[param->first + element] = param->defaults ? node_place(&table, param->defaults[element]) : -1;
    line(out, "};\n");

    line(out, "const harness_table harness = {");
    line(out, ".name = \"%s\", .kernel = &@this, .flops = %d, .validates = %d, .endless = %d, .tolerance = %s,",
         stencil->name, count_step(stencil, stencil->stages).flops, emitter->options->validation,
         expr_is(stencil->steps, ENDLESS_STEPS), literal_text(arena, TYPE_DOUBLE, emitter->options->tolerance));
    line(out, ".grids_bytes = sizeof(%s_grids), .params_bytes = sizeof(%s_params),", interface_prefix(stencil),
         interface_prefix(stencil));
    emit_all_names(emitter, out);
    line(out, ".default_nodes = harness_defaults, .defaults = (const int[])%s,",
         integers_text(arena, defaults, stencil->param_count));
    line(out, ".stages = (const harness_stage[]){");
    EACH (const char, stage, stages)
        line(out, "%s,", stage);
    line(out, "},");
    line(out, "};");
    return with_own_names(emitter, g_string_append(table.functions->text, out->text->str));
}
