/* Puts a GPU's kernels into the kernel's file: as code for nvcc, and as text for a compiler at run time. */
#include "codegen/gpu/device.h"

#include "codegen/embedded.h"
#include "codegen/emit/body.h"

static const char *const shape_macros[] = {"DEPTH", "THREADS_X", "THREADS_Y", "CELLS_X", "CELLS_Y"};

static bool is_cuda(const Emitter *emitter)
{
    return emitter->kernel->target->dialect == &cuda_dialect;
}

/* A compiler at run time sees no files, so the headers are pasted in, and the lines that name them are left out. */
static void paste(GString *text, const char *source)
{
    g_autoptr(GRegex) include = g_regex_new("^[ \t]*#[ \t]*include.*\n", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(include, source, -1, 0, "", 0, NULL);
    g_string_append_printf(text, "%s\n", rest);
}

static void emit_text(const Emitter *emitter, GString *code, const char *name, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_string_append_printf(code, "static const char %s[] =", own_name(emitter, name));
    for (char **each = lines; *each; each++)
        g_string_append_printf(code, "\n    %s",
                               string_literal(emitter->arena, arena_printf(emitter->arena, "%s\n", *each)));
    g_string_append(code, ";\n\n");
}

static const char *prelude_text(const Emitter *emitter, const char *counts)
{
    GString *text = g_string_append(arena_string(emitter->arena), counts);
    GPtrArray *names = arena_list(emitter->arena);
    function_names(names);
    EACH (const char, name, names)
        if (!is_cuda(emitter))
            g_string_append_printf(text, "#define %sf %s\n", name, name);
    paste(text, embedded_text("runtime/gpu/patus_dialect.h"));
    paste(text, embedded_text("runtime/patus_scalar.h"));
    paste(text, embedded_text("runtime/gpu/patus_arguments.h"));
    if (emitter->calls->len) {
        Writer *wrappers = writer_new(emitter->arena);
        emit_users_functions(emitter, wrappers);
        paste(text, emitter->stencil->functions->text);
        paste(text, wrappers->text->str);
    }
    return text->str;
}

static const char *with_header(const Emitter *emitter, const char *header, const char *kernels)
{
    GString *text = arena_string(emitter->arena);
    paste(text, embedded_text(header));
    return g_string_append(text, kernels)->str;
}

/* Every sweep takes all buffers. */
static const char *sweeps_text(const Emitter *emitter, const Writer *sweeps)
{
    GString *text = g_string_append(arena_string(emitter->arena), "#define @buffers PATUS_GLOBAL patus_total *totals");
    for (guint i = 0; i < emitter->stencil->fields->len; i++) {
        const Field *field = field_at(emitter->stencil, i);
        for (int level = 0; level < field_levels(field); level++)
            g_string_append_printf(text, ", \\\n    PATUS_GLOBAL %s *%s", type_name(field->grid->type),
                                   row_pointer(emitter, &(Cell){(int)i, field->oldest + level}));
    }
    g_string_append_printf(text, "\n\n%s", sweeps->text->str);
    return with_own_names(emitter, text);
}

static const char *tuned_value(const Emitter *emitter, const Expr *value)
{
    return value->op == OP_TUNABLE ? tuned_macro(emitter->stencil, config_name(emitter->kernel, value->index))
                                   : arena_printf(emitter->arena, "%.0f", CLAMP(value->value, 1, 1e9));
}

/* A thread's cells along an axis, for the register block that `unroll` names. */
static const char *block_cells(const Emitter *emitter, const char *unroll, int axis)
{
    const GArray *blocks = emitter->kernel->blocks;
    GString *text = arena_string(emitter->arena);
    for (guint i = 0; i < blocks->len - 1; i++)
        list_add(text, "", "%s == %u ? %d : ", unroll, i, g_array_index(blocks, Block, i).size[axis]);
    return arena_printf(emitter->arena, "(%s%d)", text->str, g_array_index(blocks, Block, blocks->len - 1).size[axis]);
}

/* The time tile for nvcc, in the shape of tuned_params.h. */
static void emit_compiled_tile(const Emitter *emitter, Writer *out, const Writer *column)
{
    const Mapping *mapping = emitter->kernel->mapping;
    line(out, "#define PATUS_DEPTH %s", tuned_value(emitter, mapping->depth));
    for (int axis = 0; axis < 2; axis++) {
        const bool in_plane = axis < emitter->stencil->axes - 1;
        const char name = "XY"[axis];
        line(out, "#define PATUS_CELLS_%c %s", name,
             in_plane ? block_cells(emitter, tuned_macro(emitter->stencil, "unroll"), axis) : "1");
        line(out, "#define PATUS_THREADS_%c ((%s - 1) / PATUS_CELLS_%c + 1)", name,
             in_plane ? tuned_value(emitter, mapping->tile[axis]) : "1", name);
    }
    line(out, "namespace @column {\n#include \"patus_column.h\"\n\n%s}\nusing @column::@tiles;", column->text->str);
}

static void emit_shape_function(Emitter *emitter, Writer *out)
{
    const Mapping *mapping = emitter->kernel->mapping;
    Scalars scalars = strategy_scalars(emitter, out);
    comment(out, "The strategy '%s'.", emitter->kernel->strategy->name);
    line(out, "static void @shape(const double *sizes, const int *config, patus_shape *shape)");
    line(out, "{");
    line(out, "(void)sizes, (void)config;");
    line(out, "shape->depth = %s;", count_text(&scalars, mapping->depth));
    for (int axis = 0; axis < emitter->stencil->axes; axis++) {
        line(out, "shape->tile[%d] = %s;", axis, count_text(&scalars, mapping->tile[axis]));
        if (axis < 3)
            line(out, "shape->cells[%d] = %s;", axis,
                 mapping->cells[axis] ? count_text(&scalars, mapping->cells[axis])
                                      : block_cells(emitter, "config[PATUS_UNROLL]", axis));
    }
    line(out, "}");
    blank_line(out);
}

static const char *sides_text(Arena *arena, const int (*sides)[2])
{
    return arena_printf(arena, "{%s, %s, %s}", integers_text(arena, sides[0], 2), integers_text(arena, sides[1], 2),
                        integers_text(arena, sides[2], 2));
}

static const char *entry_text(const Emitter *emitter, const char *name)
{
    return arena_printf(emitter->arena, "{\"%s\", %s%s}", name, is_cuda(emitter) ? "(const void *)" : "",
                        is_cuda(emitter) ? name : "NULL");
}

static void emit_table(Emitter *emitter, Writer *out)
{
    Arena *arena = emitter->arena;
    const Stream *stream = emitter->kernel->mapping->stream;
    line(out, "static const patus_entry @entries[] = {");
    line(out, "%s,", entry_text(emitter, "patus_match"));
    for (guint i = 0; i < emitter->bodies->len; i++)
        line(out, "%s,", entry_text(emitter, arena_printf(arena, "@piece%u", i)));
    line(out, "};\n");
    line(out, "static const patus_gpu_code @gpu = {");
    line(out, ".entry_count = %u, .entries = @entries,", 1 + emitter->bodies->len);
    if (stream)
        line(out, ".tiles = %s,", entry_text(emitter, "@tiles"));
    if (stream && is_cuda(emitter))
        line(out, ".compiled_for = {PATUS_DEPTH, PATUS_THREADS_X, PATUS_THREADS_Y, PATUS_CELLS_X, "
                  "PATUS_CELLS_Y},\n#ifdef PATUS_NVRTC\n"
                  "    .prelude = @prelude, .tile_text = @tile_text,\n#endif");
    else if (!is_cuda(emitter))
        line(out, ".prelude = @prelude, .sweep_text = @sweep_text,%s", stream ? " .tile_text = @tile_text," : "");
    if (stream) {
        const patus_overlap *overlap = &stream->overlap;
        line(out, ".overlap = {.least_length = %d, .margin = %s, .growth = %s,", overlap->least_length,
             sides_text(arena, overlap->margin), sides_text(arena, overlap->growth));
        line(out, "    .reach = %s, .shared_bytes = %d, .lean = %d, .lag = %d, .lead = %d, .sees_new_level = %d},",
             integers_text(arena, overlap->reach, 2), overlap->shared_bytes, overlap->lean, overlap->lag, overlap->lead,
             overlap->sees_new_level);
    }
    line(out, ".shape = @shape,");
    line(out, "};");
    for (size_t i = 0; stream && is_cuda(emitter) && i < G_N_ELEMENTS(shape_macros); i++)
        line(out, "#undef PATUS_%s", shape_macros[i]);
    blank_line(out);
}

void emit_gpu_program(Emitter *emitter, const Writer *sweeps, const Writer *column, const char *counts, GString *code)
{
    const bool tiled = emitter->kernel->mapping->stream, cuda = is_cuda(emitter);
    Writer *compiled = writer_new(emitter->arena), *tables = writer_new(emitter->arena);
    if (cuda && tiled)
        emit_compiled_tile(emitter, compiled, column);
    if (cuda)
        g_string_append_printf(code, "%s%s\n#ifdef PATUS_NVRTC\n", sweeps_text(emitter, sweeps),
                               with_own_names(emitter, compiled->text));
    if (!cuda || tiled)
        emit_text(emitter, code, "prelude", prelude_text(emitter, counts));
    if (!cuda)
        emit_text(emitter, code, "sweep_text",
                  with_header(emitter, "runtime/gpu/patus_sweep.h", sweeps_text(emitter, sweeps)));
    if (tiled)
        emit_text(emitter, code, "tile_text",
                  with_header(emitter, "runtime/gpu/patus_column.h", with_own_names(emitter, column->text)));
    g_string_append(code, cuda ? "#endif\n\n" : "");
    emit_shape_function(emitter, tables);
    emit_table(emitter, tables);
    g_string_append(code, with_own_names(emitter, tables->text));
}

/* The user's functions are plain C. Under nvcc, those that are inline become functions of the device too. */
void emit_gpu_includes(const Emitter *emitter, Writer *out)
{
    const bool marks = is_cuda(emitter) && emitter->stencil->functions;
    if (is_cuda(emitter))
        line(out, "#include \"patus_sweep.h\"");
    if (marks)
        line(out, "#define inline __host__ __device__ inline");
    emit_users_functions(emitter, out);
    if (marks)
        line(out, "#undef inline");
    line(out, "#ifndef PATUS_TABLE\n#define PATUS_TABLE static\n#endif\n");
}

const char *gpu_bridge_text(const Emitter *emitter)
{
    return arena_printf(emitter->arena,
                        "/* Generated by patus: the kernel, and the harness's way to its device. */\n"
                        "#define PATUS_TABLE%s\n#include \"../%s\"\n\n#include \"device_bridge.h\"\n",
                        is_cuda(emitter) ? " extern \"C\"" : "", emitter->options->kernel_file);
}

static bool check_stages(const Kernel *kernel, const GPtrArray *stages, Diagnostics *diag)
{
    EACH (const Stage, stage, stages) {
        g_autoptr(GPtrArray) nodes = effect_nodes(stage->effects);
        EACH (const Expr, node, nodes)
            if (node->op == OP_CALL && node->rate > RATE_CALL && !(node->function->traits & FUNCTION_USERS) &&
                g_strv_contains(kernel->target->dialect->missing_functions, node->function->name))
                return report_error(diag, stage->where, "%s has no function '%s'", kernel->target->dialect->name,
                                    node->function->name);
    }
    return true;
}

bool check_gpu_stencil(const Kernel *kernel, Diagnostics *diag)
{
    return check_stages(kernel, kernel->stencil->stages, diag) && check_stages(kernel, kernel->stencil->initial, diag);
}
