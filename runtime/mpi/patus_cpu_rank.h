/* Part of the patus runtime: a rank's work on a CPU. Only the calling thread calls MPI. */
#ifndef PATUS_CPU_RANK_H
#define PATUS_CPU_RANK_H

#include "patus_exchange.h"
#include "patus_run.h"
#include "patus_zone.h"

/* A call on one rank. patus_rounds.h says what each function here is for. */
typedef struct {
    patus_call call; /* first, so that either leads to the other */
    bool may_overwrite[PATUS_FIELDS];
    patus_total totals[PATUS_RESULTS];
    void *rotated[PATUS_BUFFERS];
} patus_rank;

static inline patus_status patus_rank_init(patus_rank *rank, const patus_plan *plan, const void *grids,
                                           const void *params, const patus_job *job, void *stream)
{
    (void)stream;
    const patus_status status = patus_check_job(&rank->call, plan, grids, params, job);
    return patus_note_problem(status, rank->call.problem);
}

static inline patus_status patus_rank_status(const patus_rank *rank)
{
    (void)rank;
    return PATUS_OK;
}

static inline void patus_rank_leave(patus_team *team)
{
    (void)team;
}

/* A thread's part of a box, within a parallel region. */
static inline patus_box patus_threads_part(patus_box box)
{
    return patus_share(box, PATUS_IF_OMP(omp_get_thread_num(), 0), PATUS_IF_OMP(omp_get_num_threads(), 1));
}

static inline bool patus_borders_agree(patus_rank *rank, const patus_plan *held, const patus_field *field, long steps)
{
    patus_call call = rank->call;
    int agree = true;
    call.plan = held;
    if (steps < 2 || !patus_can_overwrite(&call, field))
        return false;
    PATUS_OMP(omp parallel num_threads(patus_threads_for(held, 1)) reduction(&& : agree))
    {
        const patus_box part = patus_threads_part(patus_own_cells(&call, field));
        agree = patus_levels_agree(&call, field, &part);
    }
    return agree;
}

static inline bool patus_rank_begin(patus_rank *rank, const bool *agreed, long steps)
{
    const patus_call *call = &rank->call;
    bool wraps = false;
    (void)steps;
    memcpy(rank->may_overwrite, agreed, sizeof rank->may_overwrite);
    for (int axis = 0; axis < PATUS_AXES; axis++)
        wraps |= call->kernel->periodic[axis];
    PATUS_OMP(omp parallel num_threads(patus_threads_for(call->plan, 1)) if (wraps))
    for (int i = 0; i < call->kernel->field_count && wraps; i++) {
        const patus_box part = patus_threads_part(patus_own_cells(call, &call->kernel->fields[i]));
        patus_wrap_levels(call, &call->kernel->fields[i], &part);
    }
    return true;
}

static inline void patus_move_mail(patus_call *call, const patus_mail *mail, char *mailbox, patus_direction direction)
{
    enum { BYTES_FOR_THREADS = 1 << 17 };
    PATUS_OMP(omp parallel num_threads(patus_threads_for(call->plan, 1)) if (mail->bytes > BYTES_FOR_THREADS))
    for (const patus_parcel *parcel = mail->parcels; parcel < mail->parcels + mail->parcel_count; parcel++) {
        const patus_layout *layout = &call->layouts[parcel->field->grid],
                           dense = patus_parcel_layout(parcel, layout->bytes);
        const patus_box part = patus_threads_part(parcel->box);
        const long length = patus_length(&part, 0), together = layout->run || layout->pitch[0] > 1 ? 1 : length;
        for (patus_row row = patus_rows(&part); row.more; patus_next_row(&row, &part))
            for (row.at[0] = part.low[0]; row.at[0] < part.end[0]; row.at[0] += together) {
                char *cells = (char *)call->buffers[parcel->buffer] + patus_offset(layout, row.at) * layout->bytes;
                char *packed = mailbox + parcel->offset + patus_offset(&dense, row.at) * layout->bytes;
                memcpy(direction == PATUS_OUTGOING ? packed : cells, direction == PATUS_OUTGOING ? cells : packed,
                       (size_t)(together * layout->bytes));
            }
    }
}

static inline void patus_sweep_patch(patus_call *call, const patus_zone *zone, const patus_stage *stage, long step,
                                     const patus_box *box, bool reporting)
{
    enum { POINTS_BETWEEN_NUDGES = 1 << 14 };
    patus_worker *worker = (patus_worker *)call;
    if (worker->step != step)
        patus_enter_step(worker, step);
    worker->sweep.reporting = reporting;
    patus_sweep_stage(worker, stage, step, box);
    if (worker->thread == 0 && zone->part == PATUS_INTERIOR && (zone->team->until_nudge -= patus_volume(box)) < 0)
        zone->team->until_nudge = patus_nudge_exchange(zone->team, false) ? INFINITY : POINTS_BETWEEN_NUDGES;
}

static inline void patus_rank_compute(patus_rank *rank, patus_zone *zone, int part, patus_mode mode)
{
    patus_call call = rank->call;
    patus_plan plan;
    if (!patus_enter_part(zone, part, &call, &plan))
        return;
    const int threads = call.kernel->parallel || mode != PATUS_TUNED ? patus_threads_for(&plan, zone->steps) : 1;
    patus_slot slots[threads];
    zone->team->until_nudge = 0;
    PATUS_OMP(omp parallel num_threads(threads) if (threads > 1))
    {
        patus_worker worker;
        worker.call = call;
        patus_begin_work(&worker, mode, slots, PATUS_IF_OMP(omp_get_thread_num(), 0),
                         PATUS_IF_OMP(omp_get_num_threads(), 1));
        worker.steps_before = zone->first_step - 1;
        worker.steps = zone->steps;
        memcpy(worker.may_overwrite, rank->may_overwrite, sizeof worker.may_overwrite);
        patus_barrier(&worker);
        const unsigned long callers_mode = patus_set_float_mode(PATUS_FLUSH_DENORMALS, true);
        if (mode == PATUS_INITIALIZE)
            patus_sweep_stages(&worker, 1);
        else
            patus_run_segment(&worker, mode);
        for (int i = 0; i < call.kernel->result_count && zone->reports; i++) {
            PATUS_OMP(omp critical(patus_totals))
            patus_reduce(call.kernel->reducers[i], &rank->totals[i], worker.totals[i]);
        }
        patus_set_float_mode(callers_mode, false);
        if (worker.thread == 0)
            memcpy(rank->rotated, worker.call.buffers, sizeof rank->rotated);
    }
}

static inline void patus_rank_totals(patus_rank *rank, patus_total *totals)
{
    for (int i = 0; i < rank->call.kernel->result_count; i++)
        if (totals)
            totals[i] = rank->totals[i];
        else
            rank->totals[i] = patus_no_total(rank->call.kernel->reducers[i]);
}

#endif
