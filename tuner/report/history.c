#include "tuner/report/history.h"

#include "tuner/journal.h"
#include "tuner/record.h"

#include <math.h>
#include <string.h>

/* No step takes less than a picosecond or more than a day, so such a cost is damage. */
static const double LEAST_COST = 1e-12, MOST_COST = 1e5;

static void release_json(void *value)
{
    json_decref(value);
}

json_t *own_json(Arena *arena, json_t *value)
{
    return arena_own(arena, value, release_json);
}

const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double figure_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

char **assignments_of(Arena *arena, const json_t *object)
{
    GPtrArray *words = arena_list(arena);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value)
        APPEND(words, arena_printf(arena, "%s=%" JSON_INTEGER_FORMAT, name, json_integer_value(value)));
    APPEND(words, NULL);
    return (char **)words->pdata;
}

const char *assignments_text(Arena *arena, const json_t *object)
{
    return arena_own(arena, g_strjoinv(" ", assignments_of(arena, object)), g_free);
}

const char *history_value_text(const History *history, int parameter, int value)
{
    g_auto(GStrv) blocks = g_strsplit(text_of(history->fingerprints, "unroll"), ",", -1);
    if (g_str_equal(AT(history->names, parameter), "unroll") && value >= 0 && value < (int)g_strv_length(blocks))
        return arena_printf(history->arena, "%s", blocks[value]);
    return arena_printf(history->arena, "%d", value);
}

static bool read_config(const History *history, const json_t *config, int *values)
{
    for (guint i = 0; i < history->names->len; i++) {
        const json_t *value = json_object_get(config, AT(history->names, i));
        values[i] = (int)json_integer_value(value);
        if (!json_is_integer(value))
            return false;
    }
    return json_object_size(config) == history->names->len;
}

/* The first whole trial names the parameters. */
static bool add_trial(History *history, const json_t *line)
{
    Arena *arena = history->arena;
    json_t *config = json_object_get(line, "config");
    const char *failure = json_string_value(json_object_get(line, "failure"));
    PastTrial read = {.cost = figure_of(line, "cost")};
    if (!json_is_object(config) || json_object_size(config) > SPACE_MAX_PARAMETERS ||
        !(failure || (read.cost > LEAST_COST && read.cost < MOST_COST)))
        return false;
    if (!history->trials->len) {
        g_ptr_array_set_size(history->names, 0);
        for (void *at = json_object_iter(config); at; at = json_object_iter_next(config, at))
            APPEND(history->names, arena_printf(arena, "%s", json_object_iter_key(at)));
    }
    if (!read_config(history, config, read.config))
        return false;
    read.failure = failure ? arena_printf(arena, "%s", failure) : NULL;
    const PastTrial *trial = COPY(arena, &read);
    APPEND(history->trials, trial);
    history->failed += failure != NULL;
    history->seconds += figure_of(line, "seconds");
    if (!failure && (!history->fastest || trial->cost < history->fastest->cost))
        history->fastest = trial;
    return true;
}

static bool read_journal(History *history, Diagnostics *diag)
{
    const char *path = arena_printf(history->arena, "%s/" JOURNAL_FILE, history->folder);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return report_error(diag, NOWHERE, "'%s' has no " JOURNAL_FILE "; 'patus tune' or 'make tune' writes it",
                            history->folder);
    g_autofree char *text = NULL;
    gsize length;
    GError *error = NULL;
    if (!g_file_get_contents(path, &text, &length, &error))
        return report_gerror(diag, error);
    for (const char *start = text, *end; start < text + length; start = end + 1) {
        end = memchr(start, '\n', text + length - start);
        end = end ? end : text + length;
        while (start < end && !*start) /* a crashed node can leave zeros before a whole line */
            start++;
        json_auto_t *line = json_loadb(start, end - start, 0, NULL);
        if (history->fingerprints)
            history->damaged += !add_trial(history, line);
        else if (figure_of(line, "format") == 1 && json_is_object(json_object_get(line, "fingerprints")))
            history->fingerprints = own_json(history->arena, json_incref(json_object_get(line, "fingerprints")));
        else
            return report_error(diag, NOWHERE, "%s is not a journal of format 1", path);
    }
    return history->trials->len || report_error(diag, NOWHERE, "%s has no trials", path);
}

/* A search that was killed leaves its journal beside the record of an earlier one. */
static const char *first_difference(const History *history, const json_t *record)
{
    const json_t *fingerprints = json_object_get(record, "fingerprints");
    /* A search may have given each core several threads. */
    const double threads = figure_of(record, "threads"),
                 cores = g_ascii_strtod(text_of(history->fingerprints, "threads"), NULL);
    const char *const pairs[][2] = {
        {"stencil", text_of(fingerprints, "stencil")},
        {"strategy", text_of(fingerprints, "strategy")},
        {"machine", text_of(fingerprints, "machine")},
        {"arch", text_of(record, "arch")},
        {"sizes", assignments_text(history->arena, json_object_get(record, "sizes"))},
        {"threads", arena_printf(history->arena, "%.0f", fmod(threads, cores) == 0 ? cores : threads)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (!g_str_equal(pairs[i][1], text_of(history->fingerprints, pairs[i][0])))
            return pairs[i][0];
    return NULL;
}

static bool read_record(History *history, Diagnostics *diag)
{
    const char *path = arena_printf(history->arena, "%s/" RECORD_FILE, history->folder);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        history->why_no_record = "there is no " RECORD_FILE;
        return true;
    }
    GError *error = NULL;
    if (!arena_own(history->arena, record_read(path, &error), (GDestroyNotify)record_free))
        return report_gerror(diag, error);
    json_t *record = own_json(history->arena, json_load_file(path, 0, NULL));
    const char *difference = first_difference(history, record);
    if (difference)
        history->why_no_record =
            arena_printf(history->arena, RECORD_FILE " is from another search (it differs in '%s')", difference);
    else
        history->record = record;
    return true;
}

static const PastTrial *find_winner(const History *history)
{
    PastTrial wanted = {{0}};
    if (history->record && read_config(history, json_object_get(history->record, "config"), wanted.config))
        EACH (const PastTrial, trial, history->trials)
            if (!trial->failure && memcmp(trial->config, wanted.config, sizeof wanted.config) == 0)
                return trial;
    return NULL;
}

History *history_read(const char *folder, Diagnostics *diag)
{
    Arena *arena = diag->arena;
    History *history =
        COPY(arena, (&(History){arena, folder, .names = arena_list(arena), .trials = arena_list(arena)}));
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR)) {
        report_error(diag, NOWHERE, "'%s' is not a folder; name the output folder of 'patus tune'", folder);
        return NULL;
    }
    if (!read_journal(history, diag) || !read_record(history, diag))
        return NULL;
    history->winner = find_winner(history);
    return history;
}
