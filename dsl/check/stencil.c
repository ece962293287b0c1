/* The parts of a stencil, and the order in which they are checked. */
#include "dsl/check/checker.h"

#include "dsl/ir/print.h"
#include "dsl/ir/split.h"
#include "dsl/suggest.h"

enum { OPERATION, BOUNDARIES, INITIAL, OPTIONS, DOMAIN, T_MAX, ITERATE, PARTS };
static const char *const part_names[PARTS] = {"operation",  "boundaries", "initial",      "options",
                                              "domainsize", "t_max",      "iterate while"};

static void sort_parts(Checker *checker, const Node *list, const Node **parts)
{
    EACH (const Node, node, list->children) {
        int part = node->kind == NODE_ITERATE ? ITERATE : 0;
        while (part < ITERATE && !node_is(node, part_names[part]))
            part++;
        if (part == ITERATE && node->kind != NODE_ITERATE)
            report_error(checker->diag, node->name, "a stencil has no part called '%s'%s", node->text,
                         suggest_hint_among(checker->arena, node->text,
                                            "operation boundaries initial options domainsize t_max"));
        else if ((node->kind == NODE_BLOCK) != (part < DOMAIN))
            report_error(checker->diag, node->name, "'%s' takes %s", node->text,
                         part < DOMAIN ? "statements in braces" : "a value and a semicolon");
        else if (part != OPERATION && node->kind == NODE_BLOCK && CHILD(node, 0))
            report_error(checker->diag, node->name, "'%s' takes no arguments", node->text);
        else if (parts[part] || (part >= T_MAX && (parts[T_MAX] || parts[ITERATE])))
            report_error(checker->diag, node->name, "%s is given twice", part >= T_MAX ? "the step count" : node->text);
        else
            parts[part] = node;
    }
}

/* The first box, or access to a grid, in a tree: a list with an entry for each axis. */
static const Node *find_axes(const Node *root, const Node *arguments)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    APPEND(stack, root);
    while (stack->len) {
        const Node *node = g_ptr_array_steal_index(stack, stack->len - 1);
        if (node && node->kind == NODE_ARGUMENT && CHILD(node, 3))
            return CHILD(node, 3);
        EACH (const Node, argument, arguments->children)
            if (node && node->kind == NODE_ACCESS && node_is(node, argument->text) &&
                node_is(CHILD(argument, 2), "grid"))
                return CHILD(CHILD(node, 0), 0);
        for (int i = node ? COUNT(node) : 0; i-- > 0;)
            APPEND(stack, CHILD(node, i));
    }
    return NULL;
}

static bool count_axes(Checker *checker, const Node *node, const Node *arguments, const Node *domain)
{
    const Node *box = domain && CHILD(domain, 0)->kind == NODE_TUPLE ? CHILD(domain, 0) : find_axes(node, arguments);
    if (!box)
        return report_error(checker->diag, node->name, "the stencil '%s' uses no grid", node->text);
    if (COUNT(box) > MAX_AXES)
        return report_error(checker->diag, box->where, "a stencil has at most %d axes, but this gives %d", MAX_AXES,
                            COUNT(box));
    checker->stencil->axes = COUNT(box);
    return true;
}

static void lower_domain(Checker *checker, const Node *part)
{
    Stencil *stencil = checker->stencil;
    if (part) {
        lower_box(checker, CHILD(part, 0), &stencil->domain);
        return;
    }
    const Expr *one = expr_number(checker->pool, 1);
    for (int axis = 0; axis < stencil->axes; axis++) {
        const Expr *size =
            size_named(checker, arena_printf(checker->arena, "%c_max", AXIS_NAMES[axis]), stencil->where);
        stencil->domain.low[axis] = one;
        stencil->domain.high[axis] = size ? size : one;
    }
}

