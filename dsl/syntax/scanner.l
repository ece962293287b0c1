/* Tokens of both languages. Few words are reserved, so that a grid may be called `in`, `step` or `result`. */
%option reentrant bison-bridge bison-locations extra-type="Parsing *"
%option noyywrap nounput noinput nodefault never-interactive 8bit

%top{
#include "dsl/limits.h"
#include "dsl/syntax/parsing.h"

#include "parser.h"
}

%{
#define YY_USER_ACTION                                                                                                 \
    yyextra->token.start = yyextra->token.end;                                                                         \
    yyextra->token.end += yyleng;                                                                                      \
    *yylloc = yyextra->token;

static Node *leaf(Parsing *parsing, NodeKind kind, const char *text)
{
    Node *node = node_new(parsing, kind, parsing->token, NULL, 0, NULL);
    node->text = arena_printf(parsing->diag->arena, "%s", text);
    return node;
}

#define WITH_TEXT(token) (*yylval = leaf(yyextra, (token) == NUMBER ? NODE_NUMBER : NODE_NAME, yytext), (token))
#define FAULT(...) (report_error(yyextra->diag, yyextra->token, __VA_ARGS__), YYerror)
%}

%s STENCILS STRATEGIES

DIGITS   [0-9]+
EXPONENT [eE][-+]?{DIGITS}
SPACE    [ \t\r\n\f\v]
COMMENT  "/*"([^*]|"*"+[^*/])*

%%

%{
    if (!yyextra->started) {
        yyextra->started = true;
        *yylloc = yyextra->token;
        BEGIN(yyextra->strategy ? STRATEGIES : STENCILS);
        return yyextra->strategy ? START_STRATEGY : START_STENCILS;
    }
    yyextra->previous = yyextra->token;
    Usage *usage = yyextra->token.source->usage;
    if (++usage->tokens > MAX_TOKENS)
        pass_limit(yyextra, yyextra->token, MAX_TOKENS, "tokens in a file");
    if (yyextra->past_limit)
        return YYEOF;
%}

{SPACE}+|\xC2\xA0              { /* white space, a no-break space */ }
"//"[^\r\n]*|{COMMENT}"*"+"/"  { }
{COMMENT}"*"*                  { return FAULT("this comment is never closed"); }

<STENCILS>{
"stencil"                      { if (++usage->stencils > MAX_STENCILS)
                                     pass_limit(yyextra, yyextra->token, MAX_STENCILS, "stencils in a file");
                                 return STENCIL; }
"const"                        { return WITH_TEXT(CONST); }
"float"|"double"               { return WITH_TEXT(TYPE); }
"iterate"{SPACE}+"while"       { return ITERATE; }
"check"{SPACE}+"every"         { return EVERY; }
"C/C++"                        { return WITH_TEXT(NAME); }
}

<STRATEGIES>{
"strategy"                     { return STRATEGY; }
"auto"                         { return AUTO; }
"int"                          { return WITH_TEXT(INT); }
"for"                          { return FOR; }
"subdomain"|"plane"|"point"    { return WITH_TEXT(SHAPE); }
"in"                           { return IN; }
"by"                           { return BY; }
"parallel"                     { return WITH_TEXT(PARALLEL); }
"schedule"                     { return WITH_TEXT(SCHEDULE); }
"order"                        { return WITH_TEXT(ORDER); }
"reverse"                      { return WITH_TEXT(REVERSE); }
"if"                           { return IF; }
"else"                         { return ELSE; }
"require"                      { return REQUIRE; }
"{"                            { return OPEN; }
}

{DIGITS}/".."                  |
({DIGITS}"."?[0-9]*|"."{DIGITS}){EXPONENT}?[fF]? { return WITH_TEXT(NUMBER); }
[A-Za-z_][A-Za-z0-9_]*|\xCF\x80 { if (yyleng > MAX_NAME)
                                     pass_limit(yyextra, yyextra->token, MAX_NAME, "characters in a name");
                                 return WITH_TEXT(NAME); }

"..."                          { return ELLIPSIS; }
".."                           { return DOTS; }
"&&"                           { return WITH_TEXT(AND); }
"||"                           { return WITH_TEXT(OR); }
"=="|"!="|"<="|">="|"<"|">"    { return WITH_TEXT(COMPARISON); }
[-+*/]"="                      { return WITH_TEXT(UPDATE); }
[-+*/%^!=]                     { return WITH_TEXT((int)yytext[0]); }
[][(){},;:?.]                  { return yytext[0]; }

"**"                           { return FAULT("a power is written 'a ^ b'"); }
[!-~]|[\xC2-\xF4][\x80-\xBF]+  { return FAULT("unexpected character '%s'", yytext); }
.|\n                           { return FAULT("unexpected byte 0x%02X; save the file as UTF-8", (guchar)yytext[0]); }
<<EOF>>                        { *yylloc = yyextra->previous; return YYEOF; }
