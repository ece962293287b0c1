/* How much a search may spend. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A field that is zero sets no limit. */
typedef struct {
    double seconds;
    int trials;
} Budget;

/* Reads a time ("90s", "1.5m", "2h") or a number of trials ("200"). */
bool budget_parse(const char *text, Budget *budget, GError **error);
