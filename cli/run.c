/* patus run */
#include "cli/arrays.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "dsl/ir/print.h"
#include "tuner/build.h"
#include "tuner/kernel_trials.h"

#include <math.h>
#include <string.h>

static bool has_input(const GPtrArray *inputs, const Field *field, int level)
{
    EACH (const ArrayFile, file, inputs)
        if (file->grid == field->grid && (!file->level || strtol(file->level, NULL, 10) == level))
            return true;
    return false;
}

/* Made-up values are fine for timing, but must never reach a file that someone takes for a result. */
static bool check_nothing_is_made_up(Job *job, const GPtrArray *inputs)
{
    const Stencil *stencil = job->stencil;
    EACH (const Argument, param, stencil->params)
        for (int i = 0; i < param->shape.count; i++)
            if (isnan(job->params[param->first + i]))
                return report_error(job->diag, param->where, "the param '%s' needs a value; add %s=VALUE", param->name,
                                    param->name);
    EACH (const Field, field, stencil->fields)
        for (int level = field->oldest;
             field->read && !field->initialised && level <= field->newest - field_rotates(field); level++)
            if (!has_input(inputs, field, level))
                return report_error(job->diag, field->grid->where,
                                    "the grid '%s' is read, but has no values; add --in %s=FILE.npy, or an 'initial'",
                                    field_text(stencil, field), field->grid->name);
    return true;
}

static const char *const *run_words(const Job *job, const char *program, const GPtrArray *inputs,
                                    const GPtrArray *outputs)
{
    Arena *arena = job->arena;
    GPtrArray *words = harness_words(job, program);
    if (!words)
        return NULL;
    APPEND(words, "--report");
    APPEND(words, job->options->no_validate ? "--no-validate"
                                            : arena_printf(arena, "--checked-steps=%ld",
                                                           steps_to_validate(&job->problem, job->kernel->config)));
    EACH (const ArrayFile, file, inputs)
        APPEND(words, arena_printf(arena, "--in=%d%s%s=%s", file->grid->index, file->level ? ":" : "",
                                   file->level ? file->level : "", file->path));
    EACH (const ArrayFile, file, outputs)
        APPEND(words, arena_printf(arena, "--out=%d=%s", file->grid->index, file->draft));
    APPEND(words, NULL);
    return (const char *const *)words->pdata;
}

/* The harness prints the seconds and the steps, and then a line for each result. A launcher may print a banner first.
 */
static void read_report(json_t *summary, const Job *job, const char *report)
{
    static const char mark[] = "report: ";
    const char *start = strstr(report, mark);
    char *rest;
    double seconds = g_ascii_strtod(start ? start + strlen(mark) : report, &rest);
    add_timing(summary, job, strtol(rest, &rest, 10), seconds);
    json_t *results = json_object();
    EACH (const Argument, result, job->stencil->results)
        if ((rest = rest ? strchr(rest, '=') : NULL))
            json_object_set_new(results, result->name, json_number(g_ascii_strtod(rest + 1, &rest)));
    json_object_set_new(summary, "results", results);
}

/* What the harness said was wrong, or NULL. A launcher adds lines of its own before and after that. */
static const char *harness_problem(const Job *job, char *errors)
{
    static const char mark[] = "bench: ";
    char *start = errors ? strstr(errors, mark) : NULL;
    if (!start || (start > errors && !(job->problem.ranks && start[-1] == '\n')))
        return NULL;
    if (job->problem.ranks)
        start[strcspn(start, "\n")] = 0;
    return g_strchomp(start + strlen(mark));
}

static bool execute(Job *job, const GPtrArray *inputs, const GPtrArray *outputs)
{
    const volatile sig_atomic_t *stop = catch_interrupts();
    const Kernel kernel = only_configured(job->kernel);
    const char *program = build_harness(&kernel, &job->output, false, job->machine.cores, INFINITY, stop, job->diag);
    const char *const *words = program ? run_words(job, program, inputs, outputs) : NULL;
    if (!words)
        return false;
    g_auto(ChildResult) result = {0};
    g_autoptr(GError) error = NULL;
    bool ran = child_run(words, &(ChildOptions){.environment = harness_environment(job), .stop = stop}, INFINITY,
                         &result, &error);
    bool invalid = result.output && strstr(result.output, "Validation failed.");
    if (!ran) {
        const char *problem = harness_problem(job, result.errors);
        report_error(job->diag, NOWHERE, "%s%s", invalid ? "validation failed: " : "",
                     problem ? problem : error->message);
    }
    if (ran ? !commit_outputs(job, outputs) : !invalid)
        return false;
    json_t *summary = describe_job(job);
    read_report(summary, job, ran ? result.output : "0 0");
    json_object_set_new(summary, "validation",
                        json_string(invalid                     ? "failed"
                                    : job->options->no_validate ? "skipped"
                                                                : "ok"));
    if (job->options->json)
        print_json(summary);
    else if (ran)
        print_summary(job->arena, summary);
    return ran;
}

static int run(const Options *options, Diagnostics *diag)
{
    Job job;
    const GPtrArray *inputs, *outputs;
    bool done = job_open(&job, options, NULL, diag) && (inputs = open_inputs(&job)) && job_settle(&job, true) &&
                check_shapes(&job, inputs) && (outputs = open_outputs(&job)) &&
                (!outputs->len || check_nothing_is_made_up(&job, inputs)) && execute(&job, inputs, outputs);
    return done ? EXIT_SUCCESS : job_failure(&job);
}

int command_run(int argc, char **argv)
{
    return with_options(FOR_RUN, argc, argv, run);
}
