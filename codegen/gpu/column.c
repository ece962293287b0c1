/* The kernel of a time tile (runtime/gpu/patus_column.h), from its plan (stream.h). */
#include "codegen/gpu/device.h"

#include "codegen/emit/body.h"
#include "codegen/opt/passes.h"

/* Unrolling the stream by a queue's length turns its moves into renaming. This many operations fill the instruction
 * cache. */
enum { LONGEST_UNROLLED = 1500 };

typedef struct {
    Spelling spelling; /* first, since point.c looks for it here */
    Emitter *emitter;
    Writer *out;
    const Stream *stream;
    const Group *group;
    const Piece *piece; /* NULL while partials are worked out */
} Column;

static const Field *field_of(const Column *column, const Expr *cell)
{
    return field_at(column->emitter->stencil, cell->cell.field);
}

static const char *plus(Arena *arena, const char *text, int amount)
{
    return amount ? arena_printf(arena, "%s %c %d", text, amount < 0 ? '-' : '+', abs(amount)) : text;
}

static const char *queue_name(const Column *column, const Queue *queue)
{
    return arena_printf(column->emitter->arena, "q%d_%s", queue->id, field_of(column, queue->cell)->grid->name);
}

/* The cells at one place of a queue of the step `back` before step s. */
static const char *cells_of(const Column *column, const Queue *queue, int back, int place)
{
    Arena *arena = column->emitter->arena;
    return arena_printf(arena, "%s[%s][%d]", queue_name(column, queue), plus(arena, "s", queue->earlier - back), place);
}

static const char *shown_plane(const Column *column, const View *view)
{
    return arena_printf(column->emitter->arena, "%ss + (s * %d + %d) * PATUS_PLANE", type_name(view->cell->type),
                        column->stream->planes[view->cell->type == TYPE_FLOAT], view->plane);
}

/* The plane that step s has at this lag. */
static const char *plane_at(const Column *column, int lag)
{
    Arena *arena = column->emitter->arena;
    return plus(arena, arena_printf(arena, "front - s * %d", column->stream->overlap.lean), -lag);
}

static const char *load_text(Scalars *scalars, const Expr *load)
{
    const Column *column = scalars->owner;
    const Stencil *stencil = column->emitter->stencil;
    const int *offset = load->cell.offset;
    if (column->piece && loads_directly(stencil, column->piece, &load->cell))
        return cell_text(scalars, load);
    const View *view = find_view(column->group, &load->cell);
    const char *cells = cells_of(column, view->queue, view->back, view->place - offset[stencil->axes - 1]);
    if (in_own_column(stencil, &load->cell))
        return arena_printf(column->emitter->arena, "%s[cell]", cells);
    return arena_printf(column->emitter->arena, "PATUS_BESIDE(%s, %s, %d, %d)", shown_plane(column, view), cells,
                        offset[0], stencil->axes > 2 ? offset[1] : 0);
}

static Scalars column_scalars(Column *column, const Piece *piece)
{
    Scalars scalars = point_scalars(column->emitter, column->out, &column->spelling);
    scalars.leaf = load_text;
    column->piece = piece;
    return scalars;
}

static bool touches_memory(const Column *column, const Piece *piece)
{
    g_autoptr(GPtrArray) nodes = effect_nodes(piece->effects);
    EACH (const Expr, node, nodes)
        if (node->op == OP_LOAD && loads_directly(column->emitter->stencil, piece, &node->cell))
            return true;
    return false;
}

static const Queue *written_queue(const Column *column, const Effect *effect)
{
    EACH (const Queue, queue, column->group->writes)
        if (queue->cell == effect->cell)
            return queue;
    g_assert_not_reached();
}

static void bind_partials(Scalars *scalars, const Column *column)
{
    EACH (const PartialUse, use, column->group->uses)
        g_hash_table_insert(
            scalars->texts, (void *)use->node,
            arena_printf(column->emitter->arena, "partial%d[s][%d][cell]", use->partial->id, use->place));
}

/* A thick piece computes all cells and then chooses, which keeps branches out of the loop. */
static void emit_piece_of_plane(Column *column, const Piece *piece)
{
    Writer *out = column->out;
    const int box = box_place(column->emitter, &piece->region);
    const bool guarded = touches_memory(column, piece);
    const bool rare = guarded || piece->guard || piece_is_thin(column->emitter->stencil, piece);
    Scalars scalars = column_scalars(column, piece);
    bind_piece(&scalars, piece);
    bind_partials(&scalars, column);
    line(out, "{");
    line(out, "const unsigned inside = patus_holds(&a.boxes[%d], 2, z) ? in_box%d : 0;", box, box);
    if (rare)
        line(out, "if (inside%s%s) {", piece->guard ? " && " : "",
             piece->guard ? scalar_text(&scalars, piece->guard) : "");
    line(out, "PATUS_EACH (cell, PATUS_CELLS) {");
    if (guarded)
        line(out, "if (inside >> cell & 1) {");
    EACH (const Effect, effect, piece->effects) {
        const char *cells = cells_of(column, written_queue(column, effect), 0, 0);
        const char *value = scalar_variable(&scalars, effect->value, NULL, scalar_statement(&scalars, effect->value));
        line(out, "%s[cell] = inside >> cell & 1 ? %s : %s[cell];", cells, value, cells);
    }
    for (int open = 2 + rare + guarded; open > 0; open--)
        line(out, "}");
}

