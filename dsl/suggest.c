#include "dsl/suggest.h"

#include <string.h>

enum { LONGEST = 48 };

/* Insertions, deletions, replacements and swaps of neighbours; case does not count. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            int best = i + j;
            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1])));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a_length][b_length];
}

const char *suggest_nearest(const char *word, const char *const *candidates)
{
    int length = strlen(word);
    int least = length == 1 ? 1 : (length + 2) / 3 + 1;
    const char *nearest = NULL;
    for (; *candidates && length <= LONGEST; candidates++) {
        int other = strlen(*candidates);
        int distance = other <= LONGEST ? edit_distance(word, length, *candidates, other) : least;
        if (distance < least) {
            least = distance;
            nearest = *candidates;
        }
    }
    return nearest;
}

static const char *hint(Arena *arena, const char *word, const char *const *candidates)
{
    const char *nearest = suggest_nearest(word, candidates);
    return nearest ? arena_printf(arena, "; did you mean '%s'?", nearest) : "";
}

const char *suggest_hint(Arena *arena, const char *word, GPtrArray *candidates)
{
    g_autoptr(GPtrArray) terminated = g_ptr_array_new();
    g_ptr_array_extend(terminated, candidates, NULL, NULL);
    APPEND(terminated, NULL);
    return hint(arena, word, (const char *const *)terminated->pdata);
}

const char *suggest_hint_among(Arena *arena, const char *word, const char *candidates)
{
    g_auto(GStrv) list = g_strsplit(candidates, " ", -1);
    return hint(arena, word, (const char *const *)list);
}
