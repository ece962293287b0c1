/* Part of the patus runtime: a call's arguments, gathered and checked before anything is written. */
#ifndef PATUS_CALL_H
#define PATUS_CALL_H

#include "patus_plan.h"

typedef struct {
    const patus_plan *plan;
    const patus_kernel *kernel;
    const patus_form *form;
    int block;
    void *buffers[PATUS_BUFFERS];
    patus_layout layouts[PATUS_GRIDS];
    double params[PATUS_PARAMS], invariants[PATUS_INVARIANTS];
    patus_box pieces[PATUS_BOXES];
    const char *problem;           /* in words, after PATUS_OUT_OF_BOUNDS */
    const struct patus_zone *zone; /* with MPI, the points that a rank is to compute; or NULL */
} patus_call;

static inline int patus_element_bytes(const patus_call *call, const patus_field *field)
{
    return call->kernel->grids[field->grid].storage.element_bytes;
}

static inline long patus_buffer_bytes(const patus_call *call, const patus_field *field)
{
    return patus_span(&call->layouts[field->grid]) * patus_element_bytes(call, field);
}

static inline bool patus_take_layout(patus_layout *layout, const patus_box *extents, patus_storage storage,
                                     const patus_layout *given)
{
    *layout = patus_lay_out(extents, storage, false);
    bool sound = given->pitch[0] == 0 || given->pitch[0] == layout->pitch[0];
    for (int axis = 1; axis < PATUS_AXES && sound; axis++) {
        long dense = axis == 1 ? layout->pitch[1] : layout->pitch[axis - 1] * patus_length(extents, axis - 1);
        layout->pitch[axis] = given->pitch[axis] ? given->pitch[axis] : dense;
        sound = layout->pitch[axis] >= dense &&
                (double)layout->pitch[axis] * (double)patus_length(extents, axis) <= 4 * PATUS_LARGEST;
    }
    return sound || patus_volume(extents) == 0;
}

/* Whether the domain is this long along every axis; 0 stands for a length that none has. */
static inline bool patus_domain_reaches(const patus_call *call, int least)
{
    bool reaches = least > 0;
    for (int axis = 0; axis < call->kernel->axes; axis++)
        reaches &= patus_length(&call->plan->boxes[0], axis) >= least;
    return reaches;
}

static inline bool patus_can_overwrite(const patus_call *call, const patus_field *field)
{
    return patus_domain_reaches(call, call->form->overwrites[field - call->kernel->fields]);
}

/* Whether the caller gave one array for a field's oldest and new levels. That is harmless where it can be overwritten.
 */
static inline bool patus_shares_buffer(const patus_call *call, const patus_field *field)
{
    void *const *levels = call->buffers + field->first_buffer;
    return field->levels > 1 && levels[0] == levels[field->levels - 1] && patus_can_overwrite(call, field);
}

/* An OpenCL buffer is a handle, which can only be equal to another. */
#ifdef PATUS_OPENCL
#define PATUS_ADDRESSES(bytes) ((uintptr_t)((bytes) > 0))
#else
#define PATUS_ADDRESSES(bytes) ((uintptr_t)(bytes))
#endif

/* Whether two fields of a structure lie in one array, each in a member's place of its own. */
static inline bool patus_interleaved(const patus_call *call, const patus_field *field, int buffer,
                                     const patus_field *other, int other_buffer)
{
    const patus_layout *layout = &call->layouts[field->grid];
    if (!field->structure || field->structure != other->structure || field == other ||
        memcmp(layout->pitch, call->layouts[other->grid].pitch, sizeof layout->pitch) != 0)
        return false;
#ifdef PATUS_OPENCL
    return buffer != other_buffer; /* a kernel adds each member's offset to the handle */
#else
    const long apart = (long)((uintptr_t)call->buffers[buffer] - (uintptr_t)call->buffers[other_buffer]);
    const long unit = patus_member_offset(layout, 1) * layout->bytes;
    return apart != 0 && apart % unit == 0 && labs(apart / unit) < layout->members;
#endif
}

