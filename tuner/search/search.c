#include "tuner/search/search.h"

#include <math.h>
#include <string.h>

enum {
    RANDOM_DRAWS = 1000,
    SCAN_LIMIT = 1 << 26, /* a vast space in which this many points in a row are invalid counts as used up */
    SCAN_CHUNK = 1 << 12,
};

Search search_begin(Trials *trials, GRand *random, const Point *origin, double share)
{
    Search search = {.trials = trials, .random = random, .origin = *origin, .share = share, .cursor = *origin};
    for (int axis = 0; axis < trials->space->count; axis++) {
        const Parameter *parameter = &trials->space->parameters[axis];
        if (parameter->count > 1 && !parameter->exhaustive) {
            search.axes[search.axis_count++] = axis;
            search.cursor.at[axis] = 0;
        }
    }
    return search;
}

bool search_over(const Search *search)
{
    return trials_spent(search->trials) >= search->share;
}

int search_extent(const Search *search, int axis)
{
    return search->trials->space->parameters[axis].count;
}

double search_cost(Search *search, const Point *point)
{
    const Trial *trial = trials_find(search->trials, point);
    if (!trial && space_allows(search->trials->space, point) && !search_over(search))
        trial = trials_run(search->trials, point);
    return trial ? trial->cost : INFINITY;
}

int search_batch(const Search *search)
{
    const SearchCallbacks *callbacks = search->trials->callbacks;
    int batch = callbacks->prepare ? MIN(callbacks->batch, SEARCH_MAX_BATCH) : 1;
    return (int)fmax(fmin(batch, trials_left(search->trials, search->share)), 1);
}

void search_queue(Search *search, const Point *point)
{
    if (search_is_fresh(search, point))
        search->queue[search->queued++] = *point;
    if (search->queued >= search_batch(search))
        search_flush(search);
}

void search_flush(Search *search)
{
    if (search->queued > 0 && !search_over(search))
        trials_prepare(search->trials, search->queue, search->queued);
    for (int i = 0; i < search->queued; i++)
        search_cost(search, &search->queue[i]);
    search->queued = 0;
}

bool search_is_fresh(const Search *search, const Point *point)
{
    for (int i = 0; i < search->queued; i++)
        if (memcmp(&search->queue[i], point, sizeof *point) == 0)
            return false;
    return space_allows(search->trials->space, point) && !trials_find(search->trials, point);
}

Point search_project(const Search *search, const Point *point)
{
    Point projected = search->origin;
    for (int i = 0; i < search->axis_count; i++)
        projected.at[search->axes[i]] = point->at[search->axes[i]];
    return projected;
}

Point search_random_point(Search *search)
{
    Point point = search->origin;
    for (int i = 0; i < search->axis_count; i++)
        point.at[search->axes[i]] = g_rand_int_range(search->random, 0, search_extent(search, search->axes[i]));
    return point;
}

bool search_next_fresh(Search *search, Point *point)
{
    for (int scanned = 1; !search->finished; scanned++) {
        if (search_is_fresh(search, &search->cursor)) {
            *point = search->cursor;
            return true;
        }
        if (scanned % SCAN_CHUNK == 0 && search_over(search))
            return false;
        search->finished = scanned == SCAN_LIMIT ||
                           !space_advance(search->trials->space, search->axes, search->axis_count, &search->cursor);
    }
    return false;
}

bool search_any_fresh(Search *search, Point *point)
{
    for (int i = 0; i < RANDOM_DRAWS && search->axis_count > 0; i++) {
        *point = search_random_point(search);
        if (search_is_fresh(search, point))
            return true;
    }
    return search_next_fresh(search, point);
}

/* Moves each index of a valid point one step towards the origin where it stays valid; false if none moved. */
static bool step_towards_origin(const Search *search, Point *point)
{
    bool moved = false;
    for (int i = 0; i < search->axis_count; i++) {
        int axis = search->axes[i], gap = search->origin.at[axis] - point->at[axis];
        Point closer = *point;
        closer.at[axis] += gap > 0 ? 1 : -1;
        if (gap != 0 && space_allows(search->trials->space, &closer)) {
            *point = closer;
            moved = true;
        }
    }
    return moved;
}

bool search_first_point(Search *search, Point *point)
{
    *point = search->origin;
    if (space_allows(search->trials->space, point))
        return true;
    if (!search_any_fresh(search, point))
        return false;
    while (step_towards_origin(search, point))
        continue;
    return true;
}
