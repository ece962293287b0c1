/* Part of the patus runtime: vectors of a field that shares its rows with others. Each of `members` fields has `run`
 * cells in turn. The first lane is cell `i` of its row and lies at `at`, and only the first `count` lanes exist.
 * Nothing here writes another field's cells, which another thread may be computing. Like patus_vector.h, it is included
 * once for each instruction set. */
#include "patus_vector.h"

#ifdef __clang__
#define PATUS_PERMUTE(V) PATUS_EACH_LANE(V, a[lanes[lane] & (V##_lanes - 1)])
#else
#define PATUS_PERMUTE(V) return __builtin_shuffle(a, lanes)
#endif

#undef PATUS_STORE_WHERE
#if PATUS_ISA == PATUS_AVX512
#define PATUS_STORE_WHERE(V, p, bits) _mm512_mask_storeu_##p(at, _mm512_movepi##bits##_mask((__m512i)mask), a)
#elif PATUS_ISA >= PATUS_AVX
#define PATUS_STORE_WHERE(V, p, bits) _mm256_maskstore_##p(at, (__m256i)mask, a)
#else
#define PATUS_STORE_WHERE(V, p, bits)            \
    for (int lane = 0; lane < V##_lanes; lane++) \
        if (mask[lane])                          \
    at[lane] = a[lane]
#endif

#define PATUS_EACH_PART PATUS_PRAGMA(GCC unroll 16) for (int part = 0; part < members; part++)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PATUS_SPREAD(V, T, Integer, p, bits)                                                                           \
    PATUS_INLINE V V##_permute(V a, V##_mask lanes)                                                                    \
    {                                                                                                                  \
        PATUS_PERMUTE(V);                                                                                              \
    }                                                                                                                  \
    PATUS_INLINE void V##_store_where(T *at, V a, V##_mask mask)                                                       \
    {                                                                                                                  \
        PATUS_STORE_WHERE(V, p, bits);                                                                                 \
    }                                                                                                                  \
    PATUS_INLINE V V##_load_some(const T *at, long count)                                                              \
    {                                                                                                                  \
        return __builtin_constant_p(count) && count >= V##_lanes ? V##_load(at) : V##_load_first(at, count);           \
    }                                                                                                                  \
    PATUS_INLINE V V##_load_spread(const T *at, long i, int run, int members, long count)                              \
    {                                                                                                                  \
        const V##_mask places = __builtin_convertvector(V##_count(0), V##_mask) * members;                             \
        const long in_run = run - (long)((unsigned long)i % (unsigned long)run);                                       \
        V result = {0};                                                                                                \
        count = patus_lesser(count, V##_lanes);                                                                        \
        if (run > 1)                                                                                                   \
            return V##_select(V##_first(in_run), V##_load_some(at, count),                                             \
                              V##_load_some(at + (in_run < count ? (members - 1) * run : 0), count));                  \
        PATUS_EACH_PART                                                                                                \
        result = V##_select(places / (Integer)V##_lanes == part,                                                       \
                            V##_permute(V##_load_some(at + (long)part * V##_lanes,                                     \
                                                      (count - 1) * members + 1 - (long)part * V##_lanes),             \
                                        places),                                                                       \
                            result);                                                                                   \
        return result;                                                                                                 \
    }                                                                                                                  \
    PATUS_INLINE void V##_store_spread(T *at, V a, long i, int run, int members, long count)                           \
    {                                                                                                                  \
        const V##_mask lanes = __builtin_convertvector(V##_count(0), V##_mask);                                        \
        const long in_run = run - (long)((unsigned long)i % (unsigned long)run);                                       \
        count = patus_lesser(count, V##_lanes);                                                                        \
        if (run == 1) {                                                                                                \
            PATUS_EACH_PART                                                                                            \
            {                                                                                                          \
                const V##_mask places = lanes + part * (Integer)V##_lanes;                                             \
                V##_store_where(at + (long)part * V##_lanes, V##_permute(a, places / members),                         \
                                (places % members == 0) & (places / members < (Integer)count));                        \
            }                                                                                                          \
        } else if (in_run >= V##_lanes && count == V##_lanes) {                                                        \
            V##_store(at, a);                                                                                          \
        } else {                                                                                                       \
            V##_store_first(at, a, patus_lesser(in_run, count));                                                       \
            V##_store_where(at + (long)(members - 1) * run, a, (lanes >= (Integer)in_run) & (lanes < (Integer)count)); \
        }                                                                                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)
PATUS_SPREAD(patus_f, float, int32_t, ps, 32)
PATUS_SPREAD(patus_d, double, int64_t, pd, 64)
