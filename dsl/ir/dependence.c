#include "dsl/ir/dependence.h"

#include "dsl/ir/region.h"

#include <string.h>

static void add_access(const Stencil *stencil, GPtrArray *accesses, Access access)
{
    access.cells = region_reached(stencil, &access.piece->region, &access.load->cell);
    APPEND(accesses, COPY(stencil->pool->arena, &access));
}

GPtrArray *find_accesses(const Stencil *stencil, const GPtrArray *stages)
{
    GPtrArray *accesses = arena_list(stencil->pool->arena);
    for (guint index = 0; index < stages->len; index++) {
        const Stage *stage = AT(stages, index);
        EACH (const Piece, piece, stage->pieces) {
            g_autoptr(GPtrArray) nodes = effect_nodes(piece->effects);
            EACH (const Expr, node, nodes)
                if (node->op == OP_LOAD)
                    add_access(stencil, accesses, (Access){index, piece, node, .where = stage_origin(stage, node)});
            EACH (const Effect, effect, piece->effects)
                if (effect->cell)
                    add_access(stencil, accesses, (Access){index, piece, effect->cell, true, .where = effect->where});
        }
    }
    return accesses;
}

/* A halo cell has one history for each buffer. Sharing a buffer mixes two, which goes unseen only if the cell is
 * written in every step, before it is read. A conditional write reads its own cell. */
static bool halo_write_is_fresh(const Stencil *stencil, const Stage *stage, const GPtrArray *accesses,
                                const Access *write)
{
    if (stage->kind != STAGE_RULE || region_within(stencil, &write->cells, &stencil->domain))
        return true;
    EACH (const Access, read, accesses)
        if (!read->write && read->stage <= write->stage && read->load->cell.field == write->load->cell.field &&
            read->load->cell.level == write->load->cell.level &&
            !region_within(stencil, &read->cells, &stencil->domain) &&
            !regions_disjoint(stencil, &read->cells, &write->cells))
            return false;
    return true;
}

static bool writes_are_fresh(const Stencil *stencil, const GPtrArray *stages, const GPtrArray *accesses, int index)
{
    const Field *field = field_at(stencil, index);
    EACH (const Access, access, accesses)
        if (access->write && access->load->cell.field == index && field_rotates(field) &&
            (access->load->cell.level != field->newest ||
             !halo_write_is_fresh(stencil, AT(stages, access->stage), accesses, access)))
            return false;
    return true;
}

/* On a very thin domain, a rule for one wall reads the halo of the other. */
int fresh_from(const Stencil *stencil, const GPtrArray *stages, const GPtrArray *accesses, int field)
{
    Stencil assuming = *stencil;
    for (int length = 1; length <= 16; length *= 4) {
        assuming.least_span = length - 1;
        if (writes_are_fresh(&assuming, stages, accesses, field))
            return length;
    }
    return 0;
}

int overwrites_from(const Stencil *stencil, const GPtrArray *stages, const GPtrArray *accesses, int index)
{
    const Field *field = field_at(stencil, index);
    int first_writer = stages->len;
    EACH (const Access, access, accesses)
        if (access->write && access->load->cell.field == index)
            first_writer = MIN(first_writer, access->stage);
    EACH (const Access, access, accesses) {
        const Cell *cell = &access->load->cell;
        if (cell->field == index && cell->level == field->oldest && access->stage >= first_writer &&
            (access->stage > first_writer || !cell_is_point(cell)))
            return 0;
    }
    return field_rotates(field) ? fresh_from(stencil, stages, accesses, index) : 0;
}

typedef struct {
    const Stencil *stencil;
    GPtrArray *found;
    GHashTable *seen;
} Search;

/* Level l of step t lives in buffer (t + l) mod `buffers`, so this is the next time that `second` meets `first`. */
static void add_dependence(Search *search, const Access *first, const Access *second, int buffers)
{
    const Cell *a = &first->load->cell, *b = &second->load->cell;
    struct {
        int stages[2], field, steps, distance[MAX_AXES], far[MAX_AXES];
    } key = {{first->stage, second->stage}, a->field, ((a->level - b->level) % buffers + buffers) % buffers, {0}, {0}};
    if (key.steps == 0 && second->stage <= first->stage)
        key.steps = buffers;
    Dependence dependence = {first, second, key.steps, {0}, {false}};
    for (int axis = 0; axis < MAX_AXES; axis++) {
        key.far[axis] = dependence.far[axis] = a->fixed[axis] || b->fixed[axis];
        key.distance[axis] = dependence.distance[axis] = key.far[axis] ? 0 : a->offset[axis] - b->offset[axis];
    }
    if (g_hash_table_add(search->seen, g_bytes_new(&key, sizeof key)))
        APPEND(search->found, COPY(search->stencil->pool->arena, &dependence));
}

GPtrArray *find_dependences(const Stencil *stencil, const GPtrArray *stages, const GPtrArray *accesses)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    Search search = {stencil, arena_list(stencil->pool->arena), seen};
    for (int index = 0; index < (int)stencil->fields->len; index++) {
        int levels = field_levels(field_at(stencil, index));
        int fewest = levels - (overwrites_from(stencil, stages, accesses, index) > 0);
        EACH (const Access, write, accesses) {
            if (!write->write || write->load->cell.field != index)
                continue;
            EACH (const Access, other, accesses) {
                if (other->load->cell.field != index || regions_disjoint(stencil, &write->cells, &other->cells))
                    continue;
                for (int buffers = levels; buffers >= fewest; buffers--) {
                    add_dependence(&search, write, other, buffers);
                    add_dependence(&search, other, write, buffers);
                }
            }
        }
    }
    return search.found;
}

void reach_include(Reach *reach, const Cell *cell)
{
    for (int axis = 0; axis < MAX_AXES; axis++) {
        reach->low[axis] = MIN(reach->low[axis], cell->offset[axis]);
        reach->high[axis] = MAX(reach->high[axis], cell->offset[axis]);
    }
}

void note_dependence(Diagnostics *diag, const Dependence *dependence)
{
    const Access *first = dependence->first, *second = dependence->second;
    report_note(diag, first->where, "'%s' %s a cell", location_text(diag->arena, first->where),
                first->write ? "writes" : "reads");
    report_note(diag, second->where, "that '%s' %s %s", location_text(diag->arena, second->where),
                second->write ? "writes" : "reads", dependence->steps ? "in a later step" : "in a later stage");
}
