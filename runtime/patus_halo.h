/* Part of the patus runtime: the cells outside the domain. */
#ifndef PATUS_HALO_H
#define PATUS_HALO_H

#include "patus_call.h"

/* Copies a box to the place `shift` elements further on, or compares it with what is there. Returns whether they were
 * equal. Most of these rows are a few cells long, which a loop over words handles faster than a library call. */
static inline bool patus_match_box(const patus_call *call, const patus_field *field, const void *from, void *to,
                                   long shift, const patus_box *box, bool copy)
{
    typedef uint32_t word __attribute__((may_alias));
    const patus_layout *layout = &call->layouts[field->grid];
    const long words = patus_element_bytes(call, field) / (long)sizeof(word), count = patus_length(box, 0) * words;
    const long rows = PATUS_AXES > 1 ? patus_length(box, 1) : 1, pitch = layout->pitch[1] * words;
    patus_box planes = *box;
    planes.end[1] = patus_lesser(planes.end[1], planes.low[1] + 1);
    word differences = 0;
    for (patus_row plane = patus_rows(&planes); plane.more && !differences; patus_next_row(&plane, &planes)) {
        long start = patus_offset(layout, plane.at) * words;
        for (long row = 0; row < rows; row++) {
            const word *source = (const word *)from + start + row * pitch;
            word *target = (word *)to + start + shift * words + row * pitch;
            if (count > 16 && copy)
                memcpy(target, source, (size_t)count * sizeof(word));
            else if (count > 16)
                differences |= memcmp(target, source, (size_t)count * sizeof(word)) != 0;
            else if (copy)
                for (long i = 0; i < count; i++)
                    ((volatile word *)target)[i] = source[i];
            else
                for (long i = 0; i < count; i++)
                    differences |= target[i] ^ source[i];
        }
    }
    return !differences;
}

/* Copies a box of the domain to each of its images in the halo of the periodic axes from `axis` on. Doing this as part
 * of every write makes a halo cell the same as the cell that it mirrors, to any schedule. */
static inline void patus_wrap(const patus_call *call, const patus_field *field, void *buffer, const patus_box *box,
                              int axis, long shift)
{
    while (axis < PATUS_AXES && !call->kernel->periodic[axis])
        axis++;
    if (axis >= PATUS_AXES) {
        if (shift)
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
        patus_wrap(call, field, buffer, &part, axis + 1, shift + by * call->layouts[field->grid].pitch[axis]);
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

/* Whether all levels of a field are equal on the part of a box that no piece writes, from this stage and piece on. */
static inline bool patus_levels_agree(const patus_call *call, const patus_field *field, patus_box box, int stage,
                                      int piece)
{
    for (; stage < call->form->stage_count; stage++, piece = 0)
        for (; piece < call->form->stages[stage].piece_count; piece++) {
            const patus_piece *writer = &call->form->stages[stage].pieces[piece];
            patus_box written = call->pieces[writer->box];
            if (!patus_piece_writes(writer, (int)(field - call->kernel->fields)) || !patus_clip(&written, &box))
                continue;
            for (int axis = PATUS_AXES; axis-- > 0;) {
                patus_box below = box, above = box;
                below.end[axis] = box.low[axis] = written.low[axis];
                above.low[axis] = box.end[axis] = written.end[axis];
                if (!patus_levels_agree(call, field, below, stage, piece + 1) ||
                    !patus_levels_agree(call, field, above, stage, piece + 1))
                    return false;
            }
            return true;
        }
    void *const *levels = call->buffers + field->first_buffer;
    for (int level = 1; level < field->levels; level++)
        if (!patus_match_box(call, field, levels[0], levels[level], 0, &box, false))
            return false;
    return true;
}

#endif
