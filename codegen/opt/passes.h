/* The optimiser. Passes over expressions replace a piece's effects; passes over stages return a new list. */
#pragma once

#include "codegen/target.h"
#include "dsl/ir/stencil.h"

typedef void Pass(const Stencil *stencil, const Target *target, Piece *piece);

/* Applies identities that hold for every value, NaN and infinity included. */
Pass fold_constants;
/* Drops stores that change nothing; with them goes all that only they needed. */
Pass remove_dead_code;
/* Puts commutative operands in one order, so that a + b and b + a are one node. */
Pass share_subexpressions;
/* Turns small powers into products, and division by an invariant into multiplication. */
Pass reduce_strength;
/* Multiplies once by each weight, and sums taps plane by plane and row by row, so that neighbours share partial sums.
 */
Pass factor_weights;
/* Fuses multiplications into the additions that use them. */
Pass place_fmas;

/* Applies a rule to all of a piece's effects. */
void rewrite_piece(const Stencil *stencil, Piece *piece, Rule *rule, void *context);
/* The nodes whose rounding must stay as written, because a comparison, `floor` or the like magnifies it, or because
 * they are exact. The caller frees the set. */
GHashTable *find_frozen(const GPtrArray *effects);
/* Hoisting: the largest subexpressions that change at the given rate, and so leave the loops inside it. The caller
 * frees the list. */
GPtrArray *find_hoisted(const GPtrArray *effects, Rate rate);
/* The narrowest type that a piece has at every point. */
Type lane_type_of(const GPtrArray *effects);
/* The points in a vector of a type. */
int lanes_of(const Target *target, Type type);

/* Makes a version of each piece for each outcome of a condition that is the same at all points of a step, and one
 * without its reductions for the steps whose results nobody sees. */
GPtrArray *unswitch_stages(const Stencil *stencil, const GPtrArray *stages);
/* Joins neighbouring stages that cover the same points and meet only at the point itself. NULL if there are none. */
GPtrArray *fuse_stages(const Stencil *stencil, const GPtrArray *stages);
/* Splits stages that have more streams or live values than the target holds. NULL if there are none. */
GPtrArray *fission_stages(const Stencil *stencil, const Target *target, const GPtrArray *stages);

/* The work at one point. */
typedef struct {
    int operations; /* an FMA counts once */
    int flops;      /* an FMA counts twice; a function, once */
    int divisions;  /* with functions */
    int loads, stores;
    int streams;     /* distinct rows read or written */
    int live_values; /* at the worst moment */
} Work;

Work count_work(const GPtrArray *effects);
/* The work of a step at a point far from any edge. */
Work count_step(const Stencil *stencil, const GPtrArray *stages);
/* Whether a piece is no more than a few points thick along some axis that the domain is not. */
bool piece_is_thin(const Stencil *stencil, const Piece *piece);

/* Copies of some stages after all passes over expressions. Appends a line for each pass to `log`. */
GPtrArray *optimise_stages(const Stencil *stencil, const Target *target, const GPtrArray *stages, GPtrArray *log);
/* A copy of a stage with no pieces. */
Stage *stage_without_pieces(Arena *arena, const Stage *stage);
