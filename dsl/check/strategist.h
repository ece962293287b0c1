/* What the two halves of the strategy checker share. */
#pragma once

#include "dsl/check/checker.h"

/* Lowers one entry of a vector, for one axis. */
typedef bool EntryLowering(Checker *checker, const Node *entry, int axis, void *out);

const Expr *lower_property(Checker *checker, const Node *node);
/* The current component of an expression, rounded down. */
const Expr *lower_whole(Checker *checker, const Node *node);
/* An expression that must not be a vector, rounded down. */
const Expr *lower_scalar(Checker *checker, const Node *node);
/* Spreads the entries of a vector over `count` axes. */
bool lower_vector(Checker *checker, const Node *node, int count, bool repeat_last, EntryLowering *lower_entry,
                  void *out);
void declare_parameter(Checker *checker, Strategy *strategy, const Node *node);
/* The variable of a loop over space, whose tiles have `rank` axes that are not yet cut into planes. */
Symbol *declare_tile(Checker *checker, const char *name, Location where, int loop, int rank);
