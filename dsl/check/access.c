/* Subscripts of grids and arrays. */
#include "dsl/check/checker.h"

#include "dsl/ir/linear.h"
#include "dsl/ir/region.h"

#include <math.h>

/* A fixed coordinate this near to a stage's own becomes an offset, which a time tile can lean around. */
enum { NEAR = 16 };

static bool mismatch(Checker *checker, const Symbol *symbol, const Node *access, const char *problem)
{
    report_error(checker->diag, access->where, "'%s' %s", symbol->name, problem);
    report_note(checker->diag, symbol->where, "'%s' is declared here", symbol->name);
    return false;
}

static bool has_rank(Checker *checker, const Symbol *symbol, const Node *access, int rank, int given, const char *what)
{
    return rank == given || mismatch(checker, symbol, access,
                                     arena_printf(checker->arena, "has %d %s%s, but this access gives %d", rank, what,
                                                  rank == 1 ? "" : "s", given));
}

int lower_element(Checker *checker, const Symbol *array, const Node *access, const Node *subscripts)
{
    const Shape *shape = &array->shape;
    if (!has_rank(checker, array, access, shape->rank, subscripts ? COUNT(subscripts) : 0, "array subscript"))
        return -1;
    int element = 0;
    for (int i = 0, subscript; subscripts && i < shape->rank; i++) {
        const Node *node = CHILD(subscripts, i);
        int low = shape->low[i], high = low + shape->length[i] - 1;
        if (!lower_integer(checker, node, "an array subscript", &subscript))
            return -1;
        if (subscript < low || subscript > high) {
            mismatch(checker, array, node,
                     arena_printf(checker->arena, "has subscripts %d .. %d, but this one is %d", low, high, subscript));
            return -1;
        }
        element = element * shape->length[i] + subscript - low;
    }
    return element;
}

/* Whether `expr` is `base` plus a constant, and then that constant rounded down. */
static bool offset_from(const Expr *base, const Expr *expr, double *offset)
{
    Linear sum = {0};
    for (; expr->type != TYPE_EXACT && expr->op != OP_CAST; expr = expr->arg[expr->op == OP_ADD]) {
        bool adds = expr->op == OP_ADD && expr->arg[0]->op == OP_CONSTANT;
        if (!adds && !(expr->op == OP_SUBTRACT && expr->arg[1]->op == OP_CONSTANT))
            return false;
        sum.constant += adds ? expr->arg[0]->value : -expr->arg[1]->value; /* a constant of a float local */
    }
    bool constant = linear_distance(expr->op == OP_CAST ? expr->arg[0] : expr, base, offset);
    *offset = floor(*offset + sum.constant);
    return constant;
}

static bool lower_coordinate(Checker *checker, const Node *node, int axis, Cell *cell)
{
    const Expr *expr = lower(checker, node);
    double offset;
    if (!expr)
        return false;
    if (expr->rate <= RATE_CALL) {
        Linear tidy = linear_of(expr_floor(checker->pool, expr));
        cell->fixed[axis] = linear_expr(checker->pool, &tidy);
        return true;
    }
    if (!offset_from(expr_leaf(checker->pool, OP_COORDINATE, TYPE_EXACT, axis), expr, &offset))
        return report_error(checker->diag, node->where,
                            "subscript %d must be '%c' plus a constant, or a coordinate made of sizes and params",
                            axis + 1, AXIS_NAMES[axis]);
    if (!(fabs(offset) <= MAX_OFFSET))
        return report_error(checker->diag, node->where, "this offset is past the limit of %d", MAX_OFFSET);
    cell->offset[axis] = (int)offset;
    return true;
}

static bool lower_level(Checker *checker, const Node *section, Cell *cell)
{
    const Node *node = CHILD(section, 0);
    bool initial = checker->context == IN_INITIAL;
    const Expr *expr = lower(checker, node);
    const Expr *now = initial ? expr_number(checker->pool, 0) : expr_leaf(checker->pool, OP_STEP, TYPE_EXACT, 0);
    double level;
    if (!expr)
        return false;
    if (COUNT(section) > 1 || !offset_from(now, expr, &level))
        return report_error(checker->diag, section->where, "the time part must be %s",
                            initial ? "a constant level, such as -1, 0 or 1" : "'t' plus a constant");
    if (!(fabs(level) < MAX_LEVELS))
        return report_error(checker->diag, node->where, "this is past the limit of %d time levels", MAX_LEVELS);
    cell->level = (int)level;
    return true;
}

