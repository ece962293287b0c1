#include "dsl/check/checker.h"

#include "dsl/suggest.h"

#include <string.h>

void checker_init(Checker *checker, Diagnostics *diag, Stencil *stencil)
{
    Arena *arena = diag->arena;
    *checker = (Checker){diag,
                         arena,
                         stencil->pool,
                         stencil,
                         .declared = arena_list(arena),
                         .functions = arena_list(arena),
                         .reads = arena_list(arena)};
    checker->symbols = arena_own(arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
}

guint scope_open(Checker *checker)
{
    guint outer = checker->scope;
    checker->scope = checker->declared->len;
    return outer;
}

void scope_close(Checker *checker, guint outer)
{
    while (checker->declared->len > checker->scope) {
        const Symbol *symbol = g_ptr_array_steal_index(checker->declared, checker->declared->len - 1);
        g_hash_table_insert(checker->symbols, (void *)symbol->name, symbol->shadowed);
    }
    checker->scope = outer;
}

Symbol *lookup(const Checker *checker, const char *name)
{
    return g_hash_table_lookup(checker->symbols, name);
}

Symbol *declare(Checker *checker, SymbolKind kind, const char *name, Location where, const Shape *shape)
{
    Symbol *symbol = NEW(checker->arena, Symbol);
    *symbol = (Symbol){kind, name, where, shape ? *shape : (Shape){.count = 1}, .shadowed = lookup(checker, name)};
    symbol->values = arena_alloc(checker->arena, symbol->shape.count * sizeof *symbol->values);
    symbol->stages = arena_alloc(checker->arena, symbol->shape.count * sizeof *symbol->stages);

    bool scalar = kind != SYMBOL_GRID && !symbol->shape.rank && checker->context != IN_STRATEGY;
    if (symbol->shadowed && symbol->shadowed->place >= checker->scope) {
        report_error(checker->diag, where, "'%s' is declared twice", name);
        report_note(checker->diag, symbol->shadowed->where, "'%s' is first declared here", name);
        return symbol;
    } else if (scalar && !name[1] && (*name == 't' || axis_named(checker, name) >= 0)) {
        report_error(checker->diag, where, "'%s' is %s; choose another name", name,
                     *name == 't' ? "the time step" : "an axis of this stencil");
    } else if (!g_str_is_ascii(name)) {
        report_error(checker->diag, where, "'%s' is a constant; choose another name", name);
    }
    g_hash_table_insert(checker->symbols, (void *)name, symbol);
    symbol->place = checker->declared->len;
    APPEND(checker->declared, symbol);
    return symbol;
}

Symbol *declare_value(Checker *checker, const char *name, Location where, const Expr *value)
{
    Symbol *symbol = declare(checker, SYMBOL_VALUE, name, where, NULL);
    symbol->values[0] = value;
    return symbol;
}

int axis_named(const Checker *checker, const char *name)
{
    for (int axis = 0; axis < checker->stencil->axes; axis++)
        if (strcmp(name, (char[]){AXIS_NAMES[axis], 0}) == 0 || strcmp(name, (char[]){'x', '0' + axis, 0}) == 0)
            return axis;
    return -1;
}

void report_unknown(Checker *checker, const Node *node)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    EACH (const Symbol, symbol, checker->declared)
        APPEND(names, symbol->name);
    for (int axis = 0; axis < checker->stencil->axes && checker->context != IN_STRATEGY; axis++)
        APPEND(names, arena_printf(checker->arena, "%c", AXIS_NAMES[axis]));
    const char *hint = checker->diag->errors < MAX_DIAGNOSTICS ? suggest_hint(checker->arena, node->text, names) : "";
    report_error(checker->diag, node->name, "unknown name '%s'%s", node->text, hint);
}
