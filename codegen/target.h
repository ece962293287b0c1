/* The processors that kernels can be generated for. Beyond a row here, a target needs only its primitives in
 * runtime/patus_vector.h. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    const char *isa;      /* its PATUS_ISA */
    const char *features; /* that the C compiler must enable, with commas between */
    int vector_bytes, registers;
    bool fma;
    bool shifts; /* a lane shift is cheaper than an unaligned load */
    bool (*runs_here)(void);
} Target;

/* From the plainest to the fastest; ends with a NULL name. */
extern const Target targets[];

/* The target of this name, or NULL. "cpu" is the best that this machine has. */
const Target *target_named(const char *name);
