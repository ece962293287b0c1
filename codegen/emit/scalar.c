#include "codegen/emit/emitter.h"

#include "dsl/ir/print.h"

#include <math.h>

enum { LONGEST_INLINE = 72 };

int list_place(GPtrArray *list, const void *item, GEqualFunc same)
{
    guint place;
    if (g_ptr_array_find_with_equal_func(list, item, same, &place))
        return (int)place;
    APPEND(list, item);
    return (int)list->len - 1;
}

Scalars scalars_new(Emitter *emitter, Writer *out)
{
    return (Scalars){emitter, out, arena_map(emitter->arena)};
}

const char *literal_text(Arena *arena, Type type, double value)
{
    if (!isfinite(value))
        return arena_printf(arena, "(%s(%s)%s)", value < 0 ? "-" : "", type_name(type),
                            isnan(value) ? "NAN" : "INFINITY");
    const char *digits = number_text(arena, type, value);
    const char *text =
        arena_printf(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", type == TYPE_FLOAT ? "f" : "");
    return signbit(value) ? arena_printf(arena, "(%s)", text) : text;
}

const char *function_text(Arena *arena, const Function *function, const char *suffix)
{
    if (function->traits & FUNCTION_USERS)
        return arena_printf(arena, "patus_user%s_%s", suffix, function->name);
    return arena_printf(arena, "%s%s%s", function->traits & FUNCTION_OURS ? "patus_" : "", function->name, suffix);
}

const char *scalar_variable(Scalars *scalars, const Expr *expr, const char *name, const char *value)
{
    name = name ? name : arena_printf(scalars->emitter->arena, "s%d", scalars->count++);
    line(scalars->out, "const %s %s = %s;", expr->condition ? "bool" : type_name(expr->type), name, value);
    g_hash_table_insert(scalars->texts, (void *)expr, (void *)name);
    return name;
}

static const char *leaf_text(Scalars *scalars, const Expr *leaf)
{
    const Stencil *stencil = scalars->emitter->stencil;
    Arena *arena = scalars->emitter->arena;
    const char *type = type_name(leaf->type);
    switch (leaf->op) {
    case OP_CONSTANT: return literal_text(arena, leaf->type, leaf->value);
    case OP_SIZE:
        return scalar_variable(scalars, leaf,
                               arena_printf(arena, "size_of_%s", (char *)AT(stencil->sizes, leaf->index)),
                               arena_printf(arena, "sizes[%d]", leaf->index));
    case OP_PARAM:
        return scalar_variable(scalars, leaf,
                               arena_printf(arena, "p%d_%s", leaf->index, param_at(stencil, leaf->index)->name),
                               arena_printf(arena, "(%s)params[%d]", type, leaf->index));
    case OP_RESULT: return arena_printf(arena, "(%s)results[%d]", type, leaf->index);
    case OP_STEP: return "step";
    case OP_COORDINATE: return arena_printf(arena, "(double)%c", AXIS_NAMES[leaf->index]);
    default: return scalars->leaf(scalars, leaf);
    }
}

static const char *operation_text(Scalars *scalars, const Expr *expr)
{
    Arena *arena = scalars->emitter->arena;
    const char *operand[MAX_OPERANDS] = {"", "", ""}, *suffix = expr->type == TYPE_FLOAT ? "f" : "";
    GString *all = arena_string(arena);
    for (int i = 0; i < expr->arity; i++)
        list_add(all, ", ", "%s", operand[i] = g_hash_table_lookup(scalars->texts, expr->arg[i]));
    if (expr->op == OP_MULTIPLY && scalars->on_device)
        return arena_printf(arena, "patus_times%s(%s)", suffix, all->str);
    switch (expr->op) {
    case OP_CAST:
        return expr->condition || (expr->type == TYPE_FLOAT) == (expr->arg[0]->type == TYPE_FLOAT)
                   ? operand[0]
                   : arena_printf(arena, "((%s)%s)", type_name(expr->type), operand[0]);
    case OP_NEGATE:
    case OP_NOT: return arena_printf(arena, "(%s%s)", op_symbol(expr->op), operand[0]);
    case OP_FMA: return arena_printf(arena, "fma%s(%s)", suffix, all->str);
    case OP_SELECT: return arena_printf(arena, "(%s ? %s : %s)", operand[0], operand[1], operand[2]);
    case OP_CALL:
        if (expr->function->traits & FUNCTION_USERS)
            need_function(scalars->emitter, expr);
        return arena_printf(arena, "%s(%s)", function_text(arena, expr->function, suffix), all->str);
    default: return arena_printf(arena, "(%s %s %s)", operand[0], op_symbol(expr->op), operand[1]);
    }
}

/* Only an operation's own parentheses enclose all of its text. */
static const char *bare(Arena *arena, const char *text)
{
    int depth = 0, length = strlen(text);
    for (int i = 0; i < length - 1; i++)
        if ((depth += (text[i] == '(') - (text[i] == ')')) == 0)
            return text;
    return length > 2 ? arena_printf(arena, "%.*s", length - 2, text + 1) : text;
}

const char *scalar_text(Scalars *scalars, const Expr *expr)
{
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    walk_unknown(expr, scalars->texts, order);
    EACH (const Expr, node, order) {
        const char *text = node->arity ? operation_text(scalars, node) : leaf_text(scalars, node);
        if (strlen(text) > LONGEST_INLINE)
            scalar_variable(scalars, node, NULL, bare(scalars->emitter->arena, text));
        else
            g_hash_table_insert(scalars->texts, (void *)node, (void *)text);
    }
    return g_hash_table_lookup(scalars->texts, expr);
}

const char *scalar_statement(Scalars *scalars, const Expr *expr)
{
    return bare(scalars->emitter->arena, scalar_text(scalars, expr));
}
