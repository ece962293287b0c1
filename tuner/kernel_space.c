#include "tuner/kernel_space.h"

#include "dsl/ir/linear.h"
#include "runtime/patus_box.h"
#include "tuner/cache_model.h"
#include "tuner/gpu_model.h"
#include "tuner/ranks.h"
#include "tuner/start.h"

#include <math.h>

G_STATIC_ASSERT((int)MAX_CONFIG < (int)SPACE_MAX_PARAMETERS);

/* Sizes for a domain that is this long along x, and along the other axes. */
static long *sizes_for(const Stencil *stencil, const long *lengths)
{
    long *sizes = arena_alloc(stencil->pool->arena, stencil->sizes->len * sizeof *sizes);
    for (guint i = 0; i < stencil->sizes->len; i++) {
        const Expr *size = expr_leaf(stencil->pool, OP_SIZE, TYPE_EXACT, i);
        sizes[i] = 512;
        for (int axis = stencil->axes; axis-- > 0;) {
            Linear length = linear_of(domain_length(stencil, axis));
            double factor = linear_factor(&length, size);
            sizes[i] = factor < 0 ? 1 : factor > 0 ? lengths[axis > 0] : sizes[i];
        }
    }
    return sizes;
}

long *typical_sizes(const Stencil *stencil)
{
    static const long lengths[MAX_AXES][2] = {{1 << 26, 0}, {8192, 8192}, {1024, 512}, {128, 128}, {64, 32}, {32, 16}};
    return sizes_for(stencil, lengths[stencil->axes - 1]);
}

double problem_length(const Problem *problem, int axis)
{
    const double length = evaluate(domain_length(problem->kernel->stencil, axis), &(Values){.sizes = problem->sizes});
    return fmax(ceil(length / MAX(problem->process_grid[axis], 1)), 1);
}

static int whole(const Expr *expr, const Values *values)
{
    double value = evaluate(expr, values);
    return isnan(value) ? 1 : (int)CLAMP(value, -G_MAXINT, G_MAXINT);
}

/* A range with too many values is thinned out evenly. A tunable whose ranges are all empty, as `4:4:g.size(2)` is on a
 * thin domain, takes the last upper bound. */
static void list_values(const Tunable *tunable, const Values *values, GArray *list)
{
    guint before = list->len;
    int high = 1;
    EACH (const ValueRange, range, tunable->ranges) {
        long low = whole(range->low, values), step = MAX(whole(range->step, values), 1 + range->geometric);
        high = whole(range->high, values);
        if (!range->geometric)
            step *= 1 + MAX(high - low, 0) / step / MAX_TUNABLE_VALUES;
        for (long value = range->geometric ? MAX(low, 1) : low; value <= high;
             value = range->geometric ? value * step : value + step)
            g_array_append_val(list, (int){value});
    }
    for (int value = 1; !tunable->ranges->len && value <= 4096; value *= 2)
        g_array_append_val(list, value);
    if (list->len == before)
        g_array_append_val(list, (int){MAX(high, 1)});
}

static int compare_ints(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static void sort_distinct(GArray *list)
{
    g_array_sort(list, compare_ints);
    guint kept = 0;
    for (guint i = 0; i < list->len; i++)
        if (!kept || g_array_index(list, int, i) != g_array_index(list, int, kept - 1))
            g_array_index(list, int, kept++) = g_array_index(list, int, i);
    g_array_set_size(list, kept);
}

static bool mentions_tunables(const Tunable *tunable)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    EACH (const ValueRange, range, tunable->ranges)
        for (int i = 0; i < 3; i++)
            walk_unknown((const Expr *[]){range->low, range->step, range->high}[i], known, nodes);
    EACH (const Expr, node, nodes)
        if (node->op == OP_TUNABLE)
            return true;
    return false;
}

typedef struct {
    const Problem *problem;
    bool dependent[MAX_CONFIG];
} Rules;

