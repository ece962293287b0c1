#include "dsl/ir/stencil.h"

#include "dsl/ir/linear.h"

#include <string.h>

Field *field_at(const Stencil *stencil, int index)
{
    return AT(stencil->fields, index);
}

int field_levels(const Field *field)
{
    return field->used ? field->newest - field->oldest + 1 : 0;
}

bool field_rotates(const Field *field)
{
    return field->written && field_levels(field) > 1;
}

int buffer_of(const Stencil *stencil, const Cell *cell)
{
    const Field *field = field_at(stencil, cell->field);
    return field->first_buffer + cell->level - field->oldest;
}

const Expr *field_load(const Stencil *stencil, int field, int level)
{
    return expr_load(stencil->pool, field_at(stencil, field)->grid->type, &(Cell){.field = field, .level = level});
}

bool grid_is_used(const Stencil *stencil, const Argument *grid)
{
    for (int element = 0; element < grid->shape.count; element++)
        if (field_at(stencil, grid->first + element)->used)
            return true;
    return false;
}

const Argument *param_at(const Stencil *stencil, int index)
{
    EACH (const Argument, param, stencil->params)
        if (index < param->first + param->shape.count)
            return param;
    g_assert_not_reached();
}

const Argument *argument_named(const Stencil *stencil, const char *name)
{
    EACH (const Argument, argument, stencil->arguments)
        if (strcmp(argument->name, name) == 0)
            return argument;
    return NULL;
}

const char *element_text(Arena *arena, const Shape *shape, int element, const char *separator)
{
    const char *text = "";
    for (int i = shape->rank; i-- > 0; element /= shape->length[i])
        text = arena_printf(arena, "%d%s%s", shape->low[i] + element % shape->length[i], *text ? separator : "", text);
    return text;
}

const Expr *domain_length(const Stencil *stencil, int axis)
{
    const Expr *span = expr_binary(stencil->pool, OP_SUBTRACT, stencil->domain.high[axis], stencil->domain.low[axis]);
    return linear_shift(stencil->pool, span, 1);
}

Stage *stage_new(Arena *arena, StageKind kind, Location where, const Region *region)
{
    Stage stage = {kind, where, *region, arena_list(arena), arena_list(arena), arena_list(arena), arena_map(arena),
                   NULL};
    return COPY(arena, &stage);
}

Location stage_origin(const Stage *stage, const Expr *load)
{
    const Location *where = g_hash_table_lookup(stage->origins, load);
    return where ? *where : stage->where;
}

Effect *effect_on(const GPtrArray *effects, const Expr *cell)
{
    EACH (Effect, effect, effects)
        if (effect->cell == cell)
            return effect;
    return NULL;
}

GPtrArray *effect_values(const GPtrArray *effects)
{
    GPtrArray *values = g_ptr_array_new();
    EACH (const Effect, effect, effects)
        APPEND(values, effect->value);
    return values;
}

GPtrArray *effect_nodes(const GPtrArray *effects)
{
    g_autoptr(GPtrArray) values = effect_values(effects);
    return walk_nodes(values);
}

void drop_idle_stores(GPtrArray *effects)
{
    for (guint i = effects->len; i-- > 0;) {
        const Effect *effect = AT(effects, i);
        if (effect->value == effect->cell)
            g_ptr_array_remove_index(effects, i);
    }
}

GPtrArray *effects_rewrite(const GPtrArray *effects, Rewriter *rewriter)
{
    Arena *arena = rewriter->pool->arena;
    GPtrArray *rewritten = arena_list(arena);
    EACH (const Effect, effect, effects) {
        Effect *copy = COPY(arena, effect);
        copy->value = rewrite(rewriter, effect->value);
        APPEND(rewritten, copy);
    }
    return rewritten;
}
