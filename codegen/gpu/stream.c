#include "codegen/gpu/stream.h"

#include "codegen/opt/passes.h"
#include "codegen/skew.h"
#include "dsl/ir/print.h"
#include "dsl/ir/region.h"

/* What the smallest useful tile, one step of 512 cells, leaves to each of them. */
enum { USEFUL_REGISTERS = 128, MOST_REGISTERS = 255, MOST_SHARED_BYTES = 60, WIDEST_MARGINS = 24 };

typedef struct {
    const Stencil *stencil;
    const Form *form;
    Arena *arena;
    Stream *stream;
} Planner;

static bool is_fixed(const Cell *cell)
{
    bool fixed = false;
    for (int axis = 0; axis < MAX_AXES; axis++)
        fixed |= cell->fixed[axis] != NULL;
    return fixed;
}

/* A grid that is only read does not wrap, so beside a periodic axis's end it differs from the cell next in the tile. */
bool loads_directly(const Stencil *stencil, const Piece *piece, const Cell *cell)
{
    if (field_at(stencil, cell->field)->written)
        return false;
    bool direct = is_fixed(cell) || piece_is_thin(stencil, piece);
    for (int axis = 0; axis < stencil->axes; axis++)
        direct |= stencil->periodic[axis] && cell->offset[axis];
    return direct;
}

bool in_own_column(const Stencil *stencil, const Cell *cell)
{
    return !cell->offset[0] && (stencil->axes < 3 || !cell->offset[1]);
}

View *find_view(const Group *group, const Cell *cell)
{
    EACH (View, view, group->views)
        if (view->cell->cell.field == cell->field && view->cell->cell.level == cell->level)
            return view;
    return NULL;
}

static const char *find_obstacle(const Planner *planner)
{
    const Stencil *stencil = planner->stencil;
    if (stencil->axes < 2 || stencil->axes > 3)
        return "on a GPU, a time tile needs two or three axes";
    EACH (const Access, access, planner->form->accesses)
        if (field_at(stencil, access->load->cell.field)->written && is_fixed(&access->load->cell))
            return arena_printf(planner->arena, "a time tile cannot reach '%s', which is at no constant distance",
                                location_text(planner->arena, access->where));
    EACH (const Stage, stage, planner->form->stages)
        EACH (const Piece, piece, stage->pieces) {
            g_autoptr(GPtrArray) nodes = effect_nodes(piece->effects);
            EACH (const Expr, node, nodes)
                if (node->op == OP_CALL && node->function->traits & FUNCTION_USERS && node->rate > RATE_CALL)
                    return arena_printf(planner->arena, "a time tile's margins would call '%s' on meaningless values",
                                        node->function->name);
        }
    for (guint i = 0; i < stencil->fields->len; i++) {
        const int length = fresh_from(stencil, planner->form->stages, planner->form->accesses, i);
        if (!length)
            return arena_printf(planner->arena,
                                "a step sees what a buffer of '%s' held before, which a time tile does not keep",
                                field_text(stencil, field_at(stencil, i)));
        planner->stream->overlap.least_length = MAX(planner->stream->overlap.least_length, length);
    }
    return NULL;
}

static bool reads_since(const Planner *planner, int first, int stage)
{
    EACH (const Access, write, planner->form->accesses)
        if (write->write && write->stage >= first && write->stage < stage)
            EACH (const Access, read, planner->form->accesses)
                if (!read->write && read->stage == stage &&
                    buffer_of(planner->stencil, &read->load->cell) == buffer_of(planner->stencil, &write->load->cell) &&
                    !regions_disjoint(planner->stencil, &read->cells, &write->cells))
                    return true;
    return false;
}

static Queue *add_queue(const Planner *planner, const Expr *cell, int group)
{
    Queue *queue = COPY(planner->arena, (&(Queue){(int)planner->stream->queues->len, cell, group, .length = 1}));
    APPEND(planner->stream->queues, queue);
    return queue;
}

