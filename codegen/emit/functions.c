/* Declares the functions that a kernel calls beyond those of the vector layer. */
#include "codegen/emit/emitter.h"

static gboolean same_call(const void *a, const void *b)
{
    const Expr *first = a, *second = b;
    return strcmp(first->function->name, second->function->name) == 0 &&
           (first->type == TYPE_FLOAT) == (second->type == TYPE_FLOAT);
}

void need_function(Emitter *emitter, const Expr *call)
{
    if (!(call->function->traits & FUNCTION_NATIVE))
        list_place(emitter->calls, call, same_call);
}

/* A list of operands, whose names no user's function can have. */
static const char *operands(Arena *arena, const Function *function, const char *prefix, const char *suffix)
{
    GString *list = arena_string(arena);
    for (int i = 0; i < function->arity; i++)
        list_add(list, ", ", "%spatus_%d%s", prefix, i, suffix);
    return list->str;
}

void emit_users_functions(const Emitter *emitter, Writer *out)
{
    Arena *arena = emitter->arena;
    if (emitter->stencil->functions)
        line(out, "#include \"%s_functions.h\"", interface_prefix(emitter->stencil));
    EACH (const Expr, call, emitter->calls) {
        const Function *function = call->function;
        const char *type = type_name(call->type);
        if (!(function->traits & FUNCTION_USERS))
            continue;
        line(out, "static inline %s %s(%s)", type, function_text(arena, function, call->type == TYPE_FLOAT ? "f" : ""),
             operands(arena, function, arena_printf(arena, "%s ", type), ""));
        line(out, "{");
        line(out, "return (%s)%s(%s);", type, function->name, operands(arena, function, "", ""));
        line(out, "}");
    }
}

/* A user's function may look something up, so it is called only for the lanes that are in use. */
void emit_vector_functions(const Emitter *emitter, Writer *out)
{
    Arena *arena = emitter->arena;
    EACH (const Expr, call, emitter->calls) {
        const Function *function = call->function;
        bool users = function->traits & FUNCTION_USERS;
        const char *vector = call->type == TYPE_FLOAT ? "patus_f" : "patus_d",
                   *suffix = call->type == TYPE_FLOAT ? "f" : "";
        const char *parameters = operands(arena, function, arena_printf(arena, "%s ", vector), "");
        const char *lane = arena_printf(arena, "%s(%s)", function_text(arena, function, suffix),
                                        operands(arena, function, "", "[lane]"));
        if (function->glibc) {
            line(out, "#if PATUS_GLIBC >= %d", function->glibc);
            line(out, "PATUS_FROM_GLIBC(%s, %s, (%s), \"%.*s_%s%s\", patus_0, patus_%d)", vector, function->name,
                 parameters, function->arity, "vv", function->name, suffix, function->arity - 1);
            line(out, "#else");
        }
        if (users)
            line(out, "PATUS_BY_LANE(%s, user_%s, (%s, long count), lane < count ? %s : 0)", vector, function->name,
                 parameters, lane);
        else
            line(out, "PATUS_BY_LANE(%s, %s, (%s), %s)", vector, function->name, parameters, lane);
        if (function->glibc)
            line(out, "#endif");
    }
}
