/* Sizes, params and tuning values. */
#include "cli/job.h"

#include "cli/ranks.h"
#include "dsl/ir/print.h"
#include "dsl/suggest.h"
#include "runtime/patus_kernel.h"

#include <math.h>
#include <string.h>

static const double LARGEST = 0x1p44; /* as in the runtime */

static bool read_whole(Job *job, const char *name, const char *text, gint64 least, gint64 most, gint64 *value)
{
    return g_ascii_string_to_signed(text, 10, least, most, value, NULL) ||
           report_error(job->diag, NOWHERE, "'%s' takes a whole number from %ld to %ld, not '%s'", name, (long)least,
                        (long)most, text);
}

static bool read_params(Job *job, const char *name, const char *text, int first, int count)
{
    g_auto(GStrv) numbers = g_strsplit(text, ",", -1);
    if ((int)g_strv_length(numbers) != count)
        return report_error(job->diag, NOWHERE, "'%s' takes %d number%s, not '%s'", name, count,
                            count > 1 ? "s with commas between" : "", text);
    for (int i = 0; i < count; i++) {
        char *end;
        double value = g_ascii_strtod(numbers[i], &end);
        value = param_at(job->stencil, first)->type == TYPE_FLOAT ? (float)value : value;
        if (end == numbers[i] || *end || !isfinite(value))
            return report_error(job->diag, NOWHERE, "'%s' takes a finite number, not '%s'", name, numbers[i]);
        job->params[first + i] = value;
        job->given[first + i] = true;
    }
    return true;
}

static bool read_tuning_value(Job *job, int index, const char *text)
{
    Kernel *kernel = job->kernel;
    int extra = index - config_index(kernel, 0);
    gint64 value = 0, most = config_most(kernel, index);
    gint64 least = 0;
    for (const Loop *loop = kernel->nest; loop && extra < 0; loop = loop->body) {
        const Expr *tunable = expr_leaf(job->stencil->pool, OP_TUNABLE, TYPE_EXACT, index);
        least |= loop->step == tunable || loop->chunk == tunable || loop->threads == tunable;
        for (int axis = 0; axis < MAX_AXES; axis++)
            least |= loop->size[axis] == tunable;
    }
    job->problem.pinned[index] = read_whole(job, config_name(kernel, index), text, least, most, &value);
    kernel->config[index] = (int)value;
    return job->problem.pinned[index];
}

/* A size or param hides a tuning parameter of the same name. */
static bool read_assignment(Job *job, const char *name, const char *text)
{
    const Stencil *stencil = job->stencil;
    GPtrArray *names = arena_list(job->arena);
    for (guint i = 0; i < stencil->sizes->len; i++) {
        APPEND(names, AT(stencil->sizes, i));
        if (strcmp(name, AT(stencil->sizes, i)) == 0)
            return (job->sized[i] = read_whole(job, name, text, -(gint64)LARGEST, (gint64)LARGEST, &job->sizes[i]));
    }
    EACH (const Argument, param, stencil->params) {
        APPEND(names, param->name);
        if (strcmp(name, param->name) == 0)
            return read_params(job, name, text, param->first, param->shape.count);
        for (int i = param->first; strchr(name, '[') && i < param->first + param->shape.count; i++)
            if (strcmp(name, param_text(stencil, i)) == 0)
                return read_params(job, name, text, i, 1);
    }
    for (int i = 0; i < config_length(job->kernel); i++) {
        APPEND(names, config_name(job->kernel, i));
        if (strcmp(name, config_name(job->kernel, i)) == 0)
            return read_tuning_value(job, i, text);
    }
    for (guint i = 0; job->forgone && i < job->forgone->tunables->len; i++)
        if (strcmp(name, ((const Tunable *)AT(job->forgone->tunables, i))->name) == 0)
            return true;
    job->misused = true;
    return report_error(job->diag, NOWHERE, "'%s' is not a size, a param or a tuning parameter of '%s'%s", name,
                        stencil->name, suggest_hint(job->arena, name, names));
}

bool read_assignments(Job *job)
{
    const Stencil *stencil = job->stencil;
    job->sizes = typical_sizes(stencil);
    job->sized = arena_alloc(job->arena, stencil->sizes->len * sizeof *job->sized);
    job->params = arena_alloc(job->arena, stencil->param_count * sizeof *job->params);
    job->given = arena_alloc(job->arena, stencil->param_count * sizeof *job->given);
    EACH (const char, word, job->options->assignments) {
        const char *equals = strchr(word, '=');
        if (!read_assignment(job, arena_printf(job->arena, "%.*s", (int)(equals - word), word), equals + 1))
            return false;
    }
    return true;
}

