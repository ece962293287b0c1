/* tuning.json: what a search found, and what it holds for. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RECORD_FILE "tuning.json"
#define RECORD_ERROR g_quark_from_static_string("patus-record-error")
typedef enum {
    RECORD_ERROR_FORMAT,
    RECORD_ERROR_OTHER_STENCIL,
    RECORD_ERROR_OTHER_STRATEGY,
    RECORD_ERROR_OTHER_MACHINE,
} RecordError;

typedef struct {
    char *name;
    gint64 value;
} NamedValue;

/* A record owns its strings. One that is NULL is written as "", so only `device` and `layout` may be NULL after
 * reading. */
typedef struct {
    char *stencil_fingerprint, *strategy_fingerprint, *machine_fingerprint;
    char *stencil, *arch, *strategy; /* names */
    char *register_block;            /* such as "1:1:4" */
    char *layout;                    /* in words, if it interleaves any grids */
    char *device;                    /* a GPU's name */
    int threads;
    GArray *sizes, *config;                              /* of NamedValue, in the file's order */
    double gpoints_per_s, gflops, default_gpoints_per_s; /* NAN where unknown */
} Record;

/* Makes an empty record. */
Record *record_new(void);

/* Frees a record and its strings. */
void record_free(Record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

/* Appends a value to a record's `sizes` or `config`. */
void record_add_value(GArray *values, const char *name, gint64 value);

/* Finds a value in a record's `sizes` or `config`; NULL if there is none. */
const NamedValue *record_find_value(const GArray *values, const char *name);

/* Replaces the file at `path` in one step, so that a reader sees the old record or the new. */
bool record_write(const Record *record, const char *path, GError **error);

/* Reads a record. Errors name the file; one that cannot be read gives a G_FILE_ERROR. */
Record *record_read(const char *path, GError **error);

/* Compares fingerprints, skipping any given as NULL; the error's code tells the first that differs. */
bool record_check(const Record *record, const char *stencil, const char *strategy, const char *machine, GError **error);
