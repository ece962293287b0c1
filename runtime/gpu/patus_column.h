/* Part of the patus runtime: device code for time tiles.
 *
 * A block streams one tile along the slowest axis. Each thread has a patch of PATUS_CELLS_X by PATUS_CELLS_Y cells in
 * every plane, and keeps the planes that are in flight in queues of registers. A cell of another thread comes from a
 * plane in shared memory. Tiles overlap: threads in the margin compute, at worst from meaningless values, and do not
 * store.
 *
 * The shape is in macros: PATUS_DEPTH, PATUS_THREADS_X and so on. So this comes once before each time tile's kernel,
 * after patus_dialect.h and patus_arguments.h. */

#define PATUS_CELLS (PATUS_CELLS_X * PATUS_CELLS_Y)
#define PATUS_BLOCK_THREADS (PATUS_THREADS_X * PATUS_THREADS_Y)
#define PATUS_WHOLE_ROW (~0u >> (32 - PATUS_CELLS_X))
#define PATUS_PLANE (PATUS_CELLS * PATUS_BLOCK_THREADS)

/* One thread's part of a tile. */
typedef struct {
    int thread;
    int x, y;            /* of its first cell, which may lie beyond a periodic axis */
    int period[3];       /* 0 on an axis that has none */
    patus_bounds stored; /* the tile without its margin */
} patus_column;

PATUS_DEVICE void patus_find_column(patus_column *column, const patus_pass_arguments *a, int periodic)
{
    unsigned tile = PATUS_BLOCK;
    PATUS_EACH (axis, 3) {
        const int low = (axis ? 0 : a->start) + (int)(tile % (unsigned)a->count[axis]) * a->size[axis];
        column->stored.low[axis] = low;
        column->stored.end[axis] = min(low + a->size[axis], a->length[axis]);
        column->period[axis] = periodic >> axis & 1 ? a->length[axis] : 0;
        tile /= (unsigned)a->count[axis];
    }
    column->thread = (int)PATUS_THREAD(1, y) * PATUS_THREADS_X + (int)PATUS_THREAD(0, x);
    column->x = column->stored.low[0] - a->before[0] + (int)PATUS_THREAD(0, x) * PATUS_CELLS_X;
    column->y = column->stored.low[1] - a->before[1] + (int)PATUS_THREAD(1, y) * PATUS_CELLS_Y;
    column->stored.low[0] = max(column->stored.low[0], 0);
}

/* The coordinate of which this one is an image. */
PATUS_DEVICE int patus_turn(const patus_column *column, int axis, int at)
{
    const int period = column->period[axis];
    return !period || (at >= 0 && at < period) ? at : (at % period + period) % period;
}

PATUS_DEVICE bool patus_holds(const patus_bounds *bounds, int axis, int at)
{
    return at >= bounds->low[axis] && at < bounds->end[axis];
}

/* A bit for each of the thread's cells that lies in a box, or whose original does if `turned`, in any plane. */
PATUS_DEVICE unsigned patus_cells_in(const patus_column *column, const patus_bounds *bounds, bool turned)
{
    unsigned cells = 0;
    PATUS_EACH (cell, PATUS_CELLS) {
        const int x = column->x + cell % PATUS_CELLS_X, y = column->y + cell / PATUS_CELLS_X;
        cells |= (unsigned)(patus_holds(bounds, 0, turned ? patus_turn(column, 0, x) : x) &&
                            patus_holds(bounds, 1, turned ? patus_turn(column, 1, y) : y))
                 << cell;
    }
    return cells;
}

/* Where a thread's cells are in a plane of one grid. */
typedef struct {
    unsigned loaded, stored; /* a bit for each cell */
    bool in_a_row;           /* no periodic axis ends among them */
    int row_pitch;
    long origin, plane_pitch;
    int first, end; /* the grid's planes */
    int first_needed, end_needed;
} patus_window;

