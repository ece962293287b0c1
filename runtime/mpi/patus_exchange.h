/* Part of the patus runtime: the ways to move an exchange's mail.
 *
 * Messages are counted in words of four bytes, and hold the same under all modes. One-sided, they go into a window that
 * the receiver unpacks, since its own arrays may be new to each call. */
#ifndef PATUS_EXCHANGE_H
#define PATUS_EXCHANGE_H

#include "patus_team.h"

/* Copies between the grids and a mailbox. Each kind of target defines it. */
static inline void patus_move_mail(patus_call *call, const patus_mail *mail, char *mailbox, patus_direction direction);

static inline int patus_peer_of(const patus_team *team, const patus_message *message)
{
    return team->rank_at[patus_number_of(&team->cuts, &message->peer)];
}

static inline int patus_words_of(const patus_message *message)
{
    return (int)(message->bytes / (long)sizeof(int));
}

static inline int patus_message_count(const patus_exchange *exchange)
{
    return exchange->mail[PATUS_INCOMING].message_count + exchange->mail[PATUS_OUTGOING].message_count;
}

/* Where a parcel's cells are, from its first. */
static inline MPI_Datatype patus_parcel_type(const patus_layout *layout, const patus_box *box)
{
    MPI_Datatype type, outer;
    const long words = layout->bytes / (long)sizeof(int);
    MPI_Type_contiguous((int)(words * (layout->pitch[0] == 1 ? patus_length(box, 0) : 1)), MPI_INT, &type);
    for (int axis = layout->pitch[0] == 1; axis < PATUS_AXES; axis++, type = outer) {
        MPI_Type_create_hvector((int)patus_length(box, axis), 1, layout->pitch[axis] * layout->bytes, type, &outer);
        MPI_Type_free(&type);
    }
    return type;
}

/* Where a message's cells are, from MPI_BOTTOM. */
static inline MPI_Datatype patus_message_type(const patus_call *call, const patus_mail *mail,
                                              const patus_message *message)
{
    const int count = message->end - message->first;
    MPI_Datatype *types = PATUS_LIST(MPI_Datatype, count), type;
    MPI_Aint *addresses = PATUS_LIST(MPI_Aint, count);
    int *ones = PATUS_LIST(int, count);
    for (int i = 0; i < count; i++) {
        const patus_parcel *parcel = &mail->parcels[message->first + i];
        const patus_layout *layout = &call->layouts[parcel->field->grid];
        MPI_Get_address((char *)call->buffers[parcel->buffer] + patus_offset(layout, parcel->box.low) * layout->bytes,
                        &addresses[i]);
        types[i] = patus_parcel_type(layout, &parcel->box);
        ones[i] = 1;
    }
    MPI_Type_create_struct(count, ones, addresses, types, &type);
    MPI_Type_commit(&type);
    for (int i = 0; i < count; i++)
        MPI_Type_free(&types[i]);
    free(types);
    free(addresses);
    free(ones);
    return type;
}

static inline void patus_free_exchange(patus_exchange *exchange, bool mpi_runs)
{
    for (int i = 0; i < patus_message_count(exchange) && mpi_runs; i++) {
        if (!exchange->one_sided)
            MPI_Request_free(&exchange->requests[i]);
        if (exchange->types[i] != MPI_INT)
            MPI_Type_free(&exchange->types[i]);
    }
    patus_free_mail(&exchange->mail[PATUS_INCOMING]);
    patus_free_mail(&exchange->mail[PATUS_OUTGOING]);
    free(exchange->types);
    free(exchange->requests);
    free(exchange->targets);
    memset(exchange, 0, sizeof *exchange);
}

static inline char *patus_mailbox_of(const patus_team *team, const patus_exchange *exchange, int direction)
{
    if (exchange->one_sided)
        return direction == PATUS_INCOMING ? team->window_memory : team->mailboxes[direction];
    return team->direct ? (char *)team->device_mailboxes[direction] : team->mailboxes[direction];
}

