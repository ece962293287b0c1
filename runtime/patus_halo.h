/* Part of the patus runtime: the cells outside the domain. */
#ifndef PATUS_HALO_H
#define PATUS_HALO_H

#include "patus_call.h"

/* A distance along each axis. */
typedef struct {
    long along[PATUS_MAX_AXES];
} patus_shift;

static const patus_shift patus_no_shift = {{0}};

static inline long patus_shifted_offset(const patus_layout *layout, const long *at, const patus_shift *shift)
{
    long moved[PATUS_MAX_AXES];
    for (int axis = 0; axis < PATUS_AXES; axis++)
        moved[axis] = at[axis] + shift->along[axis];
    return patus_offset(layout, moved);
}

/* Copies a box to the place `shift` further on, or compares it with what is there. Returns false if it knows
 * that they differ. Each kind of target defines it. */
static inline bool patus_match_box(const patus_call *call, const patus_field *field, const void *from, void *to,
                                   const patus_shift *shift, const patus_box *box, bool copy);

/* Copies a box of the domain to each of its images in the halo of the periodic axes from `axis` on. Doing this as part
 * of every write makes a halo cell the same as the cell that it mirrors, to any schedule. */
static inline void patus_wrap(const patus_call *call, const patus_field *field, void *buffer, const patus_box *box,
                              int axis, const patus_shift *shift)
{
    while (axis < PATUS_AXES && !call->kernel->periodic[axis])
        axis++;
    if (axis >= PATUS_AXES) {
        if (shift != &patus_no_shift)
            patus_match_box(call, field, buffer, buffer, shift, box, true);
        return;
    }
    const patus_box *extents = &call->plan->boxes[1 + field->grid];
    long period = patus_length(&call->plan->boxes[0], axis);
    for (long by = -((box->end[axis] - 1 - extents->low[axis]) / period) * period;
         box->low[axis] + by < extents->end[axis]; by += period) {
        patus_box part = *box;
        part.low[axis] = patus_greater(box->low[axis], extents->low[axis] - by);
        part.end[axis] = patus_lesser(box->end[axis], extents->end[axis] - by);
        patus_shift further = *shift;
        further.along[axis] = by;
        patus_wrap(call, field, buffer, &part, axis + 1, by ? &further : shift);
    }
}

/* A field's cells, less the halo of its periodic axes. */
static inline patus_box patus_own_cells(const patus_call *call, const patus_field *field)
{
    patus_box box = call->plan->boxes[1 + field->grid];
    for (int axis = 0; axis < PATUS_AXES; axis++)
        if (call->kernel->periodic[axis]) {
            box.low[axis] = patus_greater(box.low[axis], call->plan->boxes[0].low[axis]);
            box.end[axis] = patus_lesser(box.end[axis], call->plan->boxes[0].end[axis]);
        }
    return box;
}

static inline bool patus_piece_writes(const patus_piece *piece, int field)
{
    for (int i = 0; i < piece->write_count; i++)
        if (piece->writes[2 * i] == field)
            return true;
    return false;
}

/* Does patus_match_box on the part of a box that no piece writes, from this stage and piece on. */
static inline bool patus_match_border(const patus_call *call, const patus_field *field, const void *from, void *to,
                                      bool copy, patus_box box, int stage, int piece)
{
    for (; stage < call->form->stage_count; stage++, piece = 0)
        for (; piece < call->form->stages[stage].piece_count; piece++) {
            const patus_piece *writer = &call->form->stages[stage].pieces[piece];
            patus_box written = call->pieces[writer->box];
            if (!patus_piece_writes(writer, (int)(field - call->kernel->fields)) || !patus_clip(&written, &box))
                continue;
            patus_box rest[2 * PATUS_AXES];
            for (int i = patus_carve(box, &written, rest); i-- > 0;)
                if (!patus_match_border(call, field, from, to, copy, rest[i], stage, piece + 1))
                    return false;
            return true;
        }
    return patus_match_box(call, field, from, to, &patus_no_shift, &box, copy);
}

/* Whether all levels of a field are equal on the part of a box that no piece writes. */
static inline bool patus_levels_agree(const patus_call *call, const patus_field *field, const patus_box *box)
{
    void *const *levels = call->buffers + field->first_buffer;
    for (int level = 1; level < field->levels; level++)
        if (!patus_match_border(call, field, levels[0], levels[level], false, *box, 0, 0))
            return false;
    return true;
}

/* Fills the images of a box in all levels of a field. */
static inline void patus_wrap_levels(const patus_call *call, const patus_field *field, const patus_box *box)
{
    for (int level = 0; field->written && level < field->levels && patus_volume(box) > 0; level++)
        patus_wrap(call, field, call->buffers[field->first_buffer + level], box, 0, &patus_no_shift);
}

#endif
