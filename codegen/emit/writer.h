/* Indented lines of C. */
#pragma once

#include "dsl/arena.h"

typedef struct {
    Arena *arena;
    GString *text;
    int depth;
} Writer;

Writer *writer_new(Arena *arena);
/* Writes a line. One that starts with '}' is indented less, and the lines after one that ends with '{', more. */
void line(Writer *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
void blank_line(Writer *out);
/* Writes text as a comment, wrapped to the page. */
void comment(Writer *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds an item to a list with `separator` between its items. */
void list_add(GString *list, const char *separator, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* "{1, 2, 3}" */
const char *integers_text(Arena *arena, const int *values, int count);
/* Text as a C string literal. */
const char *string_literal(Arena *arena, const char *text);
