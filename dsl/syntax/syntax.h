/* The syntax tree of both languages, and the parser that builds it. */
#pragma once

#include "dsl/diagnostics.h"

/* After each kind come its text, if it has one, and its children. A child in brackets may be NULL. */
typedef enum {
    NODE_LIST,     /* any number of children */
    NODE_NUMBER,   /* text */
    NODE_NAME,     /* text */
    NODE_UNARY,    /* operator; operand */
    NODE_BINARY,   /* operator; left, right */
    NODE_COMPARE,  /* operator; left, right */
    NODE_TERNARY,  /* condition, then, else */
    NODE_CALL,     /* function; tuple */
    NODE_ACCESS,   /* array; list of the lists between semicolons, [list of conditions] */
    NODE_PROPERTY, /* property; owner, [tuple] */
    NODE_TUPLE,    /* entries in parentheses */
    NODE_BRACES,   /* list of entries, [list of constraints] */
    NODE_SET,      /* reduction; braces, tuple */
    NODE_RANGE,    /* low, high */
    NODE_VALUES,   /* "+" or "*"; low, [step], high */
    NODE_REPEAT,   /* entry */

    NODE_STENCIL,  /* name; [list of arguments], list of parts */
    NODE_ARGUMENT, /* name; [const], type, kind, [tuple of extents], [list of dimensions], [default] */
    NODE_BLOCK,    /* name of the part; [list of arguments], list of statements */
    NODE_SETTING,  /* name of the part; value */
    NODE_ITERATE,  /* condition, [interval] */
    NODE_LOCAL,    /* name; type, [list of dimensions], [value] */
    NODE_ASSIGN,   /* operator; target, value */
    NODE_SEQUENCE, /* keyword; list of lists of statements */
    NODE_PERIODIC, /* keyword; list of axes */

    NODE_STRATEGY,   /* name; list of parameters, list of statements */
    NODE_PARAMETER,  /* name; kind, [tuple after the kind], [values] */
    NODE_TIME_LOOP,  /* variable; range, [step], body */
    NODE_SPACE_LOOP, /* variable; kind, [tuple of sizes], parent, time, body */
    NODE_CLAUSE,     /* keyword; [value], the rest of the loop */
    NODE_IF,         /* condition, then, [else] */
    NODE_REQUIRE,    /* condition */
} NodeKind;

typedef struct Node {
    NodeKind kind;
    Location where;
    Location name; /* where the text stands */
    const char *text;
    GPtrArray *children;
    int depth;
    bool damaged; /* a statement in it had a syntax error */
} Node;

#define CHILD(node, index) ((const Node *)AT((node)->children, index))
#define COUNT(node) ((int)(node)->children->len)

/* Parses a span of a file into a list of stencils. Statements with syntax errors are reported and left out. */
const Node *parse_stencils(Diagnostics *diag, Location span);
/* Parses a file that holds one strategy. Both return NULL if there is nothing left to check. */
const Node *parse_strategy(Diagnostics *diag, const Source *source);

/* Whether a node has this text. */
bool node_is(const Node *node, const char *text);
