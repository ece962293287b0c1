/* Part of the patus runtime: the loops that a strategy is compiled to.
 *
 * Outside the loop over stages, a tile is a box in skewed coordinates (see patus_stage), in which every dependence
 * points forwards along every axis. So a tile needs only tiles that come before it along all axes, and a parallel loop
 * over such tiles is a pipeline. Inside the loop over stages, tiles are real boxes and do not depend on each other. */
#ifndef PATUS_TILES_H
#define PATUS_TILES_H

#include "patus_worker.h"

/* A simulation of these loops names a file that replaces the worker's sweeps, waits and barriers. */
#ifdef PATUS_STAND_INS
#include PATUS_STAND_INS
#endif

typedef struct patus_loop patus_loop;

struct patus_tile {
    patus_box box;            /* a side that is the domain's own lies at PATUS_FAR */
    long first, last;         /* steps */
    long origin;              /* the step at which the tile does not lean; 0 until space is cut */
    const patus_stage *stage; /* NULL outside the loop over stages */
    bool owned;               /* one thread has it; otherwise all threads go through it together */
    patus_loop *pipeline;     /* set if the time loop over this tile must keep step with other threads */
};

/* How a loop cuts a tile. */
typedef struct {
    long size[PATUS_MAX_AXES]; /* 0 leaves an axis whole */
    int order[PATUS_MAX_AXES];
    bool reverse[PATUS_MAX_AXES];
    bool parallel, by_step; /* `by_step`: its body is a time loop */
    long threads, chunk;    /* 0 if not given */
} patus_cut;

/* The tiles along the axis `stream` form a column, which one thread takes in order. With no such axis, each tile is a
 * column. Threads take `chunk` columns in turn. A time tile may be taken in parts along the axis before `stream`, each
 * through all of its steps: then the column is sized for the last cache, and a part for a nearer one. */
struct patus_loop {
    patus_tile tile;
    patus_worker *worker;
    const patus_tile *parent;
    patus_cut cut;
    long start[PATUS_MAX_AXES], count[PATUS_MAX_AXES];
    int stream;
    long columns, fronts, column, front;
    long parts, part, part_size;
    long part_start, part_low, part_end; /* where the column's first part would start, and the column's own sides */
    bool shared, waits;
    int before_count; /* the columns just before this one along each axis, where other threads have them */
    struct {
        const patus_slot *slot;
        long base, seen;
    } before[PATUS_MAX_AXES];
};

static inline void patus_copy_tile(patus_tile *to, const volatile patus_tile *from)
{
    patus_copy_box(&to->box, &from->box);
    to->first = from->first;
    to->last = from->last;
    to->origin = from->origin;
    to->stage = from->stage;
    to->owned = from->owned;
    to->pipeline = from->pipeline;
}

static inline long patus_block(const patus_worker *worker, int axis)
{
    return axis > 0 && axis < 3 ? worker->call.kernel->blocks[worker->call.block][axis] : 1;
}

/* A tile's own bounds, for a strategy's `min`, `max` and `size`. */
static inline double patus_tile_bound(const patus_worker *worker, const patus_tile *tile, int axis, bool high)
{
    const patus_box *domain = &worker->call.plan->boxes[0];
    long low = tile->box.low[axis] == -PATUS_FAR ? domain->low[axis] : tile->box.low[axis];
    long end = tile->box.end[axis] == PATUS_FAR ? domain->end[axis] : tile->box.end[axis];
    return (double)(high ? patus_greater(end - 1, low) : low);
}

/* How far a stage's points are shifted in a tile at its first step; with `direction` 1, how far a periodic axis has
 * turned. */
static inline long patus_skew(const patus_form *form, const patus_stage *stage, long steps, int axis, int direction)
{
    return form->lean[direction][axis] * steps + stage->phase[direction][axis];
}

/* The length that a loop has to cover along an axis, from `start`. Returns it before and after leaning. */
static inline long patus_loop_span(patus_loop *loop, int axis, long *length)
{
    const patus_call *call = &loop->worker->call;
    const patus_tile *parent = loop->parent;
    const patus_box *domain = &call->plan->boxes[0];
    bool open = parent->box.end[axis] == PATUS_FAR;
    long start = loop->start[axis] = parent->box.low[axis] == -PATUS_FAR ? domain->low[axis] : parent->box.low[axis];
    long lean = 0, steps = parent->last - loop->tile.origin;
    for (int i = 0; open && i < call->form->stage_count; i++) {
        const patus_stage *stage = &call->form->stages[i];
        lean =
            patus_greater(lean, patus_skew(call->form, stage, steps, axis, 0) +
                                    (call->kernel->periodic[axis] ? patus_skew(call->form, stage, steps, axis, 1) : 0));
    }
    long span = patus_greater((open ? domain->end[axis] + lean : parent->box.end[axis]) - start, 1);
    *length = open && parent->box.low[axis] == -PATUS_FAR ? patus_length(domain, axis) : span;
    return span;
}

