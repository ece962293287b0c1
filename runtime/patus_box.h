/* Part of the patus runtime: boxes of cells, and how a grid's box is laid out in memory. */
#ifndef PATUS_BOX_H
#define PATUS_BOX_H

#include "patus.h"

#include <stdbool.h>
#include <string.h>

/* A kernel sets this to at least its own rank. Further axes always have the one coordinate 0. */
#ifndef PATUS_AXES
#define PATUS_AXES PATUS_MAX_AXES
#endif

#define PATUS_FAR (1L << 50) /* beyond any coordinate, size or step */
enum { PATUS_LINE = 64 };    /* bytes in a cache line */

/* From `low` up to, but not including, `end`. */
typedef struct {
    long low[PATUS_MAX_AXES], end[PATUS_MAX_AXES];
} patus_box;

static inline long patus_lesser(long a, long b)
{
    return a < b ? a : b;
}

static inline long patus_greater(long a, long b)
{
    return a > b ? a : b;
}

static inline long patus_divide_up(long a, long b)
{
    return (a + b - 1) / b;
}

static inline long patus_round_up(long a, long b)
{
    return patus_divide_up(a, b) * b;
}

/* A whole number as a long; one that is too large, or NaN, becomes PATUS_FAR. */
static inline long patus_whole(double value)
{
    return value > -(double)PATUS_FAR && value < (double)PATUS_FAR ? (long)value : value < 0 ? -PATUS_FAR : PATUS_FAR;
}

static inline long patus_at_least_one(double value)
{
    return patus_greater(patus_whole(value), 1);
}

/* The box with these inclusive bounds, given as low, high, low, high and so on. */
static inline patus_box patus_box_of(int axes, const double *bounds)
{
    patus_box box;
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++) {
        box.low[axis] = axis < axes ? patus_whole(bounds[2 * axis]) : 0;
        box.end[axis] = axis < axes ? patus_whole(bounds[2 * axis + 1]) + 1 : 1;
    }
    return box;
}

/* A wide load of values that were just stored one by one waits until all earlier stores have reached the cache, and
 * after a sweep those are many. So the boxes between sweeps are copied value by value. */
static inline void patus_copy_box(patus_box *to, const volatile patus_box *from)
{
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++) {
        to->low[axis] = axis < PATUS_AXES ? from->low[axis] : 0;
        to->end[axis] = axis < PATUS_AXES ? from->end[axis] : 1;
    }
}

static inline long patus_length(const patus_box *box, int axis)
{
    return patus_greater(box->end[axis] - box->low[axis], 0);
}

static inline double patus_volume(const patus_box *box)
{
    double volume = 1;
    for (int axis = 0; axis < PATUS_AXES; axis++)
        volume *= (double)patus_length(box, axis);
    return volume;
}

/* Shrinks a box to its part within another. Returns whether anything is left. */
static inline bool patus_clip(patus_box *box, const patus_box *within)
{
    bool left = true;
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        box->low[axis] = patus_greater(box->low[axis], within->low[axis]);
        box->end[axis] = patus_lesser(box->end[axis], within->end[axis]);
        left &= box->low[axis] < box->end[axis];
    }
    return left;
}

/* Widens a box, which may be empty, to hold another. */
static inline void patus_widen(patus_box *hull, const patus_box *box)
{
    const bool found = patus_volume(hull) > 0, adds = patus_volume(box) > 0;
    for (int axis = 0; axis < PATUS_AXES && adds; axis++) {
        hull->low[axis] = found ? patus_lesser(hull->low[axis], box->low[axis]) : box->low[axis];
        hull->end[axis] = found ? patus_greater(hull->end[axis], box->end[axis]) : box->end[axis];
    }
}

/* Moves a box along an axis. */
static inline void patus_slide(patus_box *box, int axis, long by)
{
    box->low[axis] += by;
    box->end[axis] += by;
}

/* Cuts what a hole leaves of a box into at most two boxes for each axis, and returns how many. */
static inline int patus_carve(patus_box box, const patus_box *hole, patus_box *rest)
{
    patus_box within = *hole;
    int count = 0;
    rest[0] = box;
    if (!patus_clip(&within, &box))
        return patus_volume(&box) > 0;
    for (int axis = PATUS_AXES; axis-- > 0;) {
        patus_box below = box, above = box;
        below.end[axis] = box.low[axis] = within.low[axis];
        above.low[axis] = box.end[axis] = within.end[axis];
        if (patus_length(&below, axis))
            rest[count++] = below;
        if (patus_length(&above, axis))
            rest[count++] = above;
    }
    return count;
}

/* One of `shares` slabs of a box, cut along the slowest axis that is long enough. */
static inline patus_box patus_share(patus_box box, long share, long shares)
{
    int axis = PATUS_AXES - 1;
    while (axis > 0 && patus_length(&box, axis) < shares)
        axis--;
    long low = box.low[axis], length = patus_length(&box, axis), each = patus_divide_up(length, shares);
    box.low[axis] = low + patus_lesser(share * each, length);
    box.end[axis] = low + patus_lesser((share + 1) * each, length);
    return box;
}

