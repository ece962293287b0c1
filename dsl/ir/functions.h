/* The functions that a stencil may call. */
#pragma once

#include "dsl/arena.h"

typedef enum {
    FUNCTION_JUMPS = 1,   /* not continuous: a rounding error in an operand can change the result by a lot */
    FUNCTION_INTEGER = 2, /* the result is a whole number */
    FUNCTION_CLOSED = 4,  /* whole operands give a whole result */
    FUNCTION_NATIVE = 8,  /* the vector layer has it */
    FUNCTION_OURS = 16,   /* not in math.h: the runtime has it, with the prefix `patus_` */
    FUNCTION_USERS = 32,  /* from --include */
} FunctionTrait;

typedef struct {
    const char *name;
    int arity;
    int traits;
    int glibc; /* the minor version of glibc that first has a vector form, or 0 */
    union {
        double (*one)(double);
        double (*two)(double, double);
        double (*three)(double, double, double);
    } evaluate;
} Function;

/* The built-in function of this name, with or without C's `f`, or NULL. */
const Function *function_named(const char *name);
/* Adds the names of all built-in functions to a list. */
void function_names(GPtrArray *names);
/* The value of a built-in function. */
double function_evaluate(const Function *function, const double *operands);