static inline MPI_Aint patus_target_of(const patus_team *team, const patus_message *sent, patus_occasion occasion,
                                       const patus_trace *round)
{
    patus_mail mail = patus_list_mail(&team->cuts, &sent->peer, occasion, round, false);
    const patus_message *received = mail.messages;
    while (received->way != sent->way)
        received++;
    const MPI_Aint target = received->offset;
    patus_free_mail(&mail);
    return target;
}

static inline void patus_build_exchange(const patus_call *call, patus_exchange *exchange)
{
    const patus_team *team = call->plan->team;
    const patus_cuts *cuts = &team->cuts;
    const patus_occasion occasion = (patus_occasion)exchange->key.occasion;
    patus_trace round =
        patus_trace_round(cuts->kernel, cuts->round.footprint, &cuts->boxes[0], cuts->cut, exchange->key.steps);
    for (int direction = 0; direction < 2; direction++)
        exchange->mail[direction] = patus_list_mail(cuts, &team->place, occasion, &round, direction == PATUS_OUTGOING);
    exchange->types = PATUS_LIST(MPI_Datatype, patus_message_count(exchange));
    exchange->requests = PATUS_LIST(MPI_Request, patus_message_count(exchange));
    exchange->targets = PATUS_LIST(MPI_Aint, patus_message_count(exchange));
    for (int direction = 0, i = 0; direction < 2; direction++) {
        const patus_mail *mail = &exchange->mail[direction];
        const bool typed = exchange->typed[direction];
        for (const patus_message *message = mail->messages; message < mail->messages + mail->message_count;
             message++, i++) {
            void *start = typed ? MPI_BOTTOM : patus_mailbox_of(team, exchange, direction) + message->offset;
            const int count = typed ? 1 : patus_words_of(message), peer = patus_peer_of(team, message);
            exchange->types[i] = typed ? patus_message_type(call, mail, message) : MPI_INT;
            if (!exchange->one_sided && direction == PATUS_INCOMING)
                MPI_Recv_init(start, count, exchange->types[i], peer, message->way, team->comm, &exchange->requests[i]);
            else if (!exchange->one_sided)
                MPI_Send_init(start, count, exchange->types[i], peer, message->way, team->comm, &exchange->requests[i]);
            else if (direction == PATUS_OUTGOING)
                exchange->targets[message - mail->messages] = patus_target_of(team, message, occasion, &round);
        }
    }
    patus_free_trace(&round);
}

/* No datatype describes a device's arrays, or a row whose cells take turns with other grids' in runs. */
static inline bool patus_has_datatypes(const patus_plan *plan)
{
    bool typed = patus_rank_options(plan->kernel, plan->config)[PATUS_DATATYPES] && !plan->kernel->gpu;
    for (int grid = 0; grid < plan->kernel->grid_count; grid++)
        typed &= plan->kernel->grids[grid].storage.run <= 1;
    return typed;
}

/* Only the rounds' exchanges follow the config. */
static inline patus_exchange *patus_exchange_for(const patus_call *call, patus_occasion occasion, long steps)
{
    patus_team *team = call->plan->team;
    patus_exchange wanted;
    memset(&wanted, 0, sizeof wanted);
    wanted.key.occasion = occasion;
    wanted.key.steps = steps;
    wanted.one_sided = occasion <= PATUS_LATER_ROUND && team->window != MPI_WIN_NULL;
    wanted.typed[PATUS_OUTGOING] = occasion <= PATUS_LATER_ROUND && patus_has_datatypes(call->plan);
    wanted.typed[PATUS_INCOMING] = wanted.typed[PATUS_OUTGOING] && !wanted.one_sided;
    for (const patus_field *field = call->kernel->fields;
         wanted.typed[PATUS_OUTGOING] && field < call->kernel->fields + call->kernel->field_count; field++) {
        memcpy(wanted.key.buffers + field->first_buffer, call->buffers + field->first_buffer,
               (size_t)field->levels * sizeof(void *));
        memcpy(wanted.key.pitches[field->grid], call->layouts[field->grid].pitch, sizeof *wanted.key.pitches);
    }
    for (patus_exchange *known = team->exchanges; known < team->exchanges + PATUS_EXCHANGES; known++)
        if (memcmp(&known->key, &wanted.key, sizeof wanted.key) == 0)
            return known;
    patus_exchange *exchange = &team->exchanges[team->next_exchange];
    team->next_exchange = (team->next_exchange + 1) % PATUS_EXCHANGES;
    patus_free_exchange(exchange, true);
    *exchange = wanted;
    patus_build_exchange(call, exchange);
    return exchange;
}

