#include "tuner/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 1, REASON_LIMIT = 2000 };

struct Journal {
    char *path, *lock_path;
    char *draft_path; /* where trials go while an earlier journal is still worth more; otherwise NULL */
    int lock;
    FILE *file;
    char **resumed; /* the earlier lines, with the header first; or NULL */
    GError *write_error;
};

static bool fail_with_errno(GError **error, const char *action, const char *path)
{
    g_set_error(error, JOURNAL_ERROR, JOURNAL_ERROR_IO, "cannot %s %s: %s", action, path, g_strerror(errno));
    return false;
}

static bool still_names(const char *path, int descriptor)
{
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 && named.st_ino == opened.st_ino;
}

/* The lock dies with its process. Some cluster file systems have no locks, and tuning goes on without. */
static bool lock_folder(Journal *journal, const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail_with_errno(error, "create", folder);
    int lock = open(journal->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock < 0)
        return fail_with_errno(error, "create", journal->lock_path);
    if ((flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || !still_names(journal->lock_path, lock)) {
        close(lock);
        g_set_error(error, JOURNAL_ERROR, JOURNAL_ERROR_BUSY, "another tuner is working in %s", folder);
        return false;
    }
    journal->lock = lock;
    return true;
}

static json_t *text_to_json(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, MIN((gssize)strlen(text), REASON_LIMIT));
    return json_string(valid);
}

static json_t *make_header(const char *const *fingerprints)
{
    json_t *object = json_object();
    for (const char *const *pair = fingerprints; pair && *pair; pair += 2)
        json_object_set_new(object, pair[0], text_to_json(pair[1]));
    return json_pack("{s:i, s:o}", "format", FORMAT, "fingerprints", object);
}

static bool write_line(Journal *journal, const json_t *line, GError **error)
{
    if (json_dumpf(line, journal->file, JSON_REAL_PRECISION(9)) != 0 || fputc('\n', journal->file) == EOF ||
        fflush(journal->file) != 0)
        return fail_with_errno(error, "write", journal->path);
    return true;
}

static bool check_header(const Journal *journal, const char *line, const json_t *expected, GError **error)
{
    json_auto_t *header = json_loads(line, 0, NULL);
    if (json_integer_value(json_object_get(header, "format")) != FORMAT) {
        g_set_error(error, JOURNAL_ERROR, JOURNAL_ERROR_FORMAT, "cannot resume: %s is not a journal of format %d",
                    journal->path, FORMAT);
        return false;
    }
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(expected, "fingerprints"), name, value) {
        if (!json_equal(value, json_object_get(json_object_get(header, "fingerprints"), name))) {
            g_set_error(error, JOURNAL_ERROR, JOURNAL_ERROR_MISMATCH,
                        "cannot resume: the %s changed since %s was written", name, journal->path);
            return false;
        }
    }
    return true;
}

static bool open_file(Journal *journal, const char *path, const char *mode, GError **error)
{
    journal->file = fopen(path, mode);
    return journal->file || fail_with_errno(error, "write", path);
}

static bool begin_file(Journal *journal, const json_t *header, GError **error)
{
    if (g_file_test(journal->path, G_FILE_TEST_EXISTS))
        journal->draft_path = g_strconcat(journal->path, ".new", NULL);
    return open_file(journal, journal->draft_path ? journal->draft_path : journal->path, "we", error) &&
           write_line(journal, header, error);
}

/* A line that was cut off has no newline; dropping it keeps the next trial's line whole. */
static bool continue_file(Journal *journal, const json_t *header, GError **error)
{
    g_autofree char *text = NULL;
    gsize length;
    if (!g_file_get_contents(journal->path, &text, &length, error))
        return false;
    char *end = memrchr(text, '\n', length);
    if (!end)
        return begin_file(journal, header, error);
    /* A crashed node can leave a run of zeros, which must not hide the lines after it. */
    for (char *zero = text; (zero = memchr(zero, '\0', end - zero));)
        *zero = ' ';
    *end = '\0';
    journal->resumed = g_strsplit(text, "\n", -1);
    if (!check_header(journal, journal->resumed[0] ? journal->resumed[0] : "", header, error))
        return false;
    if (truncate(journal->path, end + 1 - text) != 0)
        return fail_with_errno(error, "write", journal->path);
    return open_file(journal, journal->path, "ae", error);
}

