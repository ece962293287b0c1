#include "codegen/describe.h"

#include "codegen/blocks.h"
#include "codegen/emit/writer.h"
#include "codegen/gpu/mapping.h"
#include "dsl/ir/print.h"

#include <string.h>

enum { WIDEST = 110, TALLEST = 21 }; /* a larger footprint is given as its bounds */

static char mark(const Stencil *stencil, GHashTable *loads, const Expr *point, int x, int y, int z)
{
    Cell cell = point->cell;
    memcpy(cell.offset, (int[]){x, y, z}, 3 * sizeof(int));
    bool read = g_hash_table_contains(loads, expr_load(stencil->pool, point->type, &cell));
    return x || y || z ? (read ? '#' : '.') : (read ? '@' : 'o');
}

/* Planes stand side by side, each with x to the right and y upwards. */
static void draw(const Stencil *stencil, GHashTable *loads, const Expr *point, const Reach *reach, GPtrArray *lines)
{
    Arena *arena = stencil->pool->arena;
    int width = MAX(2 * (reach->high[0] - reach->low[0] + 1), 4) + 2;
    if (width * (reach->high[2] - reach->low[2] + 1) > WIDEST * 2 || reach->high[1] - reach->low[1] >= TALLEST)
        return;
    for (int first = reach->low[2], across = MAX(WIDEST / width, 1); first <= reach->high[2]; first += across)
        for (int y = reach->high[1] + (reach->low[2] < reach->high[2]); y >= reach->low[1]; y--) {
            GString *row = arena_string(arena);
            for (int z = first; z <= MIN(reach->high[2], first + across - 1); z++) {
                g_string_append_printf(row, "%*s", 4 + (z - first) * width - (int)row->len, "");
                if (y > reach->high[1])
                    g_string_append_printf(row, z ? "z%+d" : "z", z);
                for (int x = reach->low[0]; y <= reach->high[1] && x <= reach->high[0]; x++)
                    g_string_append_printf(row, "%c ", mark(stencil, loads, point, x, y, z));
            }
            APPEND(lines, g_strchomp(row->str));
        }
}

static void describe_level(const Kernel *kernel, const Expr *point, GPtrArray *lines)
{
    const Stencil *stencil = kernel->stencil;
    Arena *arena = stencil->pool->arena;
    g_autoptr(GHashTable) loads = g_hash_table_new(NULL, NULL);
    Reach reach = {{0}, {0}};
    bool written = false;
    EACH (const Access, access, kernel->forms[GROUPING_WRITTEN]->accesses) {
        const Cell *cell = &access->load->cell;
        if (cell->field != point->cell.field || cell->level != point->cell.level)
            continue;
        written |= access->write;
        if (!access->write) {
            g_hash_table_add(loads, (void *)access->load);
            reach_include(&reach, cell);
        }
    }
    guint count = g_hash_table_size(loads);
    GString *text = arena_string(arena);
    if (count)
        list_add(text, "", "%u cell%s read", count, count > 1 ? "s" : "");
    for (int axis = 0; axis < stencil->axes; axis++)
        if (reach.low[axis] < reach.high[axis])
            list_add(text, ", ", "%c%+d .. %c%+d", AXIS_NAMES[axis], reach.low[axis], AXIS_NAMES[axis],
                     reach.high[axis]);
    if (written)
        list_add(text, "; ", "written");
    if (text->len)
        APPEND(lines, arena_printf(arena, "%s: %s", expr_text(stencil, point), text->str));
    if ((int)count > g_hash_table_contains(loads, point))
        draw(stencil, loads, point, &reach, lines);
}

GPtrArray *describe_footprint(const Kernel *kernel)
{
    const Stencil *stencil = kernel->stencil;
    GPtrArray *lines = arena_list(stencil->pool->arena);
    for (guint i = 0; i < stencil->fields->len; i++) {
        const Field *field = field_at(stencil, i);
        for (int level = field->oldest; field->used && level <= field->newest; level++)
            describe_level(kernel, field_load(stencil, i, level), lines);
    }
    return lines;
}

static const char *describe_leans(const Kernel *kernel, const Form *form, const Loop *loop)
{
    GString *text = arena_string(kernel->stencil->pool->arena);
    for (int axis = 0; axis < kernel->stencil->axes; axis++)
        if (loop->size[axis])
            list_add(text, ", ", "%d along %c", form->lean[0][axis], AXIS_NAMES[axis]);
    return text->len ? text->str : "nowhere";
}

