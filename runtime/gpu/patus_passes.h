/* Part of the patus runtime: steps on a GPU as passes of time tiles (patus_column.h).
 *
 * In a time tile, a cell that a step does not write keeps its value from the step before. That is the language's rule
 * only if all levels have the same border, so a run checks that first. Then it makes no difference which buffer a level
 * is in, and each pass stores to whichever are free. */
#ifndef PATUS_PASSES_H
#define PATUS_PASSES_H

#include "patus_sweeps.h"

/* A field's buffers: its kept levels, oldest first, and then the free ones. */
typedef struct {
    void *buffers[2 * PATUS_BUFFERS];
} patus_pool;

static inline void **patus_pool_of(patus_pool *pool, const patus_field *field)
{
    return pool->buffers + 2 * field->first_buffer;
}

/* All that a step writes. */
static inline patus_box patus_written_box(const patus_call *call)
{
    patus_box hull = call->plan->boxes[0];
    for (int i = 0; i < call->form->stage_count; i++) {
        const patus_box box = patus_stage_box(call, &call->form->stages[i]);
        patus_widen(&hull, &box);
    }
    return hull;
}

/* A time tile counts in ints: coordinates, and the cells of a plane. */
static inline bool patus_fits_ints(const patus_call *call)
{
    const patus_box hull = patus_written_box(call);
    const int axes = call->kernel->axes;
    const long most = 1 << 30;
    bool fits = patus_volume(&hull) / (double)patus_length(&hull, 0) < (double)most;
    for (int grid = 0; grid < call->kernel->grid_count; grid++)
        fits &=
            patus_length(&hull, 0) + (axes > 2 ? (patus_length(&hull, 1) + 4096) * call->layouts[grid].pitch[1] : 0) <
            most;
    return fits;
}

static inline void patus_copy_border_to_spares(const patus_driver *driver, const patus_field *field)
{
    const patus_call *call = &driver->call;
    for (int i = 0; i < patus_spare_levels(call->kernel, field); i++)
        patus_match_border(call, field, call->buffers[field->first_buffer],
                           driver->workspace->spares[field->first_buffer + i], true, patus_own_cells(call, field), 0,
                           0);
}

/* Whether this call can take some steps in time tiles. If so, the spare buffers get their borders. */
static inline bool patus_begin_passes(patus_driver *driver, long steps)
{
    const patus_call *call = &driver->call;
    const patus_kernel *kernel = call->kernel;
    const patus_overlap *overlap = &kernel->gpu->overlap;
    bool can = patus_deepest(overlap, &driver->shape, kernel->axes) > 0 &&
               patus_domain_reaches(call, overlap->least_length) && patus_fits_ints(call);
    for (int i = 0; i < kernel->field_count && can; i++) {
        const patus_field *field = &kernel->fields[i];
        const bool needs_spares = patus_spare_levels(kernel, field) && (steps > 1 || field->levels == 1);
        /* For one step in place, a sweep needs no second buffer and no copy back. */
        can = !patus_shares_buffer(call, field) &&
              (!needs_spares || (steps > 1 && driver->workspace->spares[field->first_buffer] &&
                                 driver->workspace->bytes[i] >= patus_buffer_bytes(call, field)));
    }
    const patus_box hull = patus_written_box(call);
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count && can; field++) {
        patus_box own = patus_own_cells(call, field);
        if (field->written && (steps > 1 || overlap->sees_new_level || patus_clip(&own, &hull)))
            patus_levels_agree(call, field, &own);
        if (steps > 1)
            patus_copy_border_to_spares(driver, field);
    }
    return can && patus_found_no_difference(driver);
}

/* The place of an axis among a time tile's three. */
static inline int patus_slot_of(const patus_call *call, int axis)
{
    return axis == call->kernel->axes - 1 ? 2 : axis;
}

static inline patus_bounds patus_bounds_of(const patus_call *call, const patus_box *box, const long *low)
{
    const long far = 1 << 30;
    patus_bounds bounds = {{0, 0, 0}, {1, 1, 1}};
    for (int axis = 0; axis < call->kernel->axes; axis++) {
        bounds.low[patus_slot_of(call, axis)] = (int)patus_greater(patus_lesser(box->low[axis] - low[axis], far), -far);
        bounds.end[patus_slot_of(call, axis)] = (int)patus_greater(patus_lesser(box->end[axis] - low[axis], far), -far);
    }
    return bounds;
}

