#include "tuner/report/influence.h"

#include <math.h>
#include <stdlib.h>

static int compare_values(const void *a, const void *b)
{
    int first = *(const int *)a, second = *(const int *)b;
    return first < second ? -1 : first > second;
}

static void list_values(const History *history, Influence *influence)
{
    int *values = influence->values = arena_alloc(history->arena, history->trials->len * sizeof *values), all = 0;
    EACH (const PastTrial, trial, history->trials)
        values[all++] = trial->config[influence->parameter];
    qsort(values, all, sizeof *values, compare_values);
    for (int i = 0; i < all; i++)
        if (!i || values[i] != values[i - 1])
            values[influence->count++] = values[i];
}

int influence_place(const Influence *influence, const PastTrial *trial)
{
    const int *found =
        bsearch(&trial->config[influence->parameter], influence->values, influence->count, sizeof(int), compare_values);
    return (int)(found - influence->values);
}

/* The adjusted R² of a one-way analysis of variance. Unadjusted, a parameter would gain from having many values. */
static double share_explained(const History *history, const Influence *influence)
{
    g_autofree double *sums = g_new0(double, influence->count);
    g_autofree int *counts = g_new0(int, influence->count);
    double sum = 0, squares = 0;
    EACH (const PastTrial, trial, history->trials) {
        if (trial->failure)
            continue;
        double level = log(trial->cost / history->fastest->cost);
        int place = influence_place(influence, trial);
        sums[place] += level;
        counts[place]++;
        sum += level;
        squares += level * level;
    }
    int good = (int)history->trials->len - history->failed, groups = 0;
    double within = squares;
    for (int i = 0; i < influence->count; i++) {
        groups += counts[i] > 0;
        within -= counts[i] ? sums[i] * sums[i] / counts[i] : 0;
    }
    if (good <= groups || !(squares > 0))
        return 0;
    return CLAMP(1 - (within / (good - groups)) / ((squares - sum * sum / good) / (good - 1)), 0, 1);
}

static int compare_shares(const void *a, const void *b)
{
    const Influence *first = *(const Influence *const *)a, *second = *(const Influence *const *)b;
    return first->share != second->share ? (first->share > second->share ? -1 : 1) : second->count - first->count;
}

GPtrArray *rank_parameters(const History *history)
{
    GPtrArray *ranked = arena_list(history->arena);
    for (guint i = 0; i < history->names->len; i++) {
        Influence influence = {(int)i};
        list_values(history, &influence);
        influence.share = share_explained(history, &influence);
        if (influence.count > 1)
            APPEND(ranked, COPY(history->arena, &influence));
    }
    g_ptr_array_sort(ranked, compare_shares);
    return ranked;
}