static void lower_step_count(Checker *checker, const Node *node)
{
    checker->context = IN_SIZE;
    const Expr *steps = lower(checker, node);
    if (steps && steps->op == OP_CONSTANT && !(steps->value >= 0 && steps->value <= ENDLESS_STEPS))
        report_error(checker->diag, node->where, "the step count must be from 0 to %.0f", ENDLESS_STEPS);
    else if (steps)
        checker->stencil->steps = expr_floor(checker->pool, steps);
}

static bool is_time(const Node *node)
{
    return node->kind == NODE_NAME && node_is(node, "t");
}

/* One term of the conjunction is `t < N`, the step count; the others can stop the run early. */
static void lower_iterate(Checker *checker, const Node *node)
{
    Stencil *stencil = checker->stencil;
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    APPEND(terms, CHILD(node, 0));
    while (terms->len) {
        const Node *term = g_ptr_array_steal_index(terms, terms->len - 1);
        int bound = term->kind == NODE_COMPARE && *term->text == '<';
        if ((term->kind == NODE_BINARY && node_is(term, "&&")) || (term->kind == NODE_TUPLE && COUNT(term) == 1))
            g_ptr_array_extend(terms, term->children, NULL, NULL);
        else if (term->kind != NODE_COMPARE || !is_time(CHILD(term, 1 - bound)))
            APPEND(tests, term);
        else if (term->text[1] || *term->text == '=' || stencil->steps)
            report_error(checker->diag, term->where, "the step count is written once, as 't < N' for N steps");
        else
            lower_step_count(checker, CHILD(term, bound));
    }
    checker->context = IN_TEST;
    if (tests->len)
        stencil->go_on = lower_conditions(checker, &(Node){.children = tests});
    if (!stencil->steps)
        stencil->steps = expr_number(checker->pool, ENDLESS_STEPS);
    const Node *every = CHILD(node, 1);
    if (every && lower_integer(checker, every, "the interval of 'check every'", &stencil->check_every) &&
        stencil->check_every < 1)
        report_error(checker->diag, every->where, "the interval of 'check every' must be at least 1");
}

static void lower_options(Checker *checker, const Node *statements)
{
    EACH (const Node, node, statements->children) {
        const Node *name = node->kind == NODE_ASSIGN ? CHILD(node, 0) : node;
        if (node->kind != NODE_ASSIGN || !node_is(name, "compatibility"))
            report_error(checker->diag, name->where, "the only option is 'compatibility'");
        else if (node_is(CHILD(node, 1), "Fortran"))
            checker->stencil->fortran = true;
        else if (!node_is(CHILD(node, 1), "C/C++") && !node_is(CHILD(node, 1), "C"))
            report_error(checker->diag, CHILD(node, 1)->where, "compatibility is 'C/C++' or 'Fortran'");
    }
}

static void lower_declarations(Checker *checker, const Node *arguments, const Node *const *parts)
{
    declare_arguments(checker, arguments);
    lower_domain(checker, parts[DOMAIN]);
    if (parts[ITERATE])
        lower_iterate(checker, parts[ITERATE]);
    else if (parts[T_MAX])
        lower_step_count(checker, CHILD(parts[T_MAX], 0));
    if (!checker->stencil->steps)
        checker->stencil->steps = expr_number(checker->pool, 1);
    lower_defaults(checker, arguments);
    if (parts[OPTIONS])
        lower_options(checker, CHILD(parts[OPTIONS], 1));
}

static void lower_part(Checker *checker, const Node *part, StageKind kind)
{
    checker->context = kind == STAGE_INITIAL ? IN_INITIAL : IN_STEP;
    checker->stages = kind == STAGE_INITIAL ? checker->stencil->initial : checker->stencil->stages;
    if (part)
        lower_stages(checker, CHILD(part, 1), kind);
}