static const char *describe_gpu_role(const Kernel *kernel, const Loop *loop)
{
    Arena *arena = kernel->stencil->pool->arena;
    const Mapping *mapping = kernel->mapping;
    GString *margins = arena_string(arena);
    for (int axis = 0; mapping->stream && axis < kernel->stencil->axes; axis++)
        list_add(margins, ", ", "%d along %c",
                 mapping->stream->overlap.growth[axis][0] + mapping->stream->overlap.growth[axis][1], AXIS_NAMES[axis]);
    if (loop == mapping->blocks)
        return arena_printf(arena, "  [blocks%s%s]", margins->len ? ", whose overlap grows each step by " : "",
                            margins->str);
    return loop == mapping->threads ? "  [threads]" : "";
}

static const char *describe_loop(const Kernel *kernel, const Loop *loop, bool shared)
{
    Arena *arena = kernel->stencil->pool->arena;
    const Form *form = kernel->forms[kernel->config[config_index(kernel, CONFIG_GROUPING)]];
    const Block *block = &g_array_index(kernel->blocks, Block, kernel->config[config_index(kernel, CONFIG_UNROLL)]);
    char *source = g_strchomp(arena_printf(arena, "%s", location_text(arena, loop->where)));
    if (kernel->mapping && loop->kind == LOOP_APPLY)
        return kernel->mapping->stream
                   ? arena_printf(arena, "all stages, in register blocks of %s", block_text(arena, block))
                   : "one launch for each piece of each stage";
    if (kernel->mapping)
        return arena_printf(arena, "%s%s", source, describe_gpu_role(kernel, loop));
    switch (loop->kind) {
    case LOOP_STAGES: return arena_printf(arena, "for each stage (%u)", form->stages->len);
    case LOOP_APPLY:
        return arena_printf(arena, "sweep in vectors of %d, in register blocks of %s", kernel_lanes(kernel),
                            block_text(arena, block));
    case LOOP_BRANCH: return "if the strategy's condition holds";
    case LOOP_TILES:
        if (loop->skewed)
            return arena_printf(arena, "%s  [leans back each step by %s%s]", source, describe_leans(kernel, form, loop),
                                shared ? "; a pipeline" : "");
        return arena_printf(arena, "%s%s", source, shared ? "  [shared out, then a barrier]" : "");
    default: return source;
    }
}

static void add_loops(const Kernel *kernel, const Loop *loop, int depth, bool owned, GPtrArray *lines)
{
    Arena *arena = kernel->stencil->pool->arena;
    if (!loop)
        return;
    APPEND(lines, arena_printf(arena, "%*s%s", 2 * depth, "", describe_loop(kernel, loop, loop->parallel && !owned)));
    add_loops(kernel, loop->body, depth + 1, owned || loop->parallel, lines);
    if (loop->otherwise)
        APPEND(lines, arena_printf(arena, "%*selse", 2 * depth, ""));
    add_loops(kernel, loop->otherwise, depth + 1, owned, lines);
}

GPtrArray *describe_nest(const Kernel *kernel)
{
    GPtrArray *lines = arena_list(kernel->stencil->pool->arena);
    add_loops(kernel, kernel->nest, 0, false, lines);
    return lines;
}

const char *dependence_kind(const Dependence *dependence)
{
    return !dependence->first->write ? "anti" : dependence->second->write ? "output" : "flow";
}

const char *describe_dependence(const Kernel *kernel, const Dependence *dependence)
{
    const Stencil *stencil = kernel->stencil;
    Arena *arena = stencil->pool->arena;
    GString *vector = arena_string(arena);
    list_add(vector, "", "%d", dependence->steps);
    for (int axis = 0; axis < stencil->axes; axis++)
        list_add(vector, ", ", "%s",
                 dependence->far[axis] ? "*" : arena_printf(arena, "%d", dependence->distance[axis]));
    const char *stages =
        kernel->stencil->stages->len == 1
            ? ""
            : arena_printf(arena, ", stage %d -> %d", dependence->first->stage + 1, dependence->second->stage + 1);
    return arena_printf(arena, "%-6s (%s)  %s -> %s%s", dependence_kind(dependence), vector->str,
                        expr_text(stencil, dependence->first->load), expr_text(stencil, dependence->second->load),
                        stages);
}
