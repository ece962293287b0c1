/* A strategy's loops, and the proof that they visit every point of every step exactly once. */
#include "dsl/check/strategist.h"

#include "dsl/ir/linear.h"

#include <string.h>

/* What a statement has to cover: a tile, from one step to another. */
typedef struct {
    Strategy *strategy;
    const Symbol *tile; /* NULL for the whole domain */
    bool point;
    const Expr *first, *last;
    int loop; /* the innermost one */
} Cover;

static Loop *lower_step(Checker *checker, const Node *node, Cover cover);

static const Expr *step_count(Checker *checker)
{
    return expr_leaf(checker->pool, OP_VARIABLE, TYPE_EXACT, VARIABLE(0, VARIABLE_TIME));
}

static bool equal(const Expr *a, const Expr *b)
{
    double distance;
    return linear_distance(a, b, &distance) && distance == 0;
}

static Loop *loop_new(Checker *checker, LoopKind kind, const Node *node, Strategy *strategy)
{
    Loop *loop = COPY(checker->arena, (&(Loop){kind, node->where, node->text, strategy->names->len, .step = NULL}));
    APPEND(strategy->names, node->text);
    for (int i = 0; i < checker->stencil->axes; i++)
        loop->order[i] = checker->stencil->axes - 1 - i;
    return loop;
}

/* The axes that `order` or `reverse` lists. `order` may name more than the stencil has, so that one strategy serves
 * several ranks; the axes that it leaves out stay outermost. */
static void lower_axes(Checker *checker, const Node *clause, Loop *loop)
{
    int axes = checker->stencil->axes;
    guint listed = 0;
    EACH (const Node, name, CHILD(clause, 0)->children) {
        int axis = axis_named(checker, name->text), at = 0;
        if (axis < 0 && (name->text[1] || !strchr(AXIS_NAMES, *name->text)))
            report_error(checker->diag, name->where, "'%s' is not an axis", name->text);
        else if (axis >= 0 && listed >> axis & 1)
            report_error(checker->diag, name->where, "the axis '%s' is listed twice", name->text);
        if (axis < 0)
            continue;
        listed |= 1u << axis;
        loop->reverse[axis] |= node_is(clause, "reverse");
        while (loop->order[at] != axis)
            at++;
        if (node_is(clause, "order")) {
            memmove(loop->order + at, loop->order + at + 1, (axes - 1 - at) * sizeof *loop->order);
            loop->order[axes - 1] = axis;
        }
    }
}

/* Returns the loop's body, which follows its clauses. */
static const Node *lower_clauses(Checker *checker, const Node *node, Loop *loop)
{
    for (; node->kind == NODE_CLAUSE; node = CHILD(node, 1)) {
        const Node *value = CHILD(node, 0);
        if (node_is(node, "parallel")) {
            loop->parallel = true;
            loop->threads = value ? lower_scalar(checker, value) : NULL;
        } else if (node_is(node, "schedule")) {
            loop->chunk = node_is(value, "default") ? NULL : lower_scalar(checker, value);
        } else if (loop->kind == LOOP_TIME) {
            report_error(checker->diag, node->name, "'%s' applies to a loop over space; steps run in order",
                         node->text);
        } else {
            lower_axes(checker, node, loop);
        }
    }
    loop->where.end = node->where.start;
    return node;
}

static Loop *lower_body(Checker *checker, const Node *body, Loop *loop, Cover cover)
{
    int errors = checker->diag->errors;
    cover.loop = loop->id;
    loop->body = lower_step(checker, body, cover);
    if (!loop->body && errors == checker->diag->errors)
        report_error(checker->diag, loop->where, "this loop never applies the stencil, so it skips points");
    return loop;
}

/* An inner loop stops at the end of the run or of the enclosing steps anyway, so it may say so with `min`. */
static bool reaches(Checker *checker, const Expr *bound, const Expr *last)
{
    if (!expr_calls(bound, "min"))
        return equal(bound, last);
    const Expr *end = step_count(checker);
    return (bound->arg[0] == end && reaches(checker, bound->arg[1], last)) ||
           (bound->arg[1] == end && reaches(checker, bound->arg[0], last));
}

