/* Finds the parts of a group's expressions that are worked out while their plane is in shared memory. */
#include "codegen/gpu/stream.h"

#include "codegen/blocks.h"

/* What a node reads, if that is one plane of one view. */
typedef struct {
    const View *view; /* NULL if it reads nothing */
    int ahead;
    bool mixed, beside; /* it reads more than that; it reads another thread's cell */
} Home;

static Home home_of(const Stencil *stencil, const Group *group, const Piece *piece, const Expr *node, GHashTable *homes)
{
    if (node->op == OP_LOAD && !loads_directly(stencil, piece, &node->cell))
        return (Home){find_view(group, &node->cell), node->cell.offset[stencil->axes - 1], false,
                      !in_own_column(stencil, &node->cell)};
    Home home = {.mixed = node->op == OP_LOAD || node->op == OP_COORDINATE || node->condition};
    home.mixed &= node->rate > RATE_STEP;
    for (int i = 0; i < node->arity; i++) {
        const Home *part = g_hash_table_lookup(homes, node->arg[i]);
        home.mixed |=
            part->mixed || (part->view && home.view && (part->view != home.view || part->ahead != home.ahead));
        home.beside |= part->beside;
        if (part->view) {
            home.view = part->view;
            home.ahead = part->ahead;
        }
    }
    return home;
}

static void carry(const Stencil *stencil, Group *group, const Expr *node, const Home *home, int *count)
{
    Arena *arena = stencil->pool->arena;
    if (home->mixed || !home->beside || home->ahead == home->view->shown)
        return;
    int by[MAX_AXES] = {0};
    const int place = by[stencil->axes - 1] = home->view->shown - home->ahead;
    const Expr *value = expr_moved(stencil->pool, node, by);
    Partial *partial = NULL;
    EACH (Partial, known, group->partials)
        partial = known->value == value ? known : partial;
    if (!partial) {
        partial = COPY(arena, (&(Partial){*count, value}));
        APPEND(group->partials, partial);
        ++*count;
    }
    partial->length = MAX(partial->length, place + 1);
    APPEND(group->uses, COPY(arena, (&(PartialUse){node, partial, place})));
}

void find_partials(const Stencil *stencil, Group *group, int *count)
{
    EACH (const Piece, piece, group->pieces) {
        g_autoptr(GHashTable) homes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_autoptr(GPtrArray) nodes = effect_nodes(piece->effects);
        EACH (const Expr, node, nodes) {
            const Home home = home_of(stencil, group, piece, node, homes);
            g_hash_table_insert(homes, (void *)node, g_memdup2(&home, sizeof home));
            for (int i = 0; i < node->arity && home.mixed; i++)
                carry(stencil, group, node->arg[i], g_hash_table_lookup(homes, node->arg[i]), count);
        }
        EACH (const Effect, effect, piece->effects)
            carry(stencil, group, effect->value, g_hash_table_lookup(homes, effect->value), count);
    }
}