/* Cells that are less than the insets from the tile's edges are not loaded, unless a vector takes them along. */
PATUS_DEVICE void patus_find_window(patus_window *window, const patus_column *column, const patus_pass_arguments *a,
                                    int grid, int axes, int inset_x, int inset_y, int inset_z)
{
    window->loaded = patus_cells_in(column, &a->extents[grid], true);
    window->stored = window->loaded & patus_cells_in(column, &column->stored, false);
    const int x = (int)PATUS_THREAD(0, x) * PATUS_CELLS_X, y = (int)PATUS_THREAD(1, y) * PATUS_CELLS_Y;
    PATUS_EACH (j, PATUS_CELLS_Y)
        if (x + PATUS_CELLS_X <= inset_x || x >= PATUS_THREADS_X * PATUS_CELLS_X - inset_x || y + j < inset_y ||
            y + j >= PATUS_THREADS_Y * PATUS_CELLS_Y - inset_y)
            window->loaded &= ~(PATUS_WHOLE_ROW << j * PATUS_CELLS_X);
    window->first_needed = column->stored.low[2] - a->before[2] + inset_z;
    window->end_needed = column->stored.end[2] + a->after - inset_z;
    window->in_a_row = !column->period[0] || patus_turn(column, 0, column->x) + PATUS_CELLS_X <= column->period[0];
    window->row_pitch = axes > 2 ? (int)a->frame.pitch[grid][1] : 0;
    window->origin = a->frame.origin[grid];
    window->plane_pitch = a->frame.pitch[grid][axes - 1];
    window->first = a->extents[grid].low[2];
    window->end = a->extents[grid].end[2];
}

/* Moves one row of a patch in vectors of `lanes` cells. Does nothing and gives false unless they are aligned. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PATUS_VECTORS(T, lanes)                                                                                     \
    PATUS_DEVICE bool patus_move_##T##lanes(PATUS_GLOBAL T *row, T *cells, bool store)                              \
    {                                                                                                               \
        if (PATUS_CELLS_X % lanes || (unsigned)(size_t)row % sizeof(T##lanes))                                      \
            return false;                                                                                           \
        PATUS_EACH (i, PATUS_CELLS_X / lanes) {                                                                     \
            union {                                                                                                 \
                T##lanes whole;                                                                                     \
                T lane[lanes];                                                                                      \
            } vector;                                                                                               \
            if (!store)                                                                                             \
                vector.whole = ((PATUS_GLOBAL T##lanes *)row)[i];                                                   \
            PATUS_EACH (k, lanes)                                                                                   \
                *(store ? &vector.lane[k] : &cells[i * lanes + k]) = store ? cells[i * lanes + k] : vector.lane[k]; \
            if (store)                                                                                              \
                ((PATUS_GLOBAL T##lanes *)row)[i] = vector.whole;                                                   \
        }                                                                                                           \
        return true;                                                                                                \
    }
PATUS_VECTORS(float, 4)
PATUS_VECTORS(float, 2)
PATUS_VECTORS(double, 2)

/* Loads the thread's cells of a plane, with zeros for those that the tile does not need; or stores those that it owns.
 */
#define PATUS_PLANES(T, in_vectors)                                                                                  \
    PATUS_DEVICE void patus_move_##T(const patus_column *column, const patus_window *window, PATUS_GLOBAL T *buffer, \
                                     int plane, T *cells, bool store)                                                \
    {                                                                                                                \
        const int z = patus_turn(column, 2, plane);                                                                  \
        const bool wanted = store ? patus_holds(&column->stored, 2, plane)                                           \
                                  : plane >= window->first_needed && plane < window->end_needed;                     \
        PATUS_EACH (cell, PATUS_CELLS)                                                                               \
            cells[cell] = store ? cells[cell] : 0;                                                                   \
        if (!wanted || z < window->first || z >= window->end)                                                        \
            return;                                                                                                  \
        buffer += window->origin + z * window->plane_pitch;                                                          \
        PATUS_EACH (j, PATUS_CELLS_Y) {                                                                              \
            const unsigned some = (store ? window->stored : window->loaded) >> j * PATUS_CELLS_X & PATUS_WHOLE_ROW;  \
            const int start = patus_turn(column, 1, column->y + j) * window->row_pitch;                              \
            PATUS_GLOBAL T *row = buffer + (start + patus_turn(column, 0, column->x));                               \
            T *own = cells + j * PATUS_CELLS_X;                                                                      \
            if (some == PATUS_WHOLE_ROW && window->in_a_row && (in_vectors))                                         \
                continue;                                                                                            \
            PATUS_EACH (i, PATUS_CELLS_X) {                                                                          \
                PATUS_GLOBAL T *cell =                                                                               \
                    column->period[0] ? buffer + (start + patus_turn(column, 0, column->x + i)) : row + i;           \
                if (some >> i & 1 && store)                                                                          \
                    *cell = own[i];                                                                                  \
                else if (some >> i & 1)                                                                              \
                    own[i] = *cell;                                                                                  \
            }                                                                                                        \
        }                                                                                                            \
    }
