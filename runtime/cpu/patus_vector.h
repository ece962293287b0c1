/* Part of the patus runtime: the vector layer. patus_f and patus_d are vectors of floats and of doubles, with C's
 * operators and the functions below. The kernel sets PATUS_VECTOR_BYTES and PATUS_ISA. With -DPATUS_PORTABLE the same
 * widths and the same roundings run on any processor, slowly.
 *
 * A kernel for several instruction sets includes a copy of this file for each, in which those two names differ. So all
 * functions and types here start with one of them, and there is no include guard. */

#include "patus_body.h"

#include <stdint.h>
#include <string.h>

#undef PATUS_HIDE
#undef PATUS_X86
#undef PATUS_STREAM

/* gcc 12 turns a select into a comparison of 64-bit integers, which SSE2 lacks, and then crashes on it. */
#if !defined __x86_64__ || defined __clang__ || PATUS_ISA >= PATUS_AVX || PATUS_VECTOR_BYTES == 4
#define PATUS_HIDE(mask)
#elif PATUS_VECTOR_BYTES == 16
#define PATUS_HIDE(mask) __asm__("" : "+x"(mask))
#else
#define PATUS_HIDE(mask) __asm__("" : "+m"(mask))
#endif

/* The scalar target has one lane of either type, and the C compiler must not vectorise its loops either. */
#if PATUS_VECTOR_BYTES == 4
#define PATUS_BYTES_OF(T) sizeof(T)
#define PATUS_STAY_SCALAR __asm__ volatile("")
#else
#define PATUS_BYTES_OF(T) PATUS_VECTOR_BYTES
#define PATUS_STAY_SCALAR
#endif

