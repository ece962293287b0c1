/* What `run`, `tune` and `explain` print. Each builds one JSON object; the text is made from that. */
#pragma once

#include "cli/job.h"

#include <jansson.h>

/* The stencil, target, strategy, sizes, threads and config. The object lives in the job's arena. */
json_t *describe_job(const Job *job);
/* A number, or null if it is not finite. */
json_t *json_number(double value);
/* Adds the steps, the time and the rates. */
void add_timing(json_t *summary, const Job *job, long steps, double seconds);
/* The members of an object as "a=1 b=2". */
const char *members_text(Arena *arena, const json_t *object);
/* A member that is a number, or NaN; and one that is a string. */
double number_at(const json_t *object, const char *key);
const char *string_at(const json_t *object, const char *key);
/* Prints the object itself. */
void print_json(const json_t *summary);
/* Prints what describe_job gave, and what add_timing added if it did. */
void print_summary(Arena *arena, const json_t *summary);
