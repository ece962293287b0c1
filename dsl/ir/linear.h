/* Sums of multiples: what lets the compiler compare bounds and subscripts whose sizes it does not know. */
#pragma once

#include "dsl/ir/expr.h"

enum { LINEAR_TERMS = 12 };

/* constant + the sum of factor * atom. An atom is whatever is not itself such a sum. */
typedef struct {
    double constant;
    int count;
    struct {
        const Expr *atom;
        double factor;
    } terms[LINEAR_TERMS];
} Linear;

/* An expression as such a sum. One with too many terms is a single atom. */
Linear linear_of(const Expr *expr);
/* Adds `factor` times `other`. Returns false, and spoils `sum`, if the terms do not fit. */
bool linear_add(Linear *sum, const Linear *other, double factor);
/* The factor of an atom, or 0. */
double linear_factor(const Linear *sum, const Expr *atom);
/* The sum as a tidy expression. */
const Expr *linear_expr(Pool *pool, const Linear *sum);
/* Whether a - b is the same constant for all sizes, and then which. */
bool linear_distance(const Expr *a, const Expr *b, double *distance);
/* expr + amount, tidied; the amount moves inside `min` and `max`. */
const Expr *linear_shift(Pool *pool, const Expr *expr, double amount);
