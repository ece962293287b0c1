/* Part of the patus runtime: what the messages of an exchange hold. Sender and receiver each work it out. */
#ifndef PATUS_MAIL_H
#define PATUS_MAIL_H

#include "patus_cuts.h"

typedef enum {
    PATUS_FIRST_ROUND, /* of a call: it also has what no step changes, which the caller may have */
    PATUS_LATER_ROUND,
    PATUS_BEFORE_INITIAL,
    PATUS_CLOSING,    /* the halo of a periodic axis that is cut, as one process leaves it */
    PATUS_EVERYTHING, /* all that there is room for: what validation compares the others with */
    PATUS_OCCASIONS
} patus_occasion;

/* A box of one buffer, which travels densely. */
typedef struct {
    const patus_field *field;
    int buffer;
    patus_box box;
    long offset; /* bytes into the mail */
} patus_parcel;

typedef struct {
    int way; /* from the receiver to the sender */
    patus_place peer;
    int first, end; /* its parcels */
    long offset, bytes;
} patus_message;

/* All that a rank sends, or all that it receives. */
typedef struct {
    patus_parcel *parcels;
    patus_message *messages;
    int parcel_count, message_count;
    long bytes;
} patus_mail;

/* One message in the making. */
typedef struct {
    const patus_cuts *cuts;
    patus_place receiver;
    int way, seams;
    bool sending;
    patus_mail *mail;
} patus_packer;

/* Moves a place one rank along a way, or against it. Returns false if there is none. */
static inline bool patus_go_along(const patus_cuts *cuts, patus_place *place, int way, int seams, bool against)
{
    for (int axis = 0; axis < cuts->kernel->axes; axis++) {
        const int digit = patus_way_digit(cuts->cut, way, axis), side = (digit == 2) != against;
        if (digit && patus_is_outermost(cuts, place, axis, side) && !(seams >> axis & 1))
            return false;
        if (digit)
            place->at[axis] = (place->at[axis] + (side ? 1 : cuts->ranks.at[axis] - 1)) % cuts->ranks.at[axis];
    }
    return true;
}

/* The sender's cells that a need asks for; an empty box if there are none. */
static inline patus_box patus_cells_asked(const patus_packer *packer, int grid, const patus_need *need)
{
    const patus_cuts *cuts = packer->cuts;
    const patus_box *domain = &cuts->boxes[0], cycle = patus_cycle_of(cuts, grid);
    const patus_box share = patus_share_at(cuts, &packer->receiver);
    patus_box box = patus_held_cells(cuts, &packer->receiver, grid, packer->seams);
    bool wanted = need->ways[packer->way];
    for (int axis = 0; axis < cuts->kernel->axes; axis++) {
        const int side = patus_way_digit(cuts->cut, packer->way, axis) - 1;
        if (side < 0)
            continue;
        const long depth = need->depth.side[side][axis];
        const bool across = patus_is_outermost(cuts, &packer->receiver, axis, side);
        wanted &= depth > 0;
        box.low[axis] =
            side ? (across ? cycle.low : share.end)[axis] : (across ? domain->end : share.low)[axis] - depth;
        box.end[axis] =
            side ? (across ? domain->low : share.end)[axis] + depth : (across ? cycle.end : share.low)[axis];
    }
    if (!patus_clip(&box, &cuts->boxes[1 + grid]) || !wanted)
        box.end[0] = box.low[0];
    return box;
}

static inline void patus_add_parcel(const patus_packer *packer, const patus_field *field, int level, patus_box box)
{
    const patus_cuts *cuts = packer->cuts;
    const patus_box cycle = patus_cycle_of(cuts, field->grid);
    patus_mail *mail = packer->mail;
    if (patus_volume(&box) == 0)
        return;
    for (int axis = 0; axis < cuts->kernel->axes && !packer->sending; axis++) {
        const int side = patus_way_digit(cuts->cut, packer->way, axis) - 1;
        if (side >= 0 && patus_is_outermost(cuts, &packer->receiver, axis, side))
            patus_slide(&box, axis, (side ? 1 : -1) * patus_length(&cycle, axis));
    }
    const patus_parcel parcel = {field, field->first_buffer + level, box, mail->bytes};
    mail->parcels = (patus_parcel *)patus_list_of(mail->parcels, mail->parcel_count, sizeof parcel);
    mail->parcels[mail->parcel_count++] = parcel;
    mail->bytes += (long)patus_volume(&box) * cuts->kernel->grids[field->grid].storage.element_bytes;
}

