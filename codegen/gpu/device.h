/* What the parts of the GPU emitter share. They write against runtime/gpu/patus_dialect.h. */
#pragma once

#include "codegen/emit/emitter.h"
#include "codegen/gpu/mapping.h"

/* How a kernel spells the point that it computes. Coordinates count from the frame's `low`. */
typedef struct {
    const char *coordinates[MAX_AXES];
    const char *step;
} Spelling;

/* point.c */
/* Expressions at a point, for which invariants come from the frame, and loads from memory. */
Scalars point_scalars(Emitter *emitter, Writer *out, const Spelling *spelling);
/* Must precede the text of any part of this expression. */
void bind_leaves(Scalars *scalars, const Expr *root);
/* The same for all of a piece. */
void bind_piece(Scalars *scalars, const Piece *piece);
/* A cell in memory. */
const char *cell_text(Scalars *scalars, const Expr *load);

/* sweep.c */
/* Writes the kernel of a piece, unless an equal one has it already. Returns its place among the entries. */
int emit_sweep(Emitter *emitter, Writer *out, const Stage *stage, const Piece *piece);

/* column.c */
/* Writes the kernel of a time tile, whose shape is in macros. */
void emit_column(Emitter *emitter, Writer *out);

/* program.c */
/* Appends to `code` the sweeps, as code or as text for a compiler at run time, the time tile, and the GPU's table. */
void emit_gpu_program(Emitter *emitter, const Writer *sweeps, const Writer *column, const char *counts, GString *code);
/* What comes after the runtime's includes. */
void emit_gpu_includes(const Emitter *emitter, Writer *out);
/* The file of the harness that includes the kernel. */
const char *gpu_bridge_text(const Emitter *emitter);
/* Reports a stencil that the dialect cannot compile. */
bool check_gpu_stencil(const Kernel *kernel, Diagnostics *diag);
