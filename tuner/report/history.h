/* What a search left in a folder: the trials of its journal, and its record. */
#pragma once

#include "dsl/diagnostics.h"
#include "tuner/search/space.h"

#include <jansson.h>

typedef struct {
    int config[SPACE_MAX_PARAMETERS];
    double cost;         /* seconds for a step, unless it failed */
    const char *failure; /* the reason, or NULL */
} PastTrial;

typedef struct {
    Arena *arena;
    const char *folder;
    const json_t *fingerprints; /* from the journal's first line */
    json_t *record;             /* NULL if there is none for this journal */
    const char *why_no_record;
    GPtrArray *names;                  /* of the parameters */
    GPtrArray *trials;                 /* of PastTrial */
    const PastTrial *fastest, *winner; /* either may be NULL */
    int failed, damaged;               /* trials, and lines */
    double seconds;                    /* that the trials took */
} History;

/* Reads a folder, skipping damaged trials. Returns NULL after reporting why it cannot. */
History *history_read(const char *folder, Diagnostics *diag);
/* A parameter's value as a reader knows it: the register block for `unroll`, and otherwise the number. */
const char *history_value_text(const History *history, int parameter, int value);

/* Hands a value, which may be NULL, to an arena. */
json_t *own_json(Arena *arena, json_t *value);
/* A member that is a string, or ""; and one that is a number, or 0. */
const char *text_of(const json_t *object, const char *key);
double figure_of(const json_t *object, const char *key);
/* "name=value" for each member of an object of whole numbers, with a NULL after the last. */
char **assignments_of(Arena *arena, const json_t *object);
/* The same with spaces between. */
const char *assignments_text(Arena *arena, const json_t *object);
