/* A stencil's arguments and sizes. */
#include "dsl/check/checker.h"

#include "dsl/ir/linear.h"
#include "dsl/suggest.h"

#include <string.h>

enum { CONSTNESS, TYPE, KIND, EXTENTS, DIMENSIONS, DEFAULT }; /* the children of a NODE_ARGUMENT */

Type lower_type(const Node *node)
{
    return node_is(node, "float") ? TYPE_FLOAT : TYPE_DOUBLE;
}

bool lower_shape(Checker *checker, const Node *dimensions, Shape *shape)
{
    Shape found = *shape = (Shape){.count = 1};
    if (dimensions && COUNT(dimensions) > MAX_AXES)
        return report_error(checker->diag, dimensions->where, "an array may have at most %d dimensions", MAX_AXES);
    for (; dimensions && found.rank < COUNT(dimensions); found.rank++) {
        const Node *node = CHILD(dimensions, found.rank);
        bool range = node->kind == NODE_RANGE;
        int low = 0, high;
        if ((range && !lower_integer(checker, CHILD(node, 0), "an array's bound", &low)) ||
            !lower_integer(checker, range ? CHILD(node, 1) : node, "an array's bound", &high))
            return false;
        long length = (long)high - low + range;
        if (length < 1 || length * found.count > MAX_ELEMENTS)
            return report_error(checker->diag, node->where, "an array must have from 1 to %d elements", MAX_ELEMENTS);
        found.low[found.rank] = low;
        found.length[found.rank] = length;
        found.count *= length;
    }
    *shape = found;
    return true;
}

static bool lower_braces(Checker *checker, const Node *node, const Shape *shape, int level, Type type,
                         const Expr ***next)
{
    if (level == shape->rank) {
        const Expr *value = lower(checker, node);
        *(*next)++ = value ? expr_cast(checker->pool, type, expr_as_number(checker->pool, value)) : NULL;
        return value;
    }
    if (node->kind != NODE_BRACES || CHILD(node, 1) || COUNT(CHILD(node, 0)) != shape->length[level])
        return report_error(checker->diag, node->where, "expected %d values in braces", shape->length[level]);
    bool sound = true;
    EACH (const Node, entry, CHILD(node, 0)->children)
        sound &= lower_braces(checker, entry, shape, level + 1, type, next);
    return sound;
}

bool lower_initialiser(Checker *checker, const Node *node, const Shape *shape, Type type, const Expr **values)
{
    return lower_braces(checker, node, shape, 0, type, &values);
}

const Expr *size_named(Checker *checker, const char *name, Location where)
{
    GPtrArray *sizes = checker->stencil->sizes;
    const Symbol *known = lookup(checker, name);
    if (known && known->values[0] && known->values[0]->op == OP_SIZE)
        return known->values[0];
    if (sizes->len == MAX_ARGUMENTS) {
        report_error(checker->diag, where, "this is past the limit of %d sizes", MAX_ARGUMENTS);
        return NULL;
    }
    const Expr *size = expr_leaf(checker->pool, OP_SIZE, TYPE_EXACT, sizes->len);
    APPEND(sizes, name);
    return declare_value(checker, name, where, size)->values[0];
}

/* All lower bounds come before the upper ones, because that is the order of the sizes in the original's signature. */
bool lower_box(Checker *checker, const Node *tuple, Region *region)
{
    for (int axis = 0; axis < checker->stencil->axes; axis++) /* so that checking can go on after an error */
        region->low[axis] = region->high[axis] = expr_number(checker->pool, 1);
    if (tuple->kind != NODE_TUPLE)
        return report_error(checker->diag, tuple->where, "expected a box, as in (1 .. nx, 1 .. ny)");
    if (COUNT(tuple) != checker->stencil->axes)
        return report_error(checker->diag, tuple->where, "the stencil has %d dimensions, but this box gives %d",
                            checker->stencil->axes, COUNT(tuple));
    bool sound = true;
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < COUNT(tuple); axis++) {
            const Node *range = CHILD(tuple, axis);
            const Expr *bound = range->kind == NODE_RANGE ? lower(checker, CHILD(range, side))
                                                          : FAIL(checker, range, "expected a range, as in 1 .. n");
            Linear tidy = bound ? linear_of(expr_floor(checker->pool, bound)) : (Linear){0};
            (side ? region->high : region->low)[axis] = linear_expr(checker->pool, &tidy);
            sound &= bound != NULL;
        }
    return sound;
}

