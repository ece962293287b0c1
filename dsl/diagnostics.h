/* Source files, places in them, and the messages that point at those places. */
#pragma once

#include "dsl/arena.h"

/* What a file's stencils have used so far of the limits that they share. */
typedef struct {
    int tokens, stencils, terms;
} Usage;

typedef struct {
    const char *name, *text;
    int length;
    Usage *usage;
} Source;

/* Bytes `start` up to `end` of a source. With no source, a message has no place. */
typedef struct {
    const Source *source;
    int start, end;
} Location;

#define NOWHERE ((Location){0})

typedef struct {
    Arena *arena;
    GString *text; /* all messages so far, ready to print */
    int errors;
    GHashTable *seen; /* a set expands its body many times, but each fault in it is reported once */
    bool muted;       /* the last error was dropped, so its notes are too */
} Diagnostics;

Diagnostics *diagnostics_new(Arena *arena);

/* Records an error. Returns false, so that a check can end with it. */
bool report_error(Diagnostics *diag, Location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Records something that is legal but cannot be what was meant. */
void report_warning(Diagnostics *diag, Location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Adds a second place to the last message. */
void report_note(Diagnostics *diag, Location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Records a library's error and frees it. Returns false. */
bool report_gerror(Diagnostics *diag, GError *error);

/* Reads a file, or reports why not and returns NULL. */
const Source *source_read(Diagnostics *diag, const char *path);
/* Makes a source of text that outlives it. */
const Source *source_of(Arena *arena, const char *name, const char *text);
/* The text at a place, on one line and without comments: safe inside a C comment. */
const char *location_text(Arena *arena, Location where);
