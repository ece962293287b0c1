/* The journal and the record. */
#include <math.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/scratch_folder.h"
#include "tuner/record.h"
#include "tuner/search/driver.h"

static const char *const FINGERPRINTS[] = {"stencil", "abc", "machine", "def", NULL};

static char *path_of(const char *name)
{
    return g_build_filename(scratch_folder(), name, NULL);
}

static char *read_file(const char *name)
{
    g_autofree char *path = path_of(name);
    char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void write_file(const char *name, const char *text)
{
    g_autofree char *path = path_of(name);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

typedef struct {
    int runs[20];
    int total, killed_at, wrong;
    bool broken;
} Subject;

static bool measure(const int *config, double time_limit G_GNUC_UNUSED, double best_cost G_GNUC_UNUSED, double *cost,
                    void *data, GError **error)
{
    Subject *subject = data;
    subject->runs[config[0]]++;
    if (++subject->total == subject->killed_at)
        raise(SIGKILL);
    *cost = 0.5 + config[0];
    if (subject->broken || config[0] == 3)
        g_set_error_literal(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "two\nlines, \"quotes\" and a bad \xff byte");
    return !*error;
}

static bool validate(const int *config, double time_limit G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    return config[0] >= ((const Subject *)data)->wrong;
}

/* Searches the values 0 to 19 in order; the outcome has no cost if every trial failed. */
static SearchOutcome tune(Subject *subject, int trials, bool resume)
{
    g_autoptr(Space) space = space_new(NULL, NULL);
    int values[20];
    for (int i = 0; i < 20; i++)
        values[i] = i;
    space_add(space, "a", values, 20, 0);
    Journal *journal = journal_open(scratch_folder(), FINGERPRINTS, resume, NULL);
    g_assert_nonnull(journal);
    SearchSettings settings = {.method = method_find("exhaustive"), .budget.trials = trials, .journal = journal};
    SearchOutcome outcome;
    search_run(space, &settings, &(SearchCallbacks){.measure = measure, .validate = validate, .data = subject},
               &outcome, NULL);
    g_assert_true(journal_close(journal, NULL));
    search_outcome_clear(&outcome);
    return outcome;
}

static void test_resume_repeats_nothing(void)
{
    Subject subject = {0};
    tune(&subject, 8, true);
    SearchOutcome outcome = tune(&subject, 100, true);
    g_assert_cmpint(outcome.resumed_trials, ==, 8);
    g_assert_cmpint(outcome.failed_trials, ==, 1);
    g_assert_cmpfloat(outcome.cost, ==, 0.5);
    for (int i = 0; i < 20; i++)
        g_assert_cmpint(subject.runs[i], ==, 1);
    g_assert_cmpint(tune(&subject, 100, true).trials, ==, 20);
    g_assert_cmpint(subject.total, ==, 20);
}

static void test_resumed_winner_is_validated(void)
{
    tune(&(Subject){0}, 5, false);
    g_assert_cmpfloat(tune(&(Subject){.wrong = 2}, 1, true).cost, ==, 2.5);
}

static void test_resume_after_sigkill(void)
{
    scratch_folder();
    pid_t tuner = fork();
    if (tuner == 0) {
        tune(&(Subject){.killed_at = 6}, 0, false);
        _exit(0);
    }
    waitpid(tuner, NULL, 0);
    g_assert_cmpint(tune(&(Subject){0}, 1, true).resumed_trials, ==, 5);
}

static void test_damaged_last_line(void)
{
    const char *endings[] = {"", "\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        tune(&(Subject){0}, 6, false);
        g_autofree char *text = read_file(JOURNAL_FILE);
        g_strlcpy(text + strlen(text) - 10, endings[i], 2);
        write_file(JOURNAL_FILE, text);
        Subject subject = {0};
        g_assert_cmpint(tune(&subject, 2, true).resumed_trials, ==, 5);
        g_assert_cmpint(subject.runs[5], ==, 1);
        g_assert_cmpint(tune(&subject, 1, true).resumed_trials, ==, 7);
    }
}

static void describe_entry(const JournalEntry *entry, void *data)
{
    g_string_append_printf(data, "%d %d %g;", entry->config[0], entry->config[1], entry->cost);
}

static void test_newer_parameter_counts_as_zero(void)
{
    write_file(JOURNAL_FILE, "{\"format\": 1, \"fingerprints\": {\"stencil\": \"abc\", \"machine\": \"def\"}}\n"
                             "{\"config\": {\"a\": 4}, \"cost\": 1.5, \"seconds\": 0.1}\n"
                             "{\"config\": {\"a\": 4, \"unknown\": 1}, \"cost\": 2}\n"
                             "{\"config\": {\"a\": 4, \"stream\": \"yes\"}, \"cost\": 3}\n"
                             "{\"config\": {\"a\": 4294967300}, \"cost\": 4}\n"
                             "{\"cost\": 5}\n"
                             "{\"config\": {\"stream\": 1, \"a\": 8}, \"cost\": 6}\n");
    g_autoptr(Space) space = space_new(NULL, NULL);
    space_add(space, "a", (int[]){4, 8}, 2, 4);
    space_add(space, "stream", (int[]){0, 1}, 2, 1);
    Journal *journal = journal_open(scratch_folder(), FINGERPRINTS, true, NULL);
    g_autoptr(GString) seen = g_string_new(NULL);
    journal_replay(journal, space, describe_entry, seen);
    g_assert_cmpstr(seen->str, ==, "4 0 1.5;8 1 6;");
    g_assert_true(journal_close(journal, NULL));
}

static void assert_resume_refused(const char *const *fingerprints, int code, const char *words)
{
    g_autofree char *before = read_file(JOURNAL_FILE);
    g_autoptr(GError) error = NULL;
    g_assert_null(journal_open(scratch_folder(), fingerprints, true, &error));
    g_assert_error(error, JOURNAL_ERROR, code);
    g_assert_nonnull(strstr(error->message, words));
    g_autofree char *after = read_file(JOURNAL_FILE);
    g_assert_cmpstr(before, ==, after);
}

static void test_resume_refusals(void)
{
    tune(&(Subject){0}, 2, false);
    assert_resume_refused((const char *[]){"stencil", "abc", "machine", "xyz", NULL}, JOURNAL_ERROR_MISMATCH,
                          "machine");
    const char *foreign[] = {"{\"format\": 2}\n", "hello\n", "\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++) {
        write_file(JOURNAL_FILE, foreign[i]);
        assert_resume_refused(FINGERPRINTS, JOURNAL_ERROR_FORMAT, JOURNAL_FILE);
    }
}

static void test_second_tuner_is_refused(void)
{
    Journal *first = journal_open(scratch_folder(), FINGERPRINTS, false, NULL);
    for (int attempt = 0; attempt < 2; attempt++)
        assert_resume_refused(FINGERPRINTS, JOURNAL_ERROR_BUSY, "another tuner");
    journal_close(first, NULL);
    tune(&(Subject){0}, 1, false);
}

static void test_failed_search_keeps_the_journal(void)
{
    tune(&(Subject){0}, 6, false);
    g_autofree char *before = read_file(JOURNAL_FILE);
    g_assert_true(isnan(tune(&(Subject){.broken = true}, 3, false).cost));
    g_autofree char *after = read_file(JOURNAL_FILE);
    g_assert_cmpstr(before, ==, after);
    tune(&(Subject){0}, 2, false);
    g_assert_cmpint(tune(&(Subject){0}, 1, true).resumed_trials, ==, 2);
}

static Record *example_record(void)
{
    Record *record = record_new();
    record->stencil_fingerprint = g_strdup("abc");
    record->machine_fingerprint = g_strdup("def");
    record->register_block = g_strdup("1:1:4");
    record->threads = 2;
    record->gpoints_per_s = 4.25;
    record_add_value(record->sizes, "x_max", G_GINT64_CONSTANT(5000000000));
    record_add_value(record->config, "depth", 4);
    return record;
}

static void test_record_round_trip(void)
{
    g_autofree char *path = path_of(RECORD_FILE);
    g_autoptr(Record) written = example_record();
    g_assert_true(record_write(written, path, NULL));
    g_autoptr(Record) record = record_read(path, NULL);
    g_assert_cmpstr(record->register_block, ==, "1:1:4");
    g_assert_cmpstr(record->arch, ==, "");
    g_assert_true(record->threads == 2 && record->gpoints_per_s == 4.25 && isnan(record->gflops));
    g_assert_cmpint(record_find_value(record->sizes, "x_max")->value, ==, 5000000000);
    g_assert_cmpint(record_find_value(record->config, "depth")->value, ==, 4);
    g_assert_null(record_find_value(record->config, "x_max"));
}

/* A second name for the old file shows whether it was written in place, which a kill could leave half done. */
static void test_record_is_replaced_whole(void)
{
    g_autofree char *path = path_of(RECORD_FILE), *alias = path_of("alias");
    write_file(RECORD_FILE, "old");
    g_assert_no_errno(link(path, alias));
    g_autoptr(Record) record = example_record();
    g_assert_true(record_write(record, path, NULL));
    g_autofree char *old = read_file("alias");
    g_assert_cmpstr(old, ==, "old");
}

static void test_stale_record(void)
{
    g_autoptr(Record) record = example_record();
    g_autoptr(GError) stencil = NULL, machine = NULL;
    g_assert_true(record_check(record, "abc", NULL, "def", NULL));
    g_assert_false(record_check(record, "changed", NULL, "def", &stencil));
    g_assert_error(stencil, RECORD_ERROR, RECORD_ERROR_OTHER_STENCIL);
    g_assert_false(record_check(record, "abc", NULL, "other", &machine));
    g_assert_error(machine, RECORD_ERROR, RECORD_ERROR_OTHER_MACHINE);
}

static void test_bad_records(void)
{
    const char *edits[][3] = {
        {"\"format\": 1", "\"format\": 2", "newer patus"},
        {"\"format\": 1", "\"other\": 1", "'format'"},
        {"\"depth\": 4", "\"depth\": 4.5", "'config'"},
        {"\"threads\": 2", "\"threads\": -2", "'threads'"},
        {"\"abc\"", "7", "'fingerprints.stencil'"},
        {"4.25", "\"fast\"", "'gpoints_per_s'"},
        {"}", "", "line"},
    };
    g_autofree char *path = path_of(RECORD_FILE);
    g_autoptr(Record) record = example_record();
    g_assert_true(record_write(record, path, NULL));
    g_autofree char *good = read_file(RECORD_FILE);
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autoptr(GString) text = g_string_new(good);
        g_string_replace(text, edits[i][0], edits[i][1], 1);
        write_file(RECORD_FILE, text->str);
        g_autoptr(GError) error = NULL;
        g_assert_null(record_read(path, &error));
        g_assert_error(error, RECORD_ERROR, RECORD_ERROR_FORMAT);
        g_assert_true(strstr(error->message, edits[i][2]) && strstr(error->message, path));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/journal/resume-repeats-nothing", test_resume_repeats_nothing);
    g_test_add_func("/journal/resumed-winner-is-validated", test_resumed_winner_is_validated);
    g_test_add_func("/journal/resume-after-sigkill", test_resume_after_sigkill);
    g_test_add_func("/journal/damaged-last-line", test_damaged_last_line);
    g_test_add_func("/journal/newer-parameter-counts-as-zero", test_newer_parameter_counts_as_zero);
    g_test_add_func("/journal/resume-refusals", test_resume_refusals);
    g_test_add_func("/journal/second-tuner-is-refused", test_second_tuner_is_refused);
    g_test_add_func("/journal/failed-search-keeps-the-journal", test_failed_search_keeps_the_journal);
    g_test_add_func("/record/round-trip", test_record_round_trip);
    g_test_add_func("/record/is-replaced-whole", test_record_is_replaced_whole);
    g_test_add_func("/record/stale", test_stale_record);
    g_test_add_func("/record/bad", test_bad_records);
    return g_test_run();
}
