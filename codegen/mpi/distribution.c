#include "codegen/mpi/distribution.h"

#include "codegen/output.h"
#include "codegen/skew.h"
#include "dsl/ir/linear.h"
#include "dsl/ir/region.h"

G_STATIC_ASSERT((int)RANK_OPTIONS == (int)PATUS_RANKS && (int)GROUPINGS == (int)PATUS_GROUPINGS);

enum { THICKEST_WALL = 8 };

/* How near to a wall an access stays that looks inwards from it, or 0. Where the domain's length is a constant, every
 * access is some way from the walls, so none counts. */
static int wall_depth(const Stencil *stencil, const Access *access, int axis)
{
    const int offset = access->load->cell.offset[axis];
    const Region *domain = &stencil->domain;
    double length;
    int found = 0;
    if (!offset || stencil->periodic[axis] || linear_distance(domain->high[axis], domain->low[axis], &length))
        return 0;
    for (int depth = THICKEST_WALL; depth > 0; found = depth--)
        if (!(offset > 0 ? proves_at_most(stencil, access->cells.high[axis], 1 - depth, domain->low[axis])
                         : proves_at_most(stencil, domain->high[axis], 1 - depth, access->cells.low[axis])))
            break;
    return found;
}

static void list_taps(const Stencil *stencil, const GPtrArray *accesses, patus_footprint *footprint)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    patus_tap *taps = arena_alloc(stencil->pool->arena, accesses->len * sizeof *taps);
    EACH (const Access, access, accesses) {
        const Cell *cell = &access->load->cell;
        patus_tap *tap = &taps[footprint->tap_count];
        tap->stage = access->stage;
        tap->field = cell->field;
        tap->level = cell->level - field_at(stencil, cell->field)->oldest;
        tap->write = access->write;
        for (int axis = 0; axis < stencil->axes; axis++) {
            const int wall = cell->fixed[axis] ? 0 : wall_depth(stencil, access, axis);
            tap->offset[axis] = cell->fixed[axis] || wall ? 0 : cell->offset[axis];
            footprint->wall[axis] = MAX(footprint->wall[axis], wall);
        }
        footprint->tap_count += g_hash_table_add(seen, g_bytes_new(tap, sizeof *tap));
    }
    footprint->taps = taps;
}

static bool loads_field(const Stage *stage, int field)
{
    g_autoptr(GPtrArray) nodes = effect_nodes(stage->effects);
    EACH (const Expr, node, nodes)
        if (node->op == OP_LOAD && node->cell.field == field)
            return true;
    return false;
}

/* Whether each step fills a field of one level before it reads it, as it does a flux, and leaves its border alone. */
static bool is_scratch(const Stencil *stencil, int index)
{
    const Field *field = field_at(stencil, index);
    bool filled = false;
    EACH (const Stage, stage, stencil->stages) {
        const bool writes = effect_on(stage->effects, field_load(stencil, index, field->newest));
        if ((writes && stage->kind == STAGE_RULE) || (!filled && loads_field(stage, index)))
            return false;
        if (writes && !filled && !region_within(stencil, &stencil->domain, &stage->region))
            return false;
        filled |= writes;
    }
    return filled;
}

static const patus_footprint *footprint_of(const Kernel *kernel, const Form *form, const GPtrArray *accesses)
{
    const Stencil *stencil = kernel->stencil;
    Arena *arena = stencil->pool->arena;
    patus_footprint *footprint = NEW(arena, patus_footprint);
    Form skewed = {form->stages, .dependences = form->dependences,
                   .phase = arena_alloc(arena, form->stages->len * sizeof *form->phase)};
    int *fresh = arena_alloc(arena, stencil->fields->len * sizeof *fresh);
    for (int i = 0; i < (int)stencil->fields->len && form != kernel->initial; i++) {
        const Field *field = field_at(stencil, i);
        fresh[i] = field_rotates(field) ? fresh_from(stencil, form->stages, accesses, i)
                                        : field->written && is_scratch(stencil, i);
    }
    if (form != kernel->initial)
        find_skew_both_ways(stencil, &skewed);
    footprint->stage_count = (int)form->stages->len;
    footprint->fresh = fresh;
    footprint->phase = (const int(*)[2][MAX_AXES])skewed.phase;
    memcpy(footprint->lean, skewed.lean, sizeof footprint->lean);
    list_taps(stencil, accesses, footprint);
    return footprint;
}

static const Argument *grid_of(const Stencil *stencil, const Access *access)
{
    return field_at(stencil, access->load->cell.field)->grid;
}

static bool has_element(const Stencil *stencil, const Argument *grid, bool written)
{
    bool found = false;
    for (int element = 0; element < grid->shape.count; element++)
        found |= field_at(stencil, grid->first + element)->used &&
                 field_at(stencil, grid->first + element)->written == written;
    return found;
}

