#include "tuner/model/block_work.h"

#include "codegen/blocks.h"
#include "codegen/opt/passes.h"
#include "codegen/shifts.h"

static const double OPERATIONS_IN_A_CYCLE = 2.7; /* loads included */

/* The bytes of the cells that differ in their buffer, or in their offset along one of the axes in a mask. */
static double distinct_bytes(const Kernel *kernel, const GPtrArray *loads, unsigned axes, bool in_place)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    double bytes = 0;
    EACH (const Expr, load, loads) {
        if (load->op != OP_LOAD || load->rate != RATE_POINT)
            continue;
        const Field *field = field_at(kernel->stencil, load->cell.field);
        Cell cell = load->cell;
        for (int axis = 0; axis < MAX_AXES; axis++)
            cell.offset[axis] *= (int)(axes >> axis & 1);
        if (in_place && kernel->forms[GROUPING_WRITTEN]->overwrites[cell.field] &&
            buffer_of(kernel->stencil, &cell) == field->first_buffer)
            cell.level += field_levels(field) - 1;
        if (g_hash_table_add(seen, (void *)expr_load(kernel->stencil->pool, load->type, &cell)))
            bytes += type_bytes(load->type);
    }
    return bytes;
}

static void add_piece(BlockWork *work, const Kernel *kernel, const Piece *piece, const Block *block, bool in_place)
{
    const int lanes = kernel_lanes(kernel), points = block_points(block);
    const GPtrArray *effects = block_effects(kernel->stencil, piece, block, lanes);
    const Shifts shifts = plan_shifts(kernel, effects, lanes * block->size[0]);
    const Work counted = count_work(shifts.effects);
    const double spills = MAX(counted.live_values - kernel->target->registers, 0) / 2.0;
    work->cycles += (shifts.cost / OPERATIONS_IN_A_CYCLE + counted.stores + spills) / points;

    g_autoptr(GPtrArray) loads = effect_nodes(effects);
    EACH (const Effect, effect, effects)
        if (effect->cell)
            APPEND(loads, effect->cell);
    const double rows = distinct_bytes(kernel, loads, ~1U, in_place),
                 buffers = distinct_bytes(kernel, loads, 0, in_place);
    work->rows += rows * block->size[0] / points;
    work->new_rows += distinct_bytes(kernel, loads, ~3U, in_place) / block->size[2];
    work->held_rows = MAX(work->held_rows, rows);
    work->touched += buffers;
    for (int axis = 1; axis < kernel->stencil->axes; axis++)
        work->spread[axis] +=
            distinct_bytes(kernel, loads, 1U << axis, in_place) - buffers * (axis < 3 ? block->size[axis] : 1);
}

BlockWork block_work(const Kernel *kernel, const Block *block, bool in_place)
{
    BlockWork work = {0};
    EACH (const Stage, stage, kernel->forms[GROUPING_WRITTEN]->stages) {
        const Piece *thick = NULL;
        EACH (const Piece, piece, stage->pieces)
            thick = thick || piece_is_thin(kernel->stencil, piece) ? thick : piece;
        if (thick)
            add_piece(&work, kernel, thick, block, in_place);
    }
    for (int axis = 0; axis < MAX_AXES; axis++)
        work.spread[axis] /= MAX(work.touched, 1);
    return work;
}