/* How far before `low` the first tile starts, for its threads' cells to be aligned in the first grid that is written.
 */
static inline long patus_misalignment(const patus_driver *driver, const long *low)
{
    const patus_call *call = &driver->call;
    const patus_field *field = call->kernel->fields;
    while (!field->written)
        field++;
    const long cells = driver->shape.cells[0],
               address = (long)PATUS_ADDRESSES((uintptr_t)call->buffers[field->first_buffer]);
    const long cell = address / patus_element_bytes(call, field) + patus_offset(&call->layouts[field->grid], low);
    return (cell % cells + cells) % cells;
}

static inline unsigned patus_cut_pass(const patus_driver *driver, long first_step, long steps,
                                      patus_pass_arguments *pass)
{
    const patus_call *call = &driver->call;
    const patus_overlap *overlap = &call->kernel->gpu->overlap;
    const patus_shape *shape = &driver->shape;
    const patus_box hull = patus_written_box(call);
    const int axes = call->kernel->axes;
    memset(pass, 0, sizeof *pass);
    patus_fill_frame(&pass->frame, call, hull.low, first_step);
    for (int i = 0; i < call->form->stage_count; i++)
        for (int k = 0; k < call->form->stages[i].piece_count; k++) {
            const int box = call->form->stages[i].pieces[k].box;
            pass->boxes[box] = patus_bounds_of(call, &call->pieces[box], hull.low);
        }
    for (int grid = 0; grid < call->kernel->grid_count; grid++)
        pass->extents[grid] = patus_bounds_of(call, &call->plan->boxes[1 + grid], hull.low);
    pass->start = -(int)patus_misalignment(driver, hull.low);
    pass->length[1] = pass->size[1] = pass->count[1] = 1;
    long tiles = 1;
    for (int axis = 0; axis < axes; axis++) {
        const int slot = patus_slot_of(call, axis);
        const long length = patus_length(&hull, axis), span = length - (axis ? 0 : pass->start);
        long count = patus_divide_up(span, patus_stored_length(overlap, shape, axes, axis, steps));
        if (slot == 2)
            count = patus_greater(patus_lesser(count, 0x7FFFFFFF / tiles), 1);
        pass->length[slot] = (int)length;
        pass->count[slot] = (int)count;
        pass->size[slot] =
            (int)(slot == 2 ? patus_divide_up(span, count) : patus_stored_length(overlap, shape, axes, axis, steps));
        pass->before[slot] = (int)patus_margin(overlap, shape, axis, 0, steps);
        tiles *= count;
    }
    pass->after = (int)patus_margin(overlap, shape, axes - 1, 1, steps);
    pass->warm_up = pass->before[2] + overlap->lead;
    pass->drain = (int)(steps - 1) * overlap->lean + overlap->lag;
    pass->steps = (int)steps;
    pass->padding = (int)patus_padding(overlap, shape);
    return (unsigned)tiles;
}

static inline void patus_swap(void **buffers, int a, int b)
{
    void *first = buffers[a];
    buffers[a] = buffers[b];
    buffers[b] = first;
}

static inline bool patus_is_spare(const patus_driver *driver, const patus_field *field, const void *buffer)
{
    bool spare = !buffer;
    for (int i = 0; i < patus_spare_levels(driver->call.kernel, field); i++)
        spare |= driver->workspace->spares[field->first_buffer + i] == buffer;
    return spare;
}

/* Among the free buffers, the caller's come first, since a level that ends in one needs no copy. */
static inline void patus_sort_free(const patus_driver *driver, const patus_field *field, void **buffers)
{
    const int kept = patus_kept_levels(field);
    for (int next = kept, i = kept; i < 2 * kept; i++)
        if (!patus_is_spare(driver, field, buffers[i]))
            patus_swap(buffers, next++, i);
}