static double value_of(const Job *job, const Expr *expr)
{
    return evaluate(expr, &(Values){job->sizes, job->params, NULL});
}

double job_length(const Job *job, const Region *region, int axis)
{
    return value_of(job, region->high[axis]) - value_of(job, region->low[axis]) + 1;
}

static double volume(const Job *job, const Region *region)
{
    double cells = 1;
    for (int axis = 0; axis < job->stencil->axes; axis++)
        cells *= fmax(job_length(job, region, axis), 0);
    return cells;
}

double job_points(const Job *job)
{
    return volume(job, &job->stencil->domain);
}

/* A record's sizes are what a generated folder is specialised for, unless the command line has others. */
static bool complete_sizes(Job *job, bool need_sizes, bool *complete)
{
    const GPtrArray *names = job->stencil->sizes;
    GString *missing = arena_string(job->arena), *others = arena_string(job->arena);
    for (guint i = 0; i < names->len; i++) {
        const NamedValue *tuned = job->record ? record_find_value(job->record->sizes, AT(names, i)) : NULL;
        const Expr *size = expr_leaf(job->stencil->pool, OP_SIZE, TYPE_EXACT, i);
        if (job->sized[i] && tuned && tuned->value != job->sizes[i] && job->stencil->steps != size)
            g_string_append_printf(others, " %s=%ld", tuned->name, (long)tuned->value);
        if (!job->sized[i] && job->stencil->steps == size && job->options->steps >= 0)
            job->sizes[i] = job->options->steps;
        else if (!job->sized[i] && tuned && !need_sizes)
            job->sizes[i] = CLAMP(tuned->value, -(gint64)LARGEST, (gint64)LARGEST);
        else if (!job->sized[i])
            g_string_append_printf(missing, " %s=N", (char *)AT(names, i));
    }
    if (others->len)
        report_warning(job->diag, NOWHERE, "the record was tuned for%s, so it may be slow at these sizes", others->str);
    *complete = !missing->len;
    return *complete || !need_sizes || report_error(job->diag, NOWHERE, "sizes are missing; add%s", missing->str);
}

/* A box that the sizes leave no room for is empty. If one of them is negative too, it is more likely a slip. */
static bool has_negative_size(const Job *job)
{
    for (guint i = 0; i < job->stencil->sizes->len; i++)
        if (job->sizes[i] < 0)
            return true;
    return false;
}

static bool check_region(Job *job, const Region *region, const char *what)
{
    for (int axis = 0; axis < job->stencil->axes; axis++) {
        double low = value_of(job, region->low[axis]), length = job_length(job, region, axis);
        if (!(fabs(low) + fabs(length) < LARGEST) || !(volume(job, region) < LARGEST))
            return report_error(job->diag, NOWHERE, "with these sizes, %s is too large: the limit is 2^44 cells", what);
        if (length < 0 && has_negative_size(job))
            return report_error(job->diag, NOWHERE,
                                "with these sizes, %s has a negative length along %c: %s .. %s is %.0f .. %.0f", what,
                                AXIS_NAMES[axis], expr_text(job->stencil, region->low[axis]),
                                expr_text(job->stencil, region->high[axis]), low, low + length - 1);
    }
    return true;
}

bool job_lay_out(Job *job, int copies)
{
    const Stencil *stencil = job->stencil;
    double bytes = 0;
    job->kernel->pitches = arena_alloc(job->arena, stencil->grids->len * sizeof *job->kernel->pitches);
    EACH (const Argument, grid, stencil->grids) {
        if (!check_region(job, &grid->extents, arena_printf(job->arena, "the grid '%s'", grid->name)))
            return false;
        const patus_box extents = region_box(stencil, &grid->extents, job->sizes);
        const patus_layout layout = job->cuts ? patus_common_layout(job->cuts, grid->index)
                                              : patus_lay_out(&extents, grid_storage(job->kernel, grid), true);
        memcpy(job->kernel->pitches[grid->index], layout.pitch, sizeof layout.pitch);
        for (int element = 0; element < grid->shape.count; element++)
            bytes += (double)patus_array_span(&layout) * (double)layout.bytes / (double)layout.members *
                     field_levels(field_at(stencil, grid->first + element));
    }
    return bytes * copies <= (double)job->machine.memory_bytes ||
           report_error(job->diag, NOWHERE,
                        "with these sizes, %s grids need %.1f GB, but this job has %.1f GB of memory",
                        job->cuts ? "a rank's" : "the", bytes / 1e9, (double)job->machine.memory_bytes / 1e9);
}