static bool allowed(const int *config, void *data)
{
    const Rules *rules = data;
    const Problem *problem = rules->problem;
    const Strategy *strategy = problem->kernel->strategy;
    long tunables[MAX_CONFIG];
    const Values values = config_values(problem->kernel, problem->sizes, config, tunables);
    EACH (const Expr, constraint, strategy->constraints)
        if (!evaluate(constraint, &values))
            return false;
    for (guint i = 0; i < strategy->tunables->len; i++) {
        if (!rules->dependent[i] || problem->pinned[i])
            continue;
        g_autoptr(GArray) list = g_array_new(false, false, sizeof(int));
        list_values(AT(strategy->tunables, i), &values, list);
        g_array_sort(list, compare_ints);
        if (!g_array_binary_search(list, &config[i], compare_ints, NULL))
            return false;
    }
    return (!problem->ranks || cuts_for(problem, config, NULL)) &&
           (!problem->kernel->mapping || gpu_allows(problem, config));
}

/* Values past the end of the run or of the domain all do the same, and so do strides that make equally many passes.
 * Only the first of them stays. */
static void drop_excess(const Problem *problem, int index, GArray *list)
{
    bool strides = false;
    const long limit = tunable_limit(problem, index, &strides);
    guint kept = 1;
    for (guint i = 1; i < list->len && g_array_index(list, int, kept - 1) < limit; i++) {
        const int value = g_array_index(list, int, i), before = g_array_index(list, int, kept - 1);
        if (!strides || before < 1 || patus_divide_up(limit, value) < patus_divide_up(limit, before))
            g_array_index(list, int, kept++) = value;
    }
    g_array_set_size(list, kept);
}

/* A range that depends on earlier tunables is the union over their values, which `allowed` narrows again. */
static void list_tunable(const Rules *rules, const Space *space, int index, GArray *list)
{
    const Problem *problem = rules->problem;
    long tunables[MAX_CONFIG] = {0};
    for (int turn = 0, turns = 1; turn < turns; turn++) {
        for (int i = 0; i < index && rules->dependent[index]; i++) {
            const Parameter *earlier = &space->parameters[i];
            turns = CLAMP(earlier->count, turns, 64);
            tunables[i] = earlier->values[MAX(earlier->count - 1 - turn * (1 + earlier->count / 64), 0)];
        }
        list_values(AT(problem->kernel->strategy->tunables, index), &(Values){problem->sizes, NULL, tunables}, list);
        sort_distinct(list);
    }
    if (!rules->dependent[index] && !problem->kernel->strategy->constraints->len)
        drop_excess(problem, index, list);
}

int config_threads(const Problem *problem, const int *config)
{
    return problem->threads * (1 + (problem->siblings ? config[config_length(problem->kernel)] : 0));
}

/* Widths in bytes of a row, as points; those that would leave the row whole are left out. */
static void list_widths(const Problem *problem, const int *bytes, GArray *list)
{
    const int element = problem->kernel->target->vector_bytes / kernel_lanes(problem->kernel);
    for (; *bytes; bytes++)
        if (1.5 * *bytes / element < problem_length(problem, 0))
            g_array_append_val(list, (int){*bytes / element});
}

static bool tiles_time(const Loop *loop)
{
    return loop && (loop->skewed || tiles_time(loop->body) || tiles_time(loop->otherwise));
}

/* Every option can be 0. Those for memory are offered only where the grids do not fit the cores' own caches. */
static void list_choices(const Problem *problem, int extra, GArray *list)
{
    static const int prefetches[] = {256, 512, 1024, 2048}, paddings[] = {11, 44},
                     rows_in_a_part[] = {24, 16, 12, 8, 6};
    static const int strips[] = {1024, 512, 256, 0}, parts_of_a_row[] = {4096, 2048, 1536, 1024, 0};
    const Kernel *kernel = problem->kernel;
    const int axes = kernel->stencil->axes;
    double bytes = bytes_per_point(kernel->stencil, kernel->forms[GROUPING_WRITTEN], true) / problem->threads;
    for (int axis = 0; axis < axes; axis++)
        bytes *= problem_length(problem, axis);
    const bool large = bytes > (double)problem->machine->l2.bytes,
               parted = large && problem->steps > 1 && tiles_time(kernel->nest);
    g_array_append_val(list, (int){0});
    if (extra == CONFIG_PREFETCH && large)
        g_array_append_vals(list, prefetches, G_N_ELEMENTS(prefetches));
    if (extra == CONFIG_PADDING && large)
        g_array_append_vals(list, paddings, G_N_ELEMENTS(paddings));
    if (extra == CONFIG_STRIP && axes > 2)
        list_widths(problem, strips, list);
    if (extra == CONFIG_PART && parted && axes == 2)
        list_widths(problem, parts_of_a_row, list);
    if (extra == CONFIG_PART && parted && axes > 2)
        g_array_append_vals(list, rows_in_a_part, G_N_ELEMENTS(rows_in_a_part));
    for (int i = 1; extra < CONFIG_PREFETCH && i <= config_most(kernel, config_index(kernel, extra)); i++)
        if (extra == CONFIG_UNROLL ||
            (extra == CONFIG_STREAMING ? large : kernel->forms[i] != kernel->forms[GROUPING_WRITTEN]))
            g_array_append_val(list, i);
}