/* Each rank keeps all of an axis of a grid that is read at a fixed coordinate on it. That can be right only if no step
 * writes the grid. Returns whether this is news. */
static bool keep_whole(const Stencil *stencil, const Access *access, int axis, int *whole, const char **obstacles)
{
    Arena *arena = stencil->pool->arena;
    const Argument *grid = grid_of(stencil, access);
    const bool known = whole[grid->index] >> axis & 1;
    whole[grid->index] |= 1 << axis;
    if (!obstacles[axis] && has_element(stencil, grid, true))
        obstacles[axis] = arena_printf(arena, "each step writes '%s', and any rank may need the cells of '%s'",
                                       grid->name, location_text(arena, access->where));
    return !known;
}

/* What `initial` makes such a grid from must be whole too. */
static void find_whole_grids(const Kernel *kernel, const GPtrArray *initial, int axis, int *whole,
                             const char **obstacles)
{
    const Stencil *stencil = kernel->stencil;
    for (int i = 0; i <= GROUPINGS; i++)
        EACH (const Access, access, (i < GROUPINGS ? kernel->forms[i]->accesses : initial))
            if (access->load->cell.fixed[axis])
                keep_whole(stencil, access, axis, whole, obstacles);
    for (bool grew = true; grew;) {
        grew = false;
        EACH (const Access, write, initial)
            EACH (const Access, read, initial)
                if (write->write && whole[grid_of(stencil, write)->index] >> axis & 1 && read->stage == write->stage)
                    grew |= keep_whole(stencil, read, axis, whole, obstacles);
    }
}

/* The elements of an array of grids have one layout, so their images must lie in the same place. */
static void check_seam(const Stencil *stencil, int axis, const char **obstacles)
{
    EACH (const Argument, grid, stencil->grids)
        if (stencil->periodic[axis] && has_element(stencil, grid, true) && has_element(stencil, grid, false) &&
            !region_within_along(stencil, &grid->extents, &stencil->domain, axis))
            obstacles[axis] = arena_printf(
                stencil->pool->arena,
                "it is periodic, and only some elements of '%s' are written; make the others a const grid", grid->name);
}

static const patus_distribution *distribution_of(const Kernel *kernel)
{
    const Stencil *stencil = kernel->stencil;
    Arena *arena = stencil->pool->arena;
    patus_distribution *distribution = NEW(arena, patus_distribution);
    const GPtrArray *initial = find_accesses(stencil, stencil->initial);
    int *whole = arena_alloc(arena, stencil->grids->len * sizeof *whole);
    for (int grouping = 0; grouping < GROUPINGS; grouping++) {
        const Form *form = kernel->forms[grouping];
        distribution->steps[grouping] = grouping && form == kernel->forms[GROUPING_WRITTEN]
                                            ? distribution->steps[GROUPING_WRITTEN]
                                            : footprint_of(kernel, form, form->accesses);
    }
    distribution->initial = footprint_of(kernel, kernel->initial, initial);
    for (int axis = 0; axis < stencil->axes; axis++) {
        find_whole_grids(kernel, initial, axis, whole, distribution->obstacles);
        check_seam(stencil, axis, distribution->obstacles);
    }
    distribution->whole = whole;
    distribution->size_names = (const char *const *)stencil->sizes->pdata;
    distribution->longest_round = stencil->go_on ? stencil->check_every : PATUS_DEEPEST_HALO;
    distribution->identity = g_str_hash(arena_printf(arena, "%s %s %s", fingerprint(arena, stencil->text),
                                                     kernel->target->name, describe_layout(arena, kernel->layout)));
    return distribution;
}

const patus_kernel *describe_distribution(const Kernel *kernel)
{
    const Stencil *stencil = kernel->stencil;
    Arena *arena = stencil->pool->arena;
    patus_grid *grids = arena_alloc(arena, stencil->grids->len * sizeof *grids);
    patus_field *fields = arena_alloc(arena, stencil->fields->len * sizeof *fields);
    EACH (const Argument, grid, stencil->grids)
        grids[grid->index].storage = grid_storage(kernel, grid);
    for (guint i = 0; i < stencil->fields->len; i++) {
        const Field *field = field_at(stencil, i);
        fields[i] = (patus_field){field->grid->index, field->first_buffer, field_levels(field), field->written,
                                  .structure = structure_number(kernel, field->grid)};
    }
    patus_kernel table = {.axes = stencil->axes,
                          .grid_count = (int)stencil->grids->len,
                          .field_count = (int)stencil->fields->len,
                          .grids = grids,
                          .fields = fields,
                          .gpu = (const patus_gpu_code *)kernel->mapping, /* planning asks only whether there is one */
                          .distribution = distribution_of(kernel)};
    memcpy(table.periodic, stencil->periodic, sizeof table.periodic);
    return COPY(arena, &table);
}
