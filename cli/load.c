/* From files to a kernel. */
#include "cli/job.h"

#include "cli/ranks.h"
#include "codegen/blocks.h"
#include "codegen/embedded.h"
#include "codegen/gpu/device.h"
#include "dsl/check/check.h"
#include "dsl/suggest.h"

#include <string.h>

/* For a CPU and for a GPU: the default, and what stands in for it where a stencil allows no time tile. */
static const char *const default_strategies[2][2] = {{"timetiled", "cacheblocked"}, {"streamed", "gpu"}};

GPtrArray *parse_file(const Options *options, const char *path, Diagnostics *diag)
{
    const Source *source = source_read(diag, path);
    const Node *list = source ? parse_stencils(diag, (Location){source, 0, source->length}) : NULL;
    if (!list)
        return NULL;
    GPtrArray *picked = arena_list(diag->arena), *names = arena_list(diag->arena);
    EACH (const Node, node, list->children) {
        if (g_ptr_array_find_with_equal_func(names, node->text, g_str_equal, NULL)) {
            report_error(diag, node->name, "the file has two stencils called '%s'", node->text);
            return NULL;
        }
        APPEND(names, node->text);
        if (!options->stencil_name || node_is(node, options->stencil_name))
            APPEND(picked, node);
    }
    if (!picked->len)
        report_error(diag, NOWHERE, "'%s' has no stencil called '%s'%s", path, options->stencil_name,
                     suggest_hint(diag->arena, options->stencil_name, names));
    return picked->len ? picked : NULL;
}

static const Node *only_stencil(const Options *options, Diagnostics *diag)
{
    const GPtrArray *nodes = parse_file(options, AT(options->files, 0), diag);
    if (nodes && nodes->len > 1) {
        GString *names = arena_string(diag->arena);
        EACH (const Node, node, nodes)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", node->text);
        report_error(diag, ((const Node *)AT(nodes, 1))->name,
                     "the file has several stencils; pick one of %s with --stencil-name", names->str);
    }
    return nodes && nodes->len == 1 ? AT(nodes, 0) : NULL;
}

Stencil *load_stencil(const Options *options, const Node *node, Diagnostics *diag)
{
    const Source *functions = options->include ? source_read(diag, options->include) : NULL;
    Stencil *stencil = options->include && !functions ? NULL : check_stencil(diag, node, functions);
    if (stencil && options->fortran >= 0)
        stencil->fortran = options->fortran;
    return stencil;
}

Kernel *load_kernel(const Options *options, Stencil *stencil, Diagnostics *diag)
{
    Kernel *kernel = kernel_new(stencil, options->target);
    kernel->distributed = options->mpi;
    if (options->target->dialect && !check_gpu_stencil(kernel, diag))
        return NULL;
    if (!options->layout || chooses_layout(options))
        return kernel;
    const Source *source = source_read(diag, options->layout);
    kernel->layout = source ? read_layout(diag, source, stencil, options->target->dialect) : NULL;
    APPEND(kernel->log, arena_printf(diag->arena, "layout: %s", describe_layout(diag->arena, kernel->layout)));
    return kernel->layout ? kernel : NULL;
}

static const Source *shipped_strategy(Arena *arena, const char *name, GPtrArray *names)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (!g_str_has_suffix(file->path, ".stg"))
            continue;
        const char *base = strchr(file->path, '/') + 1, *own = arena_printf(arena, "%.*s", (int)strlen(base) - 4, base);
        if (strcmp(own, name) == 0)
            return source_of(arena, base, file->text);
        if (names)
            APPEND(names, own);
    }
    return NULL;
}

const Source *strategy_source(const char *name, Diagnostics *diag)
{
    GPtrArray *names = arena_list(diag->arena);
    const Source *source = shipped_strategy(diag->arena, name, names);
    if (source || strpbrk(name, "./") || g_file_test(name, G_FILE_TEST_EXISTS))
        return source ? source : source_read(diag, name);
    report_error(diag, NOWHERE, "'%s' is neither a shipped strategy nor a file%s", name,
                 suggest_hint(diag->arena, name, names));
    return NULL;
}

static bool use_strategy(Job *job, const char *name, bool weaken, Diagnostics *diag)
{
    const Source *source = strategy_source(name, diag);
    const Strategy *strategy = source ? check_strategy(diag, source, job->stencil) : NULL;
    job->output.strategy_name = shipped_strategy(job->arena, name, NULL) ? name : NULL;
    job->misused = !source && !strpbrk(name, "./");
    return strategy && kernel_set_strategy(job->kernel, strategy, weaken, diag);
}

