/* patus autotune: tunes the integer arguments of any program that prints a cost. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/progress.h"
#include "dsl/suggest.h"
#include "tuner/child.h"
#include "tuner/ranges.h"

enum { STATUS_FAILED = 1, STATUS_USAGE = 2, DEFAULT_TRIALS = 200 };

static const char HELP[] =
    "usage: patus autotune PROGRAM RANGE... [CCONSTRAINT...] [-mMETHOD] [OPTION...]\n"
    "\n"
    "Runs PROGRAM with one value from each RANGE, and finds the values with the lowest cost.\n"
    "The cost is the last line of its output that is only a number; a non-zero exit fails the trial.\n"
    "\n"
    "  RANGE             N, a,b,c or start:[[*]step:]end; $0 is the first parameter\n"
    "  RANGE!            search the other parameters for each of these values\n"
    "  @NAME=RANGE       write the best value to tuned_params.h, beside PROGRAM\n"
    "  CCONSTRAINT       a condition such as 'C$2<=$1'; here $1 is the first parameter\n"
    "  -mMETHOD          auto (default), nelder-mead, subplex, direct, genetic, hooke-jeeves,\n"
    "                    greedy, gce, random or exhaustive; also --method\n"
    "  --budget BUDGET   a time (60s, 10m) or a number of trials; by default 200 trials\n"
    "  --timeout TIME    when a run counts as hung; by default ten times the first good run\n"
    "  --seed N          for the methods that draw random numbers\n";

typedef struct {
    GPtrArray *words; /* the program, then its ranges and constraints */
    SearchSettings settings;
    bool help;
} Request;

/* Fails with a usage error that names the nearest candidate, or all of them. */
static bool refuse_unknown(const char *what, const char *word, const char *const *candidates, GError **error)
{
    const char *nearest = suggest_nearest(word, candidates);
    g_autofree char *all = g_strjoinv(", ", (char **)candidates);
    g_autofree char *hint = nearest ? g_strdup_printf("did you mean '%s'?", nearest) : g_strconcat("try ", all, NULL);
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION, "unknown %s '%s'; %s", what, word, hint);
    return false;
}

static bool set_method(SearchSettings *settings, const char *text, GError **error)
{
    g_autofree const char **names = method_names();
    settings->method = method_find(text);
    return settings->method || refuse_unknown("method", text, names, error);
}

static bool set_budget(SearchSettings *settings, const char *text, GError **error)
{
    return budget_parse(text, &settings->budget, error);
}

static bool set_timeout(SearchSettings *settings, const char *text, GError **error)
{
    Budget limit = {0};
    if (!budget_parse(text, &limit, NULL) || limit.seconds == 0)
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "bad timeout '%s': give a time, such as 30s",
                    text);
    settings->trial_seconds = limit.seconds;
    return limit.seconds > 0;
}

static bool set_seed(SearchSettings *settings, const char *text, GError **error)
{
    guint64 seed = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, &seed, error)) {
        g_prefix_error(error, "bad seed: ");
        return false;
    }
    settings->seed = (guint32)seed;
    return true;
}

static const struct {
    const char *name;
    bool (*set)(SearchSettings *settings, const char *text, GError **error);
} OPTIONS[] = {{"--method", set_method}, {"--budget", set_budget}, {"--timeout", set_timeout}, {"--seed", set_seed}};

/* Reads "--name=value" or "--name value", and leaves `word` on the last word that it used. */
static bool parse_option(SearchSettings *settings, char ***word, GError **error)
{
    g_autofree char *name = g_strndup(**word, strcspn(**word, "="));
    const char *names[G_N_ELEMENTS(OPTIONS) + 2] = {"--help"}, *rest = **word + strlen(name);
    for (size_t i = 0; i < G_N_ELEMENTS(OPTIONS); i++) {
        names[i + 1] = OPTIONS[i].name;
        if (!g_str_equal(name, OPTIONS[i].name))
            continue;
        if (*rest || (*word)[1])
            return OPTIONS[i].set(settings, *rest ? rest + 1 : *++*word, error);
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s needs a value", name);
        return false;
    }
    return refuse_unknown("option", name, names, error);
}

/* GLib's option parser would take "-mgreedy" and the range "-4:4" for bundles of short options. */
static bool parse_arguments(Request *request, char **argv, GError **error)
{
    bool good = true;
    for (char **word = argv + 1; good && *word; word++) {
        if (g_str_equal(*word, "--help") || g_str_equal(*word, "-h"))
            request->help = true;
        else if (g_str_has_prefix(*word, "-m"))
            good = set_method(&request->settings, *word + 2, error);
        else if (g_str_has_prefix(*word, "--"))
            good = parse_option(&request->settings, &word, error);
        else
            g_ptr_array_add(request->words, *word);
    }
    if (good && !request->help && request->words->len < 2) {
        g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                            "autotune needs a program and a range; see 'patus autotune --help'");
        return false;
    }
    g_ptr_array_add(request->words, NULL);
    return good;
}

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

static int report(const GError *error, int status)
{
    fprintf(stderr, "patus: error: %s\n", error->message);
    return status;
}

int command_autotune(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    Request request = {.words = words, .settings.start_time = clock_now()};
    if (!parse_arguments(&request, argv, &error))
        return report(error, STATUS_USAGE);
    if (request.help) {
        fputs(HELP, stdout);
        return 0;
    }
    g_autoptr(Ranges) ranges = ranges_parse((const char *const *)words->pdata + 1, &error);
    if (!ranges)
        return report(error, STATUS_USAGE);
    return tune(words->pdata[0], ranges, request.settings, &error) ? 0 : report(error, STATUS_FAILED);
}
