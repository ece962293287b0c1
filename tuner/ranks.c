#include "tuner/ranks.h"

#include "codegen/gpu/mapping.h"

struct Sharing {
    const patus_kernel *table;
    patus_box *boxes;
    GHashTable *known; /* from the values that matter to their patus_cuts, since a search asks very often */
};

patus_box region_box(const Stencil *stencil, const Region *region, const long *sizes)
{
    double bounds[2 * MAX_AXES] = {0};
    for (int i = 0; i < 2 * stencil->axes; i++)
        bounds[i] = evaluate((i % 2 ? region->high : region->low)[i / 2], &(Values){.sizes = sizes});
    return patus_box_of(stencil->axes, bounds);
}

static void free_cuts(void *cuts)
{
    patus_free_cuts(cuts);
    g_free(cuts);
}

void prepare_ranks(Problem *problem)
{
    const Stencil *stencil = problem->kernel->stencil;
    Arena *arena = stencil->pool->arena;
    GHashTable *known = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_cuts);
    Sharing sharing = {describe_distribution(problem->kernel),
                       arena_alloc(arena, (1 + stencil->grids->len) * sizeof(patus_box)),
                       arena_own(arena, known, (GDestroyNotify)g_hash_table_unref)};
    sharing.boxes[0] = region_box(stencil, &stencil->domain, problem->sizes);
    EACH (const Argument, grid, stencil->grids)
        sharing.boxes[1 + grid->index] = region_box(stencil, &grid->extents, problem->sizes);
    problem->sharing = COPY(arena, &sharing);
}

const patus_cuts *cuts_for(const Problem *problem, const int *config, const char **reason)
{
    const Kernel *kernel = problem->kernel;
    const int *options = config + rank_index(kernel, 0);
    struct {
        int grouping, halo, ranks[MAX_AXES];
    } key = {kernel->mapping && kernel->mapping->stream ? GROUPING_WRITTEN
                                                        : config[config_index(kernel, CONFIG_GROUPING)],
             options[PATUS_HALO],
             {0}};
    memcpy(key.ranks, options + PATUS_RANKS, kernel->stencil->axes * sizeof(int));
    g_autoptr(GBytes) bytes = g_bytes_new(&key, sizeof key);
    patus_cuts *cuts = g_hash_table_lookup(problem->sharing->known, bytes);
    if (!cuts) {
        cuts = g_new(patus_cuts, 1);
        *cuts = (patus_cuts){problem->sharing->table, problem->sharing->boxes, key.grouping};
        if (patus_choose_ranks(cuts, problem->ranks, key.ranks) == PATUS_OK)
            patus_choose_halo(cuts, key.halo);
        g_hash_table_insert(problem->sharing->known, g_bytes_ref(bytes), cuts);
    }
    if (reason)
        *reason = cuts->problem;
    return *cuts->problem ? NULL : cuts;
}

void spell_out_cuts(const Kernel *kernel, const patus_cuts *cuts, int *config)
{
    config[rank_index(kernel, PATUS_HALO)] = (int)cuts->halo;
    memcpy(config + rank_index(kernel, PATUS_RANKS), cuts->ranks.at, kernel->stencil->axes * sizeof(int));
}

/* The last axis that is free takes the ranks that the others leave, so that each of those can move on its own. */
static bool takes_the_rest(const Problem *problem, const patus_cuts *cuts, int axis)
{
    bool last = true;
    for (int later = axis + 1; later < problem->kernel->stencil->axes; later++)
        last &= problem->pinned[rank_index(problem->kernel, PATUS_RANKS + later)] || patus_obstacle(cuts, later);
    return last;
}

static void list_rank_values(const Problem *problem, int option, int start, GArray *list)
{
    static const int halos[] = {1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 25, 32, 50, 100};
    const Kernel *kernel = problem->kernel;
    const patus_cuts *cuts = cuts_for(problem, kernel->config, NULL);
    const long longest = kernel->stencil->go_on ? MIN(problem->steps, kernel->stencil->check_every) : problem->steps;
    if (option == PATUS_HALO) {
        for (size_t i = 0; i < G_N_ELEMENTS(halos); i++) {
            if (start < halos[i] && i && start > halos[i - 1])
                g_array_append_val(list, start);
            if (halos[i] <= MAX(longest, start))
                g_array_append_val(list, halos[i]);
        }
    } else if (option < PATUS_RANKS) {
        g_array_append_vals(list, (int[]){0, 1}, option == PATUS_DATATYPES && kernel->mapping ? 1 : 2);
    } else if (patus_obstacle(cuts, option - PATUS_RANKS)) {
        g_array_append_val(list, start);
    } else if (takes_the_rest(problem, cuts, option - PATUS_RANKS)) {
        g_array_append_val(list, (int){0});
    } else {
        for (int count = 1; count <= problem->ranks; count++)
            if (problem->ranks % count == 0)
                g_array_append_val(list, count);
    }
}

void add_rank_parameter(Space *space, const Problem *problem, int index)
{
    const Kernel *kernel = problem->kernel;
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(int));
    if (problem->ranks > 1 && !problem->pinned[index])
        list_rank_values(problem, index - rank_index(kernel, 0), kernel->config[index], list);
    else
        g_array_append_val(list, kernel->config[index]);
    space_add(space, config_name(kernel, index), &g_array_index(list, int, 0), (int)list->len, kernel->config[index]);
}
