/* Part of the patus runtime: grids on a device, the workspace that goes with them, and moving host arrays. */
#ifndef PATUS_MEMORY_H
#define PATUS_MEMORY_H

#include "patus_program.h"

typedef struct {
    void *levels[PATUS_BUFFERS]; /* those that patus allocated */
    void *spares[PATUS_BUFFERS]; /* at the places of each field's first levels */
    void *totals, *differs;      /* the second is the flag of patus_match */
    long bytes[PATUS_FIELDS];    /* of each spare */
} patus_workspace;

static inline patus_workspace **patus_workspace_of(const patus_kernel *kernel, const void *grids)
{
    return PATUS_MEMBER(patus_workspace *, grids, kernel->memory_offset);
}

/* The elements from what a level points at to its first cell. All members of a structure have one OpenCL handle. */
static inline long patus_handle_offset(const patus_layout *layout, const patus_field *field)
{
#ifdef PATUS_OPENCL
    return patus_member_offset(layout, field->member);
#else
    (void)layout, (void)field;
    return 0;
#endif
}

/* Tiles read each other's cells, so a pass cannot store over the levels that it starts from. */
static inline int patus_spare_levels(const patus_kernel *kernel, const patus_field *field)
{
    return field->written && kernel->gpu->overlap.least_length ? 2 * patus_kept_levels(field) - field->levels : 0;
}

static inline void patus_free_workspace(const patus_kernel *kernel, void *grids)
{
    patus_workspace *workspace = *patus_workspace_of(kernel, grids);
    patus_queue queue = {NULL, NULL, PATUS_OK};
    for (int i = 0; workspace && i < 2 * PATUS_BUFFERS + 2; i++) {
        void *buffer = i < PATUS_BUFFERS       ? workspace->levels[i]
                       : i < 2 * PATUS_BUFFERS ? workspace->spares[i - PATUS_BUFFERS]
                       : i % 2                 ? workspace->totals
                                               : workspace->differs;
        if (buffer)
            patus_free_buffer(&queue, buffer);
    }
    free(workspace);
    *patus_workspace_of(kernel, grids) = NULL;
}

static inline void patus_gpu_free(const patus_kernel *kernel, void *grids)
{
    if (grids)
        patus_free_workspace(kernel, grids);
    patus_free(kernel, grids);
}

/* Measures each field's buffers, and refuses what the device has no room for. */
static inline void patus_size_workspace(patus_queue *queue, const patus_plan *plan, const void *grids, bool levels,
                                        bool spares, long *bytes)
{
    const patus_kernel *kernel = plan->kernel;
    double needed = 0;
    for (int i = 0; i < kernel->field_count; i++) {
        const patus_field *field = &kernel->fields[i];
        patus_layout layout;
        if (!patus_take_layout(&layout, &plan->boxes[1 + field->grid], kernel->grids[field->grid].storage,
                               patus_layout_of(kernel, grids, field->grid)))
            patus_refuse(queue, PATUS_BAD_PITCH, "%s", patus_status_text(PATUS_BAD_PITCH));
        bytes[i] = patus_greater(patus_array_span(&layout), 1) * layout.bytes;
        needed += (double)bytes[i] * spares * patus_spare_levels(kernel, field);
        for (int level = 0; levels && level < field->levels; level++)
            needed += patus_holder(kernel, field, level) == field ? (double)bytes[i] : 0;
    }
    const double available = needed > 0 ? patus_free_bytes(queue) : 0;
    if (needed > available)
        patus_refuse(queue, PATUS_NO_MEMORY, "the grids need %.2f GB on the device, but it has %.2f GB", needed / 1e9,
                     available / 1e9);
}

