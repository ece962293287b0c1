#include "cli/arrays.h"

#include "codegen/emit/writer.h"
#include "dsl/ir/linear.h"
#include "dsl/ir/print.h"
#include "dsl/suggest.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static bool has_level(const Stencil *stencil, const Argument *grid, const char *text)
{
    gint64 level;
    bool number = g_ascii_string_to_signed(text, 10, -MAX_LEVELS, MAX_LEVELS, &level, NULL);
    for (int element = 0; number && element < grid->shape.count; element++) {
        const Field *field = field_at(stencil, grid->first + element);
        if (field->used && level >= field->oldest && level <= field->newest)
            return true;
    }
    return false;
}

static ArrayFile *parse_array(Job *job, const char *option, const char *word)
{
    const char *equals = strchr(word, '=');
    char *name = arena_printf(job->arena, "%.*s", equals ? (int)(equals - word) : 0, word), *colon = strchr(name, ':');
    if (colon)
        *colon = 0;
    ArrayFile file = {
        argument_named(job->stencil, name), colon ? colon + 1 : NULL, equals ? equals + 1 : "", NULL, {0}};
    GPtrArray *names = arena_list(job->arena);
    EACH (const Argument, grid, job->stencil->grids)
        APPEND(names, grid->name);
    job->misused = true;
    if (!*file.path || (colon && strcmp(option, "--out") == 0))
        report_error(job->diag, NOWHERE, "%s takes GRID=FILE.npy, not '%s'", option, word);
    else if (!file.grid || file.grid->kind != ARGUMENT_GRID)
        report_error(job->diag, NOWHERE, "%s: '%s' has no grid '%s'%s", option, job->stencil->name, name,
                     suggest_hint(job->arena, name, names));
    else if (colon && !has_level(job->stencil, file.grid, file.level))
        report_error(job->diag, NOWHERE, "%s: the grid '%s' has no time level '%s'", option, name, file.level);
    else
        job->misused = false;
    return job->misused ? NULL : COPY(job->arena, &file);
}

static const char *shape_text(Arena *arena, const long *shape, int rank)
{
    GString *text = arena_string(arena);
    for (int i = 0; i < rank; i++)
        list_add(text, ", ", "%ld", shape[i]);
    return arena_printf(arena, "(%s)", text->str);
}

static bool read_header(Job *job, ArrayFile *file)
{
    FILE *stream = fopen(file->path, "rb");
    const char *problem = stream ? npy_read_header(stream, &file->header) : g_strerror(errno);
    if (stream)
        fclose(stream);
    if (problem)
        return report_error(job->diag, NOWHERE, "cannot read '%s': %s", file->path, problem);
    int rank = file->grid->shape.rank + job->stencil->axes;
    return file->header.rank == rank ||
           report_error(job->diag, NOWHERE, "'%s' has the shape %s, but the grid '%s' needs %d dimensions", file->path,
                        shape_text(job->arena, file->header.shape, file->header.rank), file->grid->name, rank);
}

/* Solves length = extent for a size, if the extent is a multiple of it plus what is known. */
static bool infer_size(Job *job, const Region *extents, int axis, long length)
{
    Linear extent = linear_of(expr_binary(job->stencil->pool, OP_SUBTRACT, extents->high[axis], extents->low[axis]));
    int unknown = -1;
    for (int i = 0; i < extent.count; i++) {
        g_autoptr(GPtrArray) nodes = walk_node(extent.terms[i].atom);
        EACH (const Expr, node, nodes) {
            if (node->op != OP_SIZE || job->sized[node->index])
                continue;
            if (unknown >= 0 || node != extent.terms[i].atom)
                return false;
            unknown = i;
        }
    }
    if (unknown < 0)
        return false;
    int size = extent.terms[unknown].atom->index;
    job->sizes[size] += lround(((double)length - job_length(job, extents, axis)) / extent.terms[unknown].factor);
    return job->sized[size] = true;
}

GPtrArray *open_inputs(Job *job)
{
    GPtrArray *inputs = arena_list(job->arena);
    for (char **word = job->options->inputs; word && *word; word++) {
        ArrayFile *file = parse_array(job, "--in", *word);
        if (!file || !read_header(job, file))
            return NULL;
        APPEND(inputs, file);
    }
    for (bool learnt = true; learnt;) {
        learnt = false;
        EACH (const ArrayFile, file, inputs)
            for (int axis = 0; axis < job->stencil->axes; axis++)
                learnt |= infer_size(job, &file->grid->extents, axis, file->header.shape[file->header.rank - 1 - axis]);
    }
    return inputs;
}

bool check_shapes(Job *job, const GPtrArray *inputs)
{
    EACH (const ArrayFile, file, inputs) {
        const Argument *grid = file->grid;
        int rank = file->header.rank;
        long shape[NPY_MAX_RANK];
        for (int i = 0; i < rank; i++)
            shape[i] = i < grid->shape.rank ? grid->shape.length[i]
                                            : (long)fmax(job_length(job, &grid->extents, rank - 1 - i), 0);
        if (memcmp(shape, file->header.shape, rank * sizeof *shape) != 0)
            return report_error(job->diag, NOWHERE,
                                "'%s' has the shape %s, but the grid '%s' needs %s: its extents %s, with x last",
                                file->path, shape_text(job->arena, file->header.shape, rank), grid->name,
                                shape_text(job->arena, shape, rank), region_text(job->stencil, &grid->extents));
    }
    return true;
}

static void remove_draft(void *path)
{
    g_unlink(path);
    g_free(path);
}

static bool open_draft(Job *job, ArrayFile *file, const GPtrArray *others)
{
    /* A link stays a link: it is its target that gets replaced. */
    char *resolved = arena_own(job->arena, realpath(file->path, NULL), free);
    const char *given = file->path;
    file->path = resolved ? resolved : arena_own(job->arena, g_canonicalize_filename(given, NULL), g_free);
    if (resolved && !g_file_test(resolved, G_FILE_TEST_IS_REGULAR))
        return report_error(job->diag, NOWHERE, "cannot write '%s': it is not a regular file", given);
    EACH (const ArrayFile, other, others)
        if (strcmp(other->path, file->path) == 0)
            return report_error(job->diag, NOWHERE, "--out names '%s' twice", given);
    g_autofree char *draft = g_strconcat(file->path, ".XXXXXX", NULL);
    int descriptor = g_mkstemp_full(draft, O_WRONLY, 0666);
    if (descriptor < 0)
        return report_error(job->diag, NOWHERE, "cannot write '%s': %s", given, g_strerror(errno));
    close(descriptor);
    file->draft = arena_own(job->arena, g_steal_pointer(&draft), remove_draft);
    return true;
}

GPtrArray *open_outputs(Job *job)
{
    GPtrArray *outputs = arena_list(job->arena);
    for (char **word = job->options->outputs; word && *word; word++) {
        ArrayFile *file = parse_array(job, "--out", *word);
        if (file && !grid_is_used(job->stencil, file->grid)) {
            report_error(job->diag, file->grid->where, "the stencil never uses '%s', so there is nothing to write",
                         file->grid->name);
            return NULL;
        }
        if (!file || !open_draft(job, file, outputs))
            return NULL;
        APPEND(outputs, file);
    }
    return outputs;
}

bool commit_outputs(Job *job, const GPtrArray *outputs)
{
    EACH (const ArrayFile, file, outputs)
        if (g_rename(file->draft, file->path) != 0)
            return report_error(job->diag, NOWHERE, "cannot write '%s': %s", file->path, g_strerror(errno));
    return true;
}
