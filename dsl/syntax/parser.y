/* The grammar of stencils and of strategies, which share their expressions. Words that are not reserved, such as
 * `operation` and `grid`, parse as names; the checker tells them apart and suggests the nearest. */
%require "3.6"
%define api.pure full
%define api.value.type {Node *}
%define api.location.type {Location}
%define parse.error custom
%define parse.lac full
%expect 0
%locations
%param {void *scanner}
%parse-param {Parsing *parsing}

%code requires {
#include "dsl/syntax/parsing.h"
}

%code {
#include "scanner.h"
#include "dsl/limits.h"

#define YYMAXDEPTH (8 * MAX_NESTING)
#define YYLLOC_DEFAULT(whole, parts, count)                                                                            \
    ((whole) = YYRHSLOC(parts, (count) ? 1 : 0), (whole).end = YYRHSLOC(parts, count).end)

#define MAKE(kind, name, ...)                                                                                          \
    node_new(parsing, kind, yyloc, name, G_N_ELEMENTS(((Node *[]){__VA_ARGS__})), (Node *[]){__VA_ARGS__})
#define EMPTY node_new(parsing, NODE_LIST, yyloc, NULL, 0, NULL)
#define LIST(first) MAKE(NODE_LIST, NULL, first)
#define MORE(list, next) node_append(parsing, list, next)
#define AS(as, node) ((node)->kind = (as), (node)->where = yyloc, (node))

/* Only called when the parser's stack is full. */
static void yyerror(Location *where, G_GNUC_UNUSED void *scanner, Parsing *parsing, G_GNUC_UNUSED const char *message)
{
    pass_limit(parsing, *where, MAX_NESTING, "levels of nesting");
}
}

%token START_STENCILS START_STRATEGY
%token NAME "a name" NUMBER "a number" TYPE "'float' or 'double'" COMPARISON "a comparison" UPDATE "'+='"
%token STENCIL "'stencil'" CONST "'const'" ITERATE "'iterate while'" EVERY "'check every'"
%token STRATEGY "'strategy'" AUTO "'auto'" INT "'int'" FOR "'for'" IN "'in'" BY "'by'" IF "'if'" ELSE "'else'"
%token SHAPE "'subdomain', 'plane' or 'point'" PARALLEL "'parallel'" SCHEDULE "'schedule'" ORDER "'order'"
%token REVERSE "'reverse'" REQUIRE "'require'" OPEN "a '{'" DOTS "'..'" ELLIPSIS "'...'" AND "'&&'" OR "'||'"

%precedence THEN
%precedence ELSE NAME
%right '?' ':'
%left OR
%left AND
%left COMPARISON '='
%left '+' '-'
%left '*' '/' '%'
%precedence '!'
%right '^'

%%

file: START_STENCILS stencils { parsing->root = $2; }
    | START_STRATEGY strategy { parsing->root = $2; }

/* Expressions */

expression: NUMBER | NAME | access | tuple | braces %prec THEN
    | NAME tuple                                { $$ = MAKE(NODE_CALL, $1, $2); }
    | NAME '.' NAME maybe_tuple                 { $$ = MAKE(NODE_PROPERTY, $3, $1, $4); }
    | braces NAME tuple                         { $$ = MAKE(NODE_SET, $2, $1, $3); }
    | '-' expression %prec '!'                  { $$ = MAKE(NODE_UNARY, $1, $2); }
    | '+' expression %prec '!'                  { $$ = MAKE(NODE_UNARY, $1, $2); }
    | '!' expression                            { $$ = MAKE(NODE_UNARY, $1, $2); }
    | expression '+' expression                 { $$ = MAKE(NODE_BINARY, $2, $1, $3); }
    | expression '-' expression                 { $$ = MAKE(NODE_BINARY, $2, $1, $3); }
    | expression '*' expression                 { $$ = MAKE(NODE_BINARY, $2, $1, $3); }
    | expression '/' expression                 { $$ = MAKE(NODE_BINARY, $2, $1, $3); }
    | expression '%' expression                 { $$ = MAKE(NODE_BINARY, $2, $1, $3); }
    | expression '^' expression                 { $$ = MAKE(NODE_BINARY, $2, $1, $3); }
    | expression AND expression                 { $$ = MAKE(NODE_BINARY, $2, $1, $3); }
    | expression OR expression                  { $$ = MAKE(NODE_BINARY, $2, $1, $3); }
    | expression COMPARISON expression          { $$ = MAKE(NODE_COMPARE, $2, $1, $3); }
    | expression '=' expression                 { $$ = MAKE(NODE_COMPARE, $2, $1, $3); }
    | expression '?' expression ':' expression  { $$ = MAKE(NODE_TERNARY, NULL, $1, $3, $5); }