static bool note_use(Checker *checker, const Node *access, const Cell *cell)
{
    Field *field = field_at(checker->stencil, cell->field);
    if (checker->context == IN_INITIAL)
        return true;
    field->oldest = field->used ? MIN(field->oldest, cell->level) : cell->level;
    field->newest = field->used ? MAX(field->newest, cell->level) : cell->level;
    field->used = true;
    reach_include(&checker->reach[field->grid->index], cell);
    return field_levels(field) <= MAX_LEVELS ||
           report_error(checker->diag, access->where, "this is past the limit of %d time levels", MAX_LEVELS);
}

bool lower_cell(Checker *checker, const Symbol *symbol, const Node *access, Cell *cell)
{
    const Argument *grid = symbol->argument;
    const Node *sections = CHILD(access, 0), *point = CHILD(sections, 0);
    int expected = 1 + !grid->constant + (grid->shape.rank > 0);
    *cell = (Cell){0};
    if (symbol->broken || !has_rank(checker, symbol, access, checker->stencil->axes, COUNT(point), "dimension"))
        return false;
    if (COUNT(sections) != expected) {
        static const char *const problems[2][2] = {
            {"needs a point and a time part, as in [x; t]",
             "needs a point, a time part and an element, as in [x; t; 0]"},
            {"is const, so it has no time part", "is const, so it needs a point and an element only, as in [x; 0]"}};
        return mismatch(checker, symbol, access, problems[grid->constant][grid->shape.rank > 0]);
    }
    bool sound = grid->constant || lower_level(checker, CHILD(sections, 1), cell);
    for (int axis = 0; axis < COUNT(point); axis++)
        sound &= lower_coordinate(checker, CHILD(point, axis), axis, cell);
    int element = lower_element(checker, symbol, access, grid->shape.rank ? CHILD(sections, expected - 1) : NULL);
    cell->field = grid->first + element;
    return sound && element >= 0 && note_use(checker, access, cell);
}

const Expr *read_cell(Checker *checker, Cell cell, Location where)
{
    const Stage *stage = checker->stage;
    for (int axis = 0; stage && axis < checker->stencil->axes; axis++) {
        double distance;
        if (cell.fixed[axis] && region_is_flat(&stage->region, axis) &&
            linear_distance(cell.fixed[axis], stage->region.low[axis], &distance) && fabs(distance) <= NEAR) {
            cell.fixed[axis] = NULL;
            cell.offset[axis] = (int)distance;
        }
    }
    const Expr *load = expr_load(checker->pool, field_at(checker->stencil, cell.field)->grid->type, &cell);
    const Effect *earlier = stage ? effect_on(stage->effects, load) : NULL;
    if (earlier)
        return expr_written(checker->pool, &cell, earlier->value);
    APPEND(checker->reads, COPY(checker->arena, (&(Read){load, where, checker->stages->len})));
    return load;
}

const Expr *lower_access(Checker *checker, const Node *node)
{
    const Symbol *symbol = lookup(checker, node->text);
    const Node *sections = CHILD(node, 0);
    Cell cell;
    if (!symbol) {
        report_unknown(checker, node);
        return NULL;
    }
    if (CHILD(node, 1))
        return FAIL(checker, CHILD(node, 1), "only a target may carry a condition; use 'c ? a : b' in a value");
    if (symbol->kind == SYMBOL_GRID && checker->context != IN_STEP && checker->context != IN_INITIAL)
        return FAIL(checker, node, "a grid cannot be read here%s",
                    checker->context == IN_TEST ? "; reduce it into a 'result' and test that" : "");
    if (symbol->kind == SYMBOL_GRID)
        return lower_cell(checker, symbol, node, &cell) ? read_cell(checker, cell, node->where) : NULL;
    if (COUNT(sections) > 1 || !symbol->shape.rank)
        return FAIL(checker, node, "'%s' is not a grid%s", node->text, symbol->shape.rank ? "" : " or an array");
    int element = symbol->broken ? -1 : lower_element(checker, symbol, node, CHILD(sections, 0));
    return element < 0 ? NULL : symbol_value(checker, symbol, element, node);
}