PATUS_PLANES(float, PATUS_CELLS_X % 4 ? patus_move_float2(row, own, store) : patus_move_float4(row, own, store))
PATUS_PLANES(double, patus_move_double2(row, own, store))

/* The coordinates of `cell`. */
#define PATUS_X patus_turn(&column, 0, column.x + cell % PATUS_CELLS_X)
#define PATUS_Y patus_turn(&column, 1, column.y + cell / PATUS_CELLS_X)

/* The thread's place in the shared memory that comes after some planes of doubles for each step. */
#define PATUS_PLANES_AFTER(T, doubles) \
    ((PATUS_SHARED T *)(patus_shared + a.padding + (doubles)*PATUS_DEPTH * PATUS_PLANE) + column.thread)

#define PATUS_LOAD(T, cells, buffer, window, plane) patus_move_##T(&column, &window, buffer, plane, cells, false)
#define PATUS_STORE(T, cells, buffer, window, plane) patus_move_##T(&column, &window, buffer, plane, cells, true)
#define PATUS_COPY(to, from)        \
    PATUS_EACH (cell_, PATUS_CELLS) \
    to[cell_] = from[cell_]

/* Loads a plane one front before it is needed, so that nothing waits for memory. */
#define PATUS_LOAD_AHEAD(T, cells, ahead, buffer, window, plane) \
    do {                                                         \
        PATUS_COPY(cells, ahead);                                \
        PATUS_LOAD(T, ahead, buffer, window, (plane) + 1);       \
    } while (0)

/* Makes room for a new plane at place 0 of each of some queues. */
#define PATUS_ADVANCE(queues, count, length) \
    PATUS_EACH (queue_, count)               \
        PATUS_EACH (place_, (length)-1)      \
    PATUS_COPY(queues[queue_][(length)-1 - place_], queues[queue_][(length)-2 - place_])

/* Shows the other threads the cells that they read, at offsets from -left to right and from -down to up. In a plane,
 * the same cell of all threads lies together, so that no two threads of a warp meet in one bank. */
#define PATUS_SHOW(plane, cells, left, right, down, up)                                       \
    PATUS_EACH (cell_, PATUS_CELLS)                                                           \
        if (cell_ % PATUS_CELLS_X < right || cell_ % PATUS_CELLS_X >= PATUS_CELLS_X - left || \
            cell_ / PATUS_CELLS_X < up || cell_ / PATUS_CELLS_X >= PATUS_CELLS_Y - down)      \
    (plane)[cell_ * PATUS_BLOCK_THREADS] = cells[cell_]

/* The cell at an offset from `cell`, wherever it is. */
#define PATUS_BESIDE(plane, cells, dx, dy)                                                   \
    (PATUS_THREADS_AWAY(dx, dy) || PATUS_PATCHES(cell % PATUS_CELLS_X + (dx), PATUS_CELLS_X) \
         ? (plane)[PATUS_CELL_AT(dx, dy) * PATUS_BLOCK_THREADS + PATUS_THREADS_AWAY(dx, dy)] \
         : cells[PATUS_CELL_AT(dx, dy)])
#define PATUS_CELL_AT(dx, dy)                                                   \
    (PATUS_WITHIN(cell / PATUS_CELLS_X + (dy), PATUS_CELLS_Y) * PATUS_CELLS_X + \
     PATUS_WITHIN(cell + (dx), PATUS_CELLS_X))
#define PATUS_THREADS_AWAY(dx, dy)                                                 \
    (PATUS_PATCHES(cell / PATUS_CELLS_X + (dy), PATUS_CELLS_Y) * PATUS_THREADS_X + \
     PATUS_PATCHES(cell % PATUS_CELLS_X + (dx), PATUS_CELLS_X))
#define PATUS_WITHIN(at, cells) (((at) + 1024 * (cells)) % (cells))
#define PATUS_PATCHES(at, cells) (((at) + 1024 * (cells)) / (cells)-1024)
// NOLINTEND(bugprone-macro-parentheses)
