#include "dsl/ir/print.h"

#include <math.h>

enum { LONGEST = 300, DEEPEST = 100 };

static const struct {
    const char *symbol;
    int precedence;
} operators[OP_NOT + 1] = {
    [OP_OR] = {"||", 2},      [OP_AND] = {"&&", 3},       [OP_LESS] = {"<", 4},   [OP_LESS_EQUAL] = {"<=", 4},
    [OP_EQUAL] = {"==", 4},   [OP_NOT_EQUAL] = {"!=", 4}, [OP_ADD] = {"+", 5},    [OP_SUBTRACT] = {"-", 5},
    [OP_MULTIPLY] = {"*", 6}, [OP_DIVIDE] = {"/", 6},     [OP_NEGATE] = {"-", 7}, [OP_NOT] = {"!", 7},
    [OP_SELECT] = {"?", 1},
};

const char *op_symbol(Op op)
{
    return operators[op].symbol;
}

const char *number_text(Arena *arena, Type type, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE], format[8];
    for (int digits = value == floor(value) && fabs(value) < 1e15 ? 15 : 1; digits <= 17; digits++) {
        g_snprintf(format, sizeof format, "%%.%dg", digits);
        double back = g_ascii_strtod(g_ascii_formatd(text, sizeof text, format, value), NULL);
        if ((type == TYPE_FLOAT ? (float)back : back) == value)
            break;
    }
    return arena_printf(arena, "%s", text);
}

static const char *subscripted(Arena *arena, const Argument *array, int element)
{
    if (!array->shape.rank)
        return array->name;
    return arena_printf(arena, "%s[%s]", array->name, element_text(arena, &array->shape, element, ","));
}

const char *field_text(const Stencil *stencil, const Field *field)
{
    return subscripted(stencil->pool->arena, field->grid, field->element);
}

const char *param_text(const Stencil *stencil, int index)
{
    const Argument *param = param_at(stencil, index);
    return subscripted(stencil->pool->arena, param, index - param->first);
}

static void print_offset(GString *out, char name, int offset)
{
    g_string_append_c(out, name);
    if (offset)
        g_string_append_printf(out, "%+d", offset);
}

static void print_cell(const Stencil *stencil, GString *out, const Cell *cell)
{
    const Field *field = field_at(stencil, cell->field);
    g_string_append_printf(out, "%s[", field->grid->name);
    for (int axis = 0; axis < stencil->axes; axis++) {
        g_string_append(out, axis ? ", " : "");
        if (cell->fixed[axis])
            g_string_append(out, expr_text(stencil, cell->fixed[axis]));
        else
            print_offset(out, AXIS_NAMES[axis], cell->offset[axis]);
    }
    if (!field->grid->constant) {
        g_string_append(out, "; ");
        print_offset(out, 't', cell->level);
    }
    if (field->grid->shape.rank)
        g_string_append_printf(out, "; %s",
                               element_text(stencil->pool->arena, &field->grid->shape, field->element, ", "));
    g_string_append_c(out, ']');
}

static void print_leaf(const Stencil *stencil, GString *out, const Expr *leaf)
{
    Arena *arena = stencil->pool->arena;
    switch (leaf->op) {
    case OP_CONSTANT: g_string_append(out, number_text(arena, leaf->type, leaf->value)); break;
    case OP_SIZE: g_string_append(out, AT(stencil->sizes, leaf->index)); break;
    case OP_RESULT: g_string_append(out, ((const Argument *)AT(stencil->results, leaf->index))->name); break;
    case OP_COORDINATE: g_string_append_c(out, AXIS_NAMES[leaf->index]); break;
    case OP_LOAD: print_cell(stencil, out, &leaf->cell); break;
    case OP_PARAM: g_string_append(out, param_text(stencil, leaf->index)); break;
    default: g_string_append_c(out, 't');
    }
}

static void print(const Stencil *stencil, GString *out, const Expr *expr, int around, int depth)
{
    while (expr->op == OP_CAST)
        expr = expr->arg[0];
    int precedence = operators[expr->op].precedence;
    if (out->len > LONGEST || depth > DEEPEST) {
        g_string_append(out, g_str_has_suffix(out->str, "...") ? "" : "...");
    } else if (!expr->arity) {
        print_leaf(stencil, out, expr);
    } else if (!precedence) {
        g_string_append_printf(out, "%s(", expr->op == OP_FMA ? "fma" : expr->function->name);
        for (int i = 0; i < expr->arity; i++) {
            print(stencil, out, expr->arg[i], 0, depth + 1);
            g_string_append(out, i + 1 < expr->arity ? ", " : ")");
        }
    } else {
        bool constant_last = expr->op == OP_ADD && expr->arg[0]->op == OP_CONSTANT;
        g_string_append(out, precedence < around ? "(" : "");
        g_string_append(out, expr->arity == 1 ? op_symbol(expr->op) : "");
        for (int i = 0; i < expr->arity; i++) {
            if (i)
                g_string_append_printf(out, " %s ", i == 1 ? op_symbol(expr->op) : ":");
            print(stencil, out, expr->arg[i ^ constant_last], precedence + (i || expr->arity != 2), depth + 1);
        }
        g_string_append(out, precedence < around ? ")" : "");
    }
}

const char *expr_text(const Stencil *stencil, const Expr *expr)
{
    GString *out = arena_string(stencil->pool->arena);
    print(stencil, out, expr, 0, 0);
    return out->str;
}

const char *region_text(const Stencil *stencil, const Region *region)
{
    GString *out = arena_string(stencil->pool->arena);
    for (int axis = 0; axis < stencil->axes; axis++)
        g_string_append_printf(out, "%s%s .. %s", axis ? ", " : "(", expr_text(stencil, region->low[axis]),
                               expr_text(stencil, region->high[axis]));
    return g_string_append_c(out, ')')->str;
}
