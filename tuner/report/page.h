/* report.html, and what its sections share. */
#pragma once

#include "tuner/report/measure.h"

#define REPORT_FILE "report.html"

/* The text of the page; `measurements` is NULL for a history without a record. Returns NULL after reporting an error.
 */
const char *report_page(const History *history, const Measurements *measurements, const char *scratch,
                        Diagnostics *diag);

typedef struct {
    const History *history;
    const Measurements *measurements;
    const char *scratch;
    Diagnostics *diag;
    Arena *arena;
    GString *html;
    const char *section; /* the id of the one being written */
    /* A trial's speed is `work` over its cost, in `unit`: GPoints/s once a run has told how many points there are. */
    double work;
    const char *unit;
} Page;

/* Appends HTML. The arguments are escaped, so they stay text; a format may not have '*'. */
void page_add(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends the section's plot. */
void page_add_plot(Page *page, const GString *script);
/* The start of a message that may be long. */
const char *page_excerpt(const Page *page, const char *text);
/* Says why a measurement has no result, if it has none; returns whether it has one. */
bool page_check(Page *page, const Measurement *measurement);
/* A positive number to three digits, without an exponent where that is short. */
const char *page_number(const Page *page, double value);

/* The sections: search_sections.c */
void add_progress(Page *page);
void add_heat_map(Page *page);
/* measured_sections.c */
void add_steps(Page *page);
void add_roofline(Page *page);
void add_scaling(Page *page);