/* How many points the first `width` of a span hold, on average over the steps, if the span leans by `lean` in all. */
static inline long patus_points_at_end(long width, long lean)
{
    return width < lean ? width / 2 * width / lean : width - lean / 2;
}

/* Shares an axis among many threads, whose pace is that of the fullest column. The first and the last lean out of the
 * domain, so they are wider than the rest. */
static inline void patus_share_axis(patus_loop *loop, int axis, long span, long length, long others, long unit)
{
    long count = patus_divide_up(length, loop->cut.size[axis]);
    count = patus_divide_up(patus_round_up(count * others, loop->cut.threads), others);
    long size = patus_round_up(patus_divide_up(length, count), unit), surplus;
    while ((surplus = patus_greater(span - count * size, 0)) &&
           patus_points_at_end(size + surplus / 2, span - length) > size + unit)
        size += unit;
    loop->start[axis] += axis ? surplus / 2 : surplus / 2 / unit * unit;
    loop->cut.size[axis] = size;
    loop->count[axis] = patus_lesser(count, patus_divide_up(span, size));
}

/* Picks the axis to stream along, and evens out the columns so that each thread has as many as the others. */
static inline void patus_plan_pipeline(patus_loop *loop, const long *span, const long *length)
{
    long *size = loop->cut.size, threads = loop->cut.threads;
    int innermost = loop->cut.order[loop->worker->call.kernel->axes - 1];
    int stream = innermost ? innermost : loop->cut.order[0], across = -1;
    const bool shares_rows = patus_shares_rows(length[0], threads, loop->parent->last - loop->parent->first + 1,
                                               loop->worker->call.form->stage_count);
    long columns = 1;
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        columns *= axis == stream ? 1 : loop->count[axis];
        if (axis != stream && size[axis] &&
            (loop->count[axis] > 1 || (axis ? length[axis] >= 4 * threads : shares_rows)))
            across = axis;
    }
    if (across < 0 && threads > 1 && size[stream]) {
        across = stream;
        columns = loop->count[stream];
        stream = -1;
    }
    loop->stream = stream;
    if (across < 0 || (threads == 1 && loop->count[across] == 1))
        return;
    long others = columns / loop->count[across], unit = across ? patus_block(loop->worker, across) : 16;
    if (threads > 2) {
        patus_share_axis(loop, across, span[across], length[across], others, unit);
        return;
    }
    long count = patus_divide_up(patus_round_up(columns, threads), others);
    long even = patus_round_up(patus_divide_up(span[across], count), unit);
    size[across] = size[across] >= length[across] ? even : patus_lesser(size[across], even);
    loop->count[across] = patus_divide_up(span[across], size[across]);
}

static inline void patus_plan_parts(patus_loop *loop, const long *span)
{
    const int axis = loop->stream - 1;
    loop->part_size = patus_option_of(loop->worker->call.plan, PATUS_PART);
    loop->parts = 1;
    if (loop->part_size && axis >= 0 && loop->cut.by_step && loop->cut.size[axis] && !loop->cut.reverse[axis])
        loop->parts = patus_divide_up(loop->count[axis] > 1 ? loop->cut.size[axis] : span[axis], loop->part_size);
    loop->part = loop->parts - 1;
}

static inline void patus_begin_tiles(patus_loop *loop, patus_worker *worker, const patus_tile *parent,
                                     const patus_cut *cut)
{
    patus_copy_tile(&loop->tile, parent);
    loop->tile.origin = parent->origin ? parent->origin : parent->first;
    loop->tile.pipeline = NULL;
    loop->worker = worker;
    loop->parent = parent;
    loop->cut = *cut;
    loop->stream = -1;
    loop->shared = cut->parallel && !parent->owned;
    loop->tile.owned |= loop->shared;
    loop->cut.threads = !loop->shared  ? 1
                        : cut->threads ? patus_lesser(cut->threads, worker->threads)
                                       : worker->threads;

    long span[PATUS_MAX_AXES], length[PATUS_MAX_AXES];
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        span[axis] = patus_loop_span(loop, axis, &length[axis]);
        bool whole = !cut->size[axis] || cut->size[axis] >= length[axis];
        loop->count[axis] = whole ? 1 : patus_divide_up(span[axis], cut->size[axis]);
    }
    bool pipelined = loop->shared && !parent->stage;
    if (pipelined)
        patus_plan_pipeline(loop, span, length);
    patus_plan_parts(loop, span);
    loop->columns = 1;
    for (int axis = 0; axis < PATUS_AXES; axis++)
        loop->columns *= axis == loop->stream ? 1 : loop->count[axis];
    loop->fronts = loop->stream < 0 ? 1 : loop->count[loop->stream];
    loop->waits =
        pipelined && loop->cut.threads > 1 && (parent->last > parent->first || worker->call.form->stage_count > 1);
    if (!cut->chunk)
        loop->cut.chunk = pipelined ? 1 : patus_divide_up(loop->columns, loop->cut.threads);
    loop->cut.chunk = patus_lesser(loop->cut.chunk, loop->columns);
    long thread = loop->shared ? worker->thread : 0;
    loop->column = thread < loop->cut.threads ? thread * loop->cut.chunk : loop->columns;
    loop->front = -1;
}

