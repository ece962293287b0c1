/* Part of the patus runtime: a rank's work on a GPU. Mail is packed on the device. An MPI that takes device memory gets
 * it from there, and any other through the host. */
#ifndef PATUS_GPU_RANK_H
#define PATUS_GPU_RANK_H

#include "patus_driver.h"
#include "patus_exchange.h"
#include "patus_zone.h"

#if defined OPEN_MPI && !defined PATUS_OPENCL
#include <mpi-ext.h>
#endif

/* A call on one rank. patus_rounds.h says what each function here is for. */
typedef struct {
    patus_driver driver; /* first, so that either leads to the other, and to the call */
    bool tiled, spares_have_borders;
    void *rotated[PATUS_BUFFERS];
} patus_rank;

/* PATUS_DEVICE_MPI=1 or 0 says it for an MPI that cannot be asked. An OpenCL buffer has no address to give. */
static inline bool patus_mpi_takes_device_memory(void)
{
#ifdef PATUS_OPENCL
    return false;
#else
    const char *told = getenv("PATUS_DEVICE_MPI");
    if (told && *told)
        return strcmp(told, "0") != 0;
#if defined MPIX_CUDA_AWARE_SUPPORT ? MPIX_CUDA_AWARE_SUPPORT : defined MPIX_GPU_SUPPORT_CUDA
    return MPIX_Query_cuda_support();
#else
    return false;
#endif
#endif
}

/* The ranks of a node take its devices in turn. */
static inline patus_status patus_pick_device(MPI_Comm comm)
{
    patus_queue queue = {NULL, NULL, PATUS_OK};
    MPI_Comm node;
    int turn;
    if (!patus_is_usable(comm))
        return PATUS_MPI_FAILED;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &turn);
    MPI_Comm_free(&node);
    patus_take_device(&queue, turn);
    return patus_agree(comm, patus_note_problem(queue.status, patus_device_problem), NULL);
}

static inline patus_status patus_rank_status(const patus_rank *rank)
{
    return patus_note_problem(rank->driver.queue.status, patus_device_problem);
}

static inline patus_status patus_rank_init(patus_rank *rank, const patus_plan *plan, const void *grids,
                                           const void *params, const patus_job *job, void *stream)
{
    patus_team *team = plan->team;
    const patus_status status = patus_driver_init(&rank->driver, plan, grids, params, job, stream);
    if (status != PATUS_OK)
        return patus_note_problem(status, rank->driver.call.problem);
    rank->tiled = rank->spares_have_borders = false;
    for (int direction = 0; direction < 2; direction++)
        if (!team->device_mailboxes[direction]) {
            team->direct = patus_mpi_takes_device_memory();
            team->device_mailboxes[direction] =
                patus_new_buffer(&rank->driver.queue, (size_t)team->mail_bytes[direction], 0);
        }
    return patus_rank_status(rank);
}

static inline void patus_rank_leave(patus_team *team)
{
    patus_queue queue = {NULL, NULL, PATUS_OK};
    for (int direction = 0; direction < 2; direction++)
        if (team->device_mailboxes[direction])
            patus_free_buffer(&queue, team->device_mailboxes[direction]);
}

/* A time tile needs all fields' borders to agree, so the first field speaks for them. It knows nothing of seams. */
static inline bool patus_borders_agree(patus_rank *rank, const patus_plan *held, const patus_field *field, long steps)
{
    patus_driver driver = rank->driver;
    driver.call.plan = held;
    const bool agree = field == held->kernel->fields && driver.shape.depth && steps > 1 && held->team->cuts.halo > 1 &&
                       !held->team->cuts.seams && patus_begin_passes(&driver, steps);
    rank->driver.queue = driver.queue;
    return agree;
}

static inline bool patus_rank_begin(patus_rank *rank, const bool *agreed, long steps)
{
    const patus_call *call = &rank->driver.call;
    rank->tiled = agreed[0] && steps > 1;
    for (const patus_field *field = call->kernel->fields; field < call->kernel->fields + call->kernel->field_count;
         field++) {
        const patus_box own = patus_own_cells(call, field);
        patus_wrap_levels(call, field, &own);
    }
    return !rank->tiled;
}

static inline void patus_move_mail(patus_call *call, const patus_mail *mail, char *mailbox, patus_direction direction)
{
    patus_driver *driver = (patus_driver *)call;
    void *on_device = call->plan->team->device_mailboxes[direction];
    const bool staged = mailbox != on_device, outgoing = direction == PATUS_OUTGOING;
    if (staged && !outgoing)
        patus_move_bytes(&driver->queue, on_device, 0, mailbox, (size_t)mail->bytes, true);
    for (const patus_parcel *parcel = mail->parcels; parcel < mail->parcels + mail->parcel_count; parcel++) {
        const patus_layout *layout = &call->layouts[parcel->field->grid],
                           dense = patus_parcel_layout(parcel, layout->bytes);
        const patus_side sides[] = {{call->buffers[parcel->buffer], layout,
                                     patus_handle_offset(layout, parcel->field) * layout->bytes, &patus_no_shift},
                                    {on_device, &dense, parcel->offset, &patus_no_shift}};
        patus_match_sides(driver, &sides[!outgoing], &sides[outgoing], &parcel->box, true);
    }
    if (staged && outgoing)
        patus_move_bytes(&driver->queue, on_device, 0, mailbox, (size_t)mail->bytes, false);
    else if (outgoing)
        patus_finish(&driver->queue);
}

static inline void patus_sweep_patch(patus_call *call, const patus_zone *zone, const patus_stage *stage, long step,
                                     const patus_box *box, bool reporting)
{
    patus_sweep_stage((patus_driver *)call, stage, zone->first_step - 1 + step, reporting, box);
}

/* Once the first exchange has brought the borders of the halos. */
static inline void patus_give_spares_borders(patus_rank *rank)
{
    const patus_call *call = &rank->driver.call;
    for (int i = 0; i < call->kernel->field_count && !rank->spares_have_borders; i++)
        patus_copy_border_to_spares(&rank->driver, &call->kernel->fields[i]);
    rank->spares_have_borders = true;
}

/* Time tiles take the first step's margins throughout. What they compute beyond a later step's is never used. */
static inline void patus_rank_compute(patus_rank *rank, patus_zone *zone, int part, patus_mode mode)
{
    const long in_tiles = rank->tiled && zone->steps - zone->reports > 1 ? zone->steps - zone->reports : 0;
    patus_plan plan;
    if (in_tiles)
        patus_give_spares_borders(rank);
    patus_driver driver = rank->driver;
    patus_call *call = &driver.call;
    if (!patus_enter_part(zone, part, call, &plan))
        return;
    if (in_tiles)
        patus_take_passes(&driver, zone->first_step, in_tiles, false);
    for (long step = 1 + in_tiles; step <= zone->steps; step++) {
        for (int stage = 0; stage < call->form->stage_count; stage++)
            patus_sweep_zone(call, &call->form->stages[stage], step, &zone->hull);
        patus_rotate(call, mode != PATUS_INITIALIZE);
    }
    memcpy(rank->rotated, call->buffers, sizeof rank->rotated);
    rank->driver.queue = driver.queue;
}

static inline void patus_rank_totals(patus_rank *rank, patus_total *totals)
{
    for (int i = 0; i < rank->driver.call.kernel->result_count; i++) {
        const patus_total total = patus_move_total(&rank->driver, i, totals);
        if (totals)
            totals[i] = total;
    }
}

#endif
