/* Runs a generated kernel's own tile loops for many threads, in simulated time: a sweep costs its points, and waits and
 * barriers hold a thread as they would. The arguments are the points along an axis, the steps and the threads. */
#ifndef KERNEL
#define KERNEL patus_of_wave13_this
#define KERNEL_FILE "wave13/kernel.c"
#endif

#define PATUS_STAND_INS "bench/tiles/trace.h"
#include KERNEL_FILE

#include <stdio.h>

typedef struct {
    long progress, time;
} Post;

typedef struct {
    GArray *events, *posts;
    guint next;
    long time, points;
} Thread;

static GArray *trace_thread(const patus_call *call, long steps, int thread, int threads, Footprint *footprint)
{
    patus_slot slots[threads];
    memset(slots, 0, sizeof slots);
    Tracer tracer = {{.call = *call, .thread = thread, .threads = threads, .slots = slots, .steps = steps},
                     g_array_new(false, false, sizeof(Event)),
                     .footprint = footprint};
    patus_run_segment(&tracer.worker, PATUS_TUNED);
    trace_barrier(&tracer.worker);
    return tracer.events;
}

/* When a thread's progress first reached a value; -1 if it has not yet. */
static long time_of_progress(const Thread *thread, long progress)
{
    guint low = 0, end = thread->posts->len;
    while (low < end) {
        const guint middle = (low + end) / 2;
        if (g_array_index(thread->posts, Post, middle).progress < progress)
            low = middle + 1;
        else
            end = middle;
    }
    return low < thread->posts->len ? g_array_index(thread->posts, Post, low).time : -1;
}

static const Event *next_event(const Thread *thread)
{
    return &g_array_index(thread->events, Event, thread->next);
}

/* Takes a thread up to a barrier, or to a wait whose end is not known yet. Returns whether it moved. */
static bool advance(Thread *thread, const Thread *all)
{
    const guint first = thread->next;
    for (const Event *event; (event = next_event(thread))->kind != EVENT_BARRIER; thread->next++) {
        if (event->kind == EVENT_SWEEP) {
            thread->time += event->amount;
            thread->points += event->amount;
        } else if (event->kind == EVENT_POST) {
            const Post post = {event->amount, thread->time};
            g_array_append_val(thread->posts, post);
        } else {
            const long ready = time_of_progress(&all[event->other], event->amount);
            if (ready < 0)
                break;
            thread->time = MAX(thread->time, ready);
        }
    }
    return thread->next > first;
}

/* Returns the time at which all threads have passed their next barrier; -1 if they never do. */
static long pass_barrier(Thread *threads, int count)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (int i = 0; i < count; i++)
            moved |= advance(&threads[i], threads);
    }
    long time = 0;
    for (int i = 0; i < count; i++) {
        if (next_event(&threads[i])->kind != EVENT_BARRIER)
            return -1;
        time = MAX(time, threads[i].time);
    }
    for (int i = 0; i < count; i++) {
        threads[i].time = time;
        threads[i].next++;
    }
    return time;
}

static long widest_halo(const patus_plan *plan)
{
    long halo = 0;
    for (int grid = 1; grid <= plan->kernel->grid_count; grid++)
        for (int axis = 0; axis < PATUS_AXES; axis++)
            halo = MAX(halo, (patus_length(&plan->boxes[grid], axis) - patus_length(&plan->boxes[0], axis) + 1) / 2);
    return halo;
}

static long bytes_per_cell(const patus_call *call, long steps)
{
    long bytes = 0;
    for (int i = 0; i < call->kernel->field_count; i++) {
        const patus_field *field = &call->kernel->fields[i];
        bytes += (field->levels - (steps > 1 && patus_can_overwrite(call, field))) * patus_element_bytes(call, field);
    }
    return bytes;
}

static int fail(const char *problem)
{
    fprintf(stderr, "simulate: %s\n", problem);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return fail("give the points along an axis, the steps and the threads");
    const long length = strtol(argv[1], NULL, 10), steps = strtol(argv[2], NULL, 10), count = strtol(argv[3], NULL, 10);
    if (length < 1 || steps < 1 || count < 1 || count > PATUS_MAX_THREADS)
        return fail("an argument is out of range");
    long sizes[PATUS_SIZES];
    for (int i = 0; i < PATUS_SIZES; i++)
        sizes[i] = length;
    const patus_kernel *kernel = &KERNEL;
    patus_plan plan;
    const patus_status status = patus_plan_init(&plan, kernel, sizes, NULL);
    if (status != PATUS_OK && status != PATUS_UNSUPPORTED_CPU) /* no vector code runs */
        return fail("the kernel does not take this size");
    patus_call call = {&plan, kernel, kernel->forms[plan.config[PATUS_GROUPING]], plan.config[PATUS_UNROLL]};
    kernel->prepare(plan.sizes, call.params, call.invariants, call.pieces);

    g_autoptr(GArray) sweeps = g_array_new(false, false, sizeof(Sweep));
    Footprint footprint = {widest_halo(&plan), kernel->blocks[call.block][MIN(SLOWEST, 2)], sweeps};
    static Thread threads[PATUS_MAX_THREADS];
    for (int i = 0; i < count; i++)
        threads[i] =
            (Thread){trace_thread(&call, steps, i, (int)count, &footprint), g_array_new(false, false, sizeof(Post))};
    long time = 0, points = 0;
    while (threads[0].next < threads[0].events->len)
        if ((time = pass_barrier(threads, (int)count)) < 0)
            return fail("the threads wait for each other for ever");
    for (int i = 0; i < count; i++)
        points += threads[i].points;
    printf("points %ld\nbusy %.4f\nlive_bytes %.0f\n", points, (double)points / (double)(time * count),
           footprint.most_cells * (double)bytes_per_cell(&call, steps));
    return 0;
}
