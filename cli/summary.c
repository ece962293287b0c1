#include "cli/summary.h"

#include "codegen/blocks.h"
#include "codegen/emit/writer.h"
#include "codegen/opt/passes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void release(void *object)
{
    json_decref(object);
}

json_t *describe_job(const Job *job)
{
    const Kernel *kernel = job->kernel;
    json_t *sizes = json_object(), *config = json_object();
    for (guint i = 0; i < job->stencil->sizes->len; i++)
        json_object_set_new(sizes, AT(job->stencil->sizes, i), json_integer(job->sizes[i]));
    for (int i = 0; i < config_length(kernel); i++)
        json_object_set_new(config, config_name(kernel, i), json_integer(kernel->config[i]));
    const Block *block = &g_array_index(kernel->blocks, Block, kernel->config[config_index(kernel, CONFIG_UNROLL)]);
    return arena_own(
        job->arena,
        json_pack("{ss ss ss so si so* so ss ss}", "stencil", job->stencil->name, "arch", kernel->target->name,
                  "strategy", kernel->strategy->name, "sizes", sizes, "threads", job->problem.threads, "ranks",
                  job->problem.ranks ? json_integer(job->problem.ranks) : NULL, "config", config, "register_block",
                  block_text(job->arena, block), "layout", describe_layout(job->arena, kernel->layout)),
        release);
}

json_t *json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void add_timing(json_t *summary, const Job *job, long steps, double seconds)
{
    double rate = steps ? 1e-9 * job_points(job) * (double)steps / seconds : 0;
    json_object_set_new(summary, "steps", json_integer(steps));
    json_object_set_new(summary, "seconds", json_number(seconds));
    json_object_set_new(summary, "gpoints_per_s", json_number(rate));
    json_object_set_new(summary, "gflops", json_number(rate * count_step(job->stencil, job->stencil->stages).flops));
}

const char *members_text(Arena *arena, const json_t *object)
{
    GString *text = arena_string(arena);
    for (void *at = json_object_iter((json_t *)object); at; at = json_object_iter_next((json_t *)object, at))
        list_add(text, " ", "%s=%.15g", json_object_iter_key(at), number_at(object, json_object_iter_key(at)));
    return text->str;
}

double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

void print_json(const json_t *summary)
{
    json_dumpf(summary, stdout, JSON_INDENT(2));
    putchar('\n');
}

void print_summary(Arena *arena, const json_t *summary)
{
    printf("stencil     %s %s\n", string_at(summary, "stencil"),
           members_text(arena, json_object_get(summary, "sizes")));
    printf("kernel      %s, %s, threads=%.0f%s\n", string_at(summary, "arch"), string_at(summary, "strategy"),
           number_at(summary, "threads"),
           json_object_get(summary, "ranks") ? arena_printf(arena, ", ranks=%.0f", number_at(summary, "ranks")) : "");
    printf("config      %s (register block %s)\n", members_text(arena, json_object_get(summary, "config")),
           string_at(summary, "register_block"));
    if (strcmp(string_at(summary, "layout"), describe_layout(arena, NULL)) != 0)
        printf("layout      %s\n", string_at(summary, "layout"));
    if (json_object_get(summary, "seconds"))
        printf("speed       %.4g GPoints/s, %.4g GFlop/s (%.0f steps in %.4g s)\n", number_at(summary, "gpoints_per_s"),
               number_at(summary, "gflops"), number_at(summary, "steps"), number_at(summary, "seconds"));
    if (json_object_size(json_object_get(summary, "results")))
        printf("results     %s\n", members_text(arena, json_object_get(summary, "results")));
    if (json_object_get(summary, "validation"))
        printf("validation  %s\n", string_at(summary, "validation"));
}