Journal *journal_open(const char *folder, const char *const *fingerprints, bool resume, GError **error)
{
    Journal *journal = g_new0(Journal, 1);
    journal->path = g_build_filename(folder, JOURNAL_FILE, NULL);
    journal->lock_path = g_build_filename(folder, ".tuning.lock", NULL);
    journal->lock = -1;
    json_auto_t *header = make_header(fingerprints);
    if (lock_folder(journal, folder, error)) {
        bool continues = resume && g_file_test(journal->path, G_FILE_TEST_EXISTS);
        if (continues ? continue_file(journal, header, error) : begin_file(journal, header, error))
            return journal;
    }
    journal_close(journal, NULL);
    return NULL;
}

static bool read_entry(const json_t *line, const Space *space, JournalEntry *entry)
{
    const json_t *config = json_object_get(line, "config"), *cost = json_object_get(line, "cost");
    size_t known = 0;
    for (int i = 0; i < space->count; i++) {
        const json_t *value = json_object_get(config, space->parameters[i].name);
        json_int_t number = json_integer_value(value);
        known += json_is_integer(value) && number >= G_MININT && number <= G_MAXINT;
        entry->config[i] = (int)number;
    }
    if (!json_is_object(config) || json_object_size(config) != known)
        return false;
    entry->cost = json_number_value(cost);
    entry->failure = json_string_value(json_object_get(line, "failure"));
    entry->seconds = json_number_value(json_object_get(line, "seconds"));
    return entry->failure || json_is_number(cost);
}

void journal_replay(const Journal *journal, const Space *space, void (*visit)(const JournalEntry *entry, void *data),
                    void *data)
{
    for (int i = 1; journal->resumed && journal->resumed[i]; i++) {
        json_auto_t *line = json_loads(journal->resumed[i], 0, NULL);
        JournalEntry entry;
        if (read_entry(line, space, &entry))
            visit(&entry, data);
    }
}

static json_t *entry_to_json(const Space *space, const JournalEntry *entry)
{
    json_t *config = json_object();
    for (int i = 0; i < space->count; i++)
        json_object_set_new(config, space->parameters[i].name, json_integer(entry->config[i]));
    return json_pack("{s:o, s:o, s:f}", "config", config, entry->failure ? "failure" : "cost",
                     entry->failure ? text_to_json(entry->failure) : json_real(entry->cost), "seconds", entry->seconds);
}

void journal_append(Journal *journal, const Space *space, const JournalEntry *entry)
{
    json_auto_t *line = entry_to_json(space, entry);
    if (journal->write_error || !write_line(journal, line, &journal->write_error))
        return;
    if (entry->failure || !journal->draft_path)
        return;
    if (rename(journal->draft_path, journal->path) == 0)
        g_clear_pointer(&journal->draft_path, g_free);
    else
        fail_with_errno(&journal->write_error, "replace", journal->path);
}

bool journal_close(Journal *journal, GError **error)
{
    if (!journal)
        return true;
    if (journal->file && fclose(journal->file) != 0 && !journal->write_error)
        fail_with_errno(&journal->write_error, "write", journal->path);
    if (journal->draft_path)
        unlink(journal->draft_path);
    if (journal->lock >= 0) {
        unlink(journal->lock_path);
        close(journal->lock);
    }
    bool written = !journal->write_error;
    if (!written)
        g_propagate_error(error, journal->write_error);
    g_strfreev(journal->resumed);
    g_free(journal->draft_path);
    g_free(journal->lock_path);
    g_free(journal->path);
    g_free(journal);
    return written;
}
