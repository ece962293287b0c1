/* A kernel's C interface as plain data, which each language's binding mirrors. */
#pragma once

#include "codegen/emit/emitter.h"

typedef enum { SCALAR_INT, SCALAR_LONG, SCALAR_FLOAT, SCALAR_DOUBLE } ScalarKind;

typedef struct {
    const char *name; /* the user's */
    ScalarKind kind;
    Shape shape;
    bool required; /* a size, or a param with no default */
} Member;

typedef enum { STRUCT_SIZES, STRUCT_PARAMS, STRUCT_RESULTS, STRUCT_CONFIG, STRUCTS } StructKind;

/* NAME_grids holds only pointers and longs, so a binding keeps it as an array of words. These count from 0. */
typedef struct {
    int first, layout; /* where a grid's pointers start, and its patus_layout */
    int levels;        /* the room for each element's levels */
} GridWords;

typedef struct {
    const Stencil *stencil;
    const Target *target;
    Arena *arena;
    const char *module;          /* a name that is legal in every language, and that no other module has */
    const char *prefix;          /* the same without its "_kernel" */
    GPtrArray *structs[STRUCTS]; /* of Member */
    GridWords *grids;
    int words; /* in NAME_grids */
    bool distributed;
} Binding;

typedef struct {
    const char *name;
    int value;
    const char *text; /* of a status */
} Constant;

/* binding.c */
/* Describes a kernel. `files` are those of the folder so far, with the modules of its other kernels. */
Binding describe_binding(const Emitter *emitter, const GPtrArray *files);
/* "sizes", "params" and so on. */
const char *struct_name(StructKind kind);
ScalarKind scalar_kind(Type type);
/* The word of a field's oldest level, and which of its levels is the newest, counting from 0. */
int field_word(const Binding *binding, const Field *field);
int newest_level(const Field *field);
/* Lists of Constant: every patus_status, and the word at which each member of a patus_layout starts. */
GPtrArray *status_constants(Arena *arena);
GPtrArray *layout_constants(Arena *arena);
/* The text of a file in runtime/. */
GString *runtime_text(Arena *arena, const char *path);
/* A legal Fortran name near to `wanted`, of at most `limit` characters, which it adds to those that are `taken`. */
const char *fortran_name(Arena *arena, GPtrArray *taken, const char *wanted, int limit);

/* fortran.c */
const char *fortran_shared_text(Arena *arena);
const char *fortran_text(const Binding *binding);

/* python.c */
const char *python_text(const Binding *binding);
