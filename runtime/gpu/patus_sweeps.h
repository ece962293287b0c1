/* Part of the patus runtime: a step on a GPU as one launch for each piece. This takes any stencil, and is the simplest
 * schedule. */
#ifndef PATUS_SWEEPS_H
#define PATUS_SWEEPS_H

#include "patus_halo.h"
#include "patus_memory.h"

/* A call on a device. */
typedef struct {
    patus_call call; /* first, so that patus_match_box finds the rest */
    patus_queue queue;
    patus_shape shape;
    const patus_workspace *workspace;
    bool compared; /* patus_match may have set its flag */
} patus_driver;

static inline patus_shape patus_simplest_shape(void)
{
    const patus_shape shape = {0, {64, 4, 1, 1, 1, 1}, {1, 1, 1}};
    return shape;
}

/* Cuts a box into tiles of about a shape. Threads for which the box is too thin go to the next axis. */
static inline patus_launch patus_cut_box(const patus_driver *driver, const patus_shape *shape, const patus_box *box,
                                         patus_tiling *tiling)
{
    enum { MOST_ALONG_Z = 64, MOST_TILES = 1 << 30, LONGEST = 1 << 30 };
    const int axes = driver->call.kernel->axes;
    patus_launch launch = {1, {1, 1, 1}, 0, NULL, 0, NULL, 0};
    long room = patus_lesser(driver->queue.device->threads, PATUS_SWEEP_THREADS), unused = 1, tiles = 1;
    for (int axis = 0; axis < PATUS_AXES; axis++) {
        const bool threaded = axis < 3 && !(shape->depth && axis == axes - 1);
        const long length = tiling->length[axis] = patus_length(box, axis);
        const long cells = patus_lesser(threaded ? shape->cells[axis] : shape->tile[axis], length);
        const long wanted = patus_lesser((threaded ? patus_threads_along(shape, axis) : 1) * unused, room);
        const long threads =
            patus_lesser(patus_lesser(wanted, patus_divide_up(length, cells)), axis < 2   ? room
                                                                               : axis < 3 ? MOST_ALONG_Z
                                                                                          : 1);
        long tile = patus_lesser(threads * cells, LONGEST);
        while (tiles * patus_divide_up(length, tile) > MOST_TILES)
            tile *= 2;
        launch.threads[axis % 3] *= (unsigned)threads;
        tiling->tile[axis] = (unsigned)tile;
        tiling->count[axis] = (unsigned)patus_divide_up(length, tile);
        tiles *= tiling->count[axis];
        unused = wanted / threads;
        room /= threads;
    }
    launch.blocks = tiling->tiles = (unsigned)tiles;
    return launch;
}

/* One side of a copy or a comparison: an array that starts some bytes into a buffer, and how far the box is shifted. */
typedef struct {
    const void *buffer;
    const patus_layout *layout;
    long skip;
    const patus_shift *shift;
} patus_side;

/* The answer of a comparison stays on the device until patus_found_no_difference. */
static inline void patus_match_sides(patus_driver *driver, const patus_side *from, const patus_side *to,
                                     const patus_box *box, bool copy)
{
    const patus_shape shape = patus_simplest_shape();
    void *const buffers[] = {driver->workspace->differs, (void *)from->buffer, (void *)to->buffer};
    if (patus_volume(box) == 0)
        return;
    patus_match_arguments arguments;
    patus_launch launch = patus_cut_box(driver, &shape, box, &arguments.tiling);
    arguments.words = (int)(from->layout->bytes / (long)sizeof(int));
    arguments.copy = copy;
    for (int i = 0; i < 2; i++) {
        const patus_side *side = i ? to : from;
        const patus_layout *layout = side->layout;
        arguments.first[i] = box->low[0] + side->shift->along[0] - layout->low[0];
        arguments.start[i] =
            (patus_shifted_offset(layout, box->low, side->shift) - patus_skipped(layout, arguments.first[i])) *
                arguments.words +
            side->skip / (long)sizeof(int);
        arguments.run[i] = (int)patus_greater(layout->run, 1);
        arguments.members[i] = layout->run ? (int)layout->members : 1;
        memcpy(arguments.pitch[i], layout->pitch, sizeof arguments.pitch[i]);
    }
    PATUS_PASS_ON(launch, arguments, buffers, 3);
    patus_start(&driver->queue, driver->call.plan->program->entries[0], &launch);
    driver->compared |= !copy;
}

static inline bool patus_match_box(const patus_call *call, const patus_field *field, const void *from, void *to,
                                   const patus_shift *shift, const patus_box *box, bool copy)
{
    const patus_layout *layout = &call->layouts[field->grid];
    const long skip = patus_handle_offset(layout, field) * layout->bytes;
    const patus_side source = {from, layout, skip, &patus_no_shift}, target = {to, layout, skip, shift};
    patus_match_sides((patus_driver *)call, &source, &target, box, copy);
    return true;
}

