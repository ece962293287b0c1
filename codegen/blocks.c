#include "codegen/blocks.h"

#include "codegen/opt/passes.h"

#include <string.h>

/* Operations in one loop body: what still pays, and what a C compiler can take. */
enum { USEFUL_BODY = 400, LARGEST_BODY = 100000 };

static const Block gpu_candidates[3][10] = {
    {{{1, 1, 1}}},
    {{{1, 1, 1}}, {{2, 1, 1}}, {{4, 1, 1}}, {{8, 1, 1}}},
    {{{1, 1, 1}},
     {{2, 1, 1}},
     {{1, 2, 1}},
     {{4, 1, 1}},
     {{2, 2, 1}},
     {{1, 4, 1}},
     {{4, 2, 1}},
     {{2, 4, 1}},
     {{4, 4, 1}}},
};
static const Block cpu_candidates[3][10] = {
    {{{1, 1, 1}}, {{2, 1, 1}}},
    {{{1, 1, 1}}, {{1, 2, 1}}, {{1, 4, 1}}, {{1, 8, 1}}, {{2, 4, 1}}},
    {{{1, 1, 1}}, {{1, 2, 1}}, {{1, 1, 2}}, {{1, 2, 2}}, {{1, 1, 4}}, {{2, 1, 2}}},
};

int block_points(const Block *block)
{
    return block->size[0] * block->size[1] * block->size[2];
}

static GArray *blocks_new(const Kernel *kernel)
{
    return arena_own(kernel->stencil->pool->arena, g_array_new(false, false, sizeof(Block)),
                     (GDestroyNotify)g_array_unref);
}

static int body_size(const Kernel *kernel)
{
    Work work = count_step(kernel->stencil, kernel->forms[GROUPING_WRITTEN]->stages);
    return work.operations + work.loads;
}

GArray *default_blocks(const Kernel *kernel)
{
    GArray *blocks = blocks_new(kernel);
    int body = body_size(kernel);
    const Block(*candidates)[10] = kernel->target->dialect ? gpu_candidates : cpu_candidates;
    for (const Block *block = candidates[MIN(kernel->stencil->axes, 3) - 1]; block_points(block); block++)
        if (!blocks->len || block_points(block) * body <= USEFUL_BODY)
            g_array_append_val(blocks, *block);
    return blocks;
}

static bool parse_block(const char *text, int axes, Block *block)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    int count = g_strv_length(parts);
    for (int axis = 0; axis < 3 && count >= 1 && count <= 3; axis++) {
        gint64 size = 1;
        if ((count == 1 || axis < count) &&
            !g_ascii_string_to_signed(parts[count == 1 ? 0 : axis], 10, 1, MAX_BLOCK_POINTS, &size, NULL))
            return false;
        block->size[axis] = axis < axes ? (int)size : 1;
    }
    return count >= 1 && count <= 3;
}

GArray *parse_blocks(const Kernel *kernel, const char *text, Diagnostics *diag)
{
    GArray *blocks = blocks_new(kernel);
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    int errors = diag->errors, body = body_size(kernel);
    if (!*entries || g_strv_length(entries) > MAX_BLOCKS)
        report_error(diag, NOWHERE, "--unroll takes from 1 to %d register blocks", MAX_BLOCKS);
    for (char **entry = entries; *entry && errors == diag->errors; entry++) {
        Block block;
        if (!parse_block(*entry, kernel->stencil->axes, &block))
            report_error(diag, NOWHERE, "--unroll: '%s' is not 'n' or 'x:y:z', with numbers from 1 to %d", *entry,
                         MAX_BLOCK_POINTS);
        else if (block_points(&block) > MIN(MAX_BLOCK_POINTS, MAX(LARGEST_BODY / MAX(body, 1), 1)))
            report_error(diag, NOWHERE, "--unroll: '%s' is past the limit of %d vectors or %d operations in a block",
                         *entry, MAX_BLOCK_POINTS, LARGEST_BODY);
        else
            g_array_append_val(blocks, block);
    }
    return errors == diag->errors ? blocks : NULL;
}

const char *block_text(Arena *arena, const Block *block)
{
    return arena_printf(arena, "%d:%d:%d", block->size[0], block->size[1], block->size[2]);
}

const char *blocks_text(Arena *arena, const GArray *blocks)
{
    GString *text = arena_string(arena);
    for (guint i = 0; i < blocks->len; i++)
        g_string_append_printf(text, "%s%s", i ? "," : "", block_text(arena, &g_array_index(blocks, Block, i)));
    return text->str;
}

typedef struct {
    Pool *pool;
    int by[MAX_AXES];
} Move;

static const Expr *move(void *data, G_GNUC_UNUSED const Expr *original, const Expr *expr)
{
    const Move *move = data;
    if (expr->op == OP_COORDINATE && move->by[expr->index])
        return expr_binary(move->pool, OP_ADD, expr, expr_number(move->pool, move->by[expr->index]));
    if (expr->op != OP_LOAD)
        return expr;
    Cell cell = expr->cell;
    for (int axis = 0; axis < MAX_AXES; axis++)
        cell.offset[axis] += cell.fixed[axis] ? 0 : move->by[axis];
    return expr_load(move->pool, expr->type, &cell);
}

const Expr *expr_moved(Pool *pool, const Expr *expr, const int *offset)
{
    Move by = {pool, {0}};
    memcpy(by.by, offset, sizeof by.by);
    g_autoptr(Rewriter) rewriter = rewriter_new(pool, move, &by);
    return rewrite(rewriter, expr);
}

GPtrArray *block_effects(const Stencil *stencil, const Piece *piece, const Block *block, int lanes)
{
    GPtrArray *effects = arena_list(stencil->pool->arena);
    const int *size = block->size;
    for (int i = 0; i < block_points(block); i++) {
        Move by = {stencil->pool, {i % size[0] * lanes, i / size[0] % size[1], i / size[0] / size[1]}};
        g_autoptr(Rewriter) rewriter = rewriter_new(stencil->pool, move, &by);
        const GPtrArray *moved = effects_rewrite(piece->effects, rewriter);
        EACH (Effect, effect, moved) {
            effect->cell = effect->cell ? rewrite(rewriter, effect->cell) : NULL;
            APPEND(effects, effect);
        }
    }
    return effects;
}
