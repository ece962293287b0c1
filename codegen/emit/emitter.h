/* What the parts of the emitter share. */
#pragma once

#include "codegen/blocks.h"
#include "codegen/emit/names.h"
#include "codegen/emit/writer.h"
#include "codegen/output.h"

#include <string.h>

/* Lists that grow while the pieces are written, and are declared before them. */
typedef struct {
    const Kernel *kernel;
    const Stencil *stencil;
    const OutputOptions *options;
    Arena *arena;
    GPtrArray *invariants; /* of Expr: worked out once a call */
    GPtrArray *boxes;      /* of Region */
    GPtrArray *calls;      /* of Expr: one for each function and type that the vector layer lacks */
    GPtrArray *bodies;     /* of Piece: one for each distinct loop body */
    Writer **members;      /* the loops for each of the target's members, if it has any */
} Emitter;

/* In emitted text, '@' starts the name of something private to one kernel; no user's text can hold that character.
 * This puts a prefix in its place, so that several kernels fit in one file. */
const char *with_own_names(const Emitter *emitter, GString *text);
/* What "@name" becomes. */
const char *own_name(const Emitter *emitter, const char *name);
/* The place of an item in a list, to which it is added if `same` finds no other like it. */
int list_place(GPtrArray *list, const void *item, GEqualFunc same);

/* scalar.c: expressions as scalar C. Long ones, sizes and params get a variable, written to `out` first. */
typedef struct Scalars {
    Emitter *emitter;
    Writer *out;
    GHashTable *texts;
    int count;
    const char *(*leaf)(struct Scalars *, const Expr *); /* for the leaves that only its owner can spell */
    void *owner;
    bool on_device; /* no product may be fused with a sum */
} Scalars;

Scalars scalars_new(Emitter *emitter, Writer *out);
const char *scalar_text(Scalars *scalars, const Expr *expr);
/* The same without enclosing parentheses. */
const char *scalar_statement(Scalars *scalars, const Expr *expr);
/* Gives an expression a variable with this value. */
const char *scalar_variable(Scalars *scalars, const Expr *expr, const char *name, const char *value);
const char *literal_text(Arena *arena, Type type, double value);
/* The C function for a call; `suffix` is "f", "" or "l". */
const char *function_text(Arena *arena, const Function *function, const char *suffix);

/* body.c */
/* A result's patus_reducer. */
const char *reducer_name(const Argument *result);

/* rows.c */
/* The place of a piece among the bodies, to which it is added unless an equal one is there. */
int body_place(Emitter *emitter, const Piece *piece, bool blocked);
/* Writes the code of a piece, unless an equal one has it already. Returns its name. */
const char *emit_piece(Emitter *emitter, Writer *out, const Stage *stage, const Piece *piece, bool blocked);

/* functions.c */
/* Notes that a call is used, so that emit_functions declares it. */
void need_function(Emitter *emitter, const Expr *call);
/* Includes the user's header, and wraps the functions that are called. */
void emit_users_functions(const Emitter *emitter, Writer *out);
void emit_vector_functions(const Emitter *emitter, Writer *out);

/* vectors.c */
/* A condition in C: the processor has what a target needs. */
const char *cpu_test(Arena *arena, const Target *target);
/* Starts the loops of each of the target's members. */
Writer **member_writers(const Emitter *emitter);
/* Writes the vector layer and the loops of some kernels, which are in `pieces` and in their emitters. */
void emit_vector_code(const GPtrArray *emitters, const GPtrArray *pieces, Writer *out);
/* Adds the copies of the vector layer that the target's members need to a list of OutputFile. */
void add_vector_layers(const Emitter *emitter, GPtrArray *files);

/* nest.c */
/* Expressions of the strategy, in a function that has `sizes` and `config`. */
Scalars strategy_scalars(Emitter *emitter, Writer *out);
/* A size, stride or count, of which 0 means that it is not given. */
const char *count_text(Scalars *scalars, const Expr *expr);
void emit_strategy(Emitter *emitter, Writer *out);

/* tables.c */
/* The place of a region among the boxes that a call works out. */
int box_place(Emitter *emitter, const Region *region);
/* Leans or phases, in both directions. */
const char *skew_text(const Emitter *emitter, const int (*skew)[MAX_AXES]);
void emit_forms(Emitter *emitter, Writer *code, Writer *tables);
void emit_setup(Emitter *emitter, Writer *out);
void emit_kernel_table(Emitter *emitter, Writer *out);

/* interface.c and original.c: the declarations if `define` is false, otherwise the functions. */
void emit_interface(Emitter *emitter, Writer *out, bool define);
void emit_original(const Emitter *emitter, Writer *out, bool define);

/* reference.c and makefile.c */
const char *harness_table_text(Emitter *emitter);
const char *makefile_text(const Emitter *emitter);