static void check_stages(Checker *checker, const GPtrArray *stages)
{
    EACH (Stage, stage, stages) {
        split_stage(checker->stencil, stage);
        if (!stage->pieces->len && stage->kind == STAGE_RULE)
            report_warning(checker->diag, stage->where,
                           "this rule changes no cell: free coordinates cover only the domain, and earlier rules win");
    }
    const GPtrArray *accesses = find_accesses(checker->stencil, stages);
    check_races(checker, stages, accesses);
    check_bounds(checker, stages, accesses);
}

static void check_outputs(Checker *checker, const Node *operation)
{
    EACH (const Argument, result, checker->stencil->results)
        if (!result->assigned)
            report_error(checker->diag, result->where, "the result '%s' is never assigned", result->name);
    if (!checker->stencil->stages->len)
        report_error(checker->diag, operation->name, "the operation assigns to no grid and no result");
    else if (!checker->stencil->buffer_count)
        report_error(checker->diag, operation->name, "the operation uses no grid");
}

static Stencil *stencil_new(Arena *arena, const Node *node, const Source *functions)
{
    Stencil *stencil = NEW(arena, Stencil);
    *stencil =
        (Stencil){pool_new(arena), node->text, node->name, node->where, .check_every = 1, .functions = functions};
    GPtrArray **lists[] = {&stencil->arguments, &stencil->grids,   &stencil->params,
                           &stencil->results,   &stencil->sizes,   &stencil->fields,
                           &stencil->stages,    &stencil->initial, &stencil->requirements};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = arena_list(arena);
    return stencil;
}

static const Node *find_arguments(Checker *checker, const Node *node, const Node *operation)
{
    const Node *own = CHILD(node, 0), *older = operation ? CHILD(operation, 0) : NULL;
    if (!operation)
        report_error(checker->diag, node->name, "the stencil '%s' has no 'operation'", node->text);
    else if (own && older)
        report_error(checker->diag, older->where, "arguments go on the stencil or on its operation, not on both");
    else if (!own && !older)
        report_error(checker->diag, node->name, "the stencil '%s' has no arguments; it needs a grid", node->text);
    else if (COUNT(own ? own : older) > MAX_ARGUMENTS)
        report_error(checker->diag, CHILD(own ? own : older, MAX_ARGUMENTS)->name,
                     "this is past the limit of %d arguments", MAX_ARGUMENTS);
    else if (!g_str_is_ascii(node->text))
        report_error(checker->diag, node->name, "'%s' is a constant; choose another name", node->text);
    else
        return own ? own : older;
    return NULL;
}

Stencil *check_stencil(Diagnostics *diag, const Node *node, const Source *functions)
{
    int errors = diag->errors;
    Stencil *stencil = stencil_new(diag->arena, node, functions);
    Checker *checker = NEW(diag->arena, Checker);
    checker_init(checker, diag, stencil);
    const Node *parts[PARTS] = {0};
    sort_parts(checker, CHILD(node, 1), parts);
    const Node *arguments =
        parts[OPERATION] || diag->errors == errors ? find_arguments(checker, node, parts[OPERATION]) : NULL;
    if (!arguments || !count_axes(checker, node, arguments, parts[DOMAIN]))
        return NULL;
    lower_declarations(checker, arguments, parts);
    bool declared = diag->errors == errors;

    lower_part(checker, parts[OPERATION], STAGE_OPERATION);
    lower_part(checker, parts[BOUNDARIES], STAGE_RULE);
    /* A statement with an error is left out, so what is checked of the whole could be wrong without it. */
    bool whole = diag->errors == errors && !node->damaged;
    if (declared)
        apply_precedence(checker);
    settle_levels(checker, whole);
    if (whole)
        check_outputs(checker, parts[OPERATION]);
    if (declared)
        check_stages(checker, stencil->stages);

    lower_part(checker, parts[INITIAL], STAGE_INITIAL);
    if (whole) {
        settle_initial(checker);
        check_stages(checker, stencil->initial);
    }
    return diag->errors == errors && !node->damaged ? stencil : NULL;
}
