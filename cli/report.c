/* patus report */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "dsl/suggest.h"
#include "tuner/report/page.h"

#include <stdio.h>

typedef struct {
    const char *folder;
    double seconds; /* for measuring */
} ReportRequest;

static bool read_request(ReportRequest *request, int argc, char **argv, Diagnostics *diag)
{
    g_autofree char *budget_text = NULL;
    gboolean no_measure = false;
    const GOptionEntry entries[] = {
        {"budget", 0, 0, G_OPTION_ARG_FILENAME, &budget_text, "wall time for measurements (default: 45s)", "45s|5m"},
        {"no-measure", 0, 0, G_OPTION_ARG_NONE, &no_measure, "use only the measurements that are stored", NULL},
        {0},
    };
    g_set_prgname("patus report");
    g_autoptr(GOptionContext) context = g_option_context_new("FOLDER");
    g_option_context_set_summary(
        context, "Writes FOLDER/" REPORT_FILE ", a page that shows why the tuned kernel won. It needs gnuplot.\n"
                 "On the machine that tuned, it first times the winner and plainer kernels.\n\n"
                 "  patus tune stencils/wave13.stc nx=512 ny=512 nz=512 --outdir wave\n"
                 "  patus report wave");
    g_option_context_set_ignore_unknown_options(context, true);
    g_option_context_add_main_entries(context, entries, NULL);
    GError *error = NULL;
    Budget budget;
    if (!g_option_context_parse(context, &argc, &argv, &error) ||
        !budget_parse(budget_text ? budget_text : "45s", &budget, &error))
        return report_gerror(diag, error);
    if (!budget.seconds)
        return report_error(diag, NOWHERE, "--budget takes a time here, such as 45s or 5m");
    for (int i = 1; i < argc; i++)
        if (*argv[i] == '-')
            return report_error(diag, NOWHERE, "unknown option '%s'%s", argv[i],
                                suggest_hint_among(diag->arena, argv[i], "--budget --no-measure --help"));
    *request = (ReportRequest){argv[argc - 1], no_measure ? 0 : budget.seconds};
    return argc == 2 || report_error(diag, NOWHERE, "name one output folder, as in 'patus report out'");
}

static void announce(const char *name)
{
    fprintf(stderr, "measuring: %s\n", name);
}

static bool write_report(const History *history, double seconds, const char *scratch, Diagnostics *diag)
{
    const char *self = arena_own(diag->arena, g_file_read_link("/proc/self/exe", NULL), g_free);
    const MeasureSettings settings = {self ? self : "patus", scratch, seconds, catch_interrupts(), announce};
    if (!history->record)
        report_warning(diag, NOWHERE, "%s, so the page shows only the trials; 'patus tune --resume' finishes a search",
                       history->why_no_record);
    const Measurements *measurements = history->record ? measure_winner(history, &settings, diag) : NULL;
    /* A compute node may lack gnuplot, so that comes second: the page can then be drawn elsewhere. */
    if (!arena_own(diag->arena, g_find_program_in_path("gnuplot"), g_free))
        return report_error(diag, NOWHERE,
                            "gnuplot is not on the PATH; install it, or run 'patus report' on a machine that has it, "
                            "which will use the measurements taken here");
    const char *page = report_page(history, measurements, scratch, diag);
    if (!page)
        return false;
    g_autofree char *path = g_build_filename(history->folder, REPORT_FILE, NULL);
    GError *error = NULL;
    return g_file_set_contents(path, page, -1, &error) ? printf("Wrote %s.\n", path) : report_gerror(diag, error);
}

static bool report(const ReportRequest *request, Diagnostics *diag)
{
    const History *history = history_read(request->folder, diag);
    if (!history)
        return false;
    GError *error = NULL;
    g_autofree char *made = g_dir_make_tmp("patus-XXXXXX", &error);
    if (!made)
        return report_gerror(diag, error);
    g_autofree char *scratch = g_canonicalize_filename(made, NULL); /* the children run in another folder */
    bool written = write_report(history, request->seconds, scratch, diag);
    remove_folder(scratch);
    return written;
}

int command_report(int argc, char **argv)
{
    g_autoptr(Arena) arena = arena_new();
    Diagnostics *diag = diagnostics_new(arena);
    ReportRequest request = {0};
    int status = !read_request(&request, argc, argv, diag) ? EXIT_USAGE
                 : report(&request, diag)                  ? EXIT_SUCCESS
                                                           : EXIT_FAILURE;
    fputs(diag->text->str, stderr);
    return status;
}
