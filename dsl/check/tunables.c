/* A strategy's parameters, and the vectors and properties in its expressions. */
#include "dsl/check/strategist.h"

#include "dsl/ir/linear.h"
#include "dsl/suggest.h"

static const Expr *tile_bound(Checker *checker, int loop, int axis, bool high)
{
    const Region *domain = &checker->stencil->domain;
    if (!loop)
        return high ? domain->high[axis] : domain->low[axis];
    return expr_leaf(checker->pool, OP_VARIABLE, TYPE_EXACT,
                     VARIABLE(loop, (high ? VARIABLE_MAX : VARIABLE_MIN) + axis));
}

/* The axis that a property's subscript selects for the current component, or -1. */
static int property_axis(Checker *checker, const Node *subscript)
{
    int first = 1, last = checker->stencil->axes;
    const Node *entry = subscript && COUNT(subscript) == 1 ? CHILD(subscript, 0) : subscript;
    if (entry && entry->kind == NODE_RANGE) {
        if (!lower_integer(checker, CHILD(entry, 0), "an axis", &first) ||
            !lower_integer(checker, CHILD(entry, 1), "an axis", &last))
            return -1;
    } else if (entry) {
        if (!lower_integer(checker, entry, "an axis", &first))
            return -1;
        last = first;
    }
    if (entry && (first < 1 || first > last || last > checker->stencil->axes)) {
        report_error(checker->diag, entry->where, "this stencil's axes count from 1 to %d", checker->stencil->axes);
        return -1;
    }
    if (!entry || entry->kind == NODE_RANGE)
        checker->width = MAX(checker->width, last - first + 1);
    return MIN(first + checker->component, last) - 1;
}

const Expr *lower_property(Checker *checker, const Node *node)
{
    const Node *name = CHILD(node, 0);
    const Symbol *tile = lookup(checker, name->text);
    if (!tile || tile->kind != SYMBOL_TILE)
        return FAIL(checker, name, "'%s' is not the stencil, a domain or a loop's subdomain", name->text);
    if (node_is(node, "t_max"))
        return tile->values[0] ? tile->values[0] : FAIL(checker, node, "write 'stencil.t_max'");
    if (node_is(node, "dim"))
        return expr_number(checker->pool, tile->shape.length[0]);
    bool size = node_is(node, "size") || node_is(node, "box");
    if (!size && !node_is(node, "min") && !node_is(node, "max")) {
        report_error(checker->diag, node->name, "unknown property '%s'%s", node->text,
                     suggest_hint_among(checker->arena, node->text, "t_max dim size min max box"));
        return NULL;
    }
    int axis = property_axis(checker, CHILD(node, 1));
    if (axis < 0)
        return NULL;
    const Expr *low = tile_bound(checker, tile->loop, axis, false), *high = tile_bound(checker, tile->loop, axis, true);
    if (size)
        return linear_shift(checker->pool, expr_binary(checker->pool, OP_SUBTRACT, high, low), 1);
    return node_is(node, "min") ? low : high;
}

const Expr *lower_whole(Checker *checker, const Node *node)
{
    const Expr *value = lower(checker, node);
    return value ? expr_floor(checker->pool, value) : NULL;
}

const Expr *lower_scalar(Checker *checker, const Node *node)
{
    checker->component = checker->width = 0;
    const Expr *value = lower_whole(checker, node);
    if (value && checker->width > 1)
        return FAIL(checker, node, "this has a value for each axis, but one number is needed here");
    return value;
}

bool lower_vector(Checker *checker, const Node *node, int count, bool repeat_last, EntryLowering *lower_entry,
                  void *out)
{
    int entries = node->kind == NODE_TUPLE ? COUNT(node) : 1, axis = 0;
    for (int i = 0; i < entries && axis < count; i++) {
        const Node *entry = node->kind == NODE_TUPLE ? CHILD(node, i) : node;
        bool repeats = entry->kind == NODE_REPEAT || (repeat_last && i == entries - 1);
        checker->component = checker->width = 0;
        do {
            if (!lower_entry(checker, entry->kind == NODE_REPEAT ? CHILD(entry, 0) : entry, axis++, out))
                return false;
        } while ((++checker->component < checker->width || repeats) && axis < count);
    }
    return axis == count ||
           report_error(checker->diag, node->where,
                        "the stencil has %d dimensions, but this gives %d sizes; '...' repeats the last", count, axis);
}

