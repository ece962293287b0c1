#include "codegen/kernel.h"

#include "codegen/blocks.h"
#include "codegen/mpi/distribution.h"
#include "codegen/opt/passes.h"
#include "codegen/skew.h"

static const char *const extra_names[CONFIG_EXTRAS] = {"unroll",  "grouping", "streaming", "prefetch",
                                                       "padding", "strip",    "part"};

static const char *const rank_names[RANK_OPTIONS + MAX_AXES] = {
    "halo", "overlap", "one_sided", "datatypes", "ranks_x", "ranks_y", "ranks_z", "ranks_u", "ranks_v", "ranks_w"};

int kernel_lanes(const Kernel *kernel)
{
    EACH (const Field, field, kernel->stencil->fields)
        if (field->used && field->grid->type == TYPE_FLOAT)
            return kernel->target->vector_bytes / (int)sizeof(float);
    return MAX(kernel->target->vector_bytes / (int)sizeof(double), 1);
}

static Form *form_new(const Kernel *kernel, GPtrArray *stages, bool rotates)
{
    const Stencil *stencil = kernel->stencil;
    Arena *arena = stencil->pool->arena;
    Form *form = NEW(arena, Form);
    form->stages = unswitch_stages(stencil, stages);
    form->overwrites = arena_alloc(arena, stencil->fields->len * sizeof *form->overwrites);
    form->phase = arena_alloc(arena, stages->len * sizeof *form->phase);
    if (!rotates)
        return form;
    form->accesses = find_accesses(stencil, stages);
    form->dependences = find_dependences(stencil, stages, form->accesses);
    for (guint i = 0; i < stencil->fields->len; i++)
        form->overwrites[i] = overwrites_from(stencil, stages, form->accesses, i);
    find_skew(stencil, form, kernel_lanes(kernel));
    return form;
}

static int count_pieces(const GPtrArray *stages)
{
    int count = 0;
    EACH (const Stage, stage, stages)
        count += stage->pieces->len;
    return count;
}

static void log_hoisting(const Kernel *kernel, const GPtrArray *stages)
{
    int counts[RATE_POINT] = {0};
    EACH (const Stage, stage, stages)
        EACH (const Piece, piece, stage->pieces)
            for (Rate rate = RATE_CALL; rate < RATE_POINT; rate++) {
                g_autoptr(GPtrArray) hoisted = find_hoisted(piece->effects, rate);
                counts[rate] += hoisted->len;
            }
    APPEND(kernel->log,
           arena_printf(kernel->stencil->pool->arena, "hoisting: %d values once a call, %d once a step, %d once a row",
                        counts[RATE_CALL], counts[RATE_STEP], counts[RATE_ROW]));
}

static void add_grouping(Kernel *kernel, Grouping grouping, const char *pass, GPtrArray *stages)
{
    Arena *arena = kernel->stencil->pool->arena;
    kernel->forms[grouping] = stages ? form_new(kernel, stages, true) : kernel->forms[GROUPING_WRITTEN];
    APPEND(kernel->log, stages ? arena_printf(arena, "%s: %u -> %u stages, with grouping=%d", pass,
                                              kernel->stencil->stages->len, stages->len, grouping)
                               : arena_printf(arena, "%s: nothing to offer the tuner", pass));
}

Kernel *kernel_new(Stencil *stencil, const Target *target)
{
    Arena *arena = stencil->pool->arena;
    Kernel *kernel = NEW(arena, Kernel);
    *kernel = (Kernel){stencil, NULL, target, .log = arena_list(arena), .remarks = arena_list(arena)};
    APPEND(kernel->log, arena_printf(arena, "index-set splitting and peeling: %u stages -> %d boxes",
                                     stencil->stages->len, count_pieces(stencil->stages)));

    GPtrArray *stages = optimise_stages(stencil, target, stencil->stages, kernel->log);
    log_hoisting(kernel, stages);
    kernel->forms[GROUPING_WRITTEN] = form_new(kernel, stages, true);
    APPEND(kernel->log, arena_printf(arena, "unswitching: %d -> %d loop bodies", count_pieces(stages),
                                     count_pieces(kernel->forms[GROUPING_WRITTEN]->stages)));
    add_grouping(kernel, GROUPING_FUSED, "fusion", fuse_stages(stencil, stages));
    add_grouping(kernel, GROUPING_SPLIT, "fission", fission_stages(stencil, target, stages));
    kernel->initial = form_new(kernel, stencil->initial, false);
    kernel->blocks = default_blocks(kernel);
    return kernel;
}

