/* Fills in the Fortran templates of runtime/bindings/. In them, @WORD@ stands for a text, '$' for the prefix of the
 * module's names, and {text} for a list with an item for each axis, whose number replaces '#'. <<gpu text>>,
 * <<cuda text>> and <<mpi text>> count only for such kernels. */
#include "codegen/bindings/binding.h"

#include "dsl/ir/print.h"

enum { LONGEST_NAME = 63, PAGE_WIDTH = 120 };

static const char *const c_types[] = {"int", "long", "float", "double"}; /* by ScalarKind */

static void fill(GString *text, const char *mark, const char *value)
{
    g_string_replace(text, mark, value, 0);
}

static const char *with_axes(Arena *arena, const char *text, int axes)
{
    GString *result = arena_string(arena);
    for (const char *open; (open = strchr(text, '{')); text = strchr(open, '}') + 1) {
        g_string_append_len(result, text, open - text);
        for (int axis = 1; axis <= axes; axis++) {
            g_string_append(result, axis > 1 ? ", " : "");
            for (const char *c = open + 1; *c != '}'; c++)
                g_string_append_c(result, *c == '#' ? '0' + axis : *c);
        }
    }
    return g_string_append(result, text)->str;
}

static void keep_if(bool wanted, const char *tag, GString *text)
{
    g_autofree char *pattern = g_strdup_printf("<<%s ?(.*?)>>", tag);
    g_autoptr(GRegex) part = g_regex_new(pattern, G_REGEX_DOTALL, 0, NULL);
    g_autofree char *result = g_regex_replace(part, text->str, -1, 0, wanted ? "\\1" : "", 0, NULL);
    g_string_assign(text, result);
}

/* A line that goes on between two ampersands may be cut anywhere, even in a name or a string. */
static const char *folded(Arena *arena, const char *text)
{
    GString *result = arena_string(arena);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **each = lines; each[1]; each++) {
        const char *rest = *each;
        bool is_comment = rest[strspn(rest, " ")] == '!';
        for (int room = PAGE_WIDTH; strnlen(rest, room + 1) > (size_t)room; room = PAGE_WIDTH - 8) {
            const char *space = g_strrstr_len(rest + room / 2, room / 2 - 2, " ");
            int length = space ? (int)(space + 1 - rest) : room - 2;
            g_string_append_printf(result, "%.*s%s", length, rest, is_comment ? "\n    ! " : "&\n       &");
            rest += length;
        }
        g_string_append_printf(result, "%s\n", rest);
    }
    return result->str;
}

const char *fortran_shared_text(Arena *arena)
{
    GString *text = runtime_text(arena, "bindings/shared.f90.in");
    GString *statuses = arena_string(arena), *texts = arena_string(arena), *offsets = arena_string(arena);
    const GPtrArray *all = status_constants(arena), *members = layout_constants(arena);
    EACH (const Constant, status, all) {
        GString *words = g_string_append(arena_string(arena), status->text);
        fill(words, "'", "''");
        list_add(statuses, "\n", "    integer, parameter, public :: %s = %d", status->name, status->value);
        list_add(texts, "\n", "        case (%s)\n            text = '%s: %s'", status->name, status->name, words->str);
    }
    EACH (const Constant, member, members)
        list_add(offsets, ", ", "%s_at = %d", member->name, member->value);
    fill(text, "@STATUSES@", statuses->str);
    fill(text, "@TEXTS@", texts->str);
    fill(text, "@OFFSETS@", offsets->str);
    return folded(arena, text->str);
}

/* The subscripts are those of the stencil in reverse, so that the last one still runs fastest in memory. */
static const char *bounds_text(Arena *arena, const Shape *shape)
{
    GString *bounds = arena_string(arena);
    for (int i = shape->rank - 1; i >= 0; i--)
        list_add(bounds, ", ", "%d:%d", shape->low[i], shape->low[i] + shape->length[i] - 1);
    return shape->rank ? arena_printf(arena, "(%s)", bounds->str) : "";
}

static void emit_type(const Binding *binding, Writer *out, StructKind kind)
{
    GPtrArray *taken = arena_list(binding->arena);
    line(out, "type, bind(c), public :: $_%s", struct_name(kind));
    EACH (const Member, member, binding->structs[kind]) {
        const char *name = fortran_name(binding->arena, taken, member->name, LONGEST_NAME);
        if (strcmp(name, member->name) != 0)
            line(out, "    ! The stencil's '%s'.", member->name);
        line(out, "    %s(c_%s) :: %s%s", member->kind < SCALAR_FLOAT ? "integer" : "real", c_types[member->kind], name,
             bounds_text(binding->arena, &member->shape));
    }
    if (!taken->len)
        line(out, "    character(c_char) :: none = c_null_char");
    line(out, "end type");
}