static bool choose_strategy(Job *job, const Record *record)
{
    const char *name = job->options->strategy, *const *defaults =
                                                   default_strategies[job->kernel->target->dialect != NULL];
    if (!name && record && job->options->tuning && shipped_strategy(job->arena, record->strategy, NULL))
        name = record->strategy;
    job->kernel->insisted = name;
    if (name && strcmp(name, defaults[0]) != 0)
        return use_strategy(job, name, false, job->diag);
    if (use_strategy(job, defaults[0], true, diagnostics_new(job->arena)))
        return true;
    job->forgone = job->kernel->strategy;
    APPEND(job->kernel->remarks, "no time tile is legal, so each step is a sweep of its own");
    return use_strategy(job, defaults[1], false, job->diag);
}

/* A record that is named must fit. One that merely lies in the output folder is used if it does. */
static bool read_record(Job *job, const Record **record)
{
    const Options *options = job->options;
    const char *path = options->tuning ? options->tuning : arena_printf(job->arena, "%s/" RECORD_FILE, job_folder(job));
    if (!options->tuning && (options->command != FOR_GENERATE || !g_file_test(path, G_FILE_TEST_EXISTS)))
        return true;
    GError *error = NULL;
    *record = arena_own(job->arena, record_read(path, &error), (GDestroyNotify)record_free);
    if (error && options->tuning)
        return report_gerror(job->diag, error);
    if (error)
        report_warning(job->diag, NOWHERE, "%s; it is not used", error->message);
    g_clear_error(&error);
    return true;
}

static bool check_record(Job *job, const Record *record)
{
    const char *path = job->options->tuning ? job->options->tuning : RECORD_FILE;
    g_autoptr(GError) error = NULL;
    bool fits = record_check(record, fingerprint(job->arena, job->stencil->text),
                             fingerprint(job->arena, job->kernel->strategy->text), job->machine.fingerprint, &error) ||
                error->code == RECORD_ERROR_OTHER_MACHINE;
    if (!fits && job->options->tuning)
        return report_error(job->diag, NOWHERE, "%s: %s", path, error->message);
    if (error)
        report_warning(job->diag, NOWHERE, "%s: %s%s", path, error->message, fits ? "" : "; it is not used");
    else if (strcmp(record->arch, job->kernel->target->name) != 0)
        report_warning(job->diag, NOWHERE, "%s was tuned for %s, so it may be slow for %s", path, record->arch,
                       job->kernel->target->name);
    job->record = fits ? record : NULL;
    return true;
}

/* The record's block is added to the default ones if need be; a list from --unroll stays as it is. */
static void use_records_block(Job *job)
{
    Kernel *kernel = job->kernel;
    const GArray *wanted = parse_blocks(kernel, job->record->register_block, diagnostics_new(job->arena));
    guint index = 0;
    while (wanted && index < kernel->blocks->len &&
           memcmp(&g_array_index(kernel->blocks, Block, index), wanted->data, sizeof(Block)) != 0)
        index++;
    if (wanted && index == kernel->blocks->len && !job->options->unroll)
        g_array_append_vals(kernel->blocks, wanted->data, 1);
    kernel->config[config_index(kernel, CONFIG_UNROLL)] = index;
    job->problem.pinned[config_index(kernel, CONFIG_UNROLL)] = wanted && index < kernel->blocks->len;
}

static bool use_record(Job *job)
{
    Kernel *kernel = job->kernel;
    for (int i = 0; i < config_length(kernel); i++) {
        const NamedValue *value = record_find_value(job->record->config, config_name(kernel, i));
        const int most = i == config_index(kernel, CONFIG_UNROLL) ? G_MAXINT : config_most(kernel, i);
        if (value && (value->value < 0 || value->value > most))
            return report_error(job->diag, NOWHERE, "the tuning record's '%s' is out of range", value->name);
        kernel->config[i] = value ? (int)value->value : 0;
        /* A record without these options was timed with them off. */
        job->problem.pinned[i] = value || i >= config_index(kernel, CONFIG_STRIP);
    }
    use_records_block(job);
    if (kernel->distributed)
        forget_other_ranks(job);
    return true;
}

bool job_open(Job *job, const Options *options, const Node *node, Diagnostics *diag)
{
    *job = (Job){options, diag, diag->arena, .output = options->output};
    const Record *record = NULL;
    node = node ? node : only_stencil(options, diag);
    job->stencil = node ? load_stencil(options, node, diag) : NULL;
    if (!job->stencil || !read_record(job, &record))
        return false;
    job->machine = machine_load();
    if (!(job->kernel = load_kernel(options, job->stencil, diag)))
        return false;
    if (options->unroll && !(job->kernel->blocks = parse_blocks(job->kernel, options->unroll, diag))) {
        job->misused = true;
        return false;
    }
    return choose_strategy(job, record) && has_room_for_ranks(job) && (!record || check_record(job, record)) &&
           (!job->record || use_record(job)) && read_assignments(job);
}

int job_failure(const Job *job)
{
    return job->misused ? EXIT_USAGE : EXIT_FAILURE;
}

const char *job_folder(const Job *job)
{
    return job->options->outdir ? job->options->outdir : "out";
}