/* Allocates a workspace: with `levels`, the grids themselves too; without `spares`, one for single steps. */
static inline patus_status patus_make_workspace(const patus_plan *plan, void *grids, bool levels, bool spares)
{
    const patus_kernel *kernel = plan->kernel;
    patus_queue queue = patus_queue_of(plan, NULL);
    patus_workspace *workspace = *patus_workspace_of(kernel, grids) = (patus_workspace *)calloc(1, sizeof *workspace);
    if (!workspace)
        return PATUS_NO_MEMORY;
    patus_size_workspace(&queue, plan, grids, levels, spares, workspace->bytes);
    for (int i = 0; i < kernel->field_count; i++) {
        const patus_field *field = &kernel->fields[i];
        const size_t bytes = (size_t)workspace->bytes[i], lead = (size_t)patus_lead(plan, field, PATUS_DEVICE_LINE);
        const patus_layout *layout = patus_layout_of(kernel, grids, field->grid);
        for (int level = 0; levels && level < field->levels; level++) {
            const patus_field *holder = patus_holder(kernel, field, level);
            void **array = &workspace->levels[holder->first_buffer + level];
            *array = holder == field ? patus_new_buffer(&queue, bytes, lead) : *array;
            patus_levels_of(grids, field)[level] =
                (char *)*array + patus_member_bytes(layout, field) - patus_handle_offset(layout, field) * layout->bytes;
        }
        for (int level = 0; spares && level < patus_spare_levels(kernel, field); level++)
            workspace->spares[field->first_buffer + level] = patus_new_buffer(&queue, bytes, lead);
        patus_mark_newest(grids, field);
    }
    workspace->totals = patus_new_buffer(&queue, sizeof(patus_total) * PATUS_RESULTS * PATUS_REDUCING_BLOCKS, 0);
    workspace->differs = patus_new_buffer(&queue, sizeof(int), 0);
    patus_finish(&queue);
    if (queue.status != PATUS_OK)
        (levels ? patus_gpu_free : patus_free_workspace)(kernel, grids);
    return queue.status;
}

static inline patus_status patus_gpu_allocate(const patus_plan *plan, void *grids)
{
    if (!plan || !grids)
        return PATUS_NULL_POINTER;
    patus_describe(plan, grids, true);
    return patus_make_workspace(plan, grids, true, true);
}

static inline patus_status patus_reserve(const patus_plan *plan, void *grids)
{
    if (!plan || !grids)
        return PATUS_NULL_POINTER;
    const patus_kernel *kernel = plan->kernel;
    patus_queue queue = patus_queue_of(plan, NULL);
    long bytes[PATUS_FIELDS];
    patus_size_workspace(&queue, plan, grids, false, false, bytes);
    for (int i = 0; i < kernel->field_count && patus_volume(&plan->boxes[0]) > 0; i++)
        for (int level = 0; level < kernel->fields[i].levels; level++) {
            const void *buffer = patus_levels_of(grids, &kernel->fields[i])[level];
            if (!buffer || !patus_is_buffer(&queue, buffer, (size_t)bytes[i]))
                patus_refuse(&queue, PATUS_NULL_POINTER, "a level is not device memory of its grid's size");
        }
    if (queue.status != PATUS_OK || *patus_workspace_of(kernel, grids))
        return queue.status;
    return patus_make_workspace(plan, grids, false, true);
}

/* Plane by plane, so that whatever lies between rows stays as it is; or at once, if nothing does. */
static inline void patus_move_level(patus_queue *queue, const patus_box *extents, size_t bytes,
                                    const patus_layout *layouts, void *host, void *buffer, bool to_device)
{
    const long cells = patus_whole(patus_volume(extents));
    if (patus_span(&layouts[0]) == cells && patus_span(&layouts[1]) == cells) {
        patus_move_bytes(queue, buffer, 0, host, (size_t)cells * bytes, to_device);
        return;
    }
    patus_box planes = *extents;
    planes.end[1] = patus_lesser(planes.end[1], planes.low[1] + 1);
    for (patus_row plane = patus_rows(&planes); plane.more; patus_next_row(&plane, &planes)) {
        const patus_rows_to_move rows = {buffer,
                                         (char *)host + (size_t)patus_offset(&layouts[0], plane.at) * bytes,
                                         (size_t)patus_offset(&layouts[1], plane.at) * bytes,
                                         (size_t)patus_length(extents, 0) * bytes,
                                         (size_t)patus_length(extents, 1),
                                         (size_t)layouts[1].pitch[1] * bytes,
                                         (size_t)layouts[0].pitch[1] * bytes};
        patus_move_rows(queue, &rows, to_device);
    }
}