static void check_bound(Checker *checker, const Node *node, const Expr *wanted, bool upper, const Cover *cover)
{
    const Expr *bound = lower_scalar(checker, node);
    double distance;
    if (!bound || (upper ? reaches(checker, bound, wanted) : equal(bound, wanted)))
        return;
    const char *effect = !linear_distance(bound, wanted, &distance) ? "may skip or repeat"
                         : (distance > 0) == upper                  ? "repeats"
                                                                    : "skips";
    bool outermost = cover->first->op == OP_CONSTANT;
    report_error(checker->diag, node->where, "this bound %s steps: the loop must run %s", effect,
                 outermost ? "from 1 to stencil.t_max" : "over one stride of the time loop around it, t .. t + k - 1");
}

static Loop *lower_time_loop(Checker *checker, const Node *node, Cover cover)
{
    Pool *pool = checker->pool;
    Loop *loop = loop_new(checker, LOOP_TIME, node, cover.strategy);
    check_bound(checker, CHILD(CHILD(node, 0), 0), cover.first, false, &cover);
    check_bound(checker, CHILD(CHILD(node, 0), 1), cover.last, true, &cover);
    loop->step = CHILD(node, 1) ? lower_scalar(checker, CHILD(node, 1)) : NULL;
    if (loop->step && loop->step->op == OP_CONSTANT && !(loop->step->value >= 1))
        report_error(checker->diag, CHILD(node, 1)->where, "a time loop's stride must be at least 1");
    loop->step = loop->step ? loop->step : expr_number(pool, 1);
    const Node *body = lower_clauses(checker, CHILD(node, 2), loop);

    cover.first = expr_leaf(pool, OP_VARIABLE, TYPE_EXACT, VARIABLE(loop->id, VARIABLE_TIME));
    cover.last = linear_shift(pool, expr_binary(pool, OP_ADD, cover.first, loop->step), -1);
    declare_value(checker, node->text, node->name, cover.first);
    return lower_body(checker, body, loop, cover);
}

static bool lower_tile_size(Checker *checker, const Node *entry, int axis, void *loop)
{
    const Expr *size = lower_whole(checker, entry);
    if (size && size->op == OP_CONSTANT && !(size->value >= 1))
        return report_error(checker->diag, entry->where, "a subdomain's size must be at least 1, or it skips points");
    ((Loop *)loop)->size[axis] = size && equal(size, domain_length(checker->stencil, axis)) ? NULL : size;
    return size;
}

static const Symbol *find_tile(Checker *checker, const Node *node)
{
    const Symbol *tile = lookup(checker, node->text);
    if (!tile)
        report_unknown(checker, node);
    else if (tile->kind != SYMBOL_TILE)
        report_error(checker->diag, node->name, "'%s' is not a domain or a subdomain", node->text);
    return tile && tile->kind == SYMBOL_TILE ? tile : NULL;
}

static Loop *lower_space_loop(Checker *checker, const Node *node, Cover cover)
{
    const Node *shape = CHILD(node, 0), *sizes = CHILD(node, 1), *time = CHILD(node, 3);
    Loop *loop = loop_new(checker, node_is(shape, "point") ? LOOP_POINTS : LOOP_TILES, node, cover.strategy);
    const Symbol *parent = find_tile(checker, CHILD(node, 2));
    int rank = parent ? parent->shape.length[0] : checker->stencil->axes;
    if (parent && cover.tile && parent != cover.tile)
        report_error(checker->diag, CHILD(node, 2)->where,
                     "this repeats points: it covers all of '%s' for each '%s'; did you mean '%s'?", parent->name,
                     cover.tile->name, cover.tile->name);
    else if (cover.point)
        report_error(checker->diag, shape->where, "a point cannot be cut any further");
    if (!node_is(time, "t"))
        lower(checker, time);

    if (node_is(shape, "subdomain") != (sizes != NULL))
        report_error(checker->diag, node->name, sizes ? "only a subdomain has sizes" : "a subdomain needs its sizes");
    else if (sizes)
        lower_vector(checker, sizes, checker->stencil->axes, false, lower_tile_size, loop);
    else if (node_is(shape, "plane") && rank > 0)
        loop->size[--rank] = expr_number(checker->pool, 1);
    const Node *body = lower_clauses(checker, CHILD(node, 4), loop);
    cover.tile = declare_tile(checker, node->text, node->name, loop->id, rank);
    cover.point = loop->kind == LOOP_POINTS;
    return lower_body(checker, body, loop, cover);
}