#define PATUS_VECTOR_TYPES(V, T, Integer)                                                                   \
    typedef T V __attribute__((vector_size(PATUS_BYTES_OF(T))));                                            \
    typedef T V##_unaligned __attribute__((vector_size(PATUS_BYTES_OF(T)), aligned(sizeof(T)), may_alias)); \
    typedef Integer V##_mask __attribute__((vector_size(PATUS_BYTES_OF(T))));                               \
    enum { V##_lanes = PATUS_BYTES_OF(T) / sizeof(T) };                                                     \
    PATUS_INLINE V V##_all(T value)                                                                         \
    {                                                                                                       \
        return value - (V){0};                                                                              \
    }                                                                                                       \
    PATUS_INLINE V##_mask V##_mask_all(bool truth)                                                          \
    {                                                                                                       \
        return (V##_mask){0} - (Integer)truth;                                                              \
    }                                                                                                       \
    PATUS_INLINE V V##_load(const T *from)                                                                  \
    {                                                                                                       \
        PATUS_STAY_SCALAR;                                                                                  \
        return *(const V##_unaligned *)from;                                                                \
    }                                                                                                       \
    PATUS_INLINE void V##_store(T *to, V value) /* NOLINT(*-parentheses) */                                 \
    {                                                                                                       \
        if (V##_lanes == 1) /* gcc would pass it through the stack */                                       \
            *to = value[0];                                                                                 \
        else                                                                                                \
            *(V##_unaligned *)to = value;                                                                   \
    }                                                                                                       \
    PATUS_INLINE V V##_select(V##_mask mask, V then, V otherwise)                                           \
    {                                                                                                       \
        PATUS_HIDE(mask);                                                                                   \
        return (V)((mask & (V##_mask)then) | (~mask & (V##_mask)otherwise));                                \
    }                                                                                                       \
    /* start, start + 1, and so on */                                                                       \
    PATUS_INLINE V V##_count(long start)                                                                    \
    {                                                                                                       \
        static const T numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};                \
        return V##_load(numbers) + (T)start;                                                                \
    }                                                                                                       \
    PATUS_INLINE V##_mask V##_first(long count)                                                             \
    {                                                                                                       \
        return V##_count(0) < (T)count;                                                                     \
    }
PATUS_VECTOR_TYPES(patus_f, float, int32_t)
PATUS_VECTOR_TYPES(patus_d, double, int64_t)

/* The body of a function that works out each lane by itself. */
#define PATUS_EACH_LANE(V, value)                \
    V result = {0};                              \
    for (int lane = 0; lane < V##_lanes; lane++) \
        result[lane] = (value);                  \
    return result

/* Primitives. `load_first` and `store_first` touch only the first `count` lanes, which may be none or more than all. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are statements
#define PATUS_PRIMITIVES(V, T, load_first, store_first, fma, sqrt, floor)    \
    PATUS_INLINE V V##_load_first(const T *at, long count)                   \
    {                                                                        \
        if (__builtin_constant_p(count) && count == 1) /* a face across x */ \
            return (V){*at};                                                 \
        load_first;                                                          \
    }                                                                        \
    PATUS_INLINE void V##_store_first(T *at, V a, long count)                \
    {                                                                        \
        if (__builtin_constant_p(count) && count == 1)                       \
            *at = a[0];                                                      \
        else                                                                 \
            store_first;                                                     \
    }                                                                        \
    PATUS_INLINE V V##_fused(V a, V b, V c)                                  \
    {                                                                        \
        fma;                                                                 \
    }                                                                        \
    PATUS_INLINE V V##_sqrt(V a)                                             \
    {                                                                        \
        sqrt;                                                                \
    }                                                                        \
    PATUS_INLINE V V##_floor(V a)                                            \
    {                                                                        \
        floor;                                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

#if PATUS_ISA == PATUS_AVX512
#define PATUS_BITS(count) ((1u << patus_lesser(patus_greater(count, 0), 16)) - 1)
#define PATUS_X86(V, T, p)                                                                               \
    PATUS_PRIMITIVES(V, T, return _mm512_maskz_loadu_##p(PATUS_BITS(count), at),                         \
                     _mm512_mask_storeu_##p(at, PATUS_BITS(count), a), return _mm512_fmadd_##p(a, b, c), \
                     return _mm512_sqrt_##p(a), return _mm512_floor_##p(a))
/* Lanes `by` and up of `low`, followed by the first lanes of `high`. */
#define patus_f_shift(low, high, by) ((patus_f)_mm512_alignr_epi32((__m512i)(high), (__m512i)(low), by))
#define patus_d_shift(low, high, by) ((patus_d)_mm512_alignr_epi64((__m512i)(high), (__m512i)(low), by))
#elif PATUS_ISA >= PATUS_AVX
#if PATUS_ISA == PATUS_AVX2
#define PATUS_FUSED(p) _mm256_fmadd_##p(a, b, c)
/* Bytes move only within halves, so the shift goes through the vector that straddles the two. */
#define PATUS_MIDDLE(low, high) _mm256_permute2x128_si256((__m256i)(low), (__m256i)(high), 0x21)
#define PATUS_SHIFT(low, high, bytes)                                                         \
    ((bytes) < 16 ? _mm256_alignr_epi8(PATUS_MIDDLE(low, high), (__m256i)(low), (bytes) % 16) \
                  : _mm256_alignr_epi8((__m256i)(high), PATUS_MIDDLE(low, high), (bytes) % 16))
#define patus_f_shift(low, high, by) ((patus_f)PATUS_SHIFT(low, high, 4 * (by)))
#define patus_d_shift(low, high, by) ((patus_d)PATUS_SHIFT(low, high, 8 * (by)))
#else
#define PATUS_FUSED(p) (a * b + c) /* never called: the compiler places no FMA for this target */
#endif
#define PATUS_X86(V, T, p)                                                                          \
    PATUS_PRIMITIVES(V, T, return _mm256_maskload_##p(at, (__m256i)V##_first(count)),               \
                     _mm256_maskstore_##p(at, (__m256i)V##_first(count), a), return PATUS_FUSED(p), \
                     return _mm256_sqrt_##p(a), return _mm256_floor_##p(a))
#endif

#if PATUS_ISA >= PATUS_AVX
PATUS_X86(patus_f, float, ps)
PATUS_X86(patus_d, double, pd)
#else
#define PATUS_BY_LANES(V, T, fma, sqrt, floor)                                                                   \
    PATUS_PRIMITIVES(V, T, PATUS_EACH_LANE(V, lane < count ? at[lane] : 0),                                      \
                     for (int lane = 0; lane < V##_lanes && lane < count; lane++) at[lane] = a[lane], fma, sqrt, \
                     floor)
#if PATUS_ISA == PATUS_NEON
PATUS_BY_LANES(patus_f, float, return vfmaq_f32(c, a, b), return vsqrtq_f32(a), return vrndmq_f32(a))
PATUS_BY_LANES(patus_d, double, return vfmaq_f64(c, a, b), return vsqrtq_f64(a), return vrndmq_f64(a))
#define patus_f_shift vextq_f32
#define patus_d_shift vextq_f64
#else
#if PATUS_ISA == PATUS_SSE
/* Only a kernel that is also for later instruction sets has FMAs, and emulating those would be very slow. */
#define PATUS_PLAIN(V, T, p, suffix) \
    PATUS_BY_LANES(V, T, return a * b + c, return _mm_sqrt_##p(a), PATUS_EACH_LANE(V, floor##suffix(a[lane])))
#else
#define PATUS_PLAIN(V, T, p, suffix)                                                                      \
    PATUS_BY_LANES(V, T, PATUS_EACH_LANE(V, fma##suffix(a[lane], b[lane], c[lane])),                      \
                   PATUS_EACH_LANE(V, sqrt##suffix(a[lane])), PATUS_EACH_LANE(V, floor##suffix(a[lane]))) \
    PATUS_INLINE V V##_shift(V low, V high, int by)                                                       \
    {                                                                                                     \
        PATUS_EACH_LANE(V, lane + by < V##_lanes ? low[lane + by] : high[lane + by - V##_lanes]);         \
    }
#endif
PATUS_PLAIN(patus_f, float, ps, f)
PATUS_PLAIN(patus_d, double, pd, )
#endif
#endif

/* `stream` stores an aligned vector past the caches. Other threads see it only after `patus_fence`. */
#if PATUS_ISA < PATUS_SSE
#define patus_f_stream patus_f_store
#define patus_d_stream patus_d_store
#define patus_fence() (void)0
#else
#if PATUS_ISA == PATUS_AVX512
#define PATUS_STREAM(p) _mm512_stream_##p
#elif PATUS_ISA >= PATUS_AVX
#define PATUS_STREAM(p) _mm256_stream_##p
#else
#define PATUS_STREAM(p) _mm_stream_##p
#endif
#define patus_f_stream PATUS_STREAM(ps)
#define patus_d_stream PATUS_STREAM(pd)
#define patus_fence _mm_sfence
#endif
#define PATUS_IS_ALIGNED(address) ((uintptr_t)(address) % PATUS_VECTOR_BYTES == 0)
#define PATUS_PREFETCH_AFTER(address, bytes) __builtin_prefetch((const char *)(address) + (bytes))

#define PATUS_DERIVED(V)                                                                            \
    PATUS_INLINE V V##_copysign(V a, V b)                                                           \
    {                                                                                               \
        return V##_select((V##_mask)V##_all(-0.0f), b, a);                                          \
    }                                                                                               \
    PATUS_INLINE V V##_fabs(V a)                                                                    \
    {                                                                                               \
        return V##_copysign(a, V##_all(0));                                                         \
    }                                                                                               \
    PATUS_INLINE V V##_ceil(V a)                                                                    \
    {                                                                                               \
        return -V##_floor(-a);                                                                      \
    }                                                                                               \
    PATUS_INLINE V V##_trunc(V a)                                                                   \
    {                                                                                               \
        return V##_copysign(V##_floor(V##_fabs(a)), a);                                             \
    }                                                                                               \
    PATUS_INLINE V V##_round(V a)                                                                   \
    {                                                                                               \
        V whole = V##_trunc(a);                                                                     \
        return V##_select(V##_fabs(a - whole) >= 0.5f, whole + V##_copysign(V##_all(1), a), whole); \
    }                                                                                               \
    PATUS_EXTREME(V, min, <, a)                                                                     \
    PATUS_EXTREME(V, max, >, a)                                                                     \
    PATUS_EXTREME(V, fmin, <, b)                                                                    \
    PATUS_EXTREME(V, fmax, >, b)
#define PATUS_EXTREME(V, name, beats, tested)                          \
    PATUS_INLINE V V##_##name(V a, V b)                                \
    {                                                                  \
        return V##_select((a beats b) | ((tested) != (tested)), a, b); \
    }
PATUS_DERIVED(patus_f) // NOLINT(misc-redundant-expression): a NaN differs from itself
PATUS_DERIVED(patus_d) // NOLINT(misc-redundant-expression)

#if PATUS_VECTOR_BYTES == 4
#define PATUS_CONVERSIONS(Narrow, Wide, narrow_lane, wide_lane)                    \
    PATUS_INLINE Wide Narrow##_widen(Narrow value, int half)                       \
    {                                                                              \
        return (Wide){value[half]};                                                \
    }                                                                              \
    PATUS_INLINE Narrow Wide##_narrow(Wide low, __attribute__((unused)) Wide high) \
    {                                                                              \
        return (Narrow){(narrow_lane)low[0]};                                      \
    }
#else
/* A vector of floats has the lanes of two vectors of doubles. */
#define PATUS_CONVERSIONS(Narrow, Wide, narrow_lane, wide_lane)                             \
    typedef narrow_lane Narrow##_half __attribute__((vector_size(PATUS_VECTOR_BYTES / 2))); \
    PATUS_INLINE Wide Narrow##_widen(Narrow value, int half)                                \
    {                                                                                       \
        Narrow##_half halves[2];                                                            \
        memcpy(halves, &value, sizeof value);                                               \
        return __builtin_convertvector(halves[half], Wide);                                 \
    }                                                                                       \
    PATUS_INLINE Narrow Wide##_narrow(Wide low, Wide high)                                  \
    {                                                                                       \
        typedef wide_lane Both __attribute__((vector_size(PATUS_VECTOR_BYTES * 2)));        \
        Wide halves[2] = {low, high};                                                       \
        Both both;                                                                          \
        memcpy(&both, halves, sizeof both);                                                 \
        return __builtin_convertvector(both, Narrow);                                       \
    }
#endif
PATUS_CONVERSIONS(patus_f, patus_d, float, double)
PATUS_CONVERSIONS(patus_f_mask, patus_d_mask, int32_t, int64_t)

/* A kernel names each further function that it calls. One of math.h comes from glibc's vector library, if that has had
 * it since version 2.`since`. Remainders use the same one, because it rounds differently from the scalar function. */
#define PATUS_BY_LANE(V, name, parameters, call) \
    static inline V V##_##name parameters        \
    {                                            \
        PATUS_EACH_LANE(V, call);                \
    }

#if PATUS_ISA >= PATUS_SSE && defined __GLIBC__
#define PATUS_GLIBC __GLIBC_MINOR__
#else
#define PATUS_GLIBC 0
#endif
#if PATUS_ISA == PATUS_AVX512
#define PATUS_ABI_patus_f "_ZGVeN16"
#define PATUS_ABI_patus_d "_ZGVeN8"
#elif PATUS_ISA == PATUS_AVX2
#define PATUS_ABI_patus_f "_ZGVdN8"
#define PATUS_ABI_patus_d "_ZGVdN4"
#elif PATUS_ISA == PATUS_AVX
#define PATUS_ABI_patus_f "_ZGVcN8"
#define PATUS_ABI_patus_d "_ZGVcN4"
#else
#define PATUS_ABI_patus_f "_ZGVbN4"
#define PATUS_ABI_patus_d "_ZGVbN2"
#endif

/* clang passes a wide vector in a register only if the whole file is compiled for it, whatever a function's own
 * attributes say. So without such flags, it calls the 128-bit function on each part. `first` and `last` are the
 * operands; a function of one ignores a second. */
#undef PATUS_FROM_GLIBC
#if defined __clang__ && \
    ((PATUS_ISA == PATUS_AVX512 && !defined __AVX512F__) || (PATUS_ISA >= PATUS_AVX && !defined __AVX__))
#define PATUS_PART_ABI_patus_f "_ZGVbN4"
#define PATUS_PART_ABI_patus_d "_ZGVbN2"
#define PATUS_FROM_GLIBC(V, name, parameters, symbol, first, last)                                       \
    __attribute__((const)) __m128 V##_part_of_##name(__m128, __m128) __asm__(PATUS_PART_ABI_##V symbol); \
    PATUS_INLINE V V##_##name parameters                                                                 \
    {                                                                                                    \
        union {                                                                                          \
            V whole;                                                                                     \
            __m128 parts[sizeof(V) / 16];                                                                \
        } a = {first}, b = {last};                                                                       \
        for (size_t i = 0; i < sizeof(V) / 16; i++)                                                      \
            a.parts[i] = V##_part_of_##name(a.parts[i], b.parts[i]);                                     \
        return a.whole;                                                                                  \
    }
#else
#define PATUS_FROM_GLIBC(V, name, parameters, symbol, first, last) \
    __attribute__((const)) V V##_##name parameters __asm__(PATUS_ABI_##V symbol);
#endif

/* The lanes of a running reduction. */
typedef struct {
    patus_d high, low;
} patus_d_totals;

PATUS_INLINE patus_d_totals patus_d_no_totals(patus_reducer reducer)
{
    return (patus_d_totals){patus_d_all(patus_identity(reducer)), {0}};
}

PATUS_INLINE void patus_d_gather(patus_reducer reducer, patus_d_totals *totals, patus_d terms, long count)
{
    if (count < patus_d_lanes)
        terms = patus_d_select(patus_d_first(count), terms, patus_d_no_totals(reducer).high);
    if (reducer == PATUS_SUM)
        PATUS_TWO_SUM(patus_d, totals->high, totals->low, terms);
    else
        totals->high = reducer == PATUS_MIN ? patus_d_min(totals->high, terms) : patus_d_max(totals->high, terms);
}

PATUS_INLINE void patus_d_hand_in(patus_reducer reducer, patus_total *total, patus_d_totals totals)
{
    for (int lane = 0; lane < patus_d_lanes; lane++)
        patus_reduce(reducer, total, (patus_total){totals.high[lane], totals.low[lane]});
}
