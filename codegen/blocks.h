/* Register blocks: which ones a kernel gets, and what one computes. */
#pragma once

#include "codegen/kernel.h"

/* The blocks that are worth trying for a kernel's rank and size. The first is a single vector. */
GArray *default_blocks(const Kernel *kernel);
/* Reads a list such as "1,2,4:1:1". Returns NULL after reporting what is wrong with it. */
GArray *parse_blocks(const Kernel *kernel, const char *text, Diagnostics *diag);
/* A block as "1:1:4". */
const char *block_text(Arena *arena, const Block *block);
/* A list of blocks, as parse_blocks reads it. */
const char *blocks_text(Arena *arena, const GArray *blocks);
/* The vectors in a block. */
int block_points(const Block *block);
/* An expression at the point that lies at an offset along each axis. */
const Expr *expr_moved(Pool *pool, const Expr *expr, const int *offset);
/* A piece's effects at all the vectors of a block, which are `lanes` points apart along x. What neighbours have in
 * common is one node. */
GPtrArray *block_effects(const Stencil *stencil, const Piece *piece, const Block *block, int lanes);
