/* Guesses what a misspelt name meant. */
#pragma once

#include "dsl/arena.h"

/* The candidate nearest to `word` in a NULL-terminated list, or NULL if none is near. */
const char *suggest_nearest(const char *word, const char *const *candidates);
/* "; did you mean 'x'?" for the nearest in a list of strings, or "". */
const char *suggest_hint(Arena *arena, const char *word, GPtrArray *candidates);
/* The same for candidates given as one string, with spaces between them. */
const char *suggest_hint_among(Arena *arena, const char *word, const char *candidates);
