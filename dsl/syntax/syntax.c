#include "dsl/syntax/parsing.h"

#include "dsl/limits.h"

#include "parser.h"
#include "scanner.h"

#include <string.h>

void pass_limit(Parsing *parsing, Location where, int limit, const char *what)
{
    if (!parsing->past_limit)
        report_error(parsing->diag, where, "this is past the limit of %d %s", limit, what);
    parsing->past_limit = true;
}

/* A long sum leans left and is walked in a loop, so its length does not count as depth. */
static void adopt(Parsing *parsing, Node *parent, Node *child)
{
    bool spine = parent->kind == NODE_BINARY && !COUNT(parent);
    APPEND(parent->children, child);
    if (!child)
        return;
    parent->damaged |= child->damaged;
    parent->depth = MAX(parent->depth, child->depth + !(spine && child->kind == NODE_BINARY));
    if (parent->depth > MAX_NESTING)
        pass_limit(parsing, parent->where, MAX_NESTING, "levels of nesting");
}

Node *node_new(Parsing *parsing, NodeKind kind, Location where, const Node *name, int count, Node *const *children)
{
    Arena *arena = parsing->diag->arena;
    Node *node = NEW(arena, Node);
    *node = (Node){kind, where, name ? name->where : where, name ? name->text : "", arena_list(arena), 0, false};
    for (int i = 0; i < count; i++)
        adopt(parsing, node, children[i]);
    return node;
}

Node *node_append(Parsing *parsing, Node *parent, Node *child)
{
    if (child) {
        adopt(parsing, parent, child);
        parent->where.end = child->where.end;
    }
    return parent;
}

bool node_is(const Node *node, const char *text)
{
    return strcmp(node->text, text) == 0;
}

static const Node *parse(Diagnostics *diag, Location span, bool strategy)
{
    Parsing parsing = {diag, {span.source, span.start, span.start}, .strategy = strategy};
    yyscan_t scanner;
    yylex_init_extra(&parsing, &scanner);
    yy_scan_bytes(span.source->text + span.start, span.end - span.start, scanner);
    bool parsed = yyparse(scanner, &parsing) == 0 && !parsing.past_limit;
    yylex_destroy(scanner);
    return parsed ? parsing.root : NULL;
}

const Node *parse_stencils(Diagnostics *diag, Location span)
{
    return parse(diag, span, false);
}

const Node *parse_strategy(Diagnostics *diag, const Source *source)
{
    return parse(diag, (Location){source, 0, source->length}, true);
}