static bool lower_ranges(Checker *checker, const Node *node, GPtrArray *ranges)
{
    bool sound = true;
    if (node->kind == NODE_BRACES || (node->kind == NODE_TUPLE && COUNT(node) == 1)) {
        EACH (const Node, entry, (node->kind == NODE_BRACES ? CHILD(node, 0) : node)->children)
            sound &= lower_ranges(checker, entry, ranges);
        return sound;
    }
    bool spans = node->kind == NODE_VALUES;
    ValueRange range = {lower_whole(checker, spans ? CHILD(node, 0) : node), expr_number(checker->pool, 1), NULL,
                        spans && node_is(node, "*")};
    range.high = spans ? lower_whole(checker, CHILD(node, 2)) : range.low;
    if (spans && CHILD(node, 1))
        range.step = lower_whole(checker, CHILD(node, 1));
    if (!range.low || !range.step || !range.high)
        return false;
    if (range.step->op == OP_CONSTANT && !(range.step->value >= 1 + range.geometric))
        return report_error(checker->diag, node->where, "this range never grows: its step must be at least %d",
                            1 + range.geometric);
    APPEND(ranges, COPY(checker->arena, &range));
    return true;
}

static bool lower_tunable_values(Checker *checker, const Node *entry, int axis, void *tunables)
{
    return lower_ranges(checker, entry, ((Tunable **)tunables)[axis]->ranges);
}

/* How many values a parameter has: 0 for the domain, or -1 after an error. */
static int parameter_count(Checker *checker, const Node *node)
{
    const Node *kind = CHILD(node, 0), *fewer = CHILD(node, 1);
    int codimension = 0;
    if (node_is(kind, "int") || node_is(kind, "domain"))
        return node_is(kind, "int");
    if (!(node_is(kind, "dim") && !fewer) && !(node_is(kind, "codim") && fewer)) {
        report_error(checker->diag, kind->where, "expected 'domain', 'auto int', 'auto dim' or 'auto codim(n)'");
        return -1;
    }
    if (fewer && !lower_integer(checker, fewer, "a codimension", &codimension))
        return -1;
    return CLAMP(checker->stencil->axes - codimension, 1, checker->stencil->axes);
}

void declare_parameter(Checker *checker, Strategy *strategy, const Node *node)
{
    int count = parameter_count(checker, node);
    if (count == 0) {
        declare_tile(checker, node->text, node->name, 0, checker->stencil->axes);
        return;
    }
    bool vector = !node_is(CHILD(node, 0), "int");
    Tunable *tunables[MAX_AXES];
    const Expr *values[MAX_AXES] = {expr_number(checker->pool, 1)};
    for (int axis = 0; axis < count; axis++) {
        const char *name = vector ? arena_printf(checker->arena, "%s_%c", node->text, AXIS_NAMES[axis]) : node->text;
        tunables[axis] = COPY(checker->arena, (&(Tunable){name, node->name, arena_list(checker->arena)}));
        values[axis] = expr_leaf(checker->pool, OP_TUNABLE, TYPE_EXACT, strategy->tunables->len);
        APPEND(strategy->tunables, tunables[axis]);
    }
    if (count > 0 && CHILD(node, 2))
        lower_vector(checker, CHILD(node, 2), count, true, lower_tunable_values, tunables);
    if (strategy->tunables->len > MAX_TUNABLES)
        report_error(checker->diag, node->name, "this is past the limit of %d parameters", MAX_TUNABLES);

    Shape shape = {vector, MAX(count, 1), {1}, {MAX(count, 1)}};
    Symbol *symbol = declare(checker, vector ? SYMBOL_VECTOR : SYMBOL_VALUE, node->text, node->name, &shape);
    for (int axis = 0; axis < shape.count; axis++) {
        symbol->values[axis] = values[axis];
        if (vector && count > 0)
            declare_value(checker, tunables[axis]->name, node->name, values[axis]);
    }
}

Symbol *declare_tile(Checker *checker, const char *name, Location where, int loop, int rank)
{
    Symbol *tile = declare(checker, SYMBOL_TILE, name, where, &(Shape){.count = 1, .length = {rank}});
    tile->loop = loop;
    return tile;
}
