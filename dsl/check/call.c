/* Calls of functions, and sums, products and extremes over sets. */
#include "dsl/check/checker.h"

#include "dsl/suggest.h"

#include <string.h>

static const Function *users_function(Checker *checker, const Node *call, int arity)
{
    EACH (const Function, function, checker->functions)
        if (node_is(call, function->name))
            return function;
    const Source *header = checker->stencil->functions;
    g_autofree char *pattern = g_strdup_printf("\\b%s\\s*\\(", call->text);
    if (!header || arity > MAX_OPERANDS || !g_regex_match_simple(pattern, header->text, G_REGEX_RAW, 0))
        return NULL;
    Function *function =
        COPY(checker->arena, (&(Function){call->text, arity, FUNCTION_USERS | FUNCTION_JUMPS, 0, {0}}));
    APPEND(checker->functions, function);
    return function;
}

static const Expr *unknown_function(Checker *checker, const Node *call)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    function_names(names);
    const char *hint = suggest_hint(checker->arena, call->text, names);
    const Symbol *symbol = lookup(checker, call->text);
    if (node_is(call, "sum"))
        hint = "; 'sum' follows a set, or stands alone after a result's '='";
    else if (symbol && (symbol->kind == SYMBOL_GRID || symbol->shape.rank))
        hint = "; subscripts go in square brackets";
    else if (!*hint)
        hint = "; a header given with --include can supply it";
    report_error(checker->diag, call->name, "unknown function '%s'%s", call->text, hint);
    return NULL;
}

/* The original's flux limiter: clamp0if(value, test) is `test > 0 ? 0 : value`. */
static const Expr *lower_limiter(Checker *checker, const Node *tuple)
{
    const Expr *value = lower(checker, CHILD(tuple, 0)), *test = lower(checker, CHILD(tuple, 1));
    const Expr *zero = expr_number(checker->pool, 0);
    if (!value || !test)
        return NULL;
    return expr_ternary(checker->pool, OP_SELECT, expr_binary(checker->pool, OP_LESS, zero, test), zero, value);
}

const Expr *lower_call(Checker *checker, const Node *node)
{
    const Node *tuple = CHILD(node, 0);
    int count = COUNT(tuple);
    const Function *function = function_named(node->text);
    if (!function && (checker->context == IN_STEP || checker->context == IN_INITIAL))
        function = users_function(checker, node, count);
    if (!function && node_is(node, "clamp0if") && count == 2)
        return lower_limiter(checker, tuple);
    if (!function)
        return unknown_function(checker, node);
    bool variadic = (node_is(node, "min") || node_is(node, "max")) && count > 2;
    if (count != function->arity && !variadic)
        return FAIL(checker, node, "'%s' takes %d argument%s, but this call gives %d", node->text, function->arity,
                    function->arity == 1 ? "" : "s", count);

    const Expr *operands[MAX_OPERANDS] = {0};
    bool sound = true;
    for (int i = 0; i < count; i++) {
        if (sound && i >= function->arity)
            operands[0] = expr_call(checker->pool, function, operands);
        sound &= (operands[MIN(i, function->arity - 1)] = lower(checker, CHILD(tuple, i))) != NULL;
    }
    return sound ? expr_call(checker->pool, function, operands) : NULL;
}

typedef struct {
    const Node *set;
    const Expr *total;
} Expansion;

static bool add_member(Checker *checker, Expansion *expansion)
{
    const Node *set = expansion->set, *constraints = CHILD(CHILD(set, 0), 1);
    const Expr *member = lower_conditions(checker, constraints);
    if (member && member->op != OP_CONSTANT)
        return report_error(checker->diag, constraints->where, "a set's constraints must be compile-time constants");
    if (!member || !member->value)
        return member;
    const Expr *term = lower(checker, CHILD(set, 1)), *total = expansion->total;
    if (!term || !total)
        expansion->total = term;
    else if (*set->text == 'm')
        expansion->total = expr_builtin(checker->pool, set->text, total, term);
    else
        expansion->total = expr_binary(checker->pool, *set->text == 's' ? OP_ADD : OP_MULTIPLY, total, term);
    return term;
}

/* `i = a .. b` parses as a range whose lower bound compares i with a. */
static bool expand(Checker *checker, Expansion *expansion, int index)
{
    const Node *variables = CHILD(CHILD(expansion->set, 0), 0);
    if (index == COUNT(variables))
        return add_member(checker, expansion);
    const Node *range = CHILD(variables, index), *start = range->kind == NODE_RANGE ? CHILD(range, 0) : range;
    if (start->kind != NODE_COMPARE || !node_is(start, "=") || CHILD(start, 0)->kind != NODE_NAME)
        return report_error(checker->diag, range->where,
                            "expected a set's variable and its range, as in 'i = -1 .. 1'");
    if (index >= 2 * MAX_AXES)
        return report_error(checker->diag, range->where, "a set may have at most %d variables", 2 * MAX_AXES);
    int low, high;
    if (!lower_integer(checker, CHILD(start, 1), "a set's bound", &low) ||
        !lower_integer(checker, CHILD(range, 1), "a set's bound", &high))
        return false;

    guint outer = scope_open(checker);
    Symbol *variable = declare_value(checker, CHILD(start, 0)->text, CHILD(start, 0)->where, NULL);
    bool sound = true;
    for (int value = low; sound && value <= high; value++) {
        variable->values[0] = expr_number(checker->pool, value);
        sound = lower(checker, CHILD(start, 0)) && expand(checker, expansion, index + 1); /* counts against the limit */
    }
    scope_close(checker, outer);
    return sound;
}

const Expr *lower_set(Checker *checker, const Node *node)
{
    static const char *const reducers[] = {"sum", "product", "prod", "min", "max", NULL};
    if (!g_strv_contains(reducers, node->text)) {
        report_error(checker->diag, node->name, "expected sum, product, min or max after a set");
        return NULL;
    }
    Expansion expansion = {node, NULL};
    if (!expand(checker, &expansion, 0))
        return NULL;
    if (!expansion.total && *node->text == 'm')
        return FAIL(checker, node, "this set is empty, so it has no %s", node->text);
    return expansion.total ? expansion.total : expr_number(checker->pool, *node->text == 'p');
}