static void check_operand(Checker *checker, const Node *access, int level, const Cover *cover)
{
    const Node *sections = access->kind == NODE_ACCESS ? CHILD(access, 0) : NULL;
    if (!sections || COUNT(sections) != 2 || CHILD(access, 1) ||
        COUNT(CHILD(sections, 0)) + COUNT(CHILD(sections, 1)) > 2) {
        report_error(checker->diag, access->where, "the stencil is applied as 'v[p; t+1] = stencil(v[p; t]);'");
        return;
    }
    const Node *point = CHILD(CHILD(sections, 0), 0), *time = CHILD(CHILD(sections, 1), 0);
    if (cover->first->op == OP_CONSTANT) {
        report_error(checker->diag, time->where, "this skips steps: there is no time loop around it");
        return;
    }
    const Expr *step = lower_scalar(checker, time);
    find_tile(checker, access);
    if (!cover->point || point->kind != NODE_NAME || lookup(checker, point->text) != cover->tile)
        report_error(checker->diag, point->where, "this skips points: it must be the variable of a 'for point' loop");
    else if (!equal(cover->first, cover->last))
        report_error(checker->diag, time->where, "this skips steps: the innermost time loop must take them one by one");
    else if (step && !equal(step, linear_shift(checker->pool, cover->first, level)))
        report_error(checker->diag, time->where,
                     "this skips or repeats steps: it must be the innermost time variable%s", level ? " plus 1" : "");
}

static Loop *lower_application(Checker *checker, const Node *node, Cover cover)
{
    const Node *call = CHILD(node, 1);
    int errors = checker->diag->errors;
    bool applies =
        node_is(node, "=") && call->kind == NODE_CALL && node_is(call, "stencil") && COUNT(CHILD(call, 0)) == 1;
    check_operand(checker, applies ? CHILD(node, 0) : node, 1, &cover);
    if (errors == checker->diag->errors)
        check_operand(checker, CHILD(CHILD(call, 0), 0), 0, &cover);
    return loop_new(checker, LOOP_APPLY, node, cover.strategy);
}

static void declare_local(Checker *checker, const Node *node, const Cover *cover)
{
    const Expr *value = CHILD(node, 2) ? lower_scalar(checker, CHILD(node, 2)) : expr_number(checker->pool, 0);
    Symbol *local = declare(checker, SYMBOL_LOCAL, node->text, node->name, NULL);
    local->values[0] = value;
    local->broken = !value;
    local->loop = cover->loop;
}

static void assign_local(Checker *checker, const Node *node, const Cover *cover)
{
    const Node *target = CHILD(node, 0);
    Symbol *local = lookup(checker, target->text);
    if (!local) {
        report_unknown(checker, target);
    } else if (local->kind != SYMBOL_LOCAL || local->loop != cover->loop) {
        report_error(checker->diag, target->where, "only an 'int' declared in the same loop can be assigned");
    } else {
        checker->component = 0;
        const Expr *value = lower_update(checker, node, local->values[0]);
        local->broken |= !value;
        local->values[0] = value ? expr_floor(checker->pool, value) : NULL;
    }
}