expressions: expression                         { $$ = LIST($1); }
    | expressions ',' expression                { $$ = MORE($1, $3); }

access: NAME '[' sections conditions ']'        { $$ = MAKE(NODE_ACCESS, $1, $3, $4); }
sections: expressions                           { $$ = LIST($1); }
    | sections ';' expressions                  { $$ = MORE($1, $3); }
conditions: %empty                              { $$ = NULL; }
    | ':' expressions                           { $$ = $2; }

braces: '{' spans conditions '}'                { $$ = MAKE(NODE_BRACES, NULL, $2, $3); }
spans: span                                     { $$ = LIST($1); }
    | spans ',' span                            { $$ = MORE($1, $3); }
span: expression | range
range: expression DOTS expression               { $$ = MAKE(NODE_RANGE, NULL, $1, $3); }

tuple: '(' entries ')'                          { $$ = AS(NODE_TUPLE, $2); }
maybe_tuple: %empty                             { $$ = NULL; }
    | tuple
entries: entry                                  { $$ = LIST($1); }
    | entries ',' entry                         { $$ = MORE($1, $3); }
entry: span
    | expression ELLIPSIS                       { $$ = MAKE(NODE_REPEAT, NULL, $1); }
    | expression ':' expression                 { $$ = MAKE(NODE_VALUES, NULL, $1, NULL, $3); }
    | expression ':' expression ':' expression  { $$ = MAKE(NODE_VALUES, NULL, $1, $3, $5); }
    | expression ':' '*' expression ':' expression { $$ = MAKE(NODE_VALUES, $3, $1, $4, $6); }
    | OPEN entries '}'                          { $$ = MAKE(NODE_BRACES, NULL, $2, NULL); }

/* Stencils */

stencils: stencil                               { $$ = LIST($1); }
    | stencils stencil                          { $$ = MORE($1, $2); }
    | stencils ';'
stencil: STENCIL NAME '{' parts '}'             { $$ = MAKE(NODE_STENCIL, $2, NULL, $4); }
    | STENCIL NAME signature '{' parts '}'      { $$ = MAKE(NODE_STENCIL, $2, $3, $5); }

signature: '(' ')'                              { $$ = NULL; }
    | '(' arguments ')'                         { $$ = $2; }
arguments: argument                             { $$ = LIST($1); }
    | arguments ',' argument                    { $$ = MORE($1, $3); }
argument: constness TYPE NAME NAME maybe_tuple dimensions value
                                                { $$ = MAKE(NODE_ARGUMENT, $4, $1, $2, $3, $5, $6, $7); }
constness: %empty                               { $$ = NULL; }
    | CONST
dimensions: %empty                              { $$ = NULL; }
    | '[' spans ']'                             { $$ = $2; }
value: %empty                                   { $$ = NULL; }
    | '=' entry                                 { $$ = $2; }

parts: %empty                                   { $$ = EMPTY; }
    | parts part                                { $$ = MORE($1, $2); }
    | parts ';'
part: NAME block                                { $$ = MAKE(NODE_BLOCK, $1, NULL, $2); }
    | NAME signature block                      { $$ = MAKE(NODE_BLOCK, $1, $2, $3); }
    | NAME tuple ';'                            { $$ = MAKE(NODE_SETTING, $1, $2); }
    | NAME '=' expression ';'                   { $$ = MAKE(NODE_SETTING, $1, $3); }
    | ITERATE expression ';'                    { $$ = MAKE(NODE_ITERATE, NULL, $2, NULL); }
    | ITERATE expression EVERY expression ';'   { $$ = MAKE(NODE_ITERATE, NULL, $2, $4); }

block: '{' statements '}'                       { $$ = AS(NODE_LIST, $2); }
blocks: block                                   { $$ = LIST($1); }
    | blocks ',' block                          { $$ = MORE($1, $3); }
statements: %empty                              { $$ = EMPTY; }
    | statements statement                      { $$ = MORE($1, $2); }
    | statements ';'
    | statements error ';'                      { $$ = $1; $$->damaged = true; }
statement: assignment
    | constness TYPE NAME dimensions value ';'  { $$ = MAKE(NODE_LOCAL, $3, $2, $4, $5); }
    | NAME '(' blocks ')'                       { $$ = MAKE(NODE_SEQUENCE, $1, $3); }
    | NAME names ';'                            { $$ = MAKE(NODE_PERIODIC, $1, $2); }
