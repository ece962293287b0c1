#include "tuner/model/schedule.h"

#include "runtime/patus_kernel.h"

#include <math.h>
#include <string.h>

double resident_bytes(const Stencil *stencil, const Form *form, bool in_place)
{
    double bytes = 0;
    for (guint i = 0; i < stencil->fields->len; i++)
        bytes += type_bytes(field_at(stencil, i)->grid->type) *
                 (field_levels(field_at(stencil, i)) - (in_place && form->overwrites[i]));
    return bytes;
}

/* A pipeline narrows its columns until each thread has one. */
static void share_columns(const CacheModel *model, Tiling *tiling, int across)
{
    double others = 1;
    for (int axis = 0; axis < across; axis++)
        others *= ceil(model->lengths[axis] / tiling->sizes[axis]);
    const double share = ceil(model->lengths[across] / ceil(model->problem->threads / others));
    tiling->sizes[across] = MIN(tiling->sizes[across], share);
    tiling->inner[across] = MIN(tiling->inner[across], share);
}

Schedule schedule_of(const CacheModel *model, const int *config)
{
    const Kernel *kernel = model->problem->kernel;
    const int *options = config + config_index(kernel, 0);
    Schedule schedule = {model,
                         kernel,
                         options,
                         kernel->forms[options[CONFIG_GROUPING]],
                         &g_array_index(kernel->blocks, Block, options[CONFIG_UNROLL]),
                         &model->work[options[CONFIG_UNROLL]],
                         find_tiling(model->problem, model->lengths, config)};
    Tiling *tiling = &schedule.tiling;
    const int across = kernel->stencil->axes - 2;
    schedule.stream = across + 1;
    schedule.skewed = tiling->loop && tiling->loop->skewed;
    const int threads = model->problem->threads;
    schedule.banded =
        schedule.skewed && across == 0 && threads > 1 && tiling->sizes[0] >= model->lengths[0] &&
        !patus_shares_rows((long)model->lengths[0], threads, (long)tiling->depth, (int)schedule.form->stages->len);
    schedule.across = schedule.banded ? 1 : MAX(across, 0);
    schedule.crowded = schedule.skewed && !schedule.banded && across >= 0 && threads > 2;
    if (schedule.crowded || schedule.banded || (schedule.skewed && across > 0))
        share_columns(model, tiling, schedule.across);
    memcpy(schedule.part, tiling->sizes, sizeof schedule.part);
    if (schedule.skewed && across >= 0 && !schedule.banded && options[CONFIG_PART]) {
        schedule.part[across] = MIN(schedule.part[across], options[CONFIG_PART]);
        tiling->inner[across] = MIN(tiling->inner[across], schedule.part[across]);
    }
    schedule.row = options[CONFIG_STRIP] ? MIN(tiling->inner[0], options[CONFIG_STRIP]) : tiling->inner[0];
    schedule.resident = resident_bytes(kernel->stencil, schedule.form, model->problem->steps > 1);
    return schedule;
}

double box_bytes(const Schedule *schedule, const double *sizes, double planes)
{
    double bytes = schedule->resident;
    for (int axis = 0; axis <= schedule->stream; axis++)
        bytes *= (axis == schedule->stream ? planes : sizes[axis]) + schedule->work->spread[axis];
    return bytes;
}

double lean_along(const Schedule *schedule, const double *sizes, int axis)
{
    return sizes[axis] < schedule->model->lengths[axis] ? schedule->form->lean[0][axis] : 0;
}

double sweep_traffic(const Schedule *schedule, const double *sizes)
{
    double bytes = schedule->work->touched;
    for (int axis = 1; axis <= schedule->stream; axis++)
        bytes *= 1 + schedule->work->spread[axis] / sizes[axis];
    return bytes;
}
