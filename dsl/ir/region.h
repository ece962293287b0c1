/* Proofs about boxes. Each may assume that the domain has a point, since nothing runs if it has none, and each
 * answers false when it cannot tell. */
#pragma once

#include "dsl/ir/stencil.h"

/* Whether a + margin <= b for all sizes. */
bool proves_at_most(const Stencil *stencil, const Expr *a, int margin, const Expr *b);
/* Whether a region never has a point. */
bool region_is_empty(const Stencil *stencil, const Region *region);
/* Whether `inner` lies within `outer` along one axis. */
bool region_within_along(const Stencil *stencil, const Region *inner, const Region *outer, int axis);
/* Whether it does along all axes. */
bool region_within(const Stencil *stencil, const Region *inner, const Region *outer);
/* Whether two regions share no cell, not even round a periodic axis. */
bool regions_disjoint(const Stencil *stencil, const Region *a, const Region *b);
/* The part of a region from `low` to `high` along an axis; either may be NULL. */
Region region_cut(const Stencil *stencil, const Region *region, int axis, const Expr *low, const Expr *high);
/* The cells that the points of a region reach through `cell`. */
Region region_reached(const Stencil *stencil, const Region *points, const Cell *cell);
/* The condition, at a point of `among`, that it lies in `region`. */
const Expr *region_holds_point(const Stencil *stencil, const Region *region, const Region *among);
/* Whether a region is one cell thick along an axis. */
bool region_is_flat(const Region *region, int axis);
