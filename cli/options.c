#include "cli/options.h"

#include "cli/help.h"
#include "cli/original_flags.h"
#include "dsl/suggest.h"
#include "runtime/mpi/patus_choice.h"
#include "tuner/clock.h"

#include <stdio.h>
#include <string.h>

enum { FOR_BUILD = FOR_GENERATE | FOR_RUN | FOR_TUNE | FOR_EXPLAIN, FOR_ALL = FOR_BUILD | FOR_CHECK };

typedef struct {
    char *steps, *threads, *ranks, *seed, *latency, *bandwidth, *rate;
    OriginalFlags original;
} Texts;

static void add_entries(GArray *entries, Options *options, Texts *texts)
{
#define TEXT G_OPTION_ARG_FILENAME /* which takes bytes as they are, in any locale */
    const struct {
        int commands;
        GOptionEntry entry;
    } table[] = {
        {FOR_ALL,
         {"arch", 0, 0, TEXT, &options->arch,
          "cpu (the best here; default), scalar, generic, sse, avx, avx2, avx512, x86, neon, gpu (= cuda) or opencl",
          "ARCH"}},
        {FOR_ALL,
         {"strategy", 0, 0, TEXT, &options->strategy,
          "timetiled (default), simple, cacheblocked, cacheblocked2; on a GPU, streamed (default) or gpu; or a file",
          "NAME"}},
        {FOR_ALL, {"unroll", 0, 0, TEXT, &options->unroll, "register blocks, each n or x:y:z", "1,1:1:4"}},
        {FOR_ALL, {"stencil-name", 0, 0, TEXT, &options->stencil_name, "one of the file's stencils", "NAME"}},
        {FOR_ALL,
         {"include", 0, 0, TEXT, &options->include, "a C header with functions that the stencil calls", "FILE.h"}},
        {FOR_ALL,
         {"layout", 0, 0, TEXT, &options->layout, "which grids share their arrays; `tune` also takes auto", "FILE"}},
        {FOR_GENERATE | FOR_TUNE,
         {"outdir", 0, 0, TEXT, &options->outdir, "the output folder (default: out)", "FOLDER"}},
        {FOR_GENERATE | FOR_RUN | FOR_EXPLAIN,
         {"tuning", 0, 0, TEXT, &options->tuning, "use a tuning record", "tuning.json"}},
        {FOR_GENERATE,
         {"embedded", 0, 0, G_OPTION_ARG_NONE, &options->embedded, "take the stencils from a C file's pragmas", NULL}},
        {FOR_BUILD, {"steps", 0, 0, TEXT, &texts->steps, "in place of the stencil's step count", "N"}},
        {FOR_BUILD,
         {"threads", 0, 0, TEXT, &texts->threads, "default: OMP_NUM_THREADS, or the cores that this job may use", "N"}},
        {FOR_GENERATE | FOR_TUNE,
         {"mpi", 0, 0, G_OPTION_ARG_NONE, &options->mpi, "add the distributed interface", NULL}},
        {FOR_BUILD,
         {"ranks", 0, 0, TEXT, &texts->ranks, "MPI ranks, which `run` and `tune` start with $MPIEXEC or mpiexec", "N"}},
        {FOR_EXPLAIN, {"latency", 0, 0, TEXT, &texts->latency, "between two ranks (default: 2)", "MICROSECONDS"}},
        {FOR_EXPLAIN, {"bandwidth", 0, 0, TEXT, &texts->bandwidth, "of a rank's link (default: 12.5)", "GB/S"}},
        {FOR_EXPLAIN,
         {"rate", 0, 0, TEXT, &texts->rate, "of one rank alone (default: the predicted limit)", "GPOINTS/S"}},
        {FOR_RUN,
         {"in", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->inputs,
          "fill all levels of a grid; G:-1=FILE.npy fills one", "G=FILE.npy"}},
        {FOR_RUN,
         {"out", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->outputs, "write a grid's newest level", "G=FILE.npy"}},
        {FOR_RUN, {"no-validate", 0, 0, G_OPTION_ARG_NONE, &options->no_validate, "skip the checks", NULL}},
        {FOR_TUNE,
         {"budget", 0, 0, TEXT, &options->budget, "wall time, or a number of trials (default: 60s)", "60s|10m|200"}},
        {FOR_AUTOTUNE,
         {"budget", 0, 0, TEXT, &options->budget, "wall time, or a number of trials (default: 200)", "60s|10m|200"}},
        {FOR_REPORT, {"budget", 0, 0, TEXT, &options->budget, "wall time for measurements (default: 45s)", "45s|5m"}},
        {FOR_REPORT,
         {"no-measure", 0, 0, G_OPTION_ARG_NONE, &options->no_measure, "use only the stored measurements", NULL}},
        {FOR_AUTOTUNE,
         {"timeout", 0, 0, TEXT, &options->timeout, "when a run counts as hung (default: ten times the first good run)",
          "TIME"}},
        {FOR_TUNE | FOR_AUTOTUNE,
         {"method", 0, 0, TEXT, &options->method,
          "auto (default), nelder-mead, subplex, direct, genetic, hooke-jeeves, greedy, gce, random or exhaustive",
          "NAME"}},
        {FOR_TUNE | FOR_AUTOTUNE, {"seed", 0, 0, TEXT, &texts->seed, "for the methods that draw random numbers", "N"}},
        {FOR_TUNE, {"resume", 0, 0, G_OPTION_ARG_NONE, &options->resume, "go on from the folder's journal", NULL}},
        {FOR_RUN | FOR_TUNE | FOR_EXPLAIN,
         {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "print one JSON object", NULL}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (table[i].commands & options->command)
            g_array_append_val(entries, table[i].entry);
    if (options->command & (FOR_GENERATE | FOR_TUNE))
        add_original_entries(entries, &texts->original);
    g_array_append_val(entries, ((GOptionEntry){"help", 'h', 0, G_OPTION_ARG_NONE, &options->help, "show the help"}));
}

GPtrArray *listed_options(Arena *arena, Command command)
{
    g_autoptr(GArray) entries = g_array_new(true, true, sizeof(GOptionEntry));
    add_entries(entries, COPY(arena, (&(Options){command})), NEW(arena, Texts));
    GPtrArray *listed = arena_list(arena);
    for (const GOptionEntry *entry = (GOptionEntry *)entries->data; entry->long_name; entry++)
        if (!(entry->flags & G_OPTION_FLAG_HIDDEN))
            APPEND(listed, COPY(arena, entry));
    return listed;
}

static void own_values(Arena *arena, const GArray *entries)
{
    for (guint i = 0; i < entries->len; i++) {
        const GOptionEntry *entry = &g_array_index(entries, GOptionEntry, i);
        if (entry->arg != G_OPTION_ARG_NONE)
            arena_own(arena, *(void **)entry->arg_data, entry->arg == TEXT ? g_free : (GDestroyNotify)g_strfreev);
    }
}

static bool sort_word(Options *options, const char *word, const GArray *entries, Diagnostics *diag)
{
    size_t name = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_[],-");
    bool assigns = word[name] == '=' && (options->files->len || !g_file_test(word, G_FILE_TEST_EXISTS));
    bool operand = *word != '-' || (options->command == FOR_AUTOTUNE && word[1] != '-'); /* a range, as in -4:4 */
    if (operand)
        APPEND(assigns && options->command & FOR_BUILD ? options->assignments : options->files, word);
    if (operand || strcmp(word, "--") == 0)
        return true;
    GPtrArray *names = arena_list(diag->arena);
    for (guint i = 0; i < entries->len; i++)
        APPEND(names, arena_printf(diag->arena, "--%s", g_array_index(entries, GOptionEntry, i).long_name));
    const char *option = arena_printf(diag->arena, "%.*s", (int)name, word),
               *hint = suggest_hint(diag->arena, option, names);
    return report_error(diag, NOWHERE, "unknown option '%s'%s", option, *hint ? hint : "; --help lists them");
}

static bool parse_count(const char *option, const char *text, long least, long most, long *value, Diagnostics *diag)
{
    gint64 parsed = -1;
    bool sound = !text || g_ascii_string_to_signed(text, 10, least, most, &parsed, NULL);
    *value = parsed;
    return sound || report_error(diag, NOWHERE, "--%s takes a whole number from %ld to %ld, not '%s'", option, least,
                                 most, text);
}

static bool parse_measure(const char *option, const char *text, double least, const Options *options, double *value,
                          Diagnostics *diag)
{
    char *end = NULL;
    *value = text ? g_ascii_strtod(text, &end) : -1;
    if (text && options->ranks < 1)
        return report_error(diag, NOWHERE, "--%s goes with --ranks", option);
    return !text || (end != text && !*end && *value >= least && *value <= 1e9) ||
           report_error(diag, NOWHERE, "--%s takes a number from %g to 1e9, not '%s'", option, least, text);
}

static bool parse_ranks(Options *options, const Texts *texts, Diagnostics *diag)
{
    if (!parse_count("ranks", texts->ranks, 1, PATUS_MOST_RANKS, &options->ranks, diag))
        return false;
    options->mpi |= options->ranks > 0;
    options->ranks = options->mpi && options->command == FOR_TUNE ? MAX(options->ranks, 1) : options->ranks;
    if (options->mpi && (options->embedded || chooses_layout(options)))
        return report_error(diag, NOWHERE, "MPI does not go with %s",
                            options->embedded ? "embedded stencils" : "--layout=auto; name a layout file");
    return parse_measure("latency", texts->latency, 0, options, &options->latency, diag) &&
           parse_measure("bandwidth", texts->bandwidth, 1e-9, options, &options->bandwidth, diag) &&
           parse_measure("rate", texts->rate, 1e-9, options, &options->rate, diag);
}

static bool find_target(Options *options, Diagnostics *diag)
{
    options->target = target_named(options->arch ? options->arch : "cpu");
    if (options->target)
        return true;
    GPtrArray *names = arena_list(diag->arena);
    GString *all = g_string_append(arena_string(diag->arena), "cpu, gpu");
    APPEND(names, "cpu");
    APPEND(names, "gpu");
    for (const Target *target = targets; target->name; target++) {
        APPEND(names, target->name);
        g_string_append_printf(all, ", %s", target->name);
    }
    return report_error(diag, NOWHERE, "unknown architecture '%s': there are %s%s", options->arch, all->str,
                        suggest_hint(diag->arena, options->arch, names));
}

/* The name of --kernel-file may have either extension, or none. */
static bool name_kernel_file(Options *options, Arena *arena)
{
    const char *name = options->output.kernel_file, *extension = target_language(options->target)->extension;
    const int stem = (int)strlen(name) -
                     (g_str_has_suffix(name, extension) ? (int)strlen(extension) : 2 * g_str_has_suffix(name, ".c"));
    options->output.kernel_file = arena_printf(arena, "%.*s%s", stem, name, extension);
    options->output.for_any_cpu = !options->arch || strcmp(options->arch, "cpu") == 0;
    return true;
}

bool chooses_layout(const Options *options)
{
    return g_strcmp0(options->layout, "auto") == 0;
}

bool read_search_settings(const Options *options, const char *otherwise, SearchSettings *settings, Diagnostics *diag)
{
    GError *error = NULL;
    const char *budget = options->budget ? options->budget : otherwise;
    *settings = (SearchSettings){method_find(options->method ? options->method : "auto"), .start_time = clock_now(),
                                 .seed = options->seed < 0 ? 0 : (guint32)options->seed};
    if (budget && !budget_parse(budget, &settings->budget, &error))
        return report_gerror(diag, error);
    if (settings->method)
        return true;
    g_autofree const char **names = method_names();
    g_autofree char *all = g_strjoinv(" ", (char **)names);
    return report_error(diag, NOWHERE, "unknown method '%s': there are %s%s", options->method, all,
                        suggest_hint_among(diag->arena, options->method, all));
}

static bool check_operands(const Options *options, Diagnostics *diag)
{
    if (options->command == FOR_AUTOTUNE)
        return options->files->len > 1 ||
               report_error(diag, NOWHERE, "autotune needs a program and a range; see 'patus autotune --help'");
    if (options->command == FOR_REPORT)
        return options->files->len == 1 ||
               report_error(diag, NOWHERE, "name one output folder, as in 'patus report out'");
    if (!options->files->len)
        return report_error(diag, NOWHERE, "no file given; the operands are %s", command_operands(options->command));
    if (options->files->len > 1 && options->command != FOR_CHECK)
        return report_error(diag, NOWHERE, "'%s' is not NAME=VALUE, and there is a file already",
                            (char *)AT(options->files, 1));
    if (options->layout && options->embedded)
        return report_error(diag, NOWHERE,
                            "--layout does not go with embedded stencils, whose arrays are the caller's own variables");
    if (chooses_layout(options) && options->command != FOR_TUNE)
        return report_error(diag, NOWHERE,
                            "only `patus tune` takes --layout=auto; it writes the winner to " LAYOUT_FILE);
    return !options->outdir || *options->outdir || report_error(diag, NOWHERE, "--outdir needs a name");
}

static bool parse_options(Options *options, Command command, int argc, char **argv, Diagnostics *diag)
{
    Arena *arena = diag->arena;
    *options =
        (Options){command, arena_list(arena), arena_list(arena), .fortran = -1,
                  .output = {.kernel_file = "kernel.c", .benchmark = true, .validation = true, .initialization = true}};
    options->output.program = arena_own(arena, g_file_read_link("/proc/self/exe", NULL), g_free);
    Texts texts = {0};
    g_autoptr(GArray) entries = g_array_new(true, true, sizeof(GOptionEntry));
    add_entries(entries, options, &texts);

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_set_ignore_unknown_options(context, true);
    g_option_context_add_main_entries(context, &g_array_index(entries, GOptionEntry, 0), NULL);
    char **words = arena_copy(arena, argv, (argc + 1) * sizeof *argv);
    for (int i = 1; i < argc; i++)
        words[i] = command == FOR_AUTOTUNE && g_str_has_prefix(words[i], "-m")
                       ? arena_printf(arena, "--method=%s", words[i] + 2)
                       : complete_original_flag(arena, words[i]);
    GError *error = NULL;
    if (!g_option_context_parse(context, &argc, &words, &error))
        return report_gerror(diag, error);
    own_values(arena, entries);
    if (options->help)
        return true;
    options->embedded |= strcmp(*argv, "codegen-x") == 0;
    for (int i = 1; i < argc; i++)
        if (!sort_word(options, words[i], entries, diag))
            return false;
    return apply_original_flags(&texts.original, options, diag) && check_operands(options, diag) &&
           find_target(options, diag) && name_kernel_file(options, arena) &&
           parse_count("steps", texts.steps, 0, G_MAXINT, &options->steps, diag) &&
           parse_count("threads", texts.threads, 1, PATUS_MAX_THREADS, &options->threads, diag) &&
           parse_count("seed", texts.seed, 0, G_MAXUINT32, &options->seed, diag) && parse_ranks(options, &texts, diag);
}

int with_options(Command command, int argc, char **argv, int (*body)(const Options *, Diagnostics *))
{
    g_autoptr(Arena) arena = arena_new();
    Diagnostics *diag = diagnostics_new(arena);
    Options options;
    int status = parse_options(&options, command, argc, argv, diag) ? EXIT_SUCCESS : EXIT_USAGE;
    if (status == EXIT_SUCCESS && options.help)
        print_help(command);
    else if (status == EXIT_SUCCESS)
        status = body(&options, diag);
    fputs(diag->text->str, stderr);
    if (diag->errors > MAX_DIAGNOSTICS && g_hash_table_size(diag->seen) >= MAX_DIAGNOSTICS)
        fprintf(stderr, "patus: only the first %d errors are shown\n", MAX_DIAGNOSTICS);
    return status;
}
