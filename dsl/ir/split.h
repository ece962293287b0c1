/* Index-set splitting and peeling: conditions on coordinates become the bounds of boxes.
 *
 * This is part of a stencil's meaning, not only of its speed. A piece holds just the loads that its points need, so
 * an access under `x < n` must be in bounds, and counts as a dependence, only where x < n. */
#pragma once

#include "dsl/ir/stencil.h"

/* Fills in a stage's pieces. A stage that would need more than MAX_PIECES stays whole and keeps its selects. */
void split_stage(const Stencil *stencil, Stage *stage);
/* A copy of a piece in which `condition` has the given truth; stores that then change nothing are dropped. */
Piece *piece_assuming(const Stencil *stencil, const Piece *piece, const Expr *condition, bool truth);
