#include "cli/ranks.h"

#include "tuner/build.h"
#include "tuner/ranks.h"

bool has_room_for_ranks(const Job *job)
{
    const Kernel *kernel = job->kernel;
    return config_length(kernel) <= MAX_CONFIG ||
           report_error(job->diag, NOWHERE, "with MPI, a strategy may have at most %d parameters",
                        MAX_CONFIG - config_length(kernel) + config_index(kernel, 0));
}

void forget_other_ranks(Job *job)
{
    Kernel *kernel = job->kernel;
    double tuned_for = 1;
    for (int axis = 0; axis < job->stencil->axes; axis++)
        tuned_for *= kernel->config[rank_index(kernel, PATUS_RANKS + axis)];
    if (job->options->ranks < 1 || tuned_for == (double)job->options->ranks)
        return;
    job->problem.pinned[rank_index(kernel, PATUS_HALO)] = false;
    for (int axis = 0; axis < job->stencil->axes; axis++)
        job->problem.pinned[rank_index(kernel, PATUS_RANKS + axis)] = false;
}

bool settle_ranks(Job *job)
{
    Kernel *kernel = job->kernel;
    Problem *problem = &job->problem;
    const int halo = rank_index(kernel, PATUS_HALO);
    for (int i = halo; i < config_length(kernel); i++)
        if (!problem->pinned[i])
            kernel->config[i] = i == halo + PATUS_OVERLAP || (i == halo + PATUS_DATATYPES && !kernel->mapping);
    if (!problem->ranks)
        return true;
    const char *reason;
    prepare_ranks(problem);
    const patus_cuts *cuts = cuts_for(problem, kernel->config, &reason);
    if (!cuts)
        return report_error(job->diag, NOWHERE, "%s", reason);
    spell_out_cuts(kernel, cuts, kernel->config);
    memcpy(problem->process_grid, cuts->ranks.at, sizeof problem->process_grid);
    if (!problem->pinned[halo + PATUS_DATATYPES] && cuts->ranks.at[0] > 1) /* datatypes gain on whole rows */
        kernel->config[halo + PATUS_DATATYPES] = 0;
    if (!problem->pinned[halo] && problem->steps) /* rounds are evened out, so no deeper one would be used */
        kernel->config[halo] = (int)patus_divide_up(problem->steps, patus_divide_up(problem->steps, cuts->halo));
    return true;
}

void adopt_cuts(Job *job)
{
    job->cuts = cuts_for(&job->problem, job->kernel->config, NULL);
    spell_out_cuts(job->kernel, job->cuts, job->kernel->config);
}

GPtrArray *launcher_words(const Job *job)
{
    GPtrArray *words = arena_list(job->arena);
    if (!add_words(words, "MPIEXEC", "mpiexec", job->diag))
        return NULL;
    APPEND(words, "-n");
    APPEND(words, arena_printf(job->arena, "%d", job->problem.ranks));
    return words;
}

/* Left to itself, Open MPI refuses more ranks than cores, refuses root (as in most containers), and binds a rank's
 * threads to one core. Version 5 has other names for these. What the user has set stays. */
const char *const *launcher_environment(const Job *job)
{
    static const struct {
        const char *name, *value;
        bool for_threads;
    } settings[] = {
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none", true},
        {"PRTE_MCA_hwloc_default_binding_policy", "none", true},
    };
    GPtrArray *variables = arena_list(job->arena);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (!g_getenv(settings[i].name) &&
            (!settings[i].for_threads || job->problem.threads > 1 || job->kernel->mapping))
            APPEND(variables, arena_printf(job->arena, "%s=%s", settings[i].name, settings[i].value));
    APPEND(variables, NULL);
    return (const char *const *)variables->pdata;
}
