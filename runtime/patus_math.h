/* Part of the patus runtime: scalar arithmetic that math.h lacks, reductions, and the handling of denormals. */
#ifndef PATUS_MATH_H
#define PATUS_MATH_H

#include "patus_kernel.h"

#include <math.h>

/* `min` and `max` pass a NaN on; `mod` has the sign of its divisor. */
#define PATUS_SCALAR_MATH(T, suffix)                                 \
    static inline T patus_min##suffix(T a, T b)                      \
    {                                                                \
        return a < b || isnan(a) ? a : b;                            \
    }                                                                \
    static inline T patus_max##suffix(T a, T b)                      \
    {                                                                \
        return a > b || isnan(a) ? a : b;                            \
    }                                                                \
    static inline T patus_mod##suffix(T a, T b)                      \
    {                                                                \
        T rest = fmod##suffix(a, b);                                 \
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest; \
    }
PATUS_SCALAR_MATH(float, f)
PATUS_SCALAR_MATH(double, )
PATUS_SCALAR_MATH(long double, l)

/* Adds a term to `high`, and what that rounded away to `low` (Knuth's two-sum). For scalars and vectors. */
#define PATUS_TWO_SUM(high, low, term)                                  \
    do {                                                                \
        __typeof__(high) sum_ = (high) + (term), part_ = sum_ - (high); \
        (low) += ((high) - (sum_ - part_)) + ((term)-part_);            \
        (high) = sum_;                                                  \
    } while (0)

static inline patus_total patus_no_total(patus_reducer reducer)
{
    return (patus_total){reducer == PATUS_SUM ? 0 : reducer == PATUS_MIN ? INFINITY : -INFINITY, 0};
}

static inline void patus_reduce(patus_reducer reducer, patus_total *total, patus_total part)
{
    total->low += part.low;
    if (reducer == PATUS_SUM)
        PATUS_TWO_SUM(total->high, total->low, part.high);
    else
        total->high = (reducer == PATUS_MIN ? patus_min : patus_max)(total->high, part.high);
}

static inline double patus_total_value(patus_total total)
{
    return isfinite(total.high) ? total.high + total.low : total.high;
}

/* Sets the calling thread's floating-point control word, ORed with the old one if `add`, and returns the old one. */
static inline unsigned long patus_set_float_mode(unsigned long mode, bool add)
{
#if defined __x86_64__
    unsigned old, word;
    __asm__ volatile("stmxcsr %0" : "=m"(old) : : "memory");
    word = (unsigned)mode | (add ? old : 0);
    __asm__ volatile("ldmxcsr %0" : : "m"(word) : "memory");
#define PATUS_FLUSH_DENORMALS 0x9FC0 /* and mask the exceptions, which unused lanes may raise */
#elif defined __aarch64__
    unsigned long old;
    __asm__ volatile("mrs %0, fpcr" : "=r"(old) : : "memory");
    __asm__ volatile("msr fpcr, %0" : : "r"(mode | (add ? old : 0)) : "memory");
#define PATUS_FLUSH_DENORMALS (1 << 24)
#else
    unsigned long old = add ? 0 : mode;
#define PATUS_FLUSH_DENORMALS 0
#endif
    return old;
}

#endif
