#include "codegen/gpu/device.h"

#include "codegen/emit/body.h"
#include "codegen/opt/passes.h"

static void add_interleaving(const Emitter *emitter, GString *index, const Cell *cell, const char *x)
{
    const Field *field = field_at(emitter->stencil, cell->field);
    const Structure *structure = structure_of(emitter->kernel->layout, field->grid);
    const patus_storage storage = grid_storage(emitter->kernel, field->grid);
    const int grid = field->grid->index,
              member = structure ? members_before(structure, field->grid) + field->element : 0;
    if (storage.run)
        list_add(index, " + ", "PATUS_SKIPPED(a.frame.first[%d] + %s %+d, %d, %d) + PATUS_MEMBER_OFFSET(%d)", grid, x,
                 cell->offset[0], storage.run, storage.members, member * storage.run);
    else if (member)
        list_add(index, " + ", "PATUS_MEMBER_OFFSET(a.frame.pitch[%d][1] / %d * %d)", grid, storage.members, member);
}

const char *cell_text(Scalars *scalars, const Expr *load)
{
    const Emitter *emitter = scalars->emitter;
    const Spelling *spelling = scalars->owner;
    const Cell *cell = &load->cell;
    const int grid = field_at(emitter->stencil, cell->field)->grid->index;
    GString *index = arena_string(emitter->arena);
    list_add(index, "", "a.frame.origin[%d]", grid);
    for (int axis = 0; axis < emitter->stencil->axes; axis++) {
        const char *at = spelling->coordinates[axis];
        if (cell->fixed[axis]) {
            bind_leaves(scalars, cell->fixed[axis]);
            at = arena_printf(emitter->arena, "((long)%s - a.frame.low[%d])", scalar_text(scalars, cell->fixed[axis]),
                              axis);
        }
        list_add(index, " + ", axis ? "%s * a.frame.pitch[%d][%d]" : "%s", at, grid, axis);
        if (axis == 0)
            add_interleaving(emitter, index, cell, at);
    }
    /* The point's own index comes first, so that all taps share it. */
    for (int axis = emitter->stencil->axes; axis-- > 0;)
        if (cell->offset[axis])
            list_add(index, cell->offset[axis] < 0 ? " - " : " + ", axis ? "%d * a.frame.pitch[%d][%d]" : "%d",
                     abs(cell->offset[axis]), grid, axis);
    return arena_printf(emitter->arena, "%s[%s]", row_pointer(emitter, cell), index->str);
}

Scalars point_scalars(Emitter *emitter, Writer *out, const Spelling *spelling)
{
    Scalars scalars = scalars_new(emitter, out);
    scalars.leaf = cell_text;
    scalars.owner = (void *)spelling;
    scalars.on_device = true;
    return scalars;
}

static const char *leaf_text(const Scalars *scalars, const Expr *leaf)
{
    Emitter *emitter = scalars->emitter;
    const Spelling *spelling = scalars->owner;
    if (leaf->op == OP_STEP)
        return spelling->step;
    if (leaf->op == OP_COORDINATE)
        return arena_printf(emitter->arena, "(double)(a.frame.low[%d] + %s)", leaf->index,
                            spelling->coordinates[leaf->index]);
    return arena_printf(emitter->arena, leaf->condition ? "(a.frame.%ss[%d] != 0)" : "a.frame.%ss[%d]",
                        type_name(leaf->type), list_place(emitter->invariants, leaf, NULL));
}

void bind_leaves(Scalars *scalars, const Expr *root)
{
    const Effect effect = {.value = root};
    g_autoptr(GPtrArray) leaves = find_hoisted(&(GPtrArray){(void *[]){(void *)&effect}, 1}, RATE_CALL);
    g_autoptr(GPtrArray) nodes = walk_node(root);
    EACH (const Expr, node, nodes)
        if (node->op == OP_STEP || node->op == OP_COORDINATE)
            APPEND(leaves, node);
    EACH (const Expr, leaf, leaves)
        g_hash_table_insert(scalars->texts, (void *)leaf, (void *)leaf_text(scalars, leaf));
}

void bind_piece(Scalars *scalars, const Piece *piece)
{
    if (piece->guard)
        bind_leaves(scalars, piece->guard);
    EACH (const Effect, effect, piece->effects)
        bind_leaves(scalars, effect->value);
}
