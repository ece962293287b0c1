/* A search space: named parameters with ordered values, a constraint and a start point.
 * A "config" is an array with one value for each parameter, in the order in which they were added. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { SPACE_MAX_PARAMETERS = 40 };

typedef struct {
    char *name;
    int *values; /* distinct; the methods assume that neighbours behave alike */
    int count;
    bool exhaustive; /* every value gets a search of its own over the other parameters */
} Parameter;

/* For each parameter, an index into its values. Entries beyond the last parameter are zero. */
typedef struct {
    int at[SPACE_MAX_PARAMETERS];
} Point;

/* Says whether a config is valid. It is called very often, so it must be cheap. */
typedef bool SpaceConstraint(const int *config, void *data);

typedef struct {
    Parameter parameters[SPACE_MAX_PARAMETERS];
    int count;
    Point start; /* if the constraint rejects it, the search starts from a valid point nearby */
    SpaceConstraint *constraint;
    void *data;
} Space;

/* Makes a space without parameters; `constraint` may be NULL. */
Space *space_new(SpaceConstraint *constraint, void *data);

/* Frees a space, but not its constraint's data. */
void space_free(Space *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Space, space_free)

/* Appends a parameter with a copy of `count` >= 1 values, starting at the one nearest to `start`.
 * One value pins it. The caller keeps within SPACE_MAX_PARAMETERS. */
Parameter *space_add(Space *space, const char *name, const int *values, int count, int start);

/* Writes the values at a point to `config`. */
void space_config(const Space *space, const Point *point, int *config);

/* Finds the point that has a config's values; false if a parameter lacks its value. */
bool space_locate(const Space *space, const int *config, Point *point);

/* Says whether a point is within bounds and meets the constraint. */
bool space_allows(const Space *space, const Point *point);

/* Steps the listed parameters to their next combination; false once they wrap round to all zeros. */
bool space_advance(const Space *space, const int *axes, int axis_count, Point *point);

/* Returns a new string such as "depth=4 cb_y=32". */
char *space_describe(const Space *space, const int *config);
