/* Part of the patus runtime: what the C compiler must know before it sees a kernel.
 *
 * Code between PATUS_BEGIN_VECTOR_CODE and PATUS_END_VECTOR_CODE gets the kernel's instruction set, whatever the
 * user's flags. The rest runs on any processor, so that it can report one that lacks the instructions. */
#ifndef PATUS_TARGET_H
#define PATUS_TARGET_H

#define PATUS_GENERIC 0
#define PATUS_NEON 1
#define PATUS_SSE 2
#define PATUS_AVX 3
#define PATUS_AVX2 4
#define PATUS_AVX512 5

/* The kernel sets PATUS_WANTED to its instruction set; one that has several sets it again before each. */
#ifdef PATUS_PORTABLE
#define PATUS_ISA PATUS_GENERIC
#pragma GCC diagnostic ignored "-Wpsabi"
#else
#define PATUS_ISA PATUS_WANTED
#endif

#include <math.h>
#include <stdint.h>
#include <string.h>
#if PATUS_ISA == PATUS_NEON && !defined __aarch64__
#error "this kernel is for 64-bit Arm; use a compiler for that, or -DPATUS_PORTABLE"
#elif PATUS_ISA == PATUS_NEON
#include <arm_neon.h>
#elif PATUS_ISA == PATUS_SSE
#include <emmintrin.h>
#elif PATUS_ISA != PATUS_GENERIC
#include <immintrin.h>
#endif

#define PATUS_PRAGMA(...) _Pragma(#__VA_ARGS__)

/* patus has placed every FMA and fixed the order of every sum. If the C compiler changed them, it would do so
 * differently in each register block, and the bits would depend on the schedule. */
#ifdef __clang__
#pragma float_control(precise, on)
#pragma clang fp contract(off)
#elif defined __OPTIMIZE__
#pragma GCC optimize("fp-contract=off", "no-fast-math", "no-math-errno")
#endif

/* Whether to take the code that is specialised for a tuned value, which is 0 if there is none. The harness that patus
 * builds for itself runs at one known size, and needs neither the other code nor the interfaces. */
#ifdef PATUS_HARNESS_ONLY
#define PATUS_TUNED_FOR(tuned, actual) true
#else
#define PATUS_TUNED_FOR(tuned, actual) ((tuned) != 0 && (tuned) == (actual))
#endif

/* An option's value in specialised code. The tuner's harness tries all of them there. */
#ifdef PATUS_TRIALS
#define PATUS_TUNED_OR(tuned, actual) (actual)
#else
#define PATUS_TUNED_OR(tuned, actual) (tuned)
#endif

#if PATUS_ISA < PATUS_SSE
#define PATUS_CPU_HAS(feature) 1
#else
#define PATUS_CPU_HAS(feature) __builtin_cpu_supports(feature)
#endif

#if PATUS_ISA < PATUS_SSE
#define PATUS_BEGIN_VECTOR_CODE(features)
#define PATUS_END_VECTOR_CODE
#elif defined __clang__
#define PATUS_BEGIN_VECTOR_CODE(features) \
    PATUS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define PATUS_END_VECTOR_CODE PATUS_PRAGMA(clang attribute pop)
#else
#define PATUS_BEGIN_VECTOR_CODE(features) PATUS_PRAGMA(GCC push_options) PATUS_PRAGMA(GCC target(features))
#define PATUS_END_VECTOR_CODE PATUS_PRAGMA(GCC pop_options)
#endif

#endif
