/* Part of the patus runtime: the handling of denormals. */
#ifndef PATUS_DENORMALS_H
#define PATUS_DENORMALS_H

#include <stdbool.h>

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
