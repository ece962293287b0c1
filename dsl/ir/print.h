/* Expressions and cells as a user would write them. */
#pragma once

#include "dsl/ir/stencil.h"

/* An expression in the stencil language; one that is too long to read ends in "...". */
const char *expr_text(const Stencil *stencil, const Expr *expr);
/* A region, such as "(1 .. nx, 0 .. ny + 1)". */
const char *region_text(const Stencil *stencil, const Region *region);
/* A field, such as "v" or "v[2]". */
const char *field_text(const Stencil *stencil, const Field *field);
/* The param with an OP_PARAM's index, such as "k" or "c[1]". */
const char *param_text(const Stencil *stencil, int index);
/* The shortest decimal that reads back as the same float or double, in any locale. */
const char *number_text(Arena *arena, Type type, double value);
/* The symbol of a binary operation, which is the same in C. */
const char *op_symbol(Op op);