/* Copies a member's cells between a dense array and the device, or those from `first` up to `end` of a level that is
 * laid out as on the device. The other members' cells make the round trip with them. */
static inline void patus_move_member(patus_queue *queue, const patus_box *extents, const patus_layout *layout,
                                     const patus_field *field, char *host, void *buffer, long first, long end,
                                     bool dense, bool to_device)
{
    const size_t bytes = (size_t)layout->bytes, start = (size_t)(patus_handle_offset(layout, field) + first) * bytes;
    char *copy = end > first ? (char *)malloc((size_t)(end - first) * bytes) : NULL;
    if (end <= first || (!copy && !patus_refuse(queue, PATUS_NO_MEMORY, "out of memory")))
        return;
    patus_move_bytes(queue, buffer, start, copy, (size_t)(end - first) * bytes, false);
    long count = 0;
    for (patus_row row = patus_rows(extents); row.more && queue->status == PATUS_OK; patus_next_row(&row, extents)) {
        const long row_start = patus_offset(layout, row.at), length = patus_length(extents, 0);
        for (long i = 0; i < length && row_start < end && row_start + (length + layout->run) * layout->members > first;
             i++) {
            const long index = row_start + i * layout->pitch[0] + patus_skipped(layout, i);
            char *own = host + (size_t)(dense ? count + i : index) * bytes;
            if (index >= first && index < end)
                memcpy(to_device ? copy + (size_t)(index - first) * bytes : own,
                       to_device ? own : copy + (size_t)(index - first) * bytes, bytes);
        }
        count += length;
    }
    if (to_device)
        patus_move_bytes(queue, buffer, start, copy, (size_t)(end - first) * bytes, true);
    free(copy);
}

/* The host's array of an interleaved grid is separate and dense, whether its pitches say so or are as described. */
static inline bool patus_take_host_layout(patus_layout *layout, const patus_box *extents, patus_storage storage,
                                          const patus_layout *given)
{
    const patus_storage separate = {storage.element_bytes, 1, 0};
    const patus_layout described = patus_lay_out(extents, storage, false);
    if (storage.members > 1 && memcmp(given->pitch, described.pitch, sizeof(long) * PATUS_AXES) == 0)
        return true;
    return patus_take_layout(layout, extents, separate, given) &&
           (storage.members == 1 || (double)patus_span(layout) == patus_volume(extents));
}

/* Copies each level that both sides have; back to the host, only those of grids that `all` or a step writes. */
static inline patus_status patus_move_grids(const patus_plan *plan, const void *host, const void *device, void *stream,
                                            bool to_device, bool all)
{
    if (!plan || !host || !device)
        return PATUS_NULL_POINTER;
    const patus_kernel *kernel = plan->kernel;
    patus_layout layouts[PATUS_GRIDS][2];
    for (int i = 0; i < kernel->grid_count; i++)
        if (!patus_take_host_layout(&layouts[i][0], &plan->boxes[1 + i], kernel->grids[i].storage,
                                    patus_layout_of(kernel, host, i)) ||
            !patus_take_layout(&layouts[i][1], &plan->boxes[1 + i], kernel->grids[i].storage,
                               patus_layout_of(kernel, device, i)))
            return PATUS_BAD_PITCH;
    patus_queue queue = patus_queue_of(plan, stream);
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++)
        for (int level = 0; level < field->levels && (all || field->written); level++) {
            void *array = patus_levels_of(host, field)[level], *buffer = patus_levels_of(device, field)[level];
            const patus_layout *layout = &layouts[field->grid][1];
            if (array && buffer && field->structure)
                patus_move_member(&queue, &plan->boxes[1 + field->grid], layout, field, (char *)array, buffer, 0,
                                  patus_span(layout), true, to_device);
            else if (array && buffer)
                patus_move_level(&queue, &plan->boxes[1 + field->grid],
                                 (size_t)kernel->grids[field->grid].storage.element_bytes, layouts[field->grid], array,
                                 buffer, to_device);
        }
    return queue.status;
}

#endif