/* Outside the domain, each buffer has cells of its own that no step writes, and in turn each is read as any level. */
static inline void patus_add_border(const patus_packer *packer, const patus_field *field, int level,
                                    const patus_box *sent)
{
    const patus_cuts *cuts = packer->cuts;
    patus_box rest[2 * PATUS_MAX_AXES], border[2 * PATUS_MAX_AXES], inside = cuts->boxes[0];
    for (int axis = 0; axis < cuts->kernel->axes; axis++)
        if (cuts->kernel->periodic[axis]) {
            inside.low[axis] = -PATUS_FAR;
            inside.end[axis] = PATUS_FAR;
        }
    const patus_box read = patus_cells_asked(packer, field->grid, &cuts->round.reads[field - cuts->kernel->fields]);
    for (int i = patus_carve(read, sent, rest); i-- > 0;)
        for (int k = patus_carve(rest[i], &inside, border); k-- > 0;)
            patus_add_parcel(packer, field, level, border[k]);
}

static inline void patus_need_on(const patus_packer *packer, patus_occasion occasion, const patus_trace *round,
                                 const patus_field *field, int level, patus_need *need)
{
    const patus_cuts *cuts = packer->cuts;
    const patus_box *domain = &cuts->boxes[0], *extents = &cuts->boxes[1 + field->grid];
    const patus_trace *trace = occasion == PATUS_BEFORE_INITIAL ? &cuts->initial
                               : field->written                 ? round
                               : occasion == PATUS_FIRST_ROUND  ? &cuts->round
                                                                : NULL;
    memset(need, 0, sizeof *need);
    need->ways[packer->way] = true;
    if (occasion == PATUS_EVERYTHING)
        need->depth = patus_room_of(cuts, field->grid);
    else if (occasion != PATUS_CLOSING && trace)
        *need = trace->needs[field->first_buffer + level];
    for (int axis = 0; axis < cuts->kernel->axes && occasion == PATUS_CLOSING; axis++)
        for (int side = 0; side < 2 && field->written && level < patus_kept_levels(field); side++)
            if (patus_is_outermost(cuts, &packer->receiver, axis, side))
                need->depth.side[side][axis] =
                    side ? extents->end[axis] - domain->end[axis] : domain->low[axis] - extents->low[axis];
}

/* `round` is the trace of the round that follows, if one does. */
static inline patus_mail patus_list_mail(const patus_cuts *cuts, const patus_place *place, patus_occasion occasion,
                                         const patus_trace *round, bool sending)
{
    const patus_kernel *kernel = cuts->kernel;
    const int ways = patus_way_unit(cuts->cut, PATUS_MAX_AXES),
              seams = occasion == PATUS_BEFORE_INITIAL ? 0 : cuts->seams;
    patus_mail mail = {NULL, PATUS_LIST(patus_message, ways), 0, 0, 0};
    for (int way = 1; way < ways; way++) {
        patus_message message = {way, *place, mail.parcel_count, 0, mail.bytes, 0};
        if (!patus_go_along(cuts, &message.peer, way, seams, sending))
            continue;
        const patus_packer packer = {cuts, sending ? message.peer : *place, way, seams, sending, &mail};
        for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++)
            for (int level = 0; level < field->levels; level++) {
                patus_need need;
                patus_need_on(&packer, occasion, round, field, level, &need);
                const patus_box asked = patus_cells_asked(&packer, field->grid, &need);
                patus_add_parcel(&packer, field, level, asked);
                if (occasion == PATUS_FIRST_ROUND && field->written)
                    patus_add_border(&packer, field, level, &asked);
            }
        message.end = mail.parcel_count;
        message.bytes = mail.bytes - message.offset;
        if (message.bytes)
            mail.messages[mail.message_count++] = message;
    }
    return mail;
}

/* How a parcel's cells lie in the mail. */
static inline patus_layout patus_parcel_layout(const patus_parcel *parcel, long element_bytes)
{
    const patus_storage separate = {(int)element_bytes, 1, 0};
    return patus_lay_out(&parcel->box, separate, false);
}

static inline void patus_free_mail(patus_mail *mail)
{
    free(mail->parcels);
    free(mail->messages);
}

#endif