int config_length(const Kernel *kernel)
{
    return rank_index(kernel, kernel->distributed ? RANK_OPTIONS + kernel->stencil->axes : 0);
}

int rank_index(const Kernel *kernel, int option)
{
    return config_index(kernel, kernel->target->dialect ? CONFIG_STREAMING : CONFIG_EXTRAS) + option;
}

int config_index(const Kernel *kernel, int extra)
{
    return (int)kernel->strategy->tunables->len + extra;
}

static gboolean is_named(const void *tunable, const void *name)
{
    return g_str_equal(((const Tunable *)tunable)->name, name);
}

/* An extra gives way to a tunable of its name. */
const char *config_name(const Kernel *kernel, int index)
{
    GPtrArray *tunables = kernel->strategy->tunables;
    if (index < (int)tunables->len)
        return ((const Tunable *)AT(tunables, index))->name;
    const int option = index - rank_index(kernel, 0);
    const char *name = option >= 0 ? rank_names[option] : extra_names[index - tunables->len];
    while (g_ptr_array_find_with_equal_func(tunables, name, is_named, NULL))
        name = arena_printf(kernel->stencil->pool->arena, "%s_", name);
    return name;
}

int config_most(const Kernel *kernel, int index)
{
    const int most[CONFIG_EXTRAS] = {(int)kernel->blocks->len - 1, GROUPINGS - 1, 1, 1 << 20, 63, G_MAXINT, G_MAXINT};
    const int option = index - rank_index(kernel, 0);
    if (option >= 0)
        return option == PATUS_HALO ? PATUS_DEEPEST_HALO : option < PATUS_RANKS ? 1 : PATUS_MOST_RANKS;
    return index < config_index(kernel, 0) ? G_MAXINT : most[index - config_index(kernel, 0)];
}

Values config_values(const Kernel *kernel, const long *sizes, const int *config, long *tunables)
{
    for (int i = 0; i < config_length(kernel); i++)
        tunables[i] = config[i];
    return (Values){sizes, NULL, tunables};
}

patus_storage grid_storage(const Kernel *kernel, const Argument *grid)
{
    const Structure *structure = structure_of(kernel->layout, grid);
    return (patus_storage){type_bytes(grid->type), structure ? members_before(structure, NULL) : 1,
                           structure ? structure_run(structure) : 0};
}

bool kernel_interleaves(const Kernel *kernel)
{
    return kernel->layout && kernel->layout->structures->len;
}

int structure_number(const Kernel *kernel, const Argument *grid)
{
    const Structure *structure = structure_of(kernel->layout, grid);
    return structure ? 1 + ((const Argument *)AT(structure->grids, 0))->index : 0;
}

/* With MPI, its wrapper is the C compiler, or the one that nvcc calls. */
const Dialect *kernel_language(const Kernel *kernel)
{
    Dialect language = *target_language(kernel->target);
    if (kernel->distributed && kernel->target->dialect == &cuda_dialect) {
        language.compiler = "nvcc -ccbin mpicxx";
    } else if (kernel->distributed) {
        language.variable = "MPICC";
        language.compiler = "mpicc";
    }
    return COPY(kernel->stencil->pool->arena, &language);
}

Kernel only_configured(const Kernel *whole)
{
    Kernel kernel = *whole;
    int *unroll = &kernel.config[config_index(&kernel, CONFIG_UNROLL)];
    kernel.blocks =
        arena_own(kernel.stencil->pool->arena, g_array_new(false, false, sizeof(Block)), (GDestroyNotify)g_array_unref);
    g_array_append_val(kernel.blocks, g_array_index(whole->blocks, Block, *unroll));
    *unroll = 0;
    for (int grouping = 0; grouping < GROUPINGS; grouping++)
        if (grouping != kernel.config[config_index(&kernel, CONFIG_GROUPING)])
            kernel.forms[grouping] = kernel.forms[GROUPING_WRITTEN];
    return kernel;
}
