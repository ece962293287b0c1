/* patus autotune: tunes the integer arguments of any program that prints a cost. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "tuner/child.h"
#include "tuner/ranges.h"

enum { DEFAULT_TRIALS = 200 };

static Budget default_budget(const Space *space, const Method *method)
{
    if (method == method_find("exhaustive"))
        return (Budget){0};
    double trials = DEFAULT_TRIALS;
    for (int i = 0; i < space->count; i++)
        trials *= space->parameters[i].exhaustive ? space->parameters[i].count : 1;
    return (Budget){.trials = (int)fmin(trials, G_MAXINT)};
}

typedef struct {
    const char *program;
    const Ranges *ranges;
    ChildOptions options;
    Progress progress;
} Subject;

static GStrv command_for(const Subject *subject, const int *config)
{
    GStrv command = g_new0(char *, subject->ranges->space->count + 2);
    command[0] = g_strdup(subject->program);
    for (int i = 0; i < subject->ranges->space->count; i++)
        command[i + 1] = g_strdup_printf("%d", config[i]);
    return command;
}

static bool find_cost(char *output, double *cost)
{
    for (;;) {
        char *newline = strrchr(output, '\n'), *end;
        char *line = g_strstrip(newline ? newline + 1 : output);
        *cost = g_ascii_strtod(line, &end);
        if (*line && !*end)
            return true;
        if (!newline)
            return false;
        *newline = '\0';
    }
}

static bool run_program(const int *config, double time_limit, double *cost, void *data, GError **error)
{
    const Subject *subject = data;
    g_auto(GStrv) command = command_for(subject, config);
    g_auto(ChildResult) result = {0};
    if (!child_run((const char *const *)command, &subject->options, time_limit, &result, error))
        return false;
    if (find_cost(result.output, cost))
        return true;
    g_set_error(error, CHILD_ERROR, CHILD_ERROR_FAILED, "%s printed no line that is only a number", subject->program);
    return false;
}

static bool measure(const int *config, double time_limit, double best_cost G_GNUC_UNUSED, double *cost, void *data,
                    GError **error)
{
    return run_program(config, time_limit, cost, data, error);
}

static void show_progress(const SearchProgress *state, void *data)
{
    Subject *subject = data;
    char cost[G_ASCII_DTOSTR_BUF_SIZE];
    progress_show(&subject->progress, state,
                  state->best ? g_ascii_formatd(cost, sizeof cost, "%g", state->best_cost) : NULL);
}

static void print_outcome(const Subject *subject, const SearchOutcome *outcome)
{
    g_auto(GStrv) command = command_for(subject, outcome->winner);
    g_autofree char *values = g_strjoinv(" ", command + 1);
    char cost[G_ASCII_DTOSTR_BUF_SIZE];
    if (outcome->first_failure)
        fprintf(stderr, "patus: note: the first failed trial: %s\n", outcome->first_failure);
    printf("best: %s\ncost: %s\ntrials: %d (%d failed)%s\n", values,
           g_ascii_formatd(cost, sizeof cost, "%.12g", outcome->cost), outcome->trials, outcome->failed_trials,
           outcome->interrupted ? ", interrupted" : "");
}

/* A bare name is looked for in the current folder first, and otherwise left to PATH. */
static char *locate_program(const char *name, GError **error)
{
    bool here = !strchr(name, '/') && g_file_test(name, G_FILE_TEST_IS_REGULAR) && access(name, X_OK) == 0;
    g_autofree char *program = g_strconcat(here ? "./" : "", name, NULL);
    g_autofree char *found = g_find_program_in_path(program);
    if (found)
        return g_steal_pointer(&program);
    g_set_error(error, CHILD_ERROR, CHILD_ERROR_START, "cannot run %s: %s", name,
                g_file_test(name, G_FILE_TEST_EXISTS) ? "it is not an executable file" : g_strerror(ENOENT));
    return NULL;
}

static bool write_defines(const Subject *subject, const int *config, GError **error)
{
    g_autofree char *defines = ranges_defines(subject->ranges, config);
    g_autofree char *folder = g_path_get_dirname(subject->program);
    g_autofree char *path = g_build_filename(folder, "tuned_params.h", NULL);
    return !*defines || g_file_set_contents(path, defines, -1, error);
}

/* With a number of trials for a budget, each run of the program counts, so there is no re-timing. */
static bool tune(const char *name, const Ranges *ranges, SearchSettings settings, GError **error)
{
    g_autofree char *program = locate_program(name, error);
    if (!program)
        return false;
    if (settings.budget.seconds == 0 && settings.budget.trials == 0)
        settings.budget = default_budget(ranges->space, settings.method);
    settings.stop = catch_interrupts();
    Subject subject = {.program = program, .ranges = ranges, .options.stop = settings.stop};
    SearchCallbacks callbacks = {
        .measure = measure,
        .measure_final = settings.budget.seconds > 0 ? run_program : NULL,
        .progress = show_progress,
        .data = &subject,
    };
    g_auto(SearchOutcome) outcome = {0};
    bool found = search_run(ranges->space, &settings, &callbacks, &outcome, error);
    progress_finish(&subject.progress);
    if (found)
        print_outcome(&subject, &outcome);
    return found && write_defines(&subject, outcome.winner, error);
}

static bool read_timeout(const char *text, SearchSettings *settings, Diagnostics *diag)
{
    Budget limit = {0};
    if (text && (!budget_parse(text, &limit, NULL) || limit.seconds == 0))
        return report_error(diag, NOWHERE, "bad timeout '%s': give a time, such as 30s", text);
    settings->trial_seconds = limit.seconds;
    return true;
}

static int autotune(const Options *options, Diagnostics *diag)
{
    SearchSettings settings;
    if (!read_search_settings(options, NULL, &settings, diag) || !read_timeout(options->timeout, &settings, diag))
        return EXIT_USAGE;
    APPEND(options->files, NULL);
    const char *const *words = (const char *const *)options->files->pdata;
    GError *error = NULL;
    g_autoptr(Ranges) ranges = ranges_parse(words + 1, &error);
    if (ranges && tune(words[0], ranges, settings, &error))
        return EXIT_SUCCESS;
    report_gerror(diag, error);
    return ranges ? EXIT_FAILURE : EXIT_USAGE;
}

int command_autotune(int argc, char **argv)
{
    return with_options(FOR_AUTOTUNE, argc, argv, autotune);
}
