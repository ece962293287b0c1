/* patus check */
#include "dsl/check/check.h"
#include "cli/commands.h"
#include "cli/job.h"

#include <stdio.h>

/* What a strategy is held against when no stencil is named. */
static const char SAMPLE[] = "stencil sample (float grid u) { operation {\n"
                             "u[x, y, z; t+1] = u[x-1, y-1, z-1; t] + u[x+1, y+1, z+1; t];\n"
                             "} }\n";

static void check_pair(const Options *options, const Source *source, Stencil *stencil, Diagnostics *diag)
{
    const Strategy *strategy = check_strategy(diag, source, stencil);
    Kernel *kernel = strategy ? load_kernel(options, stencil, diag) : NULL;
    if (kernel)
        kernel_set_strategy(kernel, strategy, false, diag);
}

static int check(const Options *options, Diagnostics *diag)
{
    GPtrArray *stencils = arena_list(diag->arena), *strategies = arena_list(diag->arena);
    if (options->strategy)
        APPEND(strategies, options->strategy);
    EACH (const char, path, options->files) {
        if (g_str_has_suffix(path, ".stg")) {
            APPEND(strategies, path);
            continue;
        }
        const GPtrArray *nodes = parse_file(options, path, diag);
        for (guint i = 0; nodes && i < nodes->len; i++) {
            Stencil *stencil = load_stencil(options, AT(nodes, i), diag);
            if (stencil && (!(options->layout || options->target->dialect) || load_kernel(options, stencil, diag)))
                APPEND(stencils, stencil);
        }
    }
    if (!stencils->len && strategies->len) {
        const Source *sample = source_of(diag->arena, "(a sample stencil)", SAMPLE);
        APPEND(stencils,
               check_stencil(diag, CHILD(parse_stencils(diag, (Location){sample, 0, sample->length}), 0), NULL));
    }
    EACH (const char, name, strategies) {
        const Source *source = strategy_source(name, diag);
        for (guint i = 0; source && i < stencils->len; i++)
            check_pair(options, source, AT(stencils, i), diag);
    }
    return diag->errors ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_check(int argc, char **argv)
{
    return with_options(FOR_CHECK, argc, argv, check);
}
