/* patus FILE.stc */
#include "cli/commands.h"
#include "cli/embedded_source.h"
#include "cli/job.h"

#include <stdio.h>

static int generate(const Options *options, Diagnostics *diag)
{
    Arena *arena = diag->arena;
    const EmbeddedSource *host = options->embedded ? read_embedded_source(AT(options->files, 0), diag) : NULL;
    if (options->embedded && !host)
        return EXIT_FAILURE;
    GPtrArray *kernels = arena_list(arena);
    Job *first = NULL;
    for (guint i = 0; i < (host ? host->stencils->len : 1); i++) {
        Job *job = NEW(arena, Job);
        if (!job_open(job, options, host ? AT(host->stencils, i) : NULL, diag) || !job_settle(job, false))
            return job_failure(job);
        job->stencil->fortran = host ? host->fortran : job->stencil->fortran;
        APPEND(kernels, job->kernel);
        first = first ? first : job;
    }
    if (!first || (host && !check_embedded_output(host, diag)) ||
        !write_folder(job_folder(first), generate_files(kernels, &first->output), diag) ||
        (host && !write_embedded_output(host, kernels, diag)))
        return EXIT_FAILURE;
    printf("Wrote %s/%s for %s%s.\n", job_folder(first), first->output.kernel_file, options->target->name,
           first->record ? ", with the tuning record" : "");
    return EXIT_SUCCESS;
}

int command_generate(int argc, char **argv)
{
    return with_options(FOR_GENERATE, argc, argv, generate);
}
