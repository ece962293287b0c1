/* Part of the patus runtime: which cells a rank needs of its neighbours, traced back through the stages' accesses.
 *
 * A round is the steps between two exchanges. At its end a rank needs only its share. Going backwards, each stage must
 * compute a margin round the share, as wide as later stages need what it writes, and so needs what it reads further out
 * still. What is needed at the start of the round is what the neighbours send. Nothing here calls MPI, since patus
 * itself plans and predicts with it. */
#ifndef PATUS_FOOTPRINT_H
#define PATUS_FOOTPRINT_H

#include "patus_kernel.h"

#include <stdlib.h>

/* An access of a stage. `level` counts from the field's oldest. */
typedef struct {
    int stage, field, level;
    bool write;
    int offset[PATUS_MAX_AXES];
} patus_tap;

typedef struct {
    int stage_count, tap_count;
    const patus_tap *taps; /* in the order of their stages */
    const int *fresh;      /* by field: on a domain at least this long, no step sees what its new level held; or 0 */
    /* An access that looks inwards from a wall stays this near to it. So it has no offset here, and needs no halo. */
    int wall[PATUS_MAX_AXES];
    int lean[2][PATUS_MAX_AXES]; /* as in patus_form, but in both directions, and in cells along x too */
    const int (*phase)[2][PATUS_MAX_AXES];
} patus_footprint;

struct patus_distribution {
    const patus_footprint *steps[PATUS_GROUPINGS], *initial;
    const int *whole; /* by grid: a bit for each axis on which it is read at a fixed coordinate, and so is not cut */
    const char *obstacles[PATUS_MAX_AXES]; /* why an axis cannot be cut, or NULL */
    const char *const *size_names;
    long longest_round; /* no round reaches past a convergence test */
    long identity;      /* of the stencil and the target */
};

/* Cells beyond a share: below it (side 0) and above it (side 1) along each axis. */
typedef struct {
    long side[2][PATUS_MAX_AXES];
} patus_depth;

/* A way leads to a face, an edge or a corner. It has a digit for each axis that is cut: 0 for level with the share, and
 * otherwise 1 + a side. */
enum { PATUS_MOST_WAYS = 729 };

typedef struct {
    patus_depth depth;
    bool ways[PATUS_MOST_WAYS]; /* but for way 0, the share itself, which is always needed */
} patus_need;

typedef struct {
    const patus_footprint *footprint;
    patus_depth *margins; /* by stage, for the round's last step, then the one before, and so on */
    patus_need *needs;    /* by buffer, at the start of the round */
    patus_need *reads;    /* by field: all that is ever read of it */
    patus_depth *rooms;   /* by grid: all that the margins touch, needed or not */
} patus_trace;

/* For lists of a few kilobytes. A rank that cannot have those cannot tell the others either. */
static inline void *patus_list_of(void *old, long count, size_t bytes)
{
    void *list = old ? realloc(old, (size_t)(count + 1) * bytes) : calloc((size_t)count + 1, bytes);
    if (!list)
        abort();
    return list;
}
#define PATUS_LIST(Type, count) ((Type *)patus_list_of(NULL, count, sizeof(Type)))

/* What a digit along an axis counts in a way; for PATUS_MAX_AXES, the number of ways. `cut` has a bit for each axis. */
static inline int patus_way_unit(int cut, int axis)
{
    int unit = 1;
    while (axis-- > 0)
        unit *= cut >> axis & 1 ? 3 : 1;
    return unit;
}

static inline int patus_way_digit(int cut, int way, int axis)
{
    return cut >> axis & 1 ? way / patus_way_unit(cut, axis) % 3 : 0;
}

static inline void patus_deepen(patus_depth *depth, const patus_depth *other)
{
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < PATUS_MAX_AXES; axis++)
            depth->side[side][axis] = patus_greater(depth->side[side][axis], other->side[side][axis]);
}

static inline void patus_add_need(patus_need *need, const patus_need *other, int cut)
{
    patus_deepen(&need->depth, &other->depth);
    for (int way = patus_way_unit(cut, PATUS_MAX_AXES); way-- > 1;)
        need->ways[way] |= other->ways[way];
}

/* What a tap touches from the share and a margin. A grid that is only read does not wrap, so beyond the end of a
 * periodic axis, a margin needs its own copy even of the cells that look back at the share. */
static inline void patus_touch(const patus_kernel *kernel, const patus_tap *tap, int cut, patus_need *need)
{
    const patus_field *field = &kernel->fields[tap->field];
    need->ways[0] = true;
    for (int axis = 0, ways = patus_way_unit(cut, PATUS_MAX_AXES); axis < kernel->axes; axis++) {
        const bool whole = kernel->distribution->whole[field->grid] >> axis & 1;
        if (!(cut >> axis & 1) || !(tap->offset[axis] || whole))
            continue;
        const int unit = patus_way_unit(cut, axis);
        for (int side = 0; side < 2; side++) {
            long outwards = side ? tap->offset[axis] : -tap->offset[axis], *depth = &need->depth.side[side][axis];
            outwards = kernel->periodic[axis] && !field->written ? patus_greater(outwards, 0) : outwards;
            *depth = whole ? 0 : patus_greater(*depth + outwards, 0);
            for (int way = 0; way < ways; way++)
                if (way / unit % 3 == 1 + side)
                    need->ways[way] =
                        *depth && (need->ways[way] || (outwards > 0 && need->ways[way - (1 + side) * unit]));
        }
    }
}

