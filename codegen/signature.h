/* The signature that the original PATUS gives a stencil. */
#pragma once

#include "dsl/ir/stencil.h"

typedef enum { SLOT_OUT, SLOT_LEVEL, SLOT_PARAM, SLOT_RESULT, SLOT_SIZE } SlotKind;

typedef struct {
    SlotKind kind;
    const Argument *argument; /* NULL for a size */
    const Field *field;       /* of a level or an `_out` pointer */
    int element, level;
    const char *name; /* such as "U_0_m1"; it may be reserved in C, or not unique */
} Slot;

/* The parameters in order. Fortran, and the initialisation, have no `_out` pointers. */
GPtrArray *original_signature(const Stencil *stencil, bool with_outs);
/* A level as part of a name: "m1", "0", "1". */
const char *level_text(Arena *arena, int level);