/* The last version of a field that a group before this one makes. */
static Queue *version_before(const Planner *planner, int field, int group)
{
    while (group-- > 0)
        EACH (Queue, queue, ((const Group *)AT(planner->stream->groups, group))->writes)
            if (queue->cell->cell.field == field)
                return queue;
    return NULL;
}

static void add_piece(const Planner *planner, Group *group, const Piece *piece)
{
    const int index = (int)planner->stream->groups->len - 1;
    APPEND(group->pieces, piece);
    EACH (const Effect, effect, piece->effects) {
        const Queue *last = version_before(planner, effect->cell->cell.field, index + 1);
        if (!last || last->group != index)
            APPEND(group->writes, add_queue(planner, effect->cell, index));
    }
}

static void find_groups(const Planner *planner)
{
    Arena *arena = planner->arena;
    Group *group = NULL;
    for (int index = 0, first = 0; index < (int)planner->form->stages->len; index++) {
        const Stage *stage = AT(planner->form->stages, index);
        EACH (const Piece, piece, stage->pieces) {
            if (piece->reporting > 0)
                continue;
            if (!group || reads_since(planner, first, index)) {
                group = COPY(arena, (&(Group){arena_list(arena), arena_list(arena), arena_list(arena),
                                              arena_list(arena), arena_list(arena), arena_list(arena)}));
                APPEND(planner->stream->groups, group);
                first = index;
            }
            add_piece(planner, group, piece);
        }
        if (group)
            g_ptr_array_extend(group->statements, stage->statements, NULL, NULL);
    }
}

static void add_read(const Planner *planner, int index, const Cell *cell)
{
    const Stencil *stencil = planner->stencil;
    const Field *field = field_at(stencil, cell->field);
    Group *group = AT(planner->stream->groups, index);
    View *view = find_view(group, cell);
    if (!view) {
        view = COPY(planner->arena, (&(View){field_load(stencil, cell->field, cell->level)}));
        view->queue = !field->written                ? add_queue(planner, view->cell, index)
                      : cell->level == field->newest ? version_before(planner, cell->field, index)
                                                     : NULL;
        if (!view->queue) {
            view->queue = version_before(planner, cell->field, (int)planner->stream->groups->len);
            view->back = MAX(field->newest - cell->level, 1);
        }
        APPEND(group->views, view);
    }
    reach_include(&view->reach, cell);
    if (!in_own_column(stencil, cell)) {
        int ahead = cell->offset[stencil->axes - 1];
        view->shown = view->shared ? MAX(view->shown, ahead) : ahead;
        view->shared = true;
    }
}

static void find_views(const Planner *planner, int index)
{
    const Group *group = AT(planner->stream->groups, index);
    EACH (const Queue, queue, group->writes)
        add_read(planner, index, &queue->cell->cell);
    EACH (const Piece, piece, group->pieces) {
        g_autoptr(GPtrArray) nodes = effect_nodes(piece->effects);
        EACH (const Expr, node, nodes)
            if (node->op == OP_LOAD && !loads_directly(planner->stencil, piece, &node->cell))
                add_read(planner, index, &node->cell);
            else if (node->op == OP_LOAD && !piece_is_thin(planner->stencil, piece))
                planner->stream->direct_bytes += type_bytes(node->type);
    }
}

static bool is_loaded(const Planner *planner, const Queue *queue)
{
    return !field_at(planner->stencil, queue->cell->cell.field)->written;
}

/* How many planes ahead of the point a view needs. What is shown must have been there at the front before, since all
 * steps share one barrier. */
static int planes_ahead(const View *view, int axis)
{
    return MAX(view->reach.high[axis], view->shared ? view->shown + 1 : 0);
}

/* Solves for what each group must keep from those that it reads: with `side` 0 or 1, a margin along an axis; with -1, a
 * distance along the stream. Returns what a step adds. */