static inline void patus_trace_stage(const patus_kernel *kernel, const patus_tap *first, const patus_tap *end, int cut,
                                     patus_trace *trace, patus_depth *width)
{
    patus_need margin, touched;
    int whole = 0;
    memset(&margin, 0, sizeof margin);
    for (const patus_tap *tap = first; tap < end; tap++)
        if (tap->write) {
            patus_add_need(&margin, &trace->needs[kernel->fields[tap->field].first_buffer + tap->level], cut);
            whole |= kernel->distribution->whole[kernel->fields[tap->field].grid];
        }
    for (const patus_tap *tap = first; tap < end; tap++) {
        const patus_field *field = &kernel->fields[tap->field];
        touched = margin;
        patus_touch(kernel, tap, cut, &touched);
        patus_deepen(&trace->rooms[field->grid], &touched.depth);
        if (tap->write)
            continue;
        patus_add_need(&trace->needs[field->first_buffer + tap->level], &touched, cut);
        patus_add_need(&trace->reads[tap->field], &touched, cut);
    }
    *width = margin.depth;
    for (int axis = 0; axis < kernel->axes; axis++)
        if (whole >> axis & 1)
            width->side[0][axis] = width->side[1][axis] = PATUS_FAR;
}

/* From the needs after a step to the same before its levels rotate. */
static inline void patus_unrotate(const patus_field *field, patus_need *needs)
{
    if (patus_kept_levels(field) == field->levels)
        return;
    const patus_need scratch = needs[field->levels - 1];
    memmove(needs + 1, needs, (size_t)(field->levels - 1) * sizeof *needs);
    needs[0] = scratch;
}

static inline bool patus_is_fresh(const patus_kernel *kernel, const patus_box *domain, int least)
{
    for (int axis = 0; axis < kernel->axes; axis++)
        least = patus_length(domain, axis) < least ? 0 : least;
    return least;
}

/* A GPU's time tile gives all stages the widest margin, and does not check its loads of grids that are only read. */
static inline void patus_widen_rooms(const patus_kernel *kernel, int cut, long steps, patus_trace *trace)
{
    const patus_footprint *footprint = trace->footprint;
    patus_need widest, touched;
    memset(&widest, 0, sizeof widest);
    for (long i = 0; i < steps * footprint->stage_count; i++)
        patus_deepen(&widest.depth, &trace->margins[i]);
    for (const patus_tap *tap = footprint->taps; tap < footprint->taps + footprint->tap_count; tap++) {
        touched = widest;
        patus_touch(kernel, tap, cut, &touched);
        if (!kernel->fields[tap->field].written)
            patus_deepen(&trace->rooms[kernel->fields[tap->field].grid], &touched.depth);
    }
}

static inline patus_trace patus_trace_round(const patus_kernel *kernel, const patus_footprint *footprint,
                                            const patus_box *domain, int cut, long steps)
{
    const patus_field *last = &kernel->fields[kernel->field_count - 1];
    patus_trace trace = {footprint, PATUS_LIST(patus_depth, steps * footprint->stage_count),
                         PATUS_LIST(patus_need, last->first_buffer + last->levels),
                         PATUS_LIST(patus_need, kernel->field_count), PATUS_LIST(patus_depth, kernel->grid_count)};
    for (long back = 0; back < steps; back++) {
        for (const patus_field *field = kernel->fields; field <= last; field++)
            patus_unrotate(field, trace.needs + field->first_buffer);
        const patus_tap *first = footprint->taps + footprint->tap_count;
        for (int stage = footprint->stage_count; stage-- > 0;) {
            const patus_tap *end = first;
            while (first > footprint->taps && first[-1].stage == stage)
                first--;
            patus_trace_stage(kernel, first, end, cut, &trace, &trace.margins[back * footprint->stage_count + stage]);
        }
        for (const patus_field *field = kernel->fields; field <= last; field++)
            if (patus_is_fresh(kernel, domain, footprint->fresh[field - kernel->fields]))
                memset(&trace.needs[field->first_buffer + field->levels - 1], 0, sizeof(patus_need));
    }
    if (kernel->gpu && steps > 1)
        patus_widen_rooms(kernel, cut, steps, &trace);
    return trace;
}

static inline void patus_free_trace(patus_trace *trace)
{
    free(trace->margins);
    free(trace->needs);
    free(trace->reads);
    free(trace->rooms);
    memset(trace, 0, sizeof *trace);
}

#endif