assignment: target '=' expression ';'           { $$ = MAKE(NODE_ASSIGN, $2, $1, $3); }
    | target UPDATE expression ';'              { $$ = MAKE(NODE_ASSIGN, $2, $1, $3); }
target: NAME | access
names: NAME                                     { $$ = LIST($1); }
    | names ',' NAME                            { $$ = MORE($1, $3); }

/* Strategies */

strategy: STRATEGY NAME '(' parameters ')' OPEN steps '}' { $$ = MAKE(NODE_STRATEGY, $2, $4, $7); }
parameters: parameter                           { $$ = LIST($1); }
    | parameters ',' parameter                  { $$ = MORE($1, $3); }
parameter: NAME NAME                            { $$ = MAKE(NODE_PARAMETER, $2, $1, NULL, NULL); }
    | AUTO INT NAME value                       { $$ = MAKE(NODE_PARAMETER, $3, $2, NULL, $4); }
    | AUTO NAME maybe_tuple NAME value          { $$ = MAKE(NODE_PARAMETER, $4, $2, $3, $5); }

steps: %empty                                   { $$ = EMPTY; }
    | steps step                                { $$ = MORE($1, $2); }
    | steps ';'
step: assignment
    | OPEN steps '}'                            { $$ = AS(NODE_LIST, $2); }
    | INT NAME value ';'                        { $$ = MAKE(NODE_LOCAL, $2, $1, NULL, $3); }
    | REQUIRE expression ';'                    { $$ = MAKE(NODE_REQUIRE, NULL, $2); }
    | IF '(' expression ')' step %prec THEN     { $$ = MAKE(NODE_IF, NULL, $3, $5, NULL); }
    | IF '(' expression ')' step ELSE step      { $$ = MAKE(NODE_IF, NULL, $3, $5, $7); }
    | FOR NAME '=' range stride body            { $$ = MAKE(NODE_TIME_LOOP, $2, $4, $5, $6); }
    | FOR SHAPE NAME maybe_tuple IN NAME '(' ':' ';' expression ')' body
                                                { $$ = MAKE(NODE_SPACE_LOOP, $3, $2, $4, $6, $10, $12); }
stride: %empty                                  { $$ = NULL; }
    | BY expression                             { $$ = $2; }
body: step
    | PARALLEL body                             { $$ = MAKE(NODE_CLAUSE, $1, NULL, $2); }
    | PARALLEL threads body                     { $$ = MAKE(NODE_CLAUSE, $1, $2, $3); }
    | SCHEDULE expression body                  { $$ = MAKE(NODE_CLAUSE, $1, $2, $3); }
    | ORDER '(' names ')' body                  { $$ = MAKE(NODE_CLAUSE, $1, $3, $5); }
    | REVERSE names body                        { $$ = MAKE(NODE_CLAUSE, $1, $2, $3); }
threads: NUMBER | NAME | tuple

%%

static bool closes(yysymbol_kind_t symbol)
{
    return strstr("';' ')' ']' '}'", yysymbol_name(symbol));
}

/* After a whole expression any operator may follow, so what is missing then is the bracket or semicolon. */
static int yyreport_syntax_error(const yypcontext_t *context, G_GNUC_UNUSED void *scanner, Parsing *parsing)
{
    enum { FEW = 4 };
    Arena *arena = parsing->diag->arena;
    yysymbol_kind_t symbols[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
    GString *expected = arena_string(arena);
    bool operand = false;
    for (int i = 0; i < count; i++) {
        operand |= symbols[i] == YYSYMBOL_NUMBER;
        if (count <= FEW || closes(symbols[i]))
            g_string_append_printf(expected, "%s%s", expected->len ? " or " : "", yysymbol_name(symbols[i]));
    }
    const char *wanted = operand ? "an expression" : expected->str;
    Location where = *yypcontext_location(context);
    const char *found = yypcontext_token(context) == YYSYMBOL_YYEOF
                            ? "the end of the file"
                            : arena_printf(arena, "'%s'", location_text(arena, where));
    if (parsing->past_limit)
        return 0;
    /* What is missing at the end of a line is shown there, not at whatever starts the next. */
    Location before = parsing->previous;
    if (!operand && *wanted && before.end <= where.start && before.start < before.end &&
        memchr(where.source->text + before.end, '\n', where.start - before.end))
        where = (Location){where.source, before.end, before.end};
    if (*wanted)
        report_error(parsing->diag, where, "expected %s before %s", wanted, found);
    else
        report_error(parsing->diag, where, "unexpected %s", found);
    return 0;
}
