/* The ranges and constraints of `patus autotune`, as a search space. */
#pragma once

#include "tuner/search/space.h"

typedef struct {
    Space *space;           /* starts in the middle of each range; a parameter with no @NAME is called "$1" and so on */
    GPtrArray *ranges;      /* one for each parameter */
    GPtrArray *constraints; /* of Formula */
} Ranges;

/* Parses NULL-terminated words, each "[@NAME=]VALUES[!]" or "CCONSTRAINT". */
Ranges *ranges_parse(const char *const *words, GError **error);

/* Frees the ranges and their space. */
void ranges_free(Ranges *ranges);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ranges, ranges_free)

/* Returns a new string with a #define for each named parameter; it is empty if there is none. */
char *ranges_defines(const Ranges *ranges, const int *config);