/* The kernel takes each field's kept levels, and for one that is written as many more to store to, newest first. */
static inline void patus_take_pass(patus_driver *driver, patus_pool *pool, long first_step, long steps)
{
    const patus_kernel *kernel = driver->call.kernel;
    const patus_program *program = driver->call.plan->program;
    void *buffers[2 * PATUS_BUFFERS];
    int count = 0;
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++) {
        void **own = patus_pool_of(pool, field), *before[2 * PATUS_BUFFERS];
        const int kept = patus_kept_levels(field), stored = (int)patus_lesser(kept, steps);
        memcpy(buffers + count, own, (size_t)kept * sizeof(void *));
        count += kept;
        if (!field->written)
            continue;
        patus_sort_free(driver, field, own);
        memcpy(before, own, (size_t)(2 * kept) * sizeof(void *));
        for (int i = 0; i < 2 * kept; i++)
            own[i] = before[(i + stored) % (2 * kept)];
        for (int age = 0; age < kept; age++)
            buffers[count++] = own[kept - 1 - age];
    }
    patus_pass_arguments pass;
    patus_launch launch = {patus_cut_pass(driver, first_step, steps, &pass),
                           {(unsigned)program->variant.threads_x, (unsigned)program->variant.threads_y, 1},
                           (size_t)patus_shared_bytes(&kernel->gpu->overlap, &driver->shape, kernel->axes),
                           NULL,
                           0,
                           NULL,
                           0};
    PATUS_PASS_ON(launch, pass, buffers, count);
    patus_start(&driver->queue, program->tiles, &launch);
}

static inline void patus_move_to(patus_driver *driver, const patus_field *field, void **buffers, int from, int to)
{
    const patus_box own = patus_own_cells(&driver->call, field);
    patus_match_box(&driver->call, field, buffers[from], buffers[to], &patus_no_shift, &own, true);
    patus_swap(buffers, from, to);
}

/* Brings a field's levels back into the caller's buffers: any of them or, if `exactly`, those that the call names. */
static inline void patus_settle(patus_driver *driver, const patus_field *field, void **buffers, bool exactly)
{
    void **levels = driver->call.buffers + field->first_buffer;
    const int kept = patus_kept_levels(field);
    for (int level = 0; level < kept; level++) {
        patus_sort_free(driver, field, buffers);
        int place = exactly ? 0 : patus_is_spare(driver, field, buffers[level]) ? kept : level;
        while (exactly && buffers[place] != levels[level])
            place++;
        if (place != level && place < kept)
            patus_move_to(driver, field, buffers, place, kept);
        if (place != level)
            patus_move_to(driver, field, buffers, level, (int)patus_greater(place, kept));
    }
    patus_sort_free(driver, field, buffers);
    memcpy(levels, buffers, (size_t)field->levels * sizeof(void *));
    const patus_box own = patus_own_cells(&driver->call, field);
    patus_wrap_levels(&driver->call, field, &own);
}

/* Passes are equally deep. Where levels go to spare buffers and back, there is an even number of them. */
static inline void patus_take_passes(patus_driver *driver, long first_step, long steps, bool rotating)
{
    patus_call *call = &driver->call;
    const patus_kernel *kernel = call->kernel;
    const patus_field *const end = kernel->fields + kernel->field_count;
    patus_pool pool;
    bool spares = false;
    for (const patus_field *field = kernel->fields; field < end; field++) {
        void **own = patus_pool_of(&pool, field);
        const int more = patus_spare_levels(kernel, field);
        memcpy(own, call->buffers + field->first_buffer, (size_t)field->levels * sizeof(void *));
        memcpy(own + field->levels, driver->workspace->spares + field->first_buffer, (size_t)more * sizeof(void *));
        spares |= more > 0;
    }
    long passes = patus_divide_up(steps, patus_deepest(&kernel->gpu->overlap, &driver->shape, kernel->axes));
    passes += spares && passes % 2 && passes < steps;
    for (long done = 0, depth; done < steps; done += depth) {
        depth = patus_divide_up(steps - done, passes--);
        patus_take_pass(driver, &pool, first_step + done, depth);
    }
    patus_rotate(call, steps);
    for (const patus_field *field = kernel->fields; field < end; field++)
        if (field->written)
            patus_settle(driver, field, patus_pool_of(&pool, field), rotating);
}

#endif
