/* Part of the patus runtime: scalar arithmetic that math.h lacks, and reductions. A GPU's kernels use this text too. */
#ifndef PATUS_SCALAR_H
#define PATUS_SCALAR_H

#include <math.h>

#if defined __CUDACC_RTC__
#define PATUS_FUNCTION static __device__ __forceinline__
#elif defined __CUDACC__
#define PATUS_FUNCTION static __host__ __device__ __forceinline__
#else
#define PATUS_FUNCTION static inline
#endif

/* `min` and `max` pass a NaN on; `mod` has the sign of its divisor. */
#define PATUS_SCALAR_MATH(T, suffix)                                 \
    PATUS_FUNCTION T patus_min##suffix(T a, T b)                     \
    {                                                                \
        return a < b || isnan(a) ? a : b;                            \
    }                                                                \
    PATUS_FUNCTION T patus_max##suffix(T a, T b)                     \
    {                                                                \
        return a > b || isnan(a) ? a : b;                            \
    }                                                                \
    PATUS_FUNCTION T patus_mod##suffix(T a, T b)                     \
    {                                                                \
        T rest = fmod##suffix(a, b);                                 \
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest; \
    }
PATUS_SCALAR_MATH(float, f)
PATUS_SCALAR_MATH(double, )

/* The elements of other members before cell `i` of a row, of which each member has `run` cells in turn. */
#define PATUS_SKIPPED(i, run, members) \
    ((members) > 1 ? (long)((unsigned long)(i) / (unsigned long)(run)) * (run) * ((members)-1) : 0)

/* A running sum in two parts, so precise that its rounded value does not depend on the order of the terms. */
typedef struct {
    double high, low;
} patus_total;

typedef enum { PATUS_SUM, PATUS_MIN, PATUS_MAX } patus_reducer;

/* Adds a term to `high`, and what that rounded away to `low` (Knuth's two-sum). For scalars and vectors. */
#define PATUS_TWO_SUM(T, high, low, term)                      \
    do {                                                       \
        const T sum_ = (high) + (term), part_ = sum_ - (high); \
        (low) += ((high) - (sum_ - part_)) + ((term)-part_);   \
        (high) = sum_;                                         \
    } while (0)

PATUS_FUNCTION double patus_identity(patus_reducer reducer)
{
    return reducer == PATUS_SUM ? 0 : reducer == PATUS_MIN ? INFINITY : -INFINITY;
}

PATUS_FUNCTION patus_total patus_no_total(patus_reducer reducer)
{
    const patus_total total = {patus_identity(reducer), 0};
    return total;
}

PATUS_FUNCTION void patus_add_term(patus_reducer reducer, patus_total *total, double term)
{
    if (reducer == PATUS_SUM)
        PATUS_TWO_SUM(double, total->high, total->low, term);
    else
        total->high = reducer == PATUS_MIN ? patus_min(total->high, term) : patus_max(total->high, term);
}

PATUS_FUNCTION void patus_reduce(patus_reducer reducer, patus_total *total, patus_total part)
{
    total->low += part.low;
    patus_add_term(reducer, total, part.high);
}

PATUS_FUNCTION double patus_total_value(patus_total total)
{
    return isfinite(total.high) ? total.high + total.low : total.high;
}

#endif
