/* What the scanner and the grammar share. */
#pragma once

#include "dsl/syntax/syntax.h"

typedef struct {
    Diagnostics *diag;
    Location token; /* the one just scanned */
    Location previous;
    bool strategy; /* which language: each has its own keywords */
    bool started, past_limit;
    const Node *root;
} Parsing;

/* A node that takes its text from `name`, if that is not NULL, with `count` children. */
Node *node_new(Parsing *parsing, NodeKind kind, Location where, const Node *name, int count, Node *const *children);
/* Reports, unless a limit has been passed before, that this is past one; the scanner then gives no more tokens. */
void pass_limit(Parsing *parsing, Location where, int limit, const char *what);
/* Adds a last child, unless it is NULL, and returns the parent. */
Node *node_append(Parsing *parsing, Node *parent, Node *child);