static inline void patus_place_tile(patus_loop *loop, int axis, long index)
{
    const patus_box *parent = &loop->parent->box;
    long last = loop->count[axis] - 1, size = loop->cut.size[axis];
    index = loop->cut.reverse[axis] ? last - index : index;
    loop->tile.box.low[axis] = index == 0 ? parent->low[axis] : loop->start[axis] + index * size;
    loop->tile.box.end[axis] = index == last ? parent->end[axis] : loop->start[axis] + (index + 1) * size;
}

/* A thread's progress counts the steps of the tiles of all columns, as though it had done those of the others too. */
static inline long patus_progress(const patus_loop *loop, long column, long front, long step)
{
    long steps = loop->parent->last - loop->parent->first + 1;
    return (column * loop->fronts + front) * steps + step - loop->parent->first + 1;
}

static inline void patus_enter_column(patus_loop *loop)
{
    long rest = loop->column, stride = 1;
    loop->before_count = 0;
    /* In the default order, the columns that run at once lie side by side along y rather than x, where a core's
     * prefetcher would pull in the lines that the next is writing. */
    for (int axes = loop->worker->call.kernel->axes, i = 0; i < axes; i++) {
        int axis = loop->cut.order[loop->stream == loop->cut.order[0] ? i : axes - 1 - i];
        if (axis == loop->stream)
            continue;
        long index = rest % loop->count[axis], before = loop->column - stride;
        patus_place_tile(loop, axis, index);
        if (axis == loop->stream - 1) {
            loop->part_start = loop->start[axis] + index * loop->cut.size[axis];
            loop->part_low = loop->tile.box.low[axis];
            loop->part_end = loop->tile.box.end[axis];
        }
        if (loop->waits && index > 0) {
            loop->before[loop->before_count].slot = &loop->worker->slots[before / loop->cut.chunk % loop->cut.threads];
            loop->before[loop->before_count].base =
                loop->worker->epoch + patus_progress(loop, before, 0, loop->parent->first - 1);
            loop->before[loop->before_count++].seen = 0;
        }
        rest /= loop->count[axis];
        stride *= loop->count[axis];
    }
}

/* Waits until the tiles beside this one have done a step. They waited for theirs, so that covers the corners too. */
static inline void patus_wait(patus_loop *loop, long step)
{
    for (int i = 0; i < loop->before_count; i++) {
        long needed = loop->before[i].base + patus_progress(loop, 0, loop->front, step);
        if (loop->before[i].seen < needed)
            loop->before[i].seen = patus_await(loop->before[i].slot, needed);
    }
}

/* A tile has done a step when its last part has. */
static inline void patus_post(const patus_loop *loop, long step)
{
    const patus_worker *worker = loop->worker;
    if (loop->part < loop->parts - 1)
        return;
    long progress = worker->epoch + patus_progress(loop, loop->column, loop->front, step);
    __atomic_store_n(&worker->slots[worker->thread].progress, progress, __ATOMIC_RELEASE);
}

static inline void patus_place_part(patus_loop *loop, long part)
{
    const long low = loop->part_start + part * loop->part_size;
    loop->part = part;
    loop->tile.box.low[loop->stream - 1] = part ? low : loop->part_low;
    loop->tile.box.end[loop->stream - 1] =
        part == loop->parts - 1 ? loop->part_end : patus_lesser(low + loop->part_size, loop->part_end);
}

