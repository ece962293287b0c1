/* Part of the patus runtime: one thread of a call, and how it applies a stage to a box. */
#ifndef PATUS_WORKER_H
#define PATUS_WORKER_H

#include "patus_denormals.h"
#include "patus_halo.h"

#include <sched.h>

/* What a thread shows the others. It has cache lines to itself. */
typedef struct {
    _Alignas(2 * PATUS_LINE) long progress;
    const patus_worker *worker;
} patus_slot;

/* Every thread runs the whole strategy with its own copy of the call; only the slots are shared. A segment is the steps
 * up to the next convergence test. Within one, steps count from 1. */
struct patus_worker {
    patus_call call;
    int thread, threads;
    patus_slot *slots;
    long epoch; /* progress counters never go back: each pipeline counts on from here */

    long steps_before, steps;    /* the segment's place in the simulation, and its length */
    long in_place[PATUS_FIELDS]; /* for how many of its steps a field's new level replaces its oldest */
    bool may_overwrite[PATUS_FIELDS];
    long step;                    /* the one that `sweep` is set up for */
    void *buffers[PATUS_BUFFERS]; /* as that step sees them */
    patus_total totals[PATUS_RESULTS];
    patus_sweep sweep;
};

/* Where a row's cells do not lie together, a box is taken as slices that are one cell wide. */
static inline bool patus_match_cells(const patus_call *call, const patus_field *field, const void *from, void *to,
                                     const patus_shift *shift, const patus_box *box, bool copy)
{
    patus_box slice = *box;
    for (slice.end[0] = slice.low[0] + 1; slice.low[0] < box->end[0]; slice.low[0]++, slice.end[0]++)
        if (!patus_match_box(call, field, from, to, shift, &slice, copy))
            return false;
    return true;
}

/* Most of these rows are a few cells long, which a loop over words handles faster than a library call. */
static inline bool patus_match_box(const patus_call *call, const patus_field *field, const void *from, void *to,
                                   const patus_shift *shift, const patus_box *box, bool copy)
{
    typedef uint32_t word __attribute__((may_alias));
    const patus_layout *layout = &call->layouts[field->grid];
    if (call->kernel->grids[field->grid].storage.run && patus_length(box, 0) > 1)
        return patus_match_cells(call, field, from, to, shift, box, copy);
    const long words = patus_element_bytes(call, field) / (long)sizeof(word), count = patus_length(box, 0) * words;
    const long rows = PATUS_AXES > 1 ? patus_length(box, 1) : 1, pitch = layout->pitch[1] * words;
    patus_box planes = *box;
    planes.end[1] = patus_lesser(planes.end[1], planes.low[1] + 1);
    word differences = 0;
    for (patus_row plane = patus_rows(&planes); plane.more && !differences; patus_next_row(&plane, &planes)) {
        const long start = patus_offset(layout, plane.at) * words,
                   moved = patus_shifted_offset(layout, plane.at, shift) * words;
        for (long row = 0; row < rows; row++) {
            const word *source = (const word *)from + start + row * pitch;
            word *target = (word *)to + moved + row * pitch;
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

static inline void patus_barrier(const patus_worker *worker)
{
    if (worker->threads > 1) {
        PATUS_OMP(omp barrier)
    }
}

/* Spins for a moment, then gives the core away, since the thread awaited may need it. Returns the progress seen. */
static inline long patus_await(const patus_slot *slot, long progress)
{
    long seen;
    for (int spins = 0; (seen = __atomic_load_n(&slot->progress, __ATOMIC_ACQUIRE)) < progress; spins += spins < 200)
        if (spins == 200) {
            sched_yield();
        } else {
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
        }
    return seen;
}

/* Which of a field's buffers holds its n-th level, counting from the oldest that the segment started with. */
static inline int patus_ring_place(const patus_field *field, long in_place, long n)
{
    return (int)(n < in_place + field->levels - 1 ? n % (field->levels - 1) : n % field->levels);
}

static inline void patus_enter_step(patus_worker *worker, long step)
{
    const patus_kernel *kernel = worker->call.kernel;
    for (int i = 0; i < kernel->field_count; i++) {
        const patus_field *field = &kernel->fields[i];
        bool rotates = patus_kept_levels(field) < field->levels;
        for (int level = 0; level < field->levels; level++)
            worker->buffers[field->first_buffer + level] =
                worker->call
                    .buffers[field->first_buffer +
                             (rotates ? patus_ring_place(field, worker->in_place[i], step - 1 + level) : level)];
    }
    worker->step = step;
    worker->sweep = (patus_sweep){worker->buffers,
                                  worker->call.layouts,
                                  worker->call.invariants,
                                  (double)(worker->steps_before + step),
                                  step == worker->steps,
                                  worker->totals,
                                  patus_option_of(worker->call.plan, PATUS_STREAMING),
                                  patus_option_of(worker->call.plan, PATUS_PREFETCH)};
}

/* Whole register blocks first, then the rows that are left over along z and along y. */
static inline void patus_sweep_piece(const patus_worker *worker, const patus_piece *piece, patus_box box)
{
    const patus_box *whole = &worker->call.pieces[piece->box];

    if (!piece->blocked || worker->call.block < 0) {
        piece->single(&worker->sweep, &box, whole);
        return;
    }
    const int *block = worker->call.kernel->blocks[worker->call.block];
    patus_box rest[3] = {box, box, box};
    for (int axis = 2; axis > 0; axis--) {
        rest[axis] = box;
        rest[axis].low[axis] = box.end[axis] -= patus_length(&box, axis) % block[axis];
    }
    if (patus_length(&box, 1) && patus_length(&box, 2))
        piece->blocked[worker->call.block](&worker->sweep, &box, whole);
    for (int axis = 1; axis <= 2; axis++)
        if (patus_length(&rest[axis], 1) && patus_length(&rest[axis], 2))
            piece->single(&worker->sweep, &rest[axis], whole);
}

/* Computes the points of a stage that lie in a box. */
static inline void patus_sweep_stage(patus_worker *worker, const patus_stage *stage, long step, const patus_box *box)
{
    const patus_call *call = &worker->call;
    if (worker->step != step)
        patus_enter_step(worker, step);
    for (const patus_piece *piece = stage->pieces; piece < stage->pieces + stage->piece_count; piece++) {
        patus_box part = *box;
        if (!patus_clip(&part, &call->pieces[piece->box]))
            continue;
        patus_sweep_piece(worker, piece, part);
        for (int i = 0; i < piece->write_count && call->form != call->kernel->initial; i++)
            patus_wrap(call, &call->kernel->fields[piece->writes[2 * i]], worker->buffers[piece->writes[2 * i + 1]],
                       &part, 0, &patus_no_shift);
    }
}

#endif