static int solve(const Planner *planner, int axis, int side, int *amounts)
{
    const GPtrArray *groups = planner->stream->groups;
    g_autoptr(GArray) orders = g_array_new(false, false, sizeof(Order));
    for (guint index = 0; index < groups->len; index++) {
        amounts[index] = 0;
        EACH (const View, view, ((const Group *)AT(groups, index))->views) {
            int least = side < 0 ? planes_ahead(view, axis) : side ? view->reach.high[axis] : -view->reach.low[axis];
            amounts[index] = side < 0 ? 0 : MAX(amounts[index], least);
            if (!is_loaded(planner, view->queue))
                g_array_append_val(orders, ((Order){view->queue->group, (int)index, view->back, least}));
        }
    }
    return solve_orders(orders, (int)groups->len, amounts);
}

static void find_margins(const Planner *planner)
{
    patus_overlap *overlap = &planner->stream->overlap;
    g_autofree int *amounts = g_new(int, planner->stream->groups->len);
    for (int axis = 0; axis < planner->stencil->axes; axis++)
        for (int side = 0; side < 2; side++) {
            overlap->growth[axis][side] = solve(planner, axis, side, amounts);
            for (guint i = 0; i < planner->stream->groups->len; i++) {
                ((Group *)AT(planner->stream->groups, i))->margin[axis][side] = amounts[i];
                overlap->margin[axis][side] = MAX(overlap->margin[axis][side], amounts[i]);
            }
        }
    overlap->lean = solve(planner, planner->stencil->axes - 1, -1, amounts);
    for (guint i = 0; i < planner->stream->groups->len; i++) {
        Group *group = AT(planner->stream->groups, i);
        group->phase = amounts[i];
        overlap->lag = MAX(overlap->lag, group->phase);
        EACH (Queue, queue, group->writes)
            queue->lag = group->phase;
    }
}

int load_lag(const Stream *stream, const Load *load)
{
    return load->queue->lag + load->place - (load->queue->earlier ? load->age + 1 : 0) * stream->overlap.lean;
}

static void need_load(const Planner *planner, const Group *group, const View *view, int age)
{
    const int axes = planner->stencil->axes;
    Load *load = NULL;
    EACH (Load, known, planner->stream->loads)
        load = known->queue == view->queue && known->age == age ? known : load;
    if (!load)
        APPEND(planner->stream->loads,
               load = COPY(planner->arena, (&(Load){view->queue, age, G_MAXINT, {G_MAXINT, G_MAXINT, G_MAXINT}})));
    load->place = view->back ? MIN(load->place, view->place - view->reach.high[axes - 1]) : 0;
    for (int axis = 0; axis < axes; axis++)
        load->inset[axis] = MIN(load->inset[axis], MIN(group->margin[axis][0] + view->reach.low[axis],
                                                       group->margin[axis][1] - view->reach.high[axis]));
}

static void place_view(const Planner *planner, const Group *group, View *view)
{
    Stream *stream = planner->stream;
    Queue *queue = view->queue;
    const int axis = planner->stencil->axes - 1, ahead = planes_ahead(view, axis);
    if (is_loaded(planner, queue))
        queue->lag = group->phase - ahead;
    view->place = view->back * stream->overlap.lean + group->phase - queue->lag;
    queue->length = MAX(queue->length, view->place - view->reach.low[axis] + 1);
    for (int age = 0; age < MAX(view->back, is_loaded(planner, queue)); age++)
        need_load(planner, group, view, age);
    if (!view->shared)
        return;
    view->plane = stream->planes[view->cell->type == TYPE_FLOAT]++;
    stream->overlap.shared_bytes += type_bytes(view->cell->type);
    for (int i = 0; i < axis; i++)
        stream->overlap.reach[i] = MAX(stream->overlap.reach[i], MAX(view->reach.high[i], -view->reach.low[i]));
}