static inline bool patus_next_tile(patus_loop *loop)
{
    if (loop->part < loop->parts - 1) {
        patus_place_part(loop, loop->part + 1);
        return true;
    }
    if (loop->waits && loop->front >= 0)
        patus_post(loop, loop->parent->last);
    if (++loop->front == loop->fronts) {
        loop->front = 0;
        if (++loop->column % loop->cut.chunk == 0)
            loop->column += (loop->cut.threads - 1) * loop->cut.chunk;
    }
    if (loop->column >= loop->columns) {
        if (loop->waits)
            loop->worker->epoch += patus_progress(loop, loop->columns, 0, loop->parent->first);
        if (loop->shared)
            patus_barrier(loop->worker);
        return false;
    }
    if (loop->front == 0)
        patus_enter_column(loop);
    if (loop->stream >= 0)
        patus_place_tile(loop, loop->stream, loop->front);
    if (loop->parts > 1)
        patus_place_part(loop, 0);
    if (loop->waits && loop->cut.by_step)
        loop->tile.pipeline = loop;
    else
        patus_wait(loop, loop->parent->last);
    return true;
}

static inline void patus_begin_steps(patus_tile *tile, const patus_tile *parent)
{
    patus_copy_tile(tile, parent);
    tile->last = parent->first - 1;
    tile->pipeline = NULL;
}

/* Strides are evened out, since a short last pass moves as much memory as a deep one. */
static inline bool patus_next_steps(patus_tile *tile, const patus_tile *parent, long stride)
{
    if (tile->last == parent->last)
        return false;
    if (parent->pipeline && tile->last >= parent->first)
        patus_post(parent->pipeline, tile->last);
    const long left = parent->last - tile->last;
    tile->first = tile->last + 1;
    tile->last += stride > 1 ? patus_divide_up(left, patus_divide_up(left, stride)) : 1;
    if (parent->pipeline)
        patus_wait(parent->pipeline, tile->last);
    return true;
}

/* The stages of one step, each as a real box.
 *
 * A periodic axis has no first point that needs nothing before it. So the range that is computed moves forwards at
 * each step, by as much as the points read backwards, and what sticks out at the end is the start of the axis. A tile
 * may therefore fall into two parts along each such axis. */
typedef struct {
    patus_tile tile;
    int stage;
    unsigned part;
} patus_stages;

static inline bool patus_unskew(const patus_call *call, const patus_tile *parent, patus_tile *tile, unsigned part)
{
    const patus_box *domain = &call->plan->boxes[0];
    long steps = parent->origin ? parent->first - parent->origin : 0;
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        long shift = patus_skew(call->form, tile->stage, steps, axis, 0);
        long low = parent->box.low[axis] - shift, end = parent->box.end[axis] - shift;
        if (call->kernel->periodic[axis] && end - low < 2 * PATUS_FAR) {
            long period = patus_length(domain, axis), turn = patus_skew(call->form, tile->stage, steps, axis, 1);
            low = patus_greater(low, domain->low[axis] + turn);
            end = patus_lesser(end, domain->end[axis] + turn);
            long back = ((low - domain->low[axis]) / period + (part >> axis & 1)) * period;
            low = patus_greater(low - back, domain->low[axis]);
            end = patus_lesser(end - back, domain->end[axis]);
        } else if (part >> axis & 1) {
            return false;
        }
        tile->box.low[axis] = low;
        tile->box.end[axis] = end;
    }
    if (tile->stage->piece_count == 1)
        return patus_clip(&tile->box, &call->pieces[tile->stage->pieces->box]);
    const patus_box points = patus_stage_box(call, tile->stage);
    return patus_clip(&tile->box, &points);
}

static inline void patus_begin_stages(patus_stages *stages, const patus_tile *parent)
{
    patus_copy_tile(&stages->tile, parent);
    stages->stage = -1;
    stages->part = 0;
}

static inline bool patus_next_stage(patus_stages *stages, const patus_worker *worker, const patus_tile *parent)
{
    const patus_call *call = &worker->call;
    unsigned periodic = 0;
    for (int axis = 0; axis < PATUS_AXES; axis++)
        periodic |= (unsigned)call->kernel->periodic[axis] << axis;
    do {
        stages->part = stages->stage < 0 ? 0 : (stages->part - periodic) & periodic; /* the next subset */
        stages->stage += stages->part == 0;
        if (stages->stage == call->form->stage_count)
            return false;
        stages->tile.stage = &call->form->stages[stages->stage];
    } while (!patus_unskew(call, parent, &stages->tile, stages->part));
    return true;
}

/* The tuner's harness may time only a part of a run. */
#ifdef PATUS_TRIALS
static bool patus_is_left_out(const patus_tile *tile);
#else
#define patus_is_left_out(tile) false
#endif

static inline void patus_apply(patus_worker *worker, const patus_tile *tile)
{
    if ((tile->owned || worker->thread == 0) && !patus_is_left_out(tile))
        patus_sweep_stage(worker, tile->stage, tile->first, &tile->box);
    if (!tile->owned)
        patus_barrier(worker);
}

#endif