/* A walk through the rows of a box: `for (patus_row row = patus_rows(&box); row.more; patus_next_row(&row, &box))`. */
typedef struct {
    long at[PATUS_MAX_AXES];
    bool more;
} patus_row;

static inline patus_row patus_rows(const patus_box *box)
{
    patus_row row = {{0}, patus_volume(box) > 0};
    for (int axis = 0; axis < PATUS_AXES; axis++)
        row.at[axis] = box->low[axis];
    return row;
}

static inline void patus_next_row(patus_row *row, const patus_box *box)
{
    for (int axis = 1; axis < PATUS_AXES; axis++) {
        if (++row->at[axis] < box->end[axis])
            return;
        row->at[axis] = box->low[axis];
    }
    row->more = false;
}

/* How many elements a cell lies after the first of its array. */
static inline long patus_offset(const patus_layout *layout, const long *at)
{
    long offset = patus_skipped(layout, at[0] - layout->low[0]);
    for (int axis = 0; axis < PATUS_AXES; axis++)
        offset += (at[axis] - layout->low[axis]) * layout->pitch[axis];
    return offset;
}

/* How many elements an array spans, from its first cell to its last. */
static inline long patus_span(const patus_layout *layout)
{
    for (int axis = 0; axis < PATUS_AXES; axis++)
        if (layout->high[axis] < layout->low[axis])
            return 0;
    return patus_offset(layout, layout->high) + 1;
}

/* How a grid's cells are stored. */
typedef struct {
    int element_bytes;
    int members, run; /* so many fields share an array, each with `run` cells in turn, or with 0, a row */
} patus_storage;

/* How many elements a member's first cell lies after that of member 0. */
static inline long patus_member_offset(const patus_layout *layout, long member)
{
    return member * (layout->run ? layout->run : layout->pitch[0] > 1 ? 1 : layout->pitch[1] / layout->members);
}

/* The span of the array that holds all members. */
static inline long patus_array_span(const patus_layout *layout)
{
    return patus_span(layout) + patus_member_offset(layout, layout->members - 1);
}

/* Copies a row between a level and a dense array. */
static inline void patus_move_row(const patus_layout *layout, char *row, char *dense, bool pack)
{
    const long length = layout->high[0] - layout->low[0] + 1, together = layout->run            ? layout->run
                                                                         : layout->pitch[0] > 1 ? 1
                                                                                                : length;
    for (long i = 0; i < length; i += together) {
        char *cell = row + (i * layout->pitch[0] + patus_skipped(layout, i)) * layout->bytes,
             *other = dense + i * layout->bytes;
        memcpy(pack ? cell : other, pack ? other : cell, (size_t)(patus_lesser(together, length - i) * layout->bytes));
    }
}

static inline void patus_move_dense(const patus_layout *layout, void *level, void *dense, bool pack)
{
    patus_box box;
    char *next = (char *)dense;
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++) {
        box.low[axis] = layout->low[axis];
        box.end[axis] = layout->high[axis] + 1;
    }
    for (patus_row row = patus_rows(&box); row.more;
         patus_next_row(&row, &box), next += patus_length(&box, 0) * layout->bytes)
        patus_move_row(layout, (char *)level + patus_offset(layout, row.at) * layout->bytes, next, pack);
}

/* Long rows are taken in parts. Those of neighbouring rows fall into other sets of the first cache if the rows start
 * about half a page apart. Returns the least odd number of lines, from `lines` on, for which they do. */
static inline long patus_spread_lines(long lines)
{
    lines |= 1;
    while (lines > 256 && (lines % 64 < 21 || lines % 64 > 43))
        lines += 2;
    return lines;
}

/* A dense layout, or a padded one. Padded rows start on a cache line, and rows and planes are an odd number of lines
 * apart, so that neighbours fall into different cache sets. Padding never adds more than a twelfth, or 1 MiB. */
static inline patus_layout patus_lay_out(const patus_box *extents, patus_storage storage, bool padded)
{
    const int element_bytes = storage.element_bytes;
    patus_layout layout;
    layout.bytes = element_bytes;
    layout.members = storage.members;
    layout.run = storage.run > 1 ? storage.run : 0;
    double cells = patus_volume(extents), allowed = cells + cells / 12, spare = (1 << 20) / (double)element_bytes;
    allowed = allowed > cells + spare ? allowed : cells + spare;
    long pitch = 1;
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++) {
        long length = patus_greater(patus_length(extents, axis), 1), unit = axis ? 1 : PATUS_LINE / element_bytes;
        const long units = patus_divide_up(length, unit),
                   wanted[] = {units, units | 1, axis ? units | 1 : patus_spread_lines(units)};
        long room = length;
        for (int i = 0; padded && i < 3; i++)
            if (cells / (double)length * (double)(wanted[i] * unit) <= allowed)
                room = wanted[i] * unit;
        layout.low[axis] = extents->low[axis];
        layout.high[axis] = extents->end[axis] - 1;
        layout.pitch[axis] = axis == 0 && storage.run == 1 ? storage.members : pitch;
        cells = cells / (double)length * (double)room;
        room = axis ? room : patus_round_up(room, patus_greater(storage.run, 1)) * storage.members;
        pitch = cells > 0 ? pitch * room : 1;
    }
    return layout;
}

#endif
