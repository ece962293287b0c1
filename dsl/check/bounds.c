/* Accesses stay within their grids: proved here, refused here, or left as a requirement on each call. */
#include "dsl/check/checker.h"

#include "dsl/ir/print.h"
#include "dsl/ir/region.h"

void require_not(Checker *checker, const Expr *violated, Location where, const char *message)
{
    violated = expr_as_condition(checker->pool, violated);
    EACH (const Requirement, requirement, checker->stencil->requirements)
        if (requirement->violated == violated)
            return;
    if (violated->op != OP_CONSTANT)
        APPEND(checker->stencil->requirements, COPY(checker->arena, (&(Requirement){violated, message, where})));
    else if (violated->value)
        report_error(checker->diag, where, "%s", message);
}

/* The condition a <= b, as a constant where that can be proved. A NaN does not satisfy it. */
static const Expr *at_most(const Stencil *stencil, const Expr *a, const Expr *b)
{
    if (proves_at_most(stencil, a, 0, b) || proves_at_most(stencil, b, 1, a))
        return expr_number(stencil->pool, proves_at_most(stencil, a, 0, b));
    return expr_binary(stencil->pool, OP_LESS_EQUAL, a, b);
}

static void require_within(Checker *checker, const Access *access, const Region *outer, int axis, const char *place)
{
    const Stencil *stencil = checker->stencil;
    Pool *pool = checker->pool;
    const Region *points = &access->piece->region;
    const Expr *inside = expr_binary(pool, OP_AND, at_most(stencil, outer->low[axis], access->cells.low[axis]),
                                     at_most(stencil, access->cells.high[axis], outer->high[axis]));
    if (expr_is(inside, 1))
        return;
    const Expr *violated = expr_unary(pool, OP_NOT, inside);
    for (int other = 0; other < stencil->axes; other++)
        violated = expr_binary(pool, OP_AND, at_most(stencil, points->low[other], points->high[other]), violated);
    const char *reached = expr_text(stencil, access->cells.low[axis]);
    reached = region_is_flat(&access->cells, axis) ? arena_printf(checker->arena, "is at %s", reached)
                                                   : arena_printf(checker->arena, "reaches %s .. %s", reached,
                                                                  expr_text(stencil, access->cells.high[axis]));
    require_not(checker, violated, access->where,
                arena_printf(checker->arena, "'%s' leaves %s along %c: it %s, outside %s .. %s",
                             location_text(checker->arena, access->where), place, AXIS_NAMES[axis], reached,
                             expr_text(stencil, outer->low[axis]), expr_text(stencil, outer->high[axis])));
}

void check_bounds(Checker *checker, const GPtrArray *stages, const GPtrArray *accesses)
{
    const Stencil *stencil = checker->stencil;
    EACH (const Access, access, accesses) {
        const Argument *grid = field_at(stencil, access->load->cell.field)->grid;
        StageKind kind = ((const Stage *)AT(stages, access->stage))->kind;
        const char *extents = arena_printf(checker->arena, "the extents of '%s'", grid->name);
        int errors = checker->diag->errors;
        for (int axis = 0; axis < stencil->axes && errors == checker->diag->errors; axis++) {
            if (access->write && kind == STAGE_SOURCE)
                require_within(checker, access, &stencil->domain, axis, "the domain");
            else if (access->write && kind == STAGE_RULE && stencil->periodic[axis])
                require_within(checker, access, &stencil->domain, axis, "the periodic domain");
            require_within(checker, access, &grid->extents, axis, extents);
        }
    }
}
