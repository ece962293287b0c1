/* The driver's ledger: it runs each trial once, within the budget, and keeps the memo, the journal and the best. */
#pragma once

#include "tuner/search/driver.h"

typedef struct {
    Point point;
    double cost;    /* INFINITY if it failed */
    double seconds; /* that it took */
    int number;     /* its place in the list */
    bool validated;
} Trial;

typedef struct {
    const Space *space;
    const SearchCallbacks *callbacks;
    SearchSettings settings; /* with its defaults filled in */
    GPtrArray *list;         /* of Trial, oldest first */
    GHashTable *memo;        /* Point to Trial */
    Trial *best;             /* has passed validation; NULL while nothing has */
    int resumed, failed;
    char *first_failure;
    double deadline;           /* of the budget, or INFINITY */
    double search_deadline;    /* earlier, if time is kept for the finalists */
    double hang_seconds;       /* zero until a trial has succeeded */
    double validation_seconds; /* the longest so far */
    bool retiming;
} Trials;

/* Opens a ledger that holds the journal's trials. */
void trials_init(Trials *trials, const Space *space, const SearchSettings *settings, const SearchCallbacks *callbacks);

/* Frees what a ledger holds. */
void trials_clear(Trials *trials);

/* Says whether the stop flag is set. */
bool trials_interrupted(const Trials *trials);

/* Says whether the stop flag is set or a deadline has come, so that a failure just now proves nothing. */
bool trials_cut_short(const Trials *trials, double deadline);

/* The part of the search's budget that is spent: 1 or more when no further trial may start. */
double trials_spent(const Trials *trials);

/* Looks a point up in the memo. */
Trial *trials_find(const Trials *trials, const Point *point);

/* How many more trials fit in a part of a budget of trials; INFINITY under any other budget. */
double trials_left(const Trials *trials, double share);

/* Announces up to SEARCH_MAX_BATCH points to the `prepare` callback, if there is one. */
void trials_prepare(const Trials *trials, const Point *points, int count);

/* Tries a valid point that is not in the memo. A trial that is cut short leaves no trace and gives NULL. */
Trial *trials_run(Trials *trials, const Point *point);

/* Validates a good trial unless that has been done, marking it failed if it is wrong; true if it may win. */
bool trials_validate(Trials *trials, Trial *trial);

/* Marks a trial that had succeeded as failed. */
void trials_fail(Trials *trials, Trial *trial, const GError *reason);

/* Makes `best` the cheapest trial that passes validation. */
void trials_choose_best(Trials *trials);

/* Returns a new array of all trials, cheapest first. */
GPtrArray *trials_ranked(const Trials *trials);

/* Tells the caller how things stand. */
void trials_report(const Trials *trials);

/* Passes on a callback's verdict, but fails a cost that is not finite. */
bool check_cost(bool measured, double cost, GError **error);
