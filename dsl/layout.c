#include "dsl/layout.h"

#include "dsl/ir/linear.h"
#include "dsl/ir/print.h"
#include "dsl/suggest.h"

#include <string.h>

enum { VECTOR_BYTES = 64 }; /* on every target, so that a caller's arrays do not depend on it */

static const char *const interleavings[] = {"cell", "vector", "row", NULL};

typedef struct {
    Diagnostics *diag;
    const Stencil *stencil;
    Location where;   /* of the current word */
    const char *word; /* empty at the end */
} Reader;

static void advance(Reader *reader)
{
    const char *text = reader->where.source->text, *at = text + reader->where.end, *end;
    for (;; at = end) {
        at += strspn(at, " \t\r\n");
        if (g_str_has_prefix(at, "//"))
            end = at + strcspn(at, "\n");
        else if (g_str_has_prefix(at, "/*") && (end = strstr(at + 2, "*/")))
            end += 2;
        else
            break;
    }
    const int name = (int)strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"),
              length = name ? name : (int)strcspn(at, " \t\r\n");
    reader->where = (Location){reader->where.source, (int)(at - text), (int)(at - text) + length};
    reader->word = arena_printf(reader->diag->arena, "%.*s", length, at);
}

static bool take(Reader *reader, const char *word)
{
    const bool found = strcmp(reader->word, word) == 0;
    if (found)
        advance(reader);
    return found;
}

/* Returns the word's place among the choices, or -1 after reporting that it is none of them. */
static int take_one_of(Reader *reader, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (take(reader, choices[i]))
            return i;
    g_autofree char *all = g_strjoinv("' or '", (char **)choices);
    report_error(reader->diag, reader->where, "expected '%s'", all);
    return -1;
}

bool can_interleave(const Argument *a, const Argument *b, int axes)
{
    bool same = a->type == b->type;
    double low, high;
    for (int axis = 0; axis < axes; axis++)
        same = same && linear_distance(a->extents.low[axis], b->extents.low[axis], &low) &&
               linear_distance(a->extents.high[axis], b->extents.high[axis], &high) && low == 0 && high == 0;
    return same;
}

static bool read_field(Reader *reader, const Layout *layout, Structure *structure)
{
    const Stencil *stencil = reader->stencil;
    const int precision = take_one_of(reader, (const char *const[]){"fp", "dp", NULL});
    const Argument *grid = argument_named(stencil, reader->word),
                   *first = structure->grids->len ? AT(structure->grids, 0) : grid;
    if (precision < 0)
        return false;
    if (!grid || grid->kind != ARGUMENT_GRID) {
        GPtrArray *names = arena_list(reader->diag->arena);
        EACH (const Argument, known, stencil->grids)
            APPEND(names, known->name);
        return report_error(reader->diag, reader->where, "expected a grid of '%s'%s", stencil->name,
                            suggest_hint(reader->diag->arena, reader->word, names));
    }
    if (grid->type != (precision ? TYPE_DOUBLE : TYPE_FLOAT))
        return report_error(reader->diag, reader->where, "'%s' is a grid of %ss, so it needs '%s'", grid->name,
                            type_name(grid->type), precision ? "fp" : "dp");
    if (structure_of(layout, grid))
        return report_error(reader->diag, reader->where, "'%s' is in '%s' already", grid->name,
                            structure_of(layout, grid)->name);
    if (!can_interleave(first, grid, stencil->axes))
        return report_error(
            reader->diag, reader->where,
            "the fields of a struct need one type and equal extents, but '%s' is %s %s, and '%s' is %s %s", first->name,
            type_name(first->type), region_text(stencil, &first->extents), grid->name, type_name(grid->type),
            region_text(stencil, &grid->extents));
    APPEND(structure->grids, grid);
    advance(reader);
    return true;
}

