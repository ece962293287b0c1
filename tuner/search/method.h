/* The table of search methods. */
#pragma once

#include "tuner/search/space.h"

typedef struct Search Search;

/* Searches from a point that has been tried, until it converges or the search is over. The driver restarts it. */
typedef void MethodFunction(Search *search, Point from);

typedef struct {
    const char *name;
    const char *class_name; /* in the original PATUS, or NULL */
    MethodFunction *run;
} Method;

/* Finds a method by its name or by the original's class name, with or without a package; NULL if there is none. */
const Method *method_find(const char *name);

/* Returns the methods' names in a NULL-terminated array; g_free() the array alone. */
const char **method_names(void);