static void emit_group(Column *column, const Group *group)
{
    Writer *out = column->out;
    column->group = group;
    EACH (const char, statement, group->statements)
        comment(out, "%s", statement);
    line(out, "{");
    line(out, "const int plane = %s, z = patus_turn(&column, 2, plane);", plane_at(column, group->phase));
    EACH (const Partial, partial, group->partials) {
        Scalars scalars = column_scalars(column, NULL);
        bind_leaves(&scalars, partial->value);
        line(out, "PATUS_EACH (cell, PATUS_CELLS) {");
        line(out, "partial%d[s][0][cell] = %s;", partial->id, scalar_statement(&scalars, partial->value));
        line(out, "}");
    }
    EACH (const Queue, queue, group->writes) {
        const View *before = find_view(group, &queue->cell->cell);
        line(out, "PATUS_COPY(%s, %s);", cells_of(column, queue, 0, 0),
             cells_of(column, before->queue, before->back, before->place));
    }
    EACH (const Piece, piece, group->pieces)
        emit_piece_of_plane(column, piece);
    EACH (const Queue, queue, group->writes)
        for (int age = 0; age < queue->earlier; age++) {
            line(out, "if (s == a.steps - %d)", 1 + age);
            line(out, "    PATUS_STORE(%s, %s, out%d_%d, window%d_0, plane);", type_name(queue->cell->type),
                 cells_of(column, queue, 0, 0), queue->cell->cell.field, age, queue->id);
        }
    line(out, "}");
}

static void emit_load(const Column *column, const Load *load)
{
    Arena *arena = column->emitter->arena;
    Writer *out = column->out;
    const Queue *queue = load->queue;
    const Field *field = field_of(column, queue->cell);
    const char *type = type_name(queue->cell->type);
    Cell cell = queue->cell->cell;
    cell.level -= field_rotates(field) ? load->age + 1 : 0;
    const char *source =
        arena_printf(arena, "%s, window%d_%d", row_pointer(column->emitter, &cell), queue->id, load->age);
    line(out, "PATUS_LOAD_AHEAD(%s, %s[%d][%d], ahead%d_%d, %s, %s);", type, queue_name(column, queue),
         field->written ? queue->earlier - 1 - load->age : 0, load->place, queue->id, load->age, source,
         plus(arena, "front", -load_lag(column->stream, load)));
    if (field->written)
        return;
    line(out, "PATUS_EACH (s, PATUS_DEPTH)");
    line(out, "    if (s > 0 && s < a.steps)");
    line(out, "        PATUS_LOAD(%s, %s, %s, %s);", type, cells_of(column, queue, 0, 0), source,
         plane_at(column, queue->lag));
}

static void emit_shows(const Column *column)
{
    const bool rows = column->emitter->stencil->axes > 2;
    line(column->out, "PATUS_EACH (s, PATUS_DEPTH) {");
    EACH (const Group, group, column->stream->groups)
        EACH (const View, view, group->views)
            if (view->shared)
                line(column->out, "PATUS_SHOW(%s, %s, %d, %d, %d, %d);", shown_plane(column, view),
                     cells_of(column, view->queue, view->back, view->place - view->shown), -view->reach.low[0],
                     view->reach.high[0], rows ? -view->reach.low[1] : 0, rows ? view->reach.high[1] : 0);
    line(column->out, "}");
    line(column->out, "PATUS_BARRIER;");
}

/* Declares the queues or, with `advance`, moves them on. */
static void emit_queues(const Column *column, bool advance)
{
    Writer *out = column->out;
    Arena *arena = column->emitter->arena;
    EACH (const Queue, queue, column->stream->queues) {
        const char *type = type_name(queue->cell->type), *count = plus(arena, "PATUS_DEPTH", queue->earlier);
        if (advance)
            line(out, "PATUS_ADVANCE(%s, %s, %d);", queue_name(column, queue), count, queue->length);
        else
            line(out, "%s %s[%s][%d][PATUS_CELLS] = {{{0}}};", type, queue_name(column, queue), count, queue->length);
    }
    EACH (const Group, group, column->stream->groups)
        EACH (const Partial, partial, group->partials)
            if (advance)
                line(out, "PATUS_ADVANCE(partial%d, PATUS_DEPTH, %d);", partial->id, partial->length);
            else
                line(out, "%s partial%d[PATUS_DEPTH][%d][PATUS_CELLS] = {{{0}}};", type_name(partial->value->type),
                     partial->id, partial->length);
}

