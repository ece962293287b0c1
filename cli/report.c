/* patus report */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "tuner/report/page.h"

#include <stdio.h>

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

static bool report_on(const char *folder, double seconds, Diagnostics *diag)
{
    const History *history = history_read(folder, diag);
    if (!history)
        return false;
    GError *error = NULL;
    g_autofree char *made = g_dir_make_tmp("patus-XXXXXX", &error);
    if (!made)
        return report_gerror(diag, error);
    g_autofree char *scratch = g_canonicalize_filename(made, NULL); /* the children run in another folder */
    bool written = write_report(history, seconds, scratch, diag);
    remove_folder(scratch);
    return written;
}

static int report(const Options *options, Diagnostics *diag)
{
    SearchSettings settings;
    if (!read_search_settings(options, "45s", &settings, diag) ||
        !(settings.budget.seconds || report_error(diag, NOWHERE, "--budget takes a time here, such as 45s or 5m")))
        return EXIT_USAGE;
    const double seconds = options->no_measure ? 0 : settings.budget.seconds;
    return report_on(AT(options->files, 0), seconds, diag) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_report(int argc, char **argv)
{
    return with_options(FOR_REPORT, argc, argv, report);
}
