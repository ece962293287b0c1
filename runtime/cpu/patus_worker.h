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

/* For a count that is not negative. A small sweep is over in the time of a few divisions, and most divisors here are
 * powers of two. */
static inline long patus_remainder(long count, long divisor)
{
    return divisor & (divisor - 1) ? count % divisor : count & (divisor - 1);
}

/* Which of a field's buffers holds its n-th level, counting from the oldest that the segment started with. */
static inline int patus_ring_place(const patus_field *field, long in_place, long n)
{
    return (int)patus_remainder(n, field->levels - (n < in_place + field->levels - 1));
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
static inline void patus_sweep_blocks(const patus_worker *worker, const patus_piece *piece, patus_box *box)
{
    const patus_box *whole = &worker->call.pieces[piece->box];
    const int *block = worker->call.kernel->blocks[worker->call.block];
    const long y_low = box->low[1], y_end = box->end[1], z_low = box->low[2], z_end = box->end[2];
    const long y_cut = y_end - patus_remainder(y_end - y_low, block[1]);
    const long z_cut = z_end - patus_remainder(z_end - z_low, block[2]);
    box->end[1] = y_cut, box->end[2] = z_cut;
    if (y_cut > y_low && z_cut > z_low)
        piece->blocked[worker->call.block](&worker->sweep, box, whole);
    box->low[1] = y_cut, box->end[1] = y_end;
    if (y_cut < y_end && z_cut > z_low)
        piece->single(&worker->sweep, box, whole);
    box->low[1] = y_low, box->low[2] = z_cut, box->end[2] = z_end;
    if (z_cut < z_end)
        piece->single(&worker->sweep, box, whole);
    box->low[2] = z_low;
}

/* In strips, the rows that the next block reads again are short enough to stay in the first cache. The strips are
 * counted from the start of the domain, which keeps them aligned. The box is as before on return. */
static inline void patus_sweep_piece(const patus_worker *worker, const patus_piece *piece, patus_box *box)
{
    const long strip = patus_option_of(worker->call.plan, PATUS_STRIP), low = box->low[0], end = box->end[0];
    if (!piece->blocked || worker->call.block < 0) {
        piece->single(&worker->sweep, box, &worker->call.pieces[piece->box]);
        return;
    }
    long cut = strip ? low + strip - (low - worker->call.plan->boxes[0].low[0]) % strip : end;
    for (; box->low[0] < end; box->low[0] = box->end[0], cut += strip) {
        box->end[0] = end - cut > strip / 2 ? cut : end;
        patus_sweep_blocks(worker, piece, box);
    }
    box->low[0] = low;
}

#ifdef PATUS_MPI
static inline void patus_sweep_zone(patus_call *call, const patus_stage *stage, long step, const patus_box *box);
#endif

/* Computes the points of a stage that lie in a box. */
static inline void patus_sweep_stage(patus_worker *worker, const patus_stage *stage, long step, const patus_box *box)
{
    const patus_call *call = &worker->call;
#ifdef PATUS_MPI
    if (call->zone) {
        patus_sweep_zone(&worker->call, stage, step, box);
        return;
    }
#endif
    if (worker->step != step)
        patus_enter_step(worker, step);
    for (const patus_piece *piece = stage->pieces; piece < stage->pieces + stage->piece_count; piece++) {
        patus_box part;
        patus_copy_box(&part, box);
        if (!patus_clip(&part, &call->pieces[piece->box]))
            continue;
        patus_sweep_piece(worker, piece, &part);
        for (int i = 0; i < piece->write_count && call->form != call->kernel->initial; i++)
            patus_wrap(call, &call->kernel->fields[piece->writes[2 * i]], worker->buffers[piece->writes[2 * i + 1]],
                       &part, 0, &patus_no_shift);
    }
}

#endif