static inline void patus_expose_window(patus_team *team)
{
    if (!team->exposed)
        MPI_Win_post(team->neighbours, 0, team->window);
    team->exposed = true;
}

static inline void patus_put_mail(patus_team *team, const patus_exchange *exchange)
{
    const patus_mail *mail = &exchange->mail[PATUS_OUTGOING];
    const MPI_Datatype *types = exchange->types + exchange->mail[PATUS_INCOMING].message_count;
    const bool typed = exchange->typed[PATUS_OUTGOING];
    patus_expose_window(team);
    MPI_Win_start(team->neighbours, 0, team->window);
    for (int i = 0; i < mail->message_count; i++) {
        const patus_message *message = &mail->messages[i];
        MPI_Put(typed ? MPI_BOTTOM : team->mailboxes[PATUS_OUTGOING] + message->offset,
                typed ? 1 : patus_words_of(message), types[i], patus_peer_of(team, message), exchange->targets[i],
                patus_words_of(message), MPI_INT, team->window);
    }
    MPI_Win_complete(team->window);
}

/* `steps` are those of the round that follows, or 1. */
static inline void patus_begin_exchange(patus_call *call, patus_occasion occasion, long steps)
{
    patus_team *team = call->plan->team;
    patus_exchange *exchange = team->travelling = patus_exchange_for(call, occasion, steps);
    if (!exchange->typed[PATUS_OUTGOING])
        patus_move_mail(call, &exchange->mail[PATUS_OUTGOING], patus_mailbox_of(team, exchange, PATUS_OUTGOING),
                        PATUS_OUTGOING);
    if (exchange->one_sided)
        patus_put_mail(team, exchange);
    else
        MPI_Startall(patus_message_count(exchange), exchange->requests);
}

/* Most MPIs move a long message only while they are being called. Returns whether the exchange is over. */
static inline bool patus_nudge_exchange(patus_team *team, bool wait)
{
    patus_exchange *exchange = team->travelling;
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* gcc takes MPICH's constant for an array that is too short */
    int over = true;
    if (!exchange->one_sided && wait)
        MPI_Waitall(patus_message_count(exchange), exchange->requests, ignored);
    else if (!exchange->one_sided)
        MPI_Testall(patus_message_count(exchange), exchange->requests, &over, ignored);
    else if (team->exposed && wait)
        MPI_Win_wait(team->window);
    else if (team->exposed)
        MPI_Win_test(team->window, &over);
    team->exposed &= !over;
    return over;
}

/* If another round is sure to follow, the window opens for it at once, so that no neighbour has to wait for that. */
static inline void patus_end_exchange(patus_call *call, bool another_follows)
{
    patus_team *team = call->plan->team;
    const patus_exchange *exchange = team->travelling;
    patus_nudge_exchange(team, true);
    team->travelling = NULL;
    if (!exchange->typed[PATUS_INCOMING])
        patus_move_mail(call, &exchange->mail[PATUS_INCOMING], patus_mailbox_of(team, exchange, PATUS_INCOMING),
                        PATUS_INCOMING);
    if (exchange->one_sided && another_follows)
        patus_expose_window(team);
}

#endif
