/* The processors that kernels can be generated for. Beyond a row here, a target needs only its primitives in
 * runtime/cpu/patus_vector.h, or a dialect. */
#pragma once

#include <stdbool.h>

/* A language for GPUs, and how a file that holds its kernels is built. */
typedef struct {
    const char *name, *extension;
    const char *variable, *compiler; /* CC and its default, or the like */
    const char *flags_variable, *flags, *openmp, *pic, *libraries;
    const char *variant_flags, *variant_libraries; /* for a harness that tries any config */
    int shared_bytes, threads;                     /* what a block may have on any device */
    const char *const *missing_functions;
} Dialect;

extern const Dialect cuda_dialect, opencl_dialect;

typedef struct {
    const char *name;
    const char *isa;      /* its PATUS_ISA */
    const char *features; /* that the C compiler must enable, with commas between */
    int vector_bytes, registers;
    bool fma;
    double shift_cost; /* operations for a lane shift; 0 if it has none that is worth using */
    bool (*runs_here)(void);
    const Dialect *dialect;     /* NULL for a CPU */
    const char *const *members; /* if not NULL, its loops are compiled for each of these, and the first that can runs */
} Target;

/* CPUs from the plainest to the fastest, then GPUs; ends with a NULL name. */
extern const Target targets[];

/* The target of this name, or NULL. "cpu" is the best that this machine has, and "gpu" is "cuda". */
const Target *target_named(const char *name);
/* The targets that its loops are compiled for, by index; NULL after the last. Most have only themselves. */
const Target *target_member(const Target *target, int index);
/* The target's dialect or, for a CPU, one that says how plain C is built. */
const Dialect *target_language(const Target *target);