static void count_queue(const Planner *planner, Queue *queue)
{
    Stream *stream = planner->stream;
    const Field *field = field_at(planner->stencil, queue->cell->cell.field);
    const int words = type_bytes(queue->cell->type) / 4;
    stream->doubles |= words > 1;
    stream->step_words += words * MAX(queue->length - 1, is_loaded(planner, queue));
    if (queue == version_before(planner, queue->cell->cell.field, (int)stream->groups->len))
        queue->earlier = MAX(field_levels(field) - 1, 1);
    EACH (const Load, load, stream->loads)
        if (load->queue == queue) {
            stream->input_words += words * (1 + (load->age > 0));
            stream->overlap.lead = MAX(stream->overlap.lead, 1 - load_lag(stream, load));
        }
}

/* Fitted to what ptxas takes. Each load keeps its addresses and masks. */
double stream_registers(const Stream *stream, long depth, long cells)
{
    const double queues = (double)(cells * (depth * stream->step_words + stream->input_words + 4));
    return 40 + stream->scratch_words + (stream->doubles ? 1.2 : 1.05) * queues +
           stream->loads->len * (5 + 1.5 * (double)MIN(cells, 4));
}

static const char *find_excess(const Planner *planner, int registers)
{
    const Stream *stream = planner->stream;
    for (int axis = 0; axis < planner->stencil->axes - 1; axis++)
        if (stream->overlap.margin[axis][0] + stream->overlap.margin[axis][1] > WIDEST_MARGINS / (axis + 1))
            return "one step reaches too far for the margins of a time tile";
    if (stream_registers(stream, 1, 1) > registers || stream->overlap.shared_bytes > MOST_SHARED_BYTES)
        return "one step of a time tile needs too many registers, or too much shared memory";
    return NULL;
}

const Stream *plan_stream(const Kernel *kernel, const char **problem)
{
    Arena *arena = kernel->stencil->pool->arena;
    Stream *stream = COPY(arena, (&(Stream){arena_list(arena), arena_list(arena), arena_list(arena)}));
    const Planner planner = {kernel->stencil, kernel->forms[GROUPING_WRITTEN], arena, stream};
    if ((*problem =
             kernel_interleaves(kernel) ? "on a GPU, a time tile needs separate arrays" : find_obstacle(&planner)))
        return NULL;
    find_groups(&planner);
    bool complete = stream->groups->len > 0;
    for (guint i = 0; i < kernel->stencil->fields->len; i++)
        complete &= !field_at(kernel->stencil, i)->written || version_before(&planner, i, (int)stream->groups->len);
    if (!complete) {
        *problem = "a time tile has nothing to keep of a grid that no step changes";
        return NULL;
    }
    for (guint i = 0; i < stream->groups->len; i++)
        find_views(&planner, i);
    find_margins(&planner);
    int partials = 0;
    EACH (Group, group, stream->groups) {
        EACH (View, view, group->views)
            place_view(&planner, group, view);
        find_partials(kernel->stencil, group, &partials);
        EACH (const Partial, partial, group->partials)
            stream->step_words += (partial->length - 1) * type_bytes(partial->value->type) / 4;
    }
    EACH (Queue, queue, stream->queues)
        count_queue(&planner, queue);
    EACH (const Access, access, planner.form->accesses) {
        const Field *field = field_at(kernel->stencil, access->load->cell.field);
        stream->overlap.sees_new_level |=
            !access->write && field_rotates(field) && access->load->cell.level == field->newest;
    }
    const Work work = count_step(kernel->stencil, planner.form->stages);
    stream->operations = work.operations;
    stream->scratch_words = (work.live_values + 4 * work.divisions) * (1 + stream->doubles);
    *problem = find_excess(&planner, kernel->insisted ? MOST_REGISTERS : USEFUL_REGISTERS);
    return *problem ? NULL : stream;
}
