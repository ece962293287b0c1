#include "tuner/search/method.h"

#include "tuner/search/search.h"

static const Method METHODS[] = {
    {"auto", NULL, search_auto},
    {"nelder-mead", "SimplexSearchOptimizer", search_nelder_mead},
    {"subplex", NULL, search_subplex},
    {"direct", "DiRectOptimizer", search_direct},
    {"genetic", "MetaHeuristicOptimizer", search_genetic},
    {"hooke-jeeves", "HookeJeevesOptimizer", search_hooke_jeeves},
    {"greedy", "GreedyOptimizer", search_greedy},
    {"gce", "GeneralCombinedEliminationOptimizer", search_gce},
    {"random", "RandomSearchOptimizer", search_random},
    {"exhaustive", "ExhaustiveSearchOptimizer", search_exhaustive},
};

const Method *method_find(const char *name)
{
    for (const Method *method = METHODS; method < METHODS + G_N_ELEMENTS(METHODS); method++)
        if (g_str_equal(name, method->name) || (method->class_name && g_str_has_suffix(name, method->class_name)))
            return method;
    return NULL;
}

const char **method_names(void)
{
    const char **names = g_new0(const char *, G_N_ELEMENTS(METHODS) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(METHODS); i++)
        names[i] = METHODS[i].name;
    return names;
}
