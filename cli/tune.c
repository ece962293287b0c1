/* patus tune */
#include "cli/choose_layout.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/ranks.h"
#include "cli/summary.h"
#include "codegen/blocks.h"
#include "tuner/layouts.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double SHARE_FOR_LAYOUTS = 0.5;

typedef struct {
    KernelTrials trials; /* first, since the callbacks' data is both */
    Job *job;
    SearchSettings settings;
    Progress progress;
    double deadline; /* of the whole budget, of which the search may have only a part */
} Tuning;

static double rate(const Job *job, double seconds_per_step)
{
    return 1e-9 * job_points(job) / seconds_per_step;
}

static void show_progress(const SearchProgress *state, void *data)
{
    Tuning *tuning = data;
    g_autofree char *best = state->best ? g_strdup_printf("%.4g GPoints/s", rate(tuning->job, state->best_cost)) : NULL;
    progress_show(&tuning->progress, state, best);
}

static double time_left(const SearchSettings *settings)
{
    return settings->budget.seconds ? settings->start_time + settings->budget.seconds - clock_now() : INFINITY;
}

static Journal *open_journal(const Job *job)
{
    Arena *arena = job->arena;
    const char *fingerprints[] = {"stencil",  fingerprint(arena, job->stencil->text),
                                  "strategy", fingerprint(arena, job->kernel->strategy->text),
                                  "machine",  job->machine.fingerprint,
                                  "arch",     job->kernel->target->name,
                                  "sizes",    members_text(arena, json_object_get(describe_job(job), "sizes")),
                                  "steps",    arena_printf(arena, "%ld", job->problem.steps),
                                  "threads",  arena_printf(arena, "%d", job->problem.threads),
                                  "unroll",   blocks_text(arena, job->kernel->blocks),
                                  NULL,       NULL,
                                  NULL,       NULL,
                                  NULL,       NULL,
                                  NULL};
    const char **more = fingerprints + g_strv_length((char **)fingerprints);
    if (job->kernel->mapping) {
        *more++ = "device";
        *more++ = job->problem.gpu.name;
    }
    if (job->problem.ranks) {
        *more++ = "ranks";
        *more++ = arena_printf(arena, "%d", job->problem.ranks);
    }
    if (kernel_interleaves(job->kernel)) {
        *more++ = "layout";
        *more = describe_layout(arena, job->kernel->layout);
    }
    GError *error = NULL;
    Journal *journal = journal_open(job_folder(job), fingerprints, job->options->resume, &error);
    if (!journal)
        report_gerror(job->diag, error);
    return journal;
}

static bool start_harness(Tuning *tuning)
{
    tuning->trials = (KernelTrials){&tuning->job->problem,
                                    serve_job(tuning->job, true, time_left(&tuning->settings), tuning->settings.stop)};
    return tuning->trials.server;
}

/* A GPU's space and journal depend on the device, which only the harness can ask. */
static bool begin(Tuning *tuning)
{
    Job *job = tuning->job;
    GError *error = NULL;
    if (!job->kernel->mapping)
        return (tuning->settings.journal = open_journal(job)) && start_harness(tuning);
    return start_harness(tuning) &&
           (ask_device(&tuning->trials, &job->problem.gpu, time_left(&tuning->settings), &error) ||
            report_gerror(job->diag, error)) &&
           (job->space = problem_space(&job->problem, job->diag)) && (tuning->settings.journal = open_journal(job));
}

static bool search(Tuning *tuning, SearchOutcome *outcome)
{
    SearchCallbacks callbacks = kernel_callbacks(&tuning->trials);
    callbacks.progress = show_progress;
    GError *error = NULL;
    bool found = search_run(tuning->job->space, &tuning->settings, &callbacks, outcome, &error);
    progress_finish(&tuning->progress);
    return found || report_gerror(tuning->job->diag, error);
}

static void copy_values(GArray *values, const json_t *object)
{
    for (void *at = json_object_iter((json_t *)object); at; at = json_object_iter_next((json_t *)object, at))
        record_add_value(values, json_object_iter_key(at), json_integer_value(json_object_iter_value(at)));
}

static bool write_record(const Job *job, const json_t *summary)
{
    g_autoptr(Record) record = record_new();
    record->stencil_fingerprint = g_strdup(fingerprint(job->arena, job->stencil->text));
    record->strategy_fingerprint = g_strdup(fingerprint(job->arena, job->kernel->strategy->text));
    record->machine_fingerprint = g_strdup(job->machine.fingerprint);
    record->stencil = g_strdup(job->stencil->name);
    record->arch = g_strdup(job->kernel->target->name);
    record->strategy = g_strdup(job->kernel->strategy->name);
    record->register_block = g_strdup(string_at(summary, "register_block"));
    record->device = g_strdup(job->problem.gpu.name);
    record->layout = g_strdup(kernel_interleaves(job->kernel) ? string_at(summary, "layout") : "");
    record->threads = job->problem.threads;
    copy_values(record->sizes, json_object_get(summary, "sizes"));
    copy_values(record->config, json_object_get(summary, "config"));
    record->gpoints_per_s = number_at(summary, "gpoints_per_s");
    record->gflops = number_at(summary, "gflops");
    record->default_gpoints_per_s = number_at(summary, "default_gpoints_per_s");
    GError *error = NULL;
    return record_write(record, arena_printf(job->arena, "%s/" RECORD_FILE, job_folder(job)), &error) ||
           report_gerror(job->diag, error);
}

