/* What a method sees: indices along the free axes, and a cost for each point. */
#pragma once

#include "tuner/search/trials.h"

struct Search {
    Trials *trials;
    GRand *random;
    int axes[SPACE_MAX_PARAMETERS]; /* the parameters that a method may change */
    int axis_count;
    Point origin;                  /* gives the other parameters their indices */
    double share;                  /* the search is over once this part of the budget is spent */
    int restarts;                  /* how often the method has converged */
    Point cursor;                  /* every point before it is tried, queued or invalid */
    bool finished;                 /* the cursor has passed the last point */
    Point queue[SEARCH_MAX_BATCH]; /* the coming trials, which are announced together */
    int queued;
};

/* Begins a search over the parameters that are neither pinned nor exhaustive. */
Search search_begin(Trials *trials, GRand *random, const Point *origin, double share);

/* Says whether the method should return. */
bool search_over(const Search *search);

/* How many values a parameter has. */
int search_extent(const Search *search, int axis);

/* A point's cost, from the memo or a new trial; INFINITY if it is invalid, if it fails, or if the search is over. */
double search_cost(Search *search, const Point *point);

/* How many trials are best named at once: one, unless the caller prepares them side by side. */
int search_batch(const Search *search);

/* Queues a point if it is fresh, and flushes the queue once it holds a batch. */
void search_queue(Search *search, const Point *point);

/* Announces the queued points and tries them. A method does this before it looks at their costs, or returns. */
void search_flush(Search *search);

/* Says whether a point is valid, and neither tried nor queued. */
bool search_is_fresh(const Search *search, const Point *point);

/* Takes the free axes from `point` and the others from the origin. */
Point search_project(const Search *search, const Point *point);

/* Draws a point, which may be invalid or tried. */
Point search_random_point(Search *search);

/* Finds the first fresh point in the order of the indices; false if there is none. */
bool search_next_fresh(Search *search, Point *point);

/* Finds some fresh point, at random unless they have become rare; false if there is none. */
bool search_any_fresh(Search *search, Point *point);

/* Finds a valid point at or near the origin; false if there is none. */
bool search_first_point(Search *search, Point *point);

/* The methods, which method.c lists. */
MethodFunction search_auto, search_nelder_mead, search_subplex, search_direct, search_genetic, search_hooke_jeeves,
    search_greedy, search_gce, search_random, search_exhaustive;