/* Locals are expressions, so one that the branches assign becomes a choice between their values. */
static Loop *lower_if(Checker *checker, const Node *node, Cover cover)
{
    Loop *branch = loop_new(checker, LOOP_BRANCH, node, cover.strategy);
    checker->component = 0;
    const Expr *condition = branch->condition = lower(checker, CHILD(node, 0));
    if (!condition || condition->op == OP_CONSTANT)
        return lower_step(checker, CHILD(node, !condition || condition->value ? 1 : 2), cover);
    guint count = checker->declared->len;
    g_autofree const Expr **other = g_new0(const Expr *, count);
    for (int arm = 0; arm < 3; arm++) {
        for (guint i = 0; i < count; i++) {
            const Expr **value = ((Symbol *)AT(checker->declared, i))->values, *now = *value;
            if (arm == 1)
                *value = other[i];
            else if (arm == 2 && now && other[i])
                *value = expr_ternary(checker->pool, OP_SELECT, condition, other[i], now);
            other[i] = now;
        }
        if (arm < 2)
            *(arm ? &branch->otherwise : &branch->body) = lower_step(checker, CHILD(node, 1 + arm), cover);
    }
    if (!branch->body != !branch->otherwise)
        report_error(checker->diag, CHILD(node, 0)->where, "this skips points: only one branch applies the stencil");
    return branch->body ? branch : branch->otherwise;
}

static void lower_require(Checker *checker, const Node *node, Strategy *strategy)
{
    checker->width = 0;
    for (checker->component = 0; checker->component < MAX(checker->width, 1); checker->component++) {
        const Expr *condition = lower(checker, CHILD(node, 0));
        if (condition && condition->rate > RATE_CALL)
            report_error(checker->diag, node->where, "'require' may use only parameters and the domain's sizes");
        else if (condition)
            APPEND(strategy->constraints, condition);
    }
}

static Loop *lower_block(Checker *checker, const Node *list, Cover cover)
{
    Loop *first = NULL;
    EACH (const Node, node, list->children) {
        Loop *loop = lower_step(checker, node, cover);
        if (loop && first) {
            report_error(checker->diag, loop->where, "this repeats points: a block applies the stencil once");
            report_note(checker->diag, first->where, "it is already applied here");
        }
        first = first ? first : loop;
    }
    return first;
}

/* Returns the loop nest of a statement, or NULL if it has none. */
static Loop *lower_step(Checker *checker, const Node *node, Cover cover)
{
    if (!node)
        return NULL;
    if (node->kind == NODE_LOCAL) {
        declare_local(checker, node, &cover);
        return NULL;
    }
    Loop *loop = NULL;
    guint outer = scope_open(checker);
    switch (node->kind) {
    case NODE_LIST: loop = lower_block(checker, node, cover); break;
    case NODE_TIME_LOOP: loop = lower_time_loop(checker, node, cover); break;
    case NODE_SPACE_LOOP: loop = lower_space_loop(checker, node, cover); break;
    case NODE_IF: loop = lower_if(checker, node, cover); break;
    case NODE_REQUIRE: lower_require(checker, node, cover.strategy); break;
    default:
        if (CHILD(node, 0)->kind == NODE_NAME)
            assign_local(checker, node, &cover);
        else
            loop = lower_application(checker, node, cover);
    }
    scope_close(checker, outer);
    return loop;
}

Strategy *check_strategy(Diagnostics *diag, const Source *source, Stencil *stencil)
{
    int errors = diag->errors;
    Arena *arena = diag->arena;
    const Node *node = parse_strategy(diag, source);
    if (!node)
        return NULL;
    Checker *checker = NEW(arena, Checker);
    checker_init(checker, diag, stencil);
    checker->context = IN_STRATEGY;
    checker->property = lower_property;
    Strategy *strategy = NEW(arena, Strategy);
    *strategy = (Strategy){node->text, node->where, arena_list(arena), arena_list(arena), arena_list(arena), NULL};
    APPEND(strategy->names, "run");

    /* A parameter's values see the stencil's own step count; a loop sees the steps up to the next convergence test. */
    Symbol *whole = declare_tile(checker, "stencil", node->name, 0, stencil->axes);
    whole->values[0] = stencil->steps;
    EACH (const Node, parameter, CHILD(node, 0)->children)
        declare_parameter(checker, strategy, parameter);
    whole->values[0] = step_count(checker);

    Cover cover = {strategy, .first = expr_number(checker->pool, 1), .last = step_count(checker)};
    strategy->root = lower_step(checker, CHILD(node, 1), cover);
    if (!strategy->root && errors == diag->errors)
        report_error(diag, node->name, "this strategy never applies the stencil, so it skips all points");
    return errors == diag->errors ? strategy : NULL;
}
