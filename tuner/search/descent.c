/* The methods that move along one axis at a time. */
#include "tuner/search/search.h"

typedef struct {
    Point point;
    double cost;
} Position;

static Position position_at(Search *search, Point point)
{
    return (Position){point, search_cost(search, &point)};
}

/* Changes one index, kept within bounds, if that lowers the cost. */
static bool try_move(Search *search, Position *position, int axis, int index)
{
    Point point = position->point;
    point.at[axis] = CLAMP(index, 0, search_extent(search, axis) - 1);
    Position moved = position_at(search, point);
    if (moved.cost >= position->cost)
        return false;
    *position = moved;
    return true;
}

/* Moves to the best value along one axis. */
static bool scan_axis(Search *search, Position *position, int axis)
{
    Point point = position->point;
    for (point.at[axis] = 0; point.at[axis] < search_extent(search, axis) && !search_over(search); point.at[axis]++)
        search_queue(search, &point);
    search_flush(search);
    bool improved = false;
    for (int index = 0; index < search_extent(search, axis) && !search_over(search); index++)
        improved |= try_move(search, position, axis, index);
    return improved;
}

void search_greedy(Search *search, Point from)
{
    Position position = position_at(search, from);
    for (bool improved = true; improved;) {
        improved = false;
        for (int i = 0; i < search->axis_count; i++)
            improved |= scan_axis(search, &position, search->axes[i]);
    }
}

/* Probes each axis in both directions, by its extent over `divisor` but at least by one. */
static Position explore(Search *search, Position position, int divisor)
{
    for (int i = 0; i < search->axis_count; i++) {
        int axis = search->axes[i], index = position.point.at[axis];
        int step = MAX(search_extent(search, axis) / divisor, 1);
        if (!try_move(search, &position, axis, index + step))
            try_move(search, &position, axis, index - step);
    }
    return position;
}

/* The point that lies as far beyond `to` as `to` lies beyond `from`. */
static Point extrapolate(const Search *search, const Point *from, Point to)
{
    for (int i = 0; i < search->axis_count; i++) {
        int axis = search->axes[i];
        to.at[axis] = CLAMP(2 * to.at[axis] - from->at[axis], 0, search_extent(search, axis) - 1);
    }
    return to;
}

void search_hooke_jeeves(Search *search, Point from)
{
    int widest = 0;
    for (int i = 0; i < search->axis_count; i++)
        widest = MAX(widest, search_extent(search, search->axes[i]));

    Position base = position_at(search, from);
    for (int divisor = 4; divisor <= 2 * widest && !search_over(search);) {
        Position next = explore(search, base, divisor);
        if (next.cost >= base.cost)
            divisor *= 2;
        while (next.cost < base.cost) {
            Point ahead = extrapolate(search, &base.point, next.point);
            base = next;
            next = explore(search, position_at(search, ahead), divisor);
        }
    }
}

/* The best that changing one axis alone achieves. */
typedef struct {
    int axis, index;
    double cost;
} Change;

static int compare_changes(const void *a, const void *b)
{
    double left = ((const Change *)a)->cost, right = ((const Change *)b)->cost;
    return (left > right) - (left < right);
}

/* General combined elimination: scans all axes from one base, then applies the gains, largest first,
 * keeping each that still helps. */
void search_gce(Search *search, Point from)
{
    Position base = position_at(search, from);
    for (bool improved = true; improved;) {
        g_autoptr(GArray) changes = g_array_new(false, false, sizeof(Change));
        for (int i = 0; i < search->axis_count; i++) {
            int axis = search->axes[i];
            Position best = base;
            Change change = {.axis = axis};
            if (!scan_axis(search, &best, axis))
                continue;
            change.index = best.point.at[axis];
            change.cost = best.cost;
            g_array_append_val(changes, change);
        }
        g_array_sort(changes, compare_changes);
        for (guint i = 0; i < changes->len; i++)
            try_move(search, &base, g_array_index(changes, Change, i).axis, g_array_index(changes, Change, i).index);
        improved = changes->len > 0;
    }
}