Space *problem_space(const Problem *problem, Diagnostics *diag)
{
    const Kernel *kernel = problem->kernel;
    const Strategy *strategy = kernel->strategy;
    Rules *rules = COPY(diag->arena, (&(Rules){problem, {false}}));
    Space *space = arena_own(diag->arena, space_new(allowed, rules), (GDestroyNotify)space_free);
    for (int i = 0; i < rank_index(kernel, 0); i++) {
        g_autoptr(GArray) list = g_array_new(false, false, sizeof(int));
        bool tunable = i < (int)strategy->tunables->len;
        rules->dependent[i] = tunable && mentions_tunables(AT(strategy->tunables, i));
        if (problem->pinned[i])
            g_array_append_val(list, kernel->config[i]);
        else if (tunable)
            list_tunable(rules, space, i, list);
        else
            list_choices(problem, i - config_index(kernel, 0), list);
        const int *values = &g_array_index(list, int, 0);
        space_add(space, config_name(kernel, i), values, list->len, values[tunable ? list->len / 2 : 0]);
    }
    for (int i = rank_index(kernel, 0); i < config_length(kernel); i++)
        add_rank_parameter(space, problem, i);
    static const int siblings[] = {0, 1, 3, 7};
    if (problem->siblings)
        space_add(space, "siblings", siblings, MIN((int)g_bit_storage(problem->siblings + 1), 4), 0);
    Problem round = *problem; /* between ranks, no time tile is deeper than the halo */
    if (problem->ranks > 1 && !problem->pinned[rank_index(kernel, PATUS_HALO)])
        round.steps = MIN(round.steps, kernel->config[rank_index(kernel, PATUS_HALO)]);
    if (!choose_start(space, &round)) {
        report_error(diag, (Location){strategy->text.source, strategy->text.start, strategy->text.start + 8},
                     "no values of this strategy's parameters meet its 'require' constraints%s",
                     kernel->mapping ? " and fit a GPU's block: its threads, its shared memory, and a depth of 64"
                                     : "");
        return NULL;
    }
    return space;
}

GPtrArray *smaller_defaults(const Problem *problem, const bool *known)
{
    enum { LARGEST = 27, SMALLEST = 15, APART = 3 }; /* as powers of two */
    const Stencil *stencil = problem->kernel->stencil;
    Arena *arena = stencil->pool->arena;
    GPtrArray *defaults = arena_list(arena);
    for (int bits = LARGEST; bits >= SMALLEST; bits -= APART) {
        const long side = lround(exp2((double)bits / stencil->axes));
        long *sizes = sizes_for(stencil, (const long[]){side, side});
        for (guint i = 0; i < stencil->sizes->len; i++)
            sizes[i] = known[i] ? problem->sizes[i] : sizes[i];
        Problem smaller = *problem;
        smaller.sizes = sizes;
        const Space *space = problem_space(&smaller, diagnostics_new(arena));
        if (!space)
            continue;
        SmallerDefault *entry = COPY(arena, (&(SmallerDefault){exp2(APART / 2.0)}));
        for (int axis = 0; axis < stencil->axes; axis++)
            entry->points *= problem_length(&smaller, axis);
        space_config(space, &space->start, entry->config);
        for (int i = 0; i < config_index(problem->kernel, 0); i++) { /* what is whole stays so on domains nearby */
            bool strides = false;
            if (entry->config[i] >= tunable_limit(&smaller, i, &strides) && !strides && !problem->pinned[i])
                entry->config[i] = (int)MIN(2L * entry->config[i], G_MAXINT);
        }
        APPEND(defaults, entry);
    }
    return defaults;
}