static bool has_unknown_param(const Job *job, const Expr *expr)
{
    g_autoptr(GPtrArray) nodes = walk_node(expr);
    EACH (const Expr, node, nodes)
        if (node->op == OP_PARAM && isnan(job->params[node->index]))
            return true;
    return false;
}

static const char *values_in(const Job *job, const Expr *expr)
{
    GString *text = arena_string(job->arena);
    g_autoptr(GPtrArray) nodes = walk_node(expr);
    EACH (const Expr, node, nodes)
        if (node->op == OP_SIZE || node->op == OP_PARAM)
            g_string_append_printf(text, " %s=%s", expr_text(job->stencil, node),
                                   number_text(job->arena, node->type, value_of(job, node)));
    return text->str;
}

static bool check_requirements(Job *job)
{
    EACH (const Requirement, requirement, job->stencil->requirements)
        if (job_points(job) > 0 && !has_unknown_param(job, requirement->violated) &&
            value_of(job, requirement->violated))
            return report_error(job->diag, requirement->where, "with%s, %s", values_in(job, requirement->violated),
                                requirement->message);
    return true;
}

/* Left to itself, a job has a thread for each core; but a search tries their siblings too, and a record says what won.
 */
static void choose_threads(Job *job)
{
    const Machine *machine = &job->machine;
    const Record *record = job->record;
    Problem *problem = &job->problem;
    problem->threads =
        job->options->threads > 0 ? (int)job->options->threads : MIN(machine->default_threads, PATUS_MAX_THREADS);
    if (job->options->threads > 0 || g_getenv("OMP_NUM_THREADS") || job->kernel->mapping)
        return;
    if (problem->ranks) {
        problem->threads = MAX(problem->threads / problem->ranks, 1);
        return;
    }
    const int most = MIN(machine->hardware_threads, PATUS_MAX_THREADS);
    if (job->options->command == FOR_TUNE && job->kernel->parallel)
        problem->siblings = most / problem->threads - 1;
    if (record && record->threads > problem->threads && record->threads <= most &&
        g_str_equal(record->machine_fingerprint, machine->fingerprint))
        problem->threads = record->threads;
}

bool job_settle(Job *job, bool need_sizes)
{
    const Stencil *stencil = job->stencil;
    const Options *options = job->options;
    bool complete;
    if (!complete_sizes(job, need_sizes, &complete))
        return false;
    EACH (const Argument, param, stencil->params)
        for (int i = 0; i < param->shape.count; i++)
            if (!job->given[param->first + i])
                job->params[param->first + i] = param->defaults ? value_of(job, param->defaults[i]) : NAN;
    double steps = options->steps >= 0 ? (double)options->steps : value_of(job, stencil->steps);
    if (complete && !(steps >= 0 && steps <= ENDLESS_STEPS))
        return report_error(job->diag, NOWHERE, "with these sizes, the step count is %g, not from 0 to %.0f", steps,
                            ENDLESS_STEPS);
    if (complete && !(job_lay_out(job, need_sizes && !options->mpi) &&
                      check_region(job, &stencil->domain, "the domain") && check_requirements(job)))
        return false;

    Problem *problem = &job->problem;
    problem->kernel = job->kernel;
    problem->machine = &job->machine;
    problem->sizes = job->sizes;
    /* Made-up data may never converge. */
    bool endless = steps == ENDLESS_STEPS && options->command != FOR_RUN;
    problem->steps = endless || !(steps >= 0 && steps <= ENDLESS_STEPS) ? PATUS_STEPS_IF_ENDLESS : (long)steps;
    problem->ranks = complete || options->command == FOR_EXPLAIN ? (int)MAX(options->ranks, 0) : 0;
    choose_threads(job);
    if (options->mpi && !settle_ranks(job))
        return false;
    job->space = problem_space(problem, job->diag);
    int config[SPACE_MAX_PARAMETERS] = {0};
    if (job->space)
        space_config(job->space, &job->space->start, config);
    memcpy(job->kernel->config, config, sizeof job->kernel->config);
    if (job->space && !complete && !job->kernel->mapping && !options->mpi && options->command == FOR_GENERATE)
        job->kernel->smaller = smaller_defaults(problem, job->sized);
    if (!job->space || !problem->ranks)
        return job->space;
    adopt_cuts(job);
    return !complete || job_lay_out(job, need_sizes);
}