static bool read_structure(Reader *reader, const Layout *layout)
{
    Arena *arena = reader->diag->arena;
    Structure *structure = COPY(arena, (&(Structure){reader->word, BY_CELL, arena_list(arena)}));
    if (!g_ascii_isalpha(*reader->word) || strcmp(reader->word, "Field") == 0)
        return report_error(reader->diag, reader->where, "expected the struct's name");
    advance(reader);
    const int by = take(reader, "By") ? take_one_of(reader, interleavings) : BY_CELL;
    if (by < 0 || take_one_of(reader, (const char *const[]){"Field", NULL}) < 0)
        return false;
    structure->by = by;
    APPEND(layout->structures, structure);
    do {
        if (!read_field(reader, layout, structure))
            return false;
    } while (take(reader, "Field"));
    return true;
}

const Layout *read_layout(Diagnostics *diag, const Source *source, const Stencil *stencil, bool gpu)
{
    Reader reader = {diag, stencil, {source, 0, 0}, ""};
    Layout layouts[2] = {{arena_list(diag->arena), source->text}, {arena_list(diag->arena), source->text}};
    int kind = -1;
    for (advance(&reader); *reader.word;) {
        const int keyword =
            take_one_of(&reader, (const char *const[]){"Arch", kind < 0 ? NULL : "Struct", "Field", NULL});
        if (keyword == 2)
            report_error(diag, reader.where, "a field needs a 'Struct' before it");
        if (keyword == 0)
            kind = take_one_of(&reader, (const char *const[]){"cpu", "gpu", NULL});
        if (keyword < 0 || keyword == 2 || kind < 0 || (keyword == 1 && !read_structure(&reader, &layouts[kind])))
            return NULL;
    }
    /* One member, or one row of each, is as good as separate arrays. */
    GPtrArray *structures = layouts[gpu].structures;
    for (guint i = structures->len; i-- > 0;) {
        const Structure *structure = AT(structures, i);
        if (members_before(structure, NULL) < 2 || (structure->by == BY_ROW && stencil->axes == 1))
            g_ptr_array_remove_index(structures, i);
    }
    return COPY(diag->arena, &layouts[gpu]);
}

const Layout *layout_new(Arena *arena, GPtrArray *structures, bool gpu)
{
    GString *text = arena_string(arena);
    g_string_append_printf(text, "Arch %s\n", gpu ? "gpu" : "cpu");
    EACH (const Structure, structure, structures) {
        g_string_append_printf(text, "Struct %s By %s", structure->name, interleavings[structure->by]);
        EACH (const Argument, grid, structure->grids)
            g_string_append_printf(text, "  Field %s %s", grid->type == TYPE_FLOAT ? "fp" : "dp", grid->name);
        g_string_append_c(text, '\n');
    }
    return COPY(arena, (&(Layout){structures, text->str}));
}

const Structure *structure_of(const Layout *layout, const Argument *grid)
{
    for (guint i = 0; layout && i < layout->structures->len; i++)
        if (g_ptr_array_find(((const Structure *)AT(layout->structures, i))->grids, grid, NULL))
            return AT(layout->structures, i);
    return NULL;
}

int members_before(const Structure *structure, const Argument *grid)
{
    int members = 0;
    for (guint i = 0; i < structure->grids->len && AT(structure->grids, i) != grid; i++)
        members += ((const Argument *)AT(structure->grids, i))->shape.count;
    return members;
}

int structure_run(const Structure *structure)
{
    const Argument *grid = AT(structure->grids, 0);
    return structure->by == BY_CELL ? 1 : structure->by == BY_VECTOR ? VECTOR_BYTES / type_bytes(grid->type) : 0;
}

const char *describe_layout(Arena *arena, const Layout *layout)
{
    GString *text = arena_string(arena);
    for (guint i = 0; layout && i < layout->structures->len; i++) {
        const Structure *structure = AT(layout->structures, i);
        g_string_append(text, i ? "; " : "");
        EACH (const Argument, grid, structure->grids)
            g_string_append_printf(text, "%s ", grid->name);
        g_string_append_printf(text, "by %s", interleavings[structure->by]);
    }
    return text->len ? text->str : "separate arrays";
}
