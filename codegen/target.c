#include "codegen/target.h"

#include <string.h>

#ifdef __x86_64__
#define HAS(feature) __builtin_cpu_supports(feature)
#else
#define HAS(feature) false
#endif

#ifdef __aarch64__
#define IS_ARM true
#else
#define IS_ARM false
#endif

#define CHECK(name, condition) \
    static bool name(void)     \
    {                          \
        return condition;      \
    }
CHECK(always, true)
CHECK(never, false)
CHECK(has_neon, IS_ARM)
CHECK(has_sse, HAS("sse2"))
CHECK(has_avx, HAS("avx"))
CHECK(has_avx2, HAS("avx2") && HAS("fma"))
CHECK(has_avx512, HAS("avx512f") && HAS("avx512dq"))

#define PLAIN_C ".c", "CC", "cc", "CFLAGS", "-O2", "-fopenmp", "-fPIC"

static const Dialect c_dialect = {"C", PLAIN_C, "-lm", "-DPATUS_TRIALS", ""};
const Dialect opencl_dialect = {
    "OpenCL", PLAIN_C, "-lOpenCL -lm", "", "", 32 << 10, 256, (const char *const[]){"j0", "j1", "y0", "y1", NULL}};
const Dialect cuda_dialect = {"CUDA",
                              ".cu",
                              "NVCC",
                              "nvcc",
                              "NVCCFLAGS",
                              "-O2 -arch=native -ftz=true",
                              "-Xcompiler -fopenmp",
                              "-Xcompiler -fPIC",
                              "-lm",
                              "-DPATUS_NVRTC",
                              "-lnvrtc",
                              64 << 10,
                              1024,
                              (const char *const[]){NULL}};

const Target targets[] = {
    {"scalar", "PATUS_GENERIC", "", 4, 16, false, 0, always},
    {"generic", "PATUS_GENERIC", "", 16, 16, false, 0, always},
    {"neon", "PATUS_NEON", "", 16, 32, true, 1, has_neon},
    {"x86", "PATUS_AVX512", "sse2", 64, 32, true, 1, has_sse, NULL,
     (const char *const[]){"avx512", "avx2", "sse", NULL}},
    {"sse", "PATUS_SSE", "sse2", 16, 16, false, 0, has_sse},
    {"avx", "PATUS_AVX", "avx", 32, 16, false, 0, has_avx},
    {"avx2", "PATUS_AVX2", "avx2,fma", 32, 16, true, 1.5, has_avx2},
    {"avx512", "PATUS_AVX512", "avx512f,avx512dq,fma", 64, 32, true, 1, has_avx512},
    {"cuda", "PATUS_CUDA", "", 8, 64, true, 0, never, &cuda_dialect},
    {"opencl", "PATUS_OPENCL", "", 8, 64, true, 0, never, &opencl_dialect},
    {0},
};

const Target *target_named(const char *name)
{
    const Target *found = NULL;
    name = strcmp(name, "gpu") == 0 ? "cuda" : name;
    for (const Target *target = targets; target->name; target++)
        if (strcmp(name, "cpu") == 0 ? target->runs_here() : strcmp(name, target->name) == 0)
            found = target;
    return found;
}

const Target *target_member(const Target *target, int index)
{
    if (!target->members)
        return index ? NULL : target;
    return target->members[index] ? target_named(target->members[index]) : NULL;
}

const Dialect *target_language(const Target *target)
{
    return target->dialect ? target->dialect : &c_dialect;
}
