/* Integer expressions over numbered parameters, such as "$2 <= $1 / 2", with C's operators, min() and max(). */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Formula Formula;

/* Parses a formula in which `$first` is the first of `count` parameters. */
Formula *formula_parse(const char *text, int first, int count, GError **error);

/* Frees a formula, which may be NULL. */
void formula_free(Formula *formula);

/* Says whether a formula, which may be NULL, reads the parameter at a position counted from zero. */
bool formula_uses(const Formula *formula, int parameter);

/* Evaluates a formula; false after a division by zero or an overflow. */
bool formula_evaluate(const Formula *formula, const int *config, gint64 *value);