static const GPtrArray *folder_files(const Job *job)
{
    return generate_files(&(GPtrArray){(void **)&job->kernel, 1}, &job->output);
}

static bool deliver(Tuning *tuning, const SearchOutcome *outcome)
{
    Job *job = tuning->job;
    memcpy(job->kernel->config, outcome->winner, sizeof job->kernel->config);
    job->problem.threads = config_threads(&job->problem, outcome->winner);
    if (job->problem.ranks) {
        adopt_cuts(job);
        job_lay_out(job, 0);
    }
    json_auto_t *speeds = json_object();
    end_trials(&tuning->trials);
    const double gain =
        chooses_layout(job->options) ? choose_layout(job, tuning->deadline, tuning->settings.stop, speeds) : 1;
    json_t *summary = describe_job(job);
    add_timing(summary, job, job->problem.steps, outcome->cost / gain * (double)job->problem.steps);
    if (chooses_layout(job->options))
        json_object_set(summary, "layouts", speeds);
    json_object_update_new(summary, json_pack("{ss s{} ss si si so sf sf}", "validation", "ok", "results", "method",
                                              tuning->settings.method->name, "trials", outcome->trials, "failed_trials",
                                              outcome->failed_trials, "default_gpoints_per_s",
                                              json_number(rate(job, outcome->start_cost)), "tuning_seconds",
                                              clock_now() - tuning->settings.start_time, "kernel_seconds",
                                              tuning->trials.kernel_seconds));
    if (outcome->failed_trials)
        report_warning(job->diag, NOWHERE, "%d trials failed; the first: %s", outcome->failed_trials,
                       outcome->first_failure);
    if (!write_folder(job_folder(job), folder_files(job), job->diag) || !write_record(job, summary))
        return false;
    if (job->options->json) {
        print_json(summary);
        return true;
    }
    print_summary(job->arena, summary);
    printf("search      %s, %d trials in %.1f s%s; untuned, %.4g GPoints/s\n", tuning->settings.method->name,
           outcome->trials, outcome->seconds, outcome->interrupted ? " (interrupted)" : "",
           number_at(summary, "default_gpoints_per_s"));
    const char *layout;
    const json_t *speed;
    json_object_foreach (speeds, layout, speed)
        printf("tried       %s: %.2f times the speed of separate arrays\n", layout, json_number_value(speed));
    if (job->problem.siblings)
        printf("threads     OMP_NUM_THREADS=%d was fastest\n", job->problem.threads);
    printf("kernel in   %s/%s\n", job_folder(job), job->output.kernel_file);
    return true;
}

static int tune(const Options *options, Diagnostics *diag)
{
    Job job;
    Tuning tuning = {.job = &job};
    if (!read_search_settings(options, "60s", &tuning.settings, diag))
        return EXIT_USAGE;
    if (!job_open(&job, options, NULL, diag) || !job_settle(&job, true))
        return job_failure(&job);
    if (chooses_layout(options))
        job.kernel->layout = layout_new(job.arena, arena_list(job.arena), job.kernel->mapping);
    if (!check_folder(job_folder(&job), folder_files(&job), diag))
        return EXIT_FAILURE;
    if (job_points(&job) * (double)job.problem.steps == 0)
        return !report_error(diag, NOWHERE, "there is nothing to tune: the domain is empty, or there are no steps");
    tuning.deadline = clock_now() + time_left(&tuning.settings);
    if (chooses_layout(options) && candidate_layouts(job.kernel)->len)
        tuning.settings.budget.seconds *= 1 - SHARE_FOR_LAYOUTS;
    tuning.settings.stop = catch_interrupts();
    g_auto(SearchOutcome) outcome = {0};
    bool done = begin(&tuning) && search(&tuning, &outcome) && deliver(&tuning, &outcome);
    end_trials(&tuning.trials);
    GError *error = NULL;
    return (journal_close(tuning.settings.journal, &error) || report_gerror(diag, error)) && done ? EXIT_SUCCESS
                                                                                                  : EXIT_FAILURE;
}

int command_tune(int argc, char **argv)
{
    return with_options(FOR_TUNE, argc, argv, tune);
}