static inline bool patus_overlaps(const patus_call *call, const patus_field *field, int buffer)
{
    const patus_kernel *kernel = call->kernel;
    uintptr_t start = (uintptr_t)call->buffers[buffer];
    uintptr_t bytes = PATUS_ADDRESSES(patus_buffer_bytes(call, field));
    for (const patus_field *other = kernel->fields; other < kernel->fields + kernel->field_count; other++) {
        uintptr_t other_bytes = PATUS_ADDRESSES(patus_buffer_bytes(call, other));
        int levels = other->levels - patus_shares_buffer(call, other);
        for (int i = other->first_buffer; i < other->first_buffer + levels; i++)
            if (i != buffer && (uintptr_t)call->buffers[i] < start + bytes &&
                start < (uintptr_t)call->buffers[i] + other_bytes && !patus_interleaved(call, field, buffer, other, i))
                return true;
    }
    return false;
}

/* `grids` and `params` are the interface's structs. */
static inline patus_status patus_call_init(patus_call *call, const patus_plan *plan, const void *grids,
                                           const void *params)
{
    call->problem = NULL;
    call->zone = NULL;
    if (!plan || !grids || (!params && plan->kernel->param_count))
        return PATUS_NULL_POINTER;
    const patus_kernel *kernel = call->kernel = plan->kernel;
    const patus_field *fields_end = kernel->fields + kernel->field_count;
    bool idle = patus_volume(&plan->boxes[0]) == 0;
    call->plan = plan;
    call->form = kernel->forms[plan->config[PATUS_GROUPING]];
    call->block = plan->config[PATUS_UNROLL];
    for (int i = 0; i < kernel->grid_count; i++)
        if (!patus_take_layout(&call->layouts[i], &plan->boxes[1 + i], kernel->grids[i].storage,
                               patus_layout_of(kernel, grids, i)))
            return PATUS_BAD_PITCH;
    for (const patus_field *field = kernel->fields; field < fields_end; field++)
        for (int level = 0; level < field->levels; level++) {
            call->buffers[field->first_buffer + level] = patus_levels_of(grids, field)[level];
            if (!call->buffers[field->first_buffer + level] && !idle)
                return PATUS_NULL_POINTER;
        }
    /* Only the grouping as written is sure to work in one array wherever any grouping does. */
    for (const patus_field *field = kernel->fields; field < fields_end; field++)
        if (field->levels > 1 &&
            call->buffers[field->first_buffer] == call->buffers[field->first_buffer + field->levels - 1])
            call->form = kernel->forms[0];
    for (const patus_field *field = kernel->fields; field < fields_end && !idle; field++)
        for (int level = 0; field->written && level < field->levels - patus_shares_buffer(call, field); level++)
            if (patus_overlaps(call, field, field->first_buffer + level))
                return PATUS_ALIASED;

    for (int i = 0; i < kernel->param_count; i++) {
        const patus_param *param = &kernel->params[i];
        call->params[i] = param->bytes == sizeof(float) ? *PATUS_MEMBER(const float, params, param->offset)
                                                        : *PATUS_MEMBER(const double, params, param->offset);
    }
    call->problem = kernel->prepare(plan->sizes, call->params, call->invariants, call->pieces);
    return call->problem && !idle ? PATUS_OUT_OF_BOUNDS : PATUS_OK;
}

/* The smallest box round the points of a stage; an empty one if it has none. */
static inline patus_box patus_stage_box(const patus_call *call, const patus_stage *stage)
{
    patus_box hull = call->plan->boxes[0];
    hull.end[0] = hull.low[0];
    for (int i = 0; i < stage->piece_count; i++)
        patus_widen(&hull, &call->pieces[stage->pieces[i].box]);
    return hull;
}

#endif
