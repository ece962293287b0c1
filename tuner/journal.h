/* tuning.jsonl: a line of fingerprints, then one line for each trial, written as it ends. */
#pragma once

#include "tuner/search/space.h"

#define JOURNAL_FILE "tuning.jsonl"
#define JOURNAL_ERROR g_quark_from_static_string("patus-journal-error")
typedef enum { JOURNAL_ERROR_IO, JOURNAL_ERROR_BUSY, JOURNAL_ERROR_FORMAT, JOURNAL_ERROR_MISMATCH } JournalError;

typedef struct Journal Journal;

typedef struct {
    int config[SPACE_MAX_PARAMETERS];
    double cost;         /* unless it failed */
    const char *failure; /* the reason, or NULL */
    double seconds;      /* that the trial took */
} JournalEntry;

/* Locks `folder` against other tuners, creating it if need be, and opens its journal. `fingerprints` holds names
 * and values in turn, ending with NULL: {"stencil", "9f3a", "sizes", "64 64", NULL}. With `resume`, an existing
 * journal is continued, and refused if a fingerprint differs; without, it is replaced at the first good trial. */
Journal *journal_open(const char *folder, const char *const *fingerprints, bool resume, GError **error);

/* Visits the resumed trials that name only parameters of `space`. One that a line lacks is newer than the line, and
 * counts as 0. */
void journal_replay(const Journal *journal, const Space *space, void (*visit)(const JournalEntry *entry, void *data),
                    void *data);

/* Writes a trial. A full disk does not end the search: journal_close() reports it. */
void journal_append(Journal *journal, const Space *space, const JournalEntry *entry);

/* Unlocks the folder and frees the journal, which may be NULL; false if a trial could not be written. */
bool journal_close(Journal *journal, GError **error);
