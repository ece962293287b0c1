/* Stands in for a worker's sweeps, waits and barriers, and writes down what one thread would do, in order.
 *
 * What a thread does never depends on how long it waits, so the threads can be traced one after another. */
#ifndef TRACE_H
#define TRACE_H

#include "footprint.h"

typedef struct {
    enum { EVENT_SWEEP, EVENT_POST, EVENT_WAIT, EVENT_BARRIER } kind;
    int other;   /* the thread that is waited for */
    long amount; /* points, or progress */
} Event;

/* The stand-ins get no context from the runtime, so the worker carries it. */
typedef struct {
    patus_worker worker;
    GArray *events;
    long posted;
    Footprint *footprint;
} Tracer;

/* No time passes between a post and the thread's next event, so that is soon enough to notice it. */
static void trace(const patus_worker *worker, Event event)
{
    Tracer *tracer = (Tracer *)worker;
    const Event post = {EVENT_POST, 0, worker->slots[worker->thread].progress};
    if (post.amount != tracer->posted)
        g_array_append_val(tracer->events, post);
    tracer->posted = post.amount;
    g_array_append_val(tracer->events, event);
}

static void trace_sweep(patus_worker *worker, const patus_stage *stage, long step, const patus_box *box)
{
    trace(worker, (Event){EVENT_SWEEP, 0, (long)patus_volume(box)});
    if (stage == worker->call.form->stages)
        footprint_add(((Tracer *)worker)->footprint, step, box);
}

static long trace_wait(const patus_worker *worker, const patus_slot *slot, long progress)
{
    trace(worker, (Event){EVENT_WAIT, (int)(slot - worker->slots), progress});
    return progress;
}

static void trace_barrier(const patus_worker *worker)
{
    trace(worker, (Event){EVENT_BARRIER});
    footprint_end_tile(((Tracer *)worker)->footprint);
}

#define patus_sweep_stage trace_sweep
#define patus_await(slot, progress) trace_wait(loop->worker, slot, progress)
#define patus_barrier trace_barrier

#endif
