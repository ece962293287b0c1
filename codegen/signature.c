#include "codegen/signature.h"

#include <stdlib.h>

const char *level_text(Arena *arena, int level)
{
    return arena_printf(arena, "%s%d", level < 0 ? "m" : "", abs(level));
}

static void add_level(Arena *arena, GPtrArray *slots, SlotKind kind, const Field *field, int level)
{
    const char *name = arena_printf(arena, "%s_%d_%s%s", field->grid->name, field->element, level_text(arena, level),
                                    kind == SLOT_OUT ? "_out" : "");
    APPEND(slots, COPY(arena, (&(Slot){kind, field->grid, field, field->element, level, name})));
}

static void add_grid(const Stencil *stencil, GPtrArray *slots, const Argument *grid)
{
    for (int level = -MAX_LEVELS; level <= MAX_LEVELS; level++)
        for (int element = 0; element < grid->shape.count; element++) {
            const Field *field = field_at(stencil, grid->first + element);
            if (field->used && level >= field->oldest && level <= field->newest)
                add_level(stencil->pool->arena, slots, SLOT_LEVEL, field, level);
        }
}

GPtrArray *original_signature(const Stencil *stencil, bool with_outs)
{
    Arena *arena = stencil->pool->arena;
    GPtrArray *slots = arena_list(arena);
    EACH (const Field, field, stencil->fields)
        if (field->written && with_outs)
            add_level(arena, slots, SLOT_OUT, field, field->newest);
    EACH (const Argument, argument, stencil->arguments) {
        if (argument->kind == ARGUMENT_GRID)
            add_grid(stencil, slots, argument);
        for (int element = 0; argument->kind != ARGUMENT_GRID && element < argument->shape.count; element++) {
            const char *name =
                argument->shape.rank ? arena_printf(arena, "%s_%d", argument->name, element) : argument->name;
            SlotKind kind = argument->kind == ARGUMENT_PARAM ? SLOT_PARAM : SLOT_RESULT;
            APPEND(slots, COPY(arena, (&(Slot){kind, argument, NULL, element, 0, name})));
        }
    }
    EACH (const char, size, stencil->sizes)
        APPEND(slots, COPY(arena, (&(Slot){SLOT_SIZE, .name = size})));
    return slots;
}
