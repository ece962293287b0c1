#include "dsl/ir/functions.h"

#include <math.h>
#include <string.h>

static double minimum(double a, double b)
{
    return a < b || isnan(a) ? a : b;
}

static double maximum(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

static double modulo(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double scale(double a, double exponent)
{
    return ldexp(a, (int)fmax(-1e5, fmin(exponent, 1e5)));
}

enum {
    ROUNDS = FUNCTION_JUMPS | FUNCTION_INTEGER,
    CHOOSES = FUNCTION_CLOSED | FUNCTION_NATIVE,
    DIVIDES = FUNCTION_JUMPS | FUNCTION_CLOSED,
};

// clang-format off
#define ONE(name, traits, glibc) {#name, 1, traits, glibc, {.one = (name)}}
#define TWO(name, traits, glibc) {#name, 2, traits, glibc, {.two = (name)}}

static const Function functions[] = {
    ONE(sin, 0, 22),   ONE(cos, 0, 22),   ONE(exp, 0, 22),   ONE(log, 0, 22),    TWO(pow, 0, 22),
    ONE(tan, 0, 35),   ONE(asin, 0, 35),  ONE(acos, 0, 35),  ONE(atan, 0, 35),   TWO(atan2, 0, 35),
    ONE(sinh, 0, 35),  ONE(cosh, 0, 35),  ONE(tanh, 0, 35),  TWO(hypot, 0, 35),  ONE(cbrt, 0, 35),
    ONE(asinh, 0, 35), ONE(acosh, 0, 35), ONE(atanh, 0, 35), ONE(erf, 0, 35),    ONE(erfc, 0, 35),
    ONE(exp2, 0, 35),  ONE(exp10, 0, 35), ONE(expm1, 0, 35), ONE(log2, 0, 35),   ONE(log10, 0, 35),
    ONE(log1p, 0, 35), ONE(lgamma, 0, 0), ONE(tgamma, 0, 0), TWO(fdim, 0, 0),    TWO(nextafter, 0, 0),
    ONE(j0, 0, 0),     ONE(j1, 0, 0),     ONE(y0, 0, 0),     ONE(y1, 0, 0),
    ONE(sqrt, FUNCTION_NATIVE, 0),           ONE(fabs, CHOOSES, 0),
    TWO(fmin, CHOOSES, 0),                   TWO(fmax, CHOOSES, 0),
    ONE(floor, ROUNDS | FUNCTION_NATIVE, 0), ONE(ceil, ROUNDS | FUNCTION_NATIVE, 0),
    ONE(trunc, ROUNDS | FUNCTION_NATIVE, 0), ONE(round, ROUNDS | FUNCTION_NATIVE, 0),
    ONE(rint, ROUNDS, 0),                    ONE(nearbyint, ROUNDS, 0),
    ONE(logb, FUNCTION_JUMPS, 0),            TWO(copysign, FUNCTION_JUMPS | FUNCTION_NATIVE, 0),
    TWO(fmod, DIVIDES, 0),                   TWO(remainder, DIVIDES, 0),
    {"fma", 3, 0, 0, {.three = fma}},
    {"ldexp", 2, FUNCTION_JUMPS, 0, {.two = scale}},
    {"min", 2, CHOOSES | FUNCTION_OURS, 0, {.two = minimum}},
    {"max", 2, CHOOSES | FUNCTION_OURS, 0, {.two = maximum}},
    {"mod", 2, DIVIDES | FUNCTION_OURS, 0, {.two = modulo}},
};
// clang-format on

const Function *function_named(const char *name)
{
    if (strcmp(name, "abs") == 0)
        name = "fabs";
    for (const Function *function = functions; function < functions + G_N_ELEMENTS(functions); function++) {
        const char *rest = g_str_has_prefix(name, function->name) ? name + strlen(function->name) : "?";
        if (!*rest || (strcmp(rest, "f") == 0 && !(function->traits & FUNCTION_OURS)))
            return function;
    }
    return NULL;
}

void function_names(GPtrArray *names)
{
    APPEND(names, "abs");
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        APPEND(names, functions[i].name);
}

double function_evaluate(const Function *function, const double *operands)
{
    switch (function->arity) {
    case 1: return function->evaluate.one(operands[0]);
    case 2: return function->evaluate.two(operands[0], operands[1]);
    default: return function->evaluate.three(operands[0], operands[1], operands[2]);
    }
}
