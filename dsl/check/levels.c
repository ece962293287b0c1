/* What can be settled only when every access is known: time levels, buffers and inferred extents. */
#include "dsl/check/checker.h"

#include "dsl/ir/linear.h"
#include "dsl/ir/print.h"
#include "dsl/ir/region.h"

#include <stdlib.h>

static void infer_extents(Checker *checker, Argument *grid)
{
    const Stencil *stencil = checker->stencil;
    const Reach *reach = &checker->reach[grid->index];
    for (int axis = 0; axis < stencil->axes; axis++) {
        grid->extents.low[axis] = linear_shift(checker->pool, stencil->domain.low[axis], reach->low[axis]);
        grid->extents.high[axis] = linear_shift(checker->pool, stencil->domain.high[axis], reach->high[axis]);
    }
}

static int first_writer(const GPtrArray *stages, const Expr *cell)
{
    guint index = 0;
    while (index < stages->len && !effect_on(((const Stage *)AT(stages, index))->effects, cell))
        index++;
    return index;
}

static Stage *copy_stage(Checker *checker, StageKind kind, Location where, const Region *region, const Expr *to,
                         const Expr *from)
{
    Stage *stage = stage_new(checker->arena, kind, where, region);
    APPEND(stage->effects, COPY(checker->arena, (&(Effect){to, -1, from, where})));
    APPEND(stage->statements, arena_printf(checker->arena, "%s = %s; (implied)", expr_text(checker->stencil, to),
                                           expr_text(checker->stencil, from)));
    return stage;
}

/* The new level's buffer holds leftovers until a stage writes it. A read at the point is reported here; one at another
 * cell of the same stage is a race, and is reported as that. */
static void check_early_reads(Checker *checker, int index, const Field *field)
{
    const GPtrArray *stages = checker->stencil->stages;
    int first = first_writer(stages, field_load(checker->stencil, index, field->newest));
    bool whole = first == (int)stages->len || ((const Stage *)AT(stages, first))->kind == STAGE_OPERATION;
    EACH (const Read, read, checker->reads) {
        const Cell *cell = &read->load->cell;
        if (cell->field != index || cell->level != field->newest || read->stage > first ||
            (read->stage == first && !(whole && cell_is_point(cell))))
            continue;
        report_error(checker->diag, read->where, "'%s' reads the new level of '%s' before it is written",
                     location_text(checker->arena, read->where), field_text(checker->stencil, field));
        if (first < (int)stages->len) {
            const Effect *write = effect_on(((const Stage *)AT(stages, first))->effects,
                                            field_load(checker->stencil, index, field->newest));
            report_note(checker->diag, write->where, "'%s' writes it", location_text(checker->arena, write->where));
        }
    }
}

static bool falls_short(const Stencil *stencil, const Region *extents)
{
    for (int axis = 0; axis < stencil->axes; axis++)
        if (proves_at_most(stencil, stencil->domain.low[axis], 1, extents->low[axis]) ||
            proves_at_most(stencil, extents->high[axis], 1, stencil->domain.high[axis]))
            return true;
    return false;
}

/* The first stage to write a new level writes all of the domain, from the level before where nothing is assigned.
 * A staggered grid may be shorter than the domain, and then has nothing to keep beyond its end. */
static void keep_unassigned(Checker *checker, int index, const Field *field)
{
    Stencil *stencil = checker->stencil;
    const Expr *new = field_load(stencil, index, field->newest), *old = field_load(stencil, index, field->newest - 1);
    if (falls_short(stencil, &field->grid->extents))
        old = expr_ternary(checker->pool, OP_SELECT,
                           region_holds_point(stencil, &field->grid->extents, &stencil->domain), old, new);
    guint first = first_writer(stencil->stages, new);
    Stage *stage = first < stencil->stages->len ? AT(stencil->stages, first) : NULL;
    if (stage && stage->kind == STAGE_OPERATION) {
        g_autoptr(Rewriter) rewriter = rewriter_new(checker->pool, NULL, NULL);
        rewriter_replace(rewriter, new, old);
        stage->effects = effects_rewrite(stage->effects, rewriter);
    } else {
        Location where = stage ? stage->where : field->grid->where;
        g_ptr_array_insert(stencil->stages, first,
                           copy_stage(checker, STAGE_OPERATION, where, &stencil->domain, new, old));
    }
}

