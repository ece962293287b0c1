#include "dsl/diagnostics.h"

#include "dsl/limits.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { CONTEXT_BYTES = 100 }; /* how much of a long line is shown on each side of a place */

Diagnostics *diagnostics_new(Arena *arena)
{
    Diagnostics *diag = NEW(arena, Diagnostics);
    diag->arena = arena;
    diag->text = arena_string(arena);
    diag->seen = arena_own(arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
    return diag;
}

/* Valid UTF-8 with tabs and other control characters as spaces, so that a character is a column. */
static char *printable(const char *start, const char *end)
{
    char *text = g_utf8_make_valid(start, MAX(end - start, 0));
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    return text;
}

static int columns(const char *start, const char *end)
{
    g_autofree char *text = printable(start, end);
    return g_utf8_strlen(text, -1);
}

static void append_located(GString *out, Location where, const char *message)
{
    const char *text = where.source->text, *start = text + where.start;
    const char *line = text;
    int number = 1;
    for (const char *c = text; c < start; c++)
        if (*c == '\n' || (*c == '\r' && c[1] != '\n')) {
            number++;
            line = c + 1;
        }
    g_string_append_printf(out, "%s:%d:%d: %s\n", where.source->name, number, columns(line, start) + 1, message);

    const char *first = start - MIN(start - line, CONTEXT_BYTES);
    const char *last = start + MIN(strcspn(start, "\r\n"), CONTEXT_BYTES);
    g_autofree char *shown = printable(first, last);
    g_autofree char *tail = g_strnfill(MAX(columns(start, MIN(text + where.end, last)) - 1, 0), '~');
    g_string_append_printf(out, "%5d | %s\n      | %*s^%s\n", number, shown, columns(first, start), "", tail);
}

static void append(Diagnostics *diag, Location where, const char *kind, const char *format, va_list arguments)
{
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    g_autofree char *message = g_strdup_printf("%s: %s", kind, cause);
    if (where.source)
        append_located(diag->text, where, message);
    else
        g_string_append_printf(diag->text, "patus: %s\n", message);
}

static bool is_new(Diagnostics *diag, Location where, const char *format)
{
    if (g_hash_table_size(diag->seen) >= MAX_DIAGNOSTICS)
        return false;
    return !where.source || g_hash_table_add(diag->seen, arena_printf(diag->arena, "%p %d %d %s", (void *)where.source,
                                                                      where.start, where.end, format));
}

#define APPEND_UNLESS_MUTED(kind)                     \
    va_list arguments;                                \
    va_start(arguments, format);                      \
    if (!diag->muted)                                 \
        append(diag, where, kind, format, arguments); \
    va_end(arguments)

bool report_error(Diagnostics *diag, Location where, const char *format, ...)
{
    diag->errors++;
    diag->muted = !is_new(diag, where, format);
    APPEND_UNLESS_MUTED("error");
    return false;
}

void report_warning(Diagnostics *diag, Location where, const char *format, ...)
{
    diag->muted = !is_new(diag, where, format);
    APPEND_UNLESS_MUTED("warning");
}

void report_note(Diagnostics *diag, Location where, const char *format, ...)
{
    APPEND_UNLESS_MUTED("note");
}

bool report_gerror(Diagnostics *diag, GError *error)
{
    report_error(diag, NOWHERE, "%s", error->message);
    g_error_free(error);
    return false;
}

const Source *source_read(Diagnostics *diag, const char *path)
{
    /* Reading stops at the limit, so that a huge file or an endless device is refused at once. */
    GString *bytes = arena_string(diag->arena);
    FILE *file = fopen(path, "rb");
    for (char chunk[BUFSIZ]; file && !feof(file) && !ferror(file) && bytes->len <= MAX_FILE_BYTES;)
        g_string_append_len(bytes, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
    const char *text = bytes->str;
    const size_t length = bytes->len;
    int failure = !file || ferror(file) ? errno : 0;
    const size_t mark = g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0; /* a byte-order mark is dropped */
    if (file)
        fclose(file);
    if (failure)
        report_error(diag, NOWHERE, "cannot read '%s': %s", path, g_strerror(failure));
    else if (length > MAX_FILE_BYTES)
        report_error(diag, NOWHERE, "'%s' is larger than the limit of %d MiB", path, MAX_FILE_BYTES >> 20);
    else
        return COPY(diag->arena, (&(Source){arena_printf(diag->arena, "%s", path), text + mark, length - mark,
                                            NEW(diag->arena, Usage)}));
    return NULL;
}

const Source *source_of(Arena *arena, const char *name, const char *text)
{
    return COPY(arena, (&(Source){name, text, strlen(text), NEW(arena, Usage)}));
}

const char *location_text(Arena *arena, Location where)
{
    GString *out = arena_string(arena);
    if (!where.source)
        return "";
    const char *end = where.source->text + where.end;
    for (const char *c = where.source->text + where.start; c < end; c++) {
        bool space = g_ascii_isspace(*c) || g_str_has_prefix(c, "//") || g_str_has_prefix(c, "/*");
        if (g_str_has_prefix(c, "//")) {
            c += strcspn(c, "\r\n");
        } else if (g_str_has_prefix(c, "/*")) {
            const char *close = strstr(c + 2, "*/");
            c = close ? close + 1 : end;
        }
        if (!space)
            g_string_append_c(out, *c);
        else if (out->len && out->str[out->len - 1] != ' ')
            g_string_append_c(out, ' ');
    }
    return out->str;
}
