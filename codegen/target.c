#include "codegen/target.h"

#include <string.h>

#ifdef __x86_64__
#define HAS(feature) __builtin_cpu_supports(feature)
#else
#define HAS(feature) false
#endif

#define CHECK(name, condition) \
    static bool name(void)     \
    {                          \
        return condition;      \
    }
CHECK(always, true)
CHECK(has_sse, HAS("sse2"))
CHECK(has_avx, HAS("avx"))
CHECK(has_avx2, HAS("avx2") && HAS("fma"))
CHECK(has_avx512, HAS("avx512f") && HAS("avx512dq"))

const Target targets[] = {
    {"generic", "PATUS_GENERIC", "", 16, 16, false, false, always},
    {"sse", "PATUS_SSE", "sse2", 16, 16, false, false, has_sse},
    {"avx", "PATUS_AVX", "avx", 32, 16, false, false, has_avx},
    {"avx2", "PATUS_AVX2", "avx2,fma", 32, 16, true, false, has_avx2},
    {"avx512", "PATUS_AVX512", "avx512f,avx512dq,fma", 64, 32, true, true, has_avx512},
    {0},
};

const Target *target_named(const char *name)
{
    const Target *found = NULL;
    for (const Target *target = targets; target->name; target++)
        if (strcmp(name, "cpu") == 0 ? target->runs_here() : strcmp(name, target->name) == 0)
            found = target;
    return found;
}