void settle_levels(Checker *checker, bool whole)
{
    Stencil *stencil = checker->stencil;
    EACH (Argument, grid, stencil->grids)
        if (!grid->explicit_extents)
            infer_extents(checker, grid);
    for (guint i = 0; i < stencil->fields->len; i++) {
        Field *field = field_at(stencil, i);
        field->first_buffer = stencil->buffer_count;
        stencil->buffer_count += field_levels(field);
        if (whole && field_rotates(field))
            check_early_reads(checker, i, field);
    }
    EACH (const Read, read, checker->reads) {
        const Cell *cell = &read->load->cell;
        int first = first_writer(stencil->stages, field_load(stencil, cell->field, cell->level));
        field_at(stencil, cell->field)->read |=
            first >= read->stage || ((const Stage *)AT(stencil->stages, first))->kind != STAGE_OPERATION;
    }
    for (guint i = 0; i < stencil->fields->len; i++)
        if (field_rotates(field_at(stencil, i)))
            keep_unassigned(checker, i, field_at(stencil, i));
}

/* Among the levels that `initial` sets, the nearest to `level`, the older of two; `level` itself if it sets none. */
static int nearest_set(const Stencil *stencil, int field, int level)
{
    for (int distance = 0; distance < 2 * MAX_LEVELS; distance++)
        for (int other = level - distance; other <= level + distance; other += MAX(2 * distance, 1))
            if (first_writer(stencil->initial, field_load(stencil, field, other)) < (int)stencil->initial->len)
                return other;
    return level;
}

/* A grid with one buffer answers to any level. */
static bool find_level(Checker *checker, Cell *cell, Location where)
{
    const Field *field = field_at(checker->stencil, cell->field);
    const char *name = field_text(checker->stencil, field);
    if (!field->used)
        return report_error(checker->diag, where, "the operation never uses '%s', so it has no cells to read", name);
    if (field_levels(field) == 1)
        cell->level = field->oldest;
    return (cell->level >= field->oldest && cell->level <= field->newest) ||
           report_error(checker->diag, where, "'%s' has time levels %d .. %d, but this one is %d", name, field->oldest,
                        field->newest, cell->level);
}

typedef struct {
    Checker *checker;
    const Stage *stage;
} Redirect;

static const Expr *read_set_level(void *context, G_GNUC_UNUSED const Expr *original, const Expr *load)
{
    const Redirect *redirect = context;
    Cell cell = load->cell;
    if (load->op != OP_LOAD || !find_level(redirect->checker, &cell, stage_origin(redirect->stage, load)))
        return load;
    cell.level = nearest_set(redirect->checker->stencil, cell.field, cell.level);
    return expr_load(redirect->checker->pool, load->type, &cell);
}

void settle_initial(Checker *checker)
{
    Stencil *stencil = checker->stencil;
    for (guint i = stencil->initial->len; i-- > 0;) {
        Effect *effect = AT(((Stage *)AT(stencil->initial, i))->effects, 0);
        Cell cell = effect->cell->cell;
        Field *field = field_at(stencil, cell.field);
        field->initialised = field->used;
        if (!field->used || !find_level(checker, &cell, effect->where))
            g_ptr_array_remove_index(stencil->initial, i);
        else
            effect->cell = field_load(stencil, cell.field, cell.level);
    }
    EACH (Stage, stage, stencil->initial) {
        g_autoptr(Rewriter) rewriter = rewriter_new(checker->pool, read_set_level, &(Redirect){checker, stage});
        stage->effects = effects_rewrite(stage->effects, rewriter);
    }
    g_autoptr(GPtrArray) copies = g_ptr_array_new();
    for (guint i = 0; i < stencil->fields->len; i++) {
        const Field *field = field_at(stencil, i);
        for (int level = field->oldest, from; field->initialised && level <= field->newest; level++)
            if ((from = nearest_set(stencil, i, level)) != level)
                APPEND(copies, copy_stage(checker, STAGE_INITIAL, field->grid->where, &field->grid->extents,
                                          field_load(stencil, i, level), field_load(stencil, i, from)));
    }
    g_ptr_array_extend(stencil->initial, copies, NULL, NULL);
}