static void add_grid(Checker *checker, Symbol *symbol, const Node *node)
{
    Stencil *stencil = checker->stencil;
    Argument *grid = symbol->argument;
    grid->constant = CHILD(node, CONSTNESS);
    grid->explicit_extents = CHILD(node, EXTENTS);
    grid->first = stencil->fields->len;
    if (grid->first + grid->shape.count > MAX_FIELDS) {
        symbol->broken = !report_error(checker->diag, node->name, "this is past the limit of %d grids", MAX_FIELDS);
        return;
    }
    for (int element = 0; element < grid->shape.count; element++)
        APPEND(stencil->fields, COPY(checker->arena, (&(Field){.grid = grid, .element = element})));
}

static void add_param(Checker *checker, Symbol *symbol, const Node *node)
{
    Argument *param = symbol->argument;
    param->first = checker->stencil->param_count;
    if (param->first + param->shape.count > MAX_ELEMENTS) {
        symbol->broken = !report_error(checker->diag, node->name, "this is past the limit of %d params", MAX_ELEMENTS);
        return;
    }
    for (int element = 0; element < param->shape.count; element++)
        symbol->values[element] = expr_leaf(checker->pool, OP_PARAM, param->type, checker->stencil->param_count++);
}

static Symbol *declare_argument(Checker *checker, const Node *node)
{
    static const char *const words[] = {"grid", "param", "result"};
    static const SymbolKind symbols[] = {SYMBOL_GRID, SYMBOL_VALUE, SYMBOL_RESULT};
    Stencil *stencil = checker->stencil;
    const Node *word = CHILD(node, KIND);
    ArgumentKind kind = ARGUMENT_GRID;
    while (kind < ARGUMENT_RESULT && !node_is(word, words[kind]))
        kind++;
    Argument *argument = NEW(checker->arena, Argument);
    *argument = (Argument){kind, node->text, node->name, lower_type(CHILD(node, TYPE)), .first = 0};
    bool sound = lower_shape(checker, CHILD(node, DIMENSIONS), &argument->shape);
    if (!node_is(word, words[kind])) {
        kind = ARGUMENT_GRID;
        sound = report_error(checker->diag, word->where, "expected 'grid', 'param' or 'result'%s",
                             suggest_hint_among(checker->arena, word->text, "grid param result"));
    } else if (kind != ARGUMENT_GRID && CHILD(node, EXTENTS)) {
        report_error(checker->diag, CHILD(node, EXTENTS)->where, "only a grid has extents");
    } else if (kind != ARGUMENT_PARAM && CHILD(node, DEFAULT)) {
        report_error(checker->diag, CHILD(node, DEFAULT)->where, "only a param has a default");
    } else if (kind == ARGUMENT_RESULT && argument->shape.rank) {
        report_error(checker->diag, CHILD(node, DIMENSIONS)->where, "a result is one number, not an array");
    }

    Symbol *symbol = declare(checker, symbols[kind], node->text, node->name, &argument->shape);
    symbol->argument = argument;
    symbol->broken = !sound;
    GPtrArray *lists[] = {stencil->grids, stencil->params, stencil->results};
    argument->index = lists[kind]->len;
    APPEND(lists[kind], argument);
    APPEND(stencil->arguments, argument);
    if (kind != ARGUMENT_RESULT)
        (kind == ARGUMENT_GRID ? add_grid : add_param)(checker, symbol, node);
    return symbol;
}

void declare_arguments(Checker *checker, const Node *list)
{
    checker->context = IN_DEFAULT;
    EACH (const Node, node, list->children)
        declare_argument(checker, node);
    checker->context = IN_SIZE;
    for (int i = 0; i < COUNT(list); i++) {
        Argument *argument = AT(checker->stencil->arguments, i);
        if (argument->explicit_extents)
            lower_box(checker, CHILD(CHILD(list, i), EXTENTS), &argument->extents);
    }
}

void lower_defaults(Checker *checker, const Node *list)
{
    checker->context = IN_DEFAULT;
    for (int i = 0; i < COUNT(list); i++) {
        Argument *param = AT(checker->stencil->arguments, i);
        const Node *node = CHILD(CHILD(list, i), DEFAULT);
        if (!node || param->kind != ARGUMENT_PARAM)
            continue;
        param->defaults = arena_alloc(checker->arena, param->shape.count * sizeof *param->defaults);
        if (!lower_initialiser(checker, node, &param->shape, param->type, param->defaults))
            continue;
        g_autoptr(GPtrArray) nodes = walk_nodes(&(GPtrArray){(void **)param->defaults, param->shape.count});
        EACH (const Expr, leaf, nodes)
            if (leaf->op == OP_PARAM && leaf->index >= param->first)
                report_error(checker->diag, node->where, "a default may use only sizes and earlier params");
    }
}