static void emit_signature(const Column *column)
{
    const Stencil *stencil = column->emitter->stencil;
    line(column->out, "PATUS_KERNEL(PATUS_BLOCK_THREADS)\n@tiles(PATUS_ARGUMENTS patus_pass_arguments a");
    for (guint i = 0; i < stencil->fields->len; i++) {
        const Field *field = field_at(stencil, i);
        const char *type = type_name(field->grid->type);
        const int kept = field_levels(field) - field_rotates(field);
        for (int level = 0; level < kept; level++)
            line(column->out, "    , PATUS_GLOBAL %s *__restrict %s", type,
                 row_pointer(column->emitter, &(Cell){(int)i, field->oldest + level}));
        for (int age = 0; age < kept && field->written; age++)
            line(column->out, "    , PATUS_GLOBAL %s *__restrict out%u_%d", type, i, age);
    }
    line(column->out, "    PATUS_SHARED_PARAMETER)");
}

/* What stays the same for a thread from one plane to the next. */
static void emit_places(const Column *column)
{
    const Stencil *stencil = column->emitter->stencil;
    const Stream *stream = column->stream;
    Writer *out = column->out;
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    int periodic = 0;
    for (int axis = 0; axis < stencil->axes; axis++)
        periodic |= stencil->periodic[axis] << (axis == stencil->axes - 1 ? 2 : axis);
    line(out, "patus_column column;\n    patus_find_column(&column, &a, %d);", periodic);
    EACH (const Load, load, stream->loads) {
        const int id = load->queue->id, *inset = load->inset;
        line(out, "%s ahead%d_%d[PATUS_CELLS] = {0};", type_name(load->queue->cell->type), id, load->age);
        line(out, "patus_window window%d_%d;", id, load->age);
        line(out, "patus_find_window(&window%d_%d, &column, &a, %d, %d, %d, %d, %d);", id, load->age,
             field_of(column, load->queue->cell)->grid->index, stencil->axes, inset[0],
             stencil->axes > 2 ? inset[1] : 0, inset[stencil->axes - 1]);
    }
    EACH (const Group, group, stream->groups)
        EACH (const Piece, piece, group->pieces) {
            const int box = box_place(column->emitter, &piece->region);
            if (g_hash_table_add(done, AT(column->emitter->boxes, box)))
                line(out, "const unsigned in_box%d = patus_cells_in(&column, &a.boxes[%d], true);", box, box);
        }
    if (stream->overlap.shared_bytes)
        line(out, "PATUS_DECLARE_SHARED;");
    for (int single = 0; single < 2; single++)
        if (stream->planes[single])
            line(out, "PATUS_SHARED %1$s *const %1$ss = PATUS_PLANES_AFTER(%1$s, %2$d);", single ? "float" : "double",
                 single ? stream->planes[0] : 0);
}

static void emit_fronts(Column *column)
{
    const Stream *stream = column->stream;
    Writer *out = column->out;
    int longest = 1;
    EACH (const Queue, queue, stream->queues)
        longest = MAX(longest, queue->length);
    line(out, "enum { turn = PATUS_DEPTH * PATUS_CELLS <= %d ? %d : 1 };",
         LONGEST_UNROLLED / longest / (2 * stream->operations + 1), longest);
    line(out, "PATUS_UNROLLED_BY(turn)");
    line(out, "for (int front = column.stored.low[2] - a.warm_up; front < column.stored.end[2] + a.drain; front++) {");
    emit_queues(column, true);
    EACH (const Load, load, stream->loads)
        emit_load(column, load);
    if (stream->overlap.shared_bytes)
        emit_shows(column);
    line(out, "PATUS_EACH (s, PATUS_DEPTH) {");
    EACH (const Group, group, stream->groups)
        emit_group(column, group);
    line(out, "}");
    if (stream->overlap.shared_bytes)
        line(out, "PATUS_BARRIER;");
    line(out, "}");
}

void emit_column(Emitter *emitter, Writer *out)
{
    Column column = {{{"PATUS_X", emitter->stencil->axes > 2 ? "PATUS_Y" : "z", "z"}, "(a.frame.step + s)"},
                     emitter,
                     out,
                     emitter->kernel->mapping->stream};
    comment(
        out,
        "Up to PATUS_DEPTH steps of one tile. A queue is indexed by step, by its planes from the newest back, and by "
        "the thread's cells.");
    emit_signature(&column);
    line(out, "{");
    emit_places(&column);
    emit_queues(&column, false);
    emit_fronts(&column);
    line(out, "}");
    blank_line(out);
}
