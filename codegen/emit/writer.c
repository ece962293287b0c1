#include "codegen/emit/writer.h"

#include <string.h>

enum { PAGE_WIDTH = 116 };

Writer *writer_new(Arena *arena)
{
    return COPY(arena, (&(Writer){arena, arena_string(arena), 0}));
}

#define FORMATTED(text)                                                                                   \
    va_list arguments;                                                                                    \
    va_start(arguments, format);                                                                          \
    g_autofree char *text = g_strdup_vprintf(format, arguments); /* NOLINT(bugprone-macro-parentheses) */ \
    va_end(arguments)

void line(Writer *out, const char *format, ...)
{
    FORMATTED(text);
    out->depth -= *text == '}';
    for (int i = 0; i < out->depth; i++)
        g_string_append(out->text, "    ");
    g_string_append(out->text, text);
    blank_line(out);
    out->depth += g_str_has_suffix(text, "{");
}

void blank_line(Writer *out)
{
    g_string_append_c(out->text, '\n');
}

void comment(Writer *out, const char *format, ...)
{
    FORMATTED(text);
    int width = MAX(PAGE_WIDTH - 4 * out->depth, 40);
    const char *rest = text;
    for (const char *start = "/*"; *rest; start = " *") {
        int length = strnlen(rest, width + 1);
        const char *space = length > width ? g_strrstr_len(rest, width, " ") : NULL;
        length = space ? (int)(space - rest) : length > width ? (int)strcspn(rest, " ") : length;
        bool last = !rest[length] || !rest[length + 1];
        g_string_append_printf(out->text, "%*s%s %.*s%s\n", 4 * out->depth, "", start, length, rest, last ? " */" : "");
        rest += length + (rest[length] != 0);
    }
}

void list_add(GString *list, const char *separator, const char *format, ...)
{
    FORMATTED(item);
    g_string_append(list, list->len ? separator : "");
    g_string_append(list, item);
}

const char *integers_text(Arena *arena, const int *values, int count)
{
    GString *list = arena_string(arena);
    for (int i = 0; i < count; i++)
        list_add(list, ", ", "%d", values[i]);
    return arena_printf(arena, "{%s}", count ? list->str : "0");
}

const char *string_literal(Arena *arena, const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    return arena_printf(arena, "\"%s\"", escaped);
}