static inline bool patus_found_no_difference(patus_driver *driver)
{
    int differs = 0, cleared = 0;
    if (driver->compared)
        patus_move_bytes(&driver->queue, driver->workspace->differs, 0, &differs, sizeof differs, false);
    if (differs)
        patus_move_bytes(&driver->queue, driver->workspace->differs, 0, &cleared, sizeof cleared, true);
    driver->compared = false;
    return !differs;
}

static inline void patus_fill_frame(patus_frame *frame, const patus_call *call, const long *low, long step)
{
    memcpy(frame->low, low, sizeof frame->low);
    for (int grid = 0; grid < call->kernel->grid_count; grid++) {
        const patus_layout *layout = &call->layouts[grid];
        const long first = frame->first[grid] = low[0] - layout->low[0];
        frame->origin[grid] = patus_offset(layout, low) - patus_skipped(layout, first) - first * (layout->pitch[0] - 1);
        memcpy(frame->pitch[grid], call->layouts[grid].pitch, sizeof frame->pitch[grid]);
    }
    frame->step = (double)step;
    for (int i = 0; i < PATUS_INVARIANTS; i++)
        frame->floats[i] = (float)(frame->doubles[i] = call->invariants[i]);
}

static inline int patus_buffer_count(const patus_kernel *kernel)
{
    const patus_field *last = &kernel->fields[kernel->field_count - 1];
    return last->first_buffer + last->levels;
}

/* Computes the points of a stage that lie in a box, or with none, all of them. */
static inline void patus_sweep_stage(patus_driver *driver, const patus_stage *stage, long step, bool reporting,
                                     const patus_box *box)
{
    const patus_call *call = &driver->call;
    void *buffers[1 + PATUS_BUFFERS] = {driver->workspace->totals};
    memcpy(buffers + 1, call->buffers, sizeof call->buffers);
    for (const patus_piece *piece = stage->pieces; piece < stage->pieces + stage->piece_count; piece++) {
        patus_box part = call->pieces[piece->box];
        if (piece->reporting == (reporting ? -1 : 1) || !patus_clip(&part, box ? box : &part))
            continue;
        patus_sweep_arguments arguments;
        patus_launch launch = patus_cut_box(driver, &driver->shape, &part, &arguments.tiling);
        patus_fill_frame(&arguments.frame, call, part.low, step);
        if (piece->reporting > 0) {
            launch.blocks = (unsigned)patus_lesser(launch.blocks, PATUS_REDUCING_BLOCKS);
            launch.shared_bytes = sizeof(patus_total) * PATUS_SWEEP_THREADS / 2;
        }
        PATUS_PASS_ON(launch, arguments, buffers, 1 + patus_buffer_count(call->kernel));
        patus_start(&driver->queue, call->plan->program->entries[piece->entry], &launch);
        for (int i = 0; i < piece->write_count && call->form != call->kernel->initial; i++)
            patus_wrap(call, &call->kernel->fields[piece->writes[2 * i]], call->buffers[piece->writes[2 * i + 1]],
                       &part, 0, &patus_no_shift);
    }
}

/* Clears a result's totals of all blocks, or fetches and combines them. */
static inline patus_total patus_move_total(patus_driver *driver, int result, bool fetch)
{
    const patus_reducer reducer = driver->call.kernel->reducers[result];
    patus_total totals[PATUS_REDUCING_BLOCKS], all = patus_no_total(reducer);
    for (int block = 0; block < PATUS_REDUCING_BLOCKS; block++)
        totals[block] = all;
    patus_move_bytes(&driver->queue, driver->workspace->totals, (size_t)result * sizeof totals, totals, sizeof totals,
                     !fetch);
    for (int block = 0; fetch && block < PATUS_REDUCING_BLOCKS; block++)
        patus_reduce(reducer, &all, totals[block]);
    return all;
}

/* The same for all results, which it fetches if it is given `results`. */
static inline void patus_move_totals(patus_driver *driver, double *results)
{
    for (int i = 0; i < driver->call.kernel->result_count; i++) {
        const patus_total total = patus_move_total(driver, i, results);
        if (results)
            results[i] = patus_total_value(total);
    }
}

/* Puts the buffers where they are after some steps. An array that holds both the oldest and the new level stays so. */
static inline void patus_rotate(patus_call *call, long steps)
{
    for (const patus_field *field = call->kernel->fields; field < call->kernel->fields + call->kernel->field_count;
         field++) {
        void **levels = call->buffers + field->first_buffer, *before[PATUS_BUFFERS];
        if (patus_kept_levels(field) == field->levels)
            continue;
        const int ring = field->levels - (levels[0] == levels[field->levels - 1]);
        memcpy(before, levels, (size_t)field->levels * sizeof(void *));
        for (int level = 0; level < field->levels; level++)
            levels[level] = before[(level + steps) % ring];
    }
}

/* One step, whose reductions go to `results` unless that is NULL. */
static inline void patus_sweep_step(patus_driver *driver, long step, double *results)
{
    const patus_form *form = driver->call.form;
    if (results)
        patus_move_totals(driver, NULL);
    for (const patus_stage *stage = form->stages; stage < form->stages + form->stage_count; stage++)
        patus_sweep_stage(driver, stage, step, results, NULL);
    if (results)
        patus_move_totals(driver, results);
}

#endif
