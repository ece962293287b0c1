/* Statements, and how they group into stages. */
#include "dsl/check/checker.h"

#include "dsl/suggest.h"

static void end_stage(Checker *checker)
{
    Stage *stage = checker->stage;
    checker->stage = NULL;
    if (!stage || !stage->effects->len)
        return;
    if (checker->stages->len == MAX_STAGES) {
        report_error(checker->diag, stage->where, "this is past the limit of %d stages", MAX_STAGES);
        return;
    }
    /* A load is traced to its first mention in this stage or, through a local, to its last one before. */
    EACH (Read, read, checker->reads)
        if (read->stage < (int)checker->stages->len)
            g_hash_table_insert(stage->origins, (void *)read->load, &read->where);
    for (guint i = checker->reads->len; i-- > 0;) {
        Read *read = AT(checker->reads, i);
        if (read->stage == (int)checker->stages->len)
            g_hash_table_insert(stage->origins, (void *)read->load, &read->where);
    }
    APPEND(checker->stages, stage);
}

/* Statements of an operation that cover the domain share a stage; any other has its own. */
static void begin_stage(Checker *checker, StageKind kind, const Node *node, const Region *region)
{
    if (kind != STAGE_OPERATION)
        end_stage(checker);
    if (!checker->stage)
        checker->stage = stage_new(checker->arena, kind, node->where, region);
}

static void remember_statement(Checker *checker, const Node *node)
{
    APPEND(checker->stage->statements, location_text(checker->arena, node->where));
}

static bool target_region(Checker *checker, const Node *target, Cell *cell, StageKind *kind, Region *region)
{
    const Stencil *stencil = checker->stencil;
    const Argument *grid = field_at(stencil, cell->field)->grid;
    if (grid->constant && *kind != STAGE_INITIAL)
        return report_error(checker->diag, target->where, "'%s' is const, so only 'initial' may write it", grid->name);
    *region = *kind == STAGE_INITIAL ? grid->extents : stencil->domain;
    for (int axis = 0; axis < stencil->axes; axis++) {
        if (cell->offset[axis])
            return report_error(checker->diag, CHILD(CHILD(CHILD(target, 0), 0), axis)->where,
                                "a target's subscript is '%c' itself or a fixed coordinate; shift the reads instead",
                                AXIS_NAMES[axis]);
        if (cell->fixed[axis]) {
            region->low[axis] = region->high[axis] = cell->fixed[axis];
            *kind = *kind == STAGE_OPERATION ? STAGE_SOURCE : *kind;
        }
        cell->fixed[axis] = NULL;
    }
    return true;
}

static void assign_cell(Checker *checker, const Symbol *symbol, const Node *node, StageKind kind)
{
    const Node *target = CHILD(node, 0);
    Pool *pool = checker->pool;
    Cell cell;
    Region region;
    if (!lower_cell(checker, symbol, target, &cell) || !target_region(checker, target, &cell, &kind, &region)) {
        lower(checker, CHILD(node, 1));
        return;
    }
    begin_stage(checker, kind, node, &region);
    Stage *stage = checker->stage;
    const Expr *load = field_load(checker->stencil, cell.field, cell.level);
    Effect *effect = effect_on(stage->effects, load);
    const Expr *old = effect ? effect->value : load;
    if (!node_is(node, "=") && kind != STAGE_SOURCE)
        read_cell(checker, cell, target->where);
    const Expr *condition = lower_conditions(checker, CHILD(target, 1)), *value = lower_update(checker, node, old);
    if (condition && value) {
        if (!effect)
            APPEND(stage->effects, effect = NEW(checker->arena, Effect));
        value = expr_ternary(pool, OP_SELECT, condition, expr_cast(pool, load->type, value), old);
        *effect = (Effect){load, -1, value, target->where};
        stage->condition = condition;
        field_at(checker->stencil, cell.field)->written |= kind != STAGE_INITIAL;
        remember_statement(checker, node);
    }
    if (kind != STAGE_OPERATION)
        end_stage(checker);
}

static void assign_result(Checker *checker, Argument *result, const Node *node, StageKind kind)
{
    const Node *call = CHILD(node, 1);
    Reducer reducer = node_is(call, "sum") ? REDUCE_SUM : node_is(call, "min") ? REDUCE_MIN : REDUCE_MAX;
    bool again = result->assigned;
    result->assigned = true;
    if (kind != STAGE_OPERATION) {
        report_error(checker->diag, node->where, "a result is assigned in the operation only");
    } else if (CHILD(node, 0)->kind != NODE_NAME || !node_is(node, "=") || call->kind != NODE_CALL ||
               COUNT(CHILD(call, 0)) != 1 || (reducer == REDUCE_MAX && !node_is(call, "max"))) {
        report_error(checker->diag, node->where, "a result is assigned as '%s = sum(e);', or with min or max",
                     result->name);
    } else if (again) {
        report_error(checker->diag, node->where, "the result '%s' is assigned twice", result->name);
    } else {
        begin_stage(checker, kind, node, &checker->stencil->domain);
        const Expr *value = lower(checker, CHILD(call, 0));
        if (!value)
            return;
        result->reducer = reducer;
        value = expr_cast(checker->pool, TYPE_DOUBLE, expr_as_number(checker->pool, value));
        APPEND(checker->stage->effects, COPY(checker->arena, (&(Effect){NULL, result->index, value, node->where})));
        remember_statement(checker, node);
    }
}