static void emit_grid(const Binding *binding, Writer *out, const Argument *grid, GPtrArray *taken)
{
    Arena *arena = binding->arena;
    const GridWords *words = &binding->grids[grid->index];
    const char *type = arena_printf(arena, "patus_%s_grid", c_types[scalar_kind(grid->type)]);
    const char *name =
        fortran_name(arena, taken, arena_printf(arena, "%s_grid_%s", binding->prefix, grid->name), LONGEST_NAME);
    GString *fields = arena_string(arena), *lengths = arena_string(arena);
    for (int element = 0; element < grid->shape.count; element++) {
        const Field *field = field_at(binding->stencil, grid->first + element);
        list_add(fields, ", ", "%s('%.*s', %d, %d, %d, %d, %d)", type, LONGEST_NAME, grid->name, words->first,
                 words->layout, field_word(binding, field), field_levels(field), newest_level(field) + 1);
    }
    for (int i = grid->shape.rank - 1; i >= 0; i--)
        list_add(lengths, ", ", "%d", grid->shape.length[i]);
    line(out, "! '%s' has the extents %s.", grid->name, region_text(binding->stencil, &grid->extents));
    line(out, "type(%s), parameter, public :: %s%s = %s", type, name, bounds_text(arena, &grid->shape),
         grid->shape.rank ? arena_printf(arena, "reshape([%s], [%s])", fields->str, lengths->str) : fields->str);
}

static const char *declarations(const Binding *binding)
{
    Writer *out = writer_new(binding->arena);
    GPtrArray *taken = arena_list(binding->arena);
    out->depth = 1;
    for (int kind = 0; kind < STRUCTS; kind++)
        emit_type(binding, out, kind);
    blank_line(out);
    EACH (const Argument, grid, binding->stencil->grids)
        emit_grid(binding, out, grid, taken);
    return out->text->str;
}

/* Fills in what comes once for each type of grid. */
static void fill_typed(const Binding *binding, GString *text)
{
    Arena *arena = binding->arena;
    static const char *const generics[][2] = {
        {"@ATTACH@", "attach"}, {"@VIEW@", "view"}, {"@PACK@", "pack"}, {"@UNPACK@", "unpack"}};
    GString *procedures = arena_string(arena), *names = arena_string(arena);
    bool done[G_N_ELEMENTS(c_types)] = {false};
    EACH (const Argument, grid, binding->stencil->grids) {
        ScalarKind kind = scalar_kind(grid->type);
        if (done[kind])
            continue;
        done[kind] = true;
        g_string_append(procedures, runtime_text(arena, "bindings/arrays.f90.in")->str);
        fill(procedures, "@REAL@", c_types[kind]);
        list_add(names, ", ", "patus_@VERB@_%s", c_types[kind]);
    }
    fill(text, "@ARRAYS@\n", procedures->str);
    for (size_t i = 0; i < G_N_ELEMENTS(generics); i++) {
        fill(text, generics[i][0], names->str);
        fill(text, "@VERB@", generics[i][1]);
    }
}

const char *fortran_text(const Binding *binding)
{
    Arena *arena = binding->arena;
    GString *text = runtime_text(arena, "bindings/module.f90.in");
    fill_typed(binding, text);
    fill(text, "@RANKS@\n", binding->distributed ? runtime_text(arena, "bindings/ranks.f90.in")->str : "");
    keep_if(binding->target->dialect, "gpu", text);
    keep_if(binding->target->dialect == &cuda_dialect, "cuda", text);
    keep_if(binding->distributed, "mpi", text);
    g_string_assign(text, with_axes(arena, text->str, binding->stencil->axes));
    fill(text, "@DECLARATIONS@\n", declarations(binding));
    fill(text, "@AXES@", arena_printf(arena, "%d", binding->stencil->axes));
    fill(text, "@WORDS@", arena_printf(arena, "%d", binding->words));
    fill(text, "@C@", interface_prefix(binding->stencil));
    fill(text, "@MODULE@", binding->module);
    fill(text, "$", binding->prefix);
    return folded(arena, text->str);
}
