/* The points of a stage run in any order, so none may read a cell that another writes. */
#include "dsl/check/checker.h"

#include "dsl/ir/linear.h"
#include "dsl/ir/region.h"

#include <math.h>

/* The remainders of `sum` modulo `modulus`, such as the two colours of (x + y) % 2. A set of them is a bit mask. */
typedef struct {
    Linear sum;
    int modulus;
} Colouring;

static bool find_colouring(const Expr *node, Colouring *colouring)
{
    if (!expr_calls(node, "mod") || !node->whole || node->arg[1]->op != OP_CONSTANT || node->arg[1]->value < 2 ||
        node->arg[1]->value > 63)
        return false;
    *colouring = (Colouring){linear_of(node->arg[0]), (int)node->arg[1]->value};
    for (int i = 0; i < colouring->sum.count; i++)
        if (colouring->sum.terms[i].atom->op != OP_COORDINATE && colouring->sum.terms[i].atom->rate > RATE_STEP)
            return false;
    return true;
}

static int remainder_of(double value, int modulus)
{
    return (int)(value - modulus * floor(value / modulus));
}

/* The colours of the points at which a condition can have the given truth. */
static guint64 colours(const Colouring *colouring, const Expr *condition, bool truth, int *visits)
{
    const Expr *const *arg = condition->arg;
    if (--*visits < 0)
        return G_MAXUINT64;
    if (condition->op == OP_NOT || condition->op == OP_CAST)
        return colours(colouring, arg[0], truth != (condition->op == OP_NOT), visits);
    if (condition->op == OP_AND || condition->op == OP_OR) {
        guint64 left = colours(colouring, arg[0], truth, visits), right = colours(colouring, arg[1], truth, visits);
        return truth == (condition->op == OP_AND) ? left & right : left | right;
    }
    Colouring other;
    int side = arg[0]->op == OP_CONSTANT;
    if (arg[1 - side]->op != OP_CONSTANT || !find_colouring(arg[side], &other) || other.modulus != colouring->modulus ||
        !linear_add(&other.sum, &colouring->sum, -1) || other.sum.count)
        return G_MAXUINT64;
    guint64 set = 0;
    for (int colour = 0; colour < colouring->modulus; colour++) {
        double operands[2] = {arg[0]->value, arg[1]->value};
        operands[side] = remainder_of(colour + other.sum.constant, colouring->modulus);
        set |= (guint64)(expr_apply(condition, operands) == truth) << colour;
    }
    return set;
}

static void add_colours(GHashTable *sets, const Expr *node, guint64 set)
{
    g_hash_table_insert(sets, (void *)node, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(sets, node)) | set));
}

/* The colours of the points at which some effects depend on the value of `load`. */
static guint64 colours_reading(const Colouring *colouring, const GPtrArray *effects, const Expr *load)
{
    g_autoptr(GHashTable) sets = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = effect_nodes(effects);
    EACH (const Effect, effect, effects)
        add_colours(sets, effect->value, G_MAXUINT64);
    for (guint at = nodes->len; at-- > 0;) {
        const Expr *node = AT(nodes, at);
        guint64 set = GPOINTER_TO_SIZE(g_hash_table_lookup(sets, node));
        for (int i = 0, visits = 200; i < node->arity; i++) {
            bool guarded = i > 0 && (node->op == OP_SELECT || node->op == OP_AND);
            add_colours(sets, node->arg[i], guarded ? set & colours(colouring, node->arg[0], i == 1, &visits) : set);
        }
    }
    return GPOINTER_TO_SIZE(g_hash_table_lookup(sets, load));
}

/* The colours of the points at which storing `value` can change `cell`. */
static guint64 colours_writing(const Colouring *colouring, const Expr *value, const Expr *cell, int *visits)
{
    if (value->op != OP_SELECT || --*visits < 0)
        return value == cell ? 0 : G_MAXUINT64;
    return (colours(colouring, value->arg[0], true, visits) & colours_writing(colouring, value->arg[1], cell, visits)) |
           (colours(colouring, value->arg[0], false, visits) & colours_writing(colouring, value->arg[2], cell, visits));
}

/* Colours line up round a periodic axis only if its length is a whole number of their periods. */
static void require_whole_periods(Checker *checker, const Colouring *colouring, const Access *read)
{
    Pool *pool = checker->pool;
    for (int axis = 0; axis < checker->stencil->axes; axis++) {
        double factor = linear_factor(&colouring->sum, expr_leaf(pool, OP_COORDINATE, TYPE_EXACT, axis));
        if (!checker->stencil->periodic[axis] || !read->load->cell.offset[axis])
            continue;
        const Expr *turn =
            expr_binary(pool, OP_MULTIPLY, expr_number(pool, factor), domain_length(checker->stencil, axis));
        require_not(checker, expr_builtin(pool, "mod", turn, expr_number(pool, colouring->modulus)), read->where,
                    arena_printf(checker->arena,
                                 "the periodic axis %c needs a multiple of %d points for this update in place",
                                 AXIS_NAMES[axis], colouring->modulus));
    }
}

static bool differ_in_colour(Checker *checker, const Access *read, const Access *write)
{
    const Expr *value = effect_on(write->piece->effects, write->load)->value;
    const Cell *cell = &read->load->cell;
    g_autoptr(GPtrArray) nodes = walk_node(value);
    EACH (const Expr, node, nodes) {
        Colouring colouring;
        if (!find_colouring(node, &colouring))
            continue;
        double shift = 0;
        for (int axis = 0; axis < MAX_AXES; axis++) {
            double factor = linear_factor(&colouring.sum, expr_leaf(checker->pool, OP_COORDINATE, TYPE_EXACT, axis));
            shift += factor && cell->fixed[axis] ? NAN : factor * cell->offset[axis];
        }
        int visits = 1000;
        guint64 written = colours_writing(&colouring, value, write->load, &visits);
        guint64 reading = colours_reading(&colouring, read->piece->effects, read->load);
        bool clash = isnan(shift);
        for (int colour = 0; colour < colouring.modulus && !clash; colour++)
            clash = reading >> colour & written >> remainder_of(colour + shift, colouring.modulus) & 1;
        if (!clash) {
            require_whole_periods(checker, &colouring, read);
            return true;
        }
    }
    return false;
}

/* Along an axis on which the stage has one point, there is no other point to race with. */
static bool reaches_other_point(const Stencil *stencil, const Stage *stage, const Cell *cell)
{
    for (int axis = 0; axis < stencil->axes; axis++)
        if ((cell->offset[axis] || cell->fixed[axis]) && !region_is_flat(&stage->region, axis))
            return true;
    return false;
}

void check_races(Checker *checker, const GPtrArray *stages, const GPtrArray *accesses)
{
    const Stencil *stencil = checker->stencil;
    EACH (const Access, write, accesses) {
        if (!write->write)
            continue;
        EACH (const Access, read, accesses) {
            const Cell *cell = &read->load->cell;
            if (read->stage != write->stage || cell->field != write->load->cell.field ||
                cell->level != write->load->cell.level ||
                !reaches_other_point(stencil, AT(stages, read->stage), cell) ||
                regions_disjoint(stencil, &read->cells, &write->cells) || differ_in_colour(checker, read, write))
                continue;
            const char *target = location_text(checker->arena, write->where);
            report_error(checker->diag, read->where,
                         "'%s' reads a cell that '%s' writes at another point, and points run in any order",
                         location_text(checker->arena, read->where), target);
            report_note(checker->diag, write->where,
                        "'%s' is here; read an older level, or a level that an earlier part of a 'sequence' wrote",
                        target);
        }
    }
}