static void assign_local(Checker *checker, Symbol *local, const Node *node)
{
    const Node *target = CHILD(node, 0);
    bool subscripted = target->kind == NODE_ACCESS;
    if (subscripted && (CHILD(target, 1) || COUNT(CHILD(target, 0)) > 1)) {
        report_error(checker->diag, target->where, "'%s' is not a grid", local->name);
        return;
    }
    int element =
        local->broken ? -1 : lower_element(checker, local, target, subscripted ? CHILD(CHILD(target, 0), 0) : NULL);
    if (element < 0)
        return;
    const Expr *old = node_is(node, "=") ? NULL : symbol_value(checker, local, element, target);
    const Expr *value = lower_update(checker, node, old);
    local->broken = !value;
    local->values[element] = value ? expr_cast(checker->pool, local->type, value) : NULL;
    local->stages[element] = checker->stages->len;
}

static void declare_local(Checker *checker, const Node *node)
{
    Shape shape;
    Type type = lower_type(CHILD(node, 0));
    bool sound = lower_shape(checker, CHILD(node, 1), &shape) && spend_terms(checker, node, shape.count);
    const Expr **values = arena_alloc(checker->arena, shape.count * sizeof *values);
    sound = sound && (!CHILD(node, 2) || lower_initialiser(checker, CHILD(node, 2), &shape, type, values));
    Symbol *local = declare(checker, SYMBOL_LOCAL, node->text, node->name, &shape);
    local->type = type;
    local->values = values;
    local->broken = !sound;
    for (int element = 0; element < shape.count; element++)
        local->stages[element] = checker->stages->len;
}

static void lower_assignment(Checker *checker, const Node *node, StageKind kind)
{
    const Node *target = CHILD(node, 0);
    Symbol *symbol = lookup(checker, target->text);
    if (!symbol)
        report_unknown(checker, target);
    else if (symbol->kind == SYMBOL_RESULT)
        assign_result(checker, symbol->argument, node, kind);
    else if (symbol->kind == SYMBOL_LOCAL)
        assign_local(checker, symbol, node);
    else if (symbol->kind != SYMBOL_GRID)
        report_error(checker->diag, target->where, "'%s' is an input, so it cannot be assigned", target->text);
    else if (target->kind != NODE_ACCESS)
        report_error(checker->diag, target->where, "'%s' is a grid, so it needs subscripts", target->text);
    else
        assign_cell(checker, symbol, node, kind);
}

static bool is_keyword(Checker *checker, const Node *node, const char *keyword, bool allowed, const char *place)
{
    if (!node_is(node, keyword))
        return report_error(checker->diag, node->name, "'%s' does not start a statement%s", node->text,
                            suggest_hint_among(checker->arena, node->text, "sequence periodic float double"));
    return allowed || report_error(checker->diag, node->name, "'%s' belongs in '%s'", keyword, place);
}

static void lower_periodic(Checker *checker, const Node *axes)
{
    EACH (const Node, name, axes->children) {
        int axis = axis_named(checker, name->text);
        if (axis < 0)
            report_error(checker->diag, name->where, "'%s' is not an axis of this stencil", name->text);
        else
            checker->stencil->periodic[axis] = true;
    }
}

void lower_stages(Checker *checker, const Node *statements, StageKind kind)
{
    guint outer = scope_open(checker);
    end_stage(checker);
    EACH (const Node, node, statements->children) {
        if (node->kind == NODE_ASSIGN) {
            lower_assignment(checker, node, kind);
        } else if (node->kind == NODE_LOCAL) {
            declare_local(checker, node);
        } else if (node->kind == NODE_PERIODIC) {
            if (is_keyword(checker, node, "periodic", kind == STAGE_RULE, "boundaries"))
                lower_periodic(checker, CHILD(node, 0));
        } else if (is_keyword(checker, node, "sequence", kind == STAGE_OPERATION, "operation")) {
            EACH (const Node, part, CHILD(node, 0)->children)
                lower_stages(checker, part, kind);
        }
    }
    end_stage(checker);
    scope_close(checker, outer);
}
