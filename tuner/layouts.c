#include "tuner/layouts.h"

#include "codegen/gpu/mapping.h"

/* What the grids of a structure have in common, beyond their type and extents. */
typedef enum { SAME_USE, SAME_WRITERS, NOTHING, LIKENESSES } Likeness;

/* The stages that write a grid and, for SAME_USE, those that read it. Rules and sources touch too little to count. */
static GString *use_of(const Kernel *kernel, const Argument *grid, Likeness likeness)
{
    const Form *form = kernel->forms[GROUPING_WRITTEN];
    GString *use = arena_string(kernel->stencil->pool->arena);
    for (guint i = 0; i < 2 * form->stages->len; i++)
        g_string_append_c(use, '-');
    EACH (const Access, access, form->accesses)
        if (field_at(kernel->stencil, access->load->cell.field)->grid == grid && likeness != NOTHING &&
            (access->write || likeness == SAME_USE) &&
            ((const Stage *)AT(form->stages, access->stage))->kind == STAGE_OPERATION)
            use->str[2 * access->stage + access->write] = '+';
    return use;
}

static GPtrArray *group_grids(const Kernel *kernel, Likeness likeness, Interleaving by)
{
    const Stencil *stencil = kernel->stencil;
    Arena *arena = stencil->pool->arena;
    GPtrArray *structures = arena_list(arena), *uses = arena_list(arena);
    EACH (const Argument, grid, stencil->grids)
        APPEND(uses, use_of(kernel, grid, likeness));
    EACH (const Argument, first, stencil->grids) {
        const Layout so_far = {structures};
        Structure structure = {arena_printf(arena, "group%u", structures->len + 1), by, arena_list(arena)};
        EACH (const Argument, grid, stencil->grids)
            if (grid_is_used(stencil, grid) && !structure_of(&so_far, grid) &&
                can_interleave(first, grid, stencil->axes) &&
                g_string_equal(AT(uses, first->index), AT(uses, grid->index)))
                APPEND(structure.grids, grid);
        if (members_before(&structure, NULL) > 1)
            APPEND(structures, COPY(arena, &structure));
    }
    return structures;
}

static gboolean same_layout(const void *a, const void *b)
{
    return g_str_equal(((const Layout *)a)->text, ((const Layout *)b)->text);
}

/* A GPU's time tiles take only separate arrays. */
GPtrArray *candidate_layouts(const Kernel *kernel)
{
    Arena *arena = kernel->stencil->pool->arena;
    GPtrArray *layouts = arena_list(arena);
    for (int by = kernel->stencil->axes > 1 ? BY_ROW : BY_VECTOR;
         by >= 0 && !(kernel->mapping && kernel->mapping->stream); by--)
        for (Likeness likeness = 0; likeness < LIKENESSES; likeness++) {
            const Layout *layout = layout_new(arena, group_grids(kernel, likeness, by), kernel->mapping);
            if (layout->structures->len && !g_ptr_array_find_with_equal_func(layouts, layout, same_layout, NULL))
                APPEND(layouts, layout);
        }
    return layouts;
}
