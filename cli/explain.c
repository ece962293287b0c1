/* patus explain */
#include "cli/commands.h"
#include "cli/ranks.h"
#include "cli/summary.h"
#include "codegen/describe.h"
#include "codegen/opt/passes.h"
#include "tuner/cache_model.h"
#include "tuner/gpu_model.h"
#include "tuner/probe.h"

#include <math.h>
#include <stdio.h>

enum { DEPENDENCES_SHOWN = 40, OPERATIONS_A_CYCLE = 2 };

static json_t *json_lines(const GPtrArray *lines)
{
    json_t *array = json_array();
    EACH (const char, text, lines) {
        g_autofree char *valid = g_utf8_make_valid(text, -1);
        json_array_append_new(array, json_string(valid));
    }
    return array;
}

/* Flow dependences come first: the others only keep a buffer from being reused too soon. */
static json_t *json_dependences(const Kernel *kernel)
{
    json_t *array = json_array();
    for (int flow = 2; flow-- > 0;)
        EACH (const Dependence, dependence, kernel->forms[GROUPING_WRITTEN]->dependences) {
            if (flow != (*dependence_kind(dependence) == 'f'))
                continue;
            json_t *distance = json_array();
            for (int axis = 0; axis < kernel->stencil->axes; axis++)
                json_array_append_new(distance,
                                      dependence->far[axis] ? json_null() : json_integer(dependence->distance[axis]));
            json_array_append_new(array, json_pack("{ss si so ss}", "kind", dependence_kind(dependence), "steps",
                                                   dependence->steps, "distance", distance, "text",
                                                   describe_dependence(kernel, dependence)));
        }
    return array;
}

/* A roofline, from the measured bandwidth and clock, for a core that starts two vector operations or loads a cycle. */
static json_t *json_limits(const Job *job, Work optimised, double bytes)
{
    const Kernel *kernel = job->kernel;
    int cores = MIN(job->problem.threads, job->machine.cores);
    double bandwidth = probe_bandwidth(&job->machine, cores) / 1e9, clock = probe_clock() / 1e9;
    double depth = (double)config_depth(&job->problem, kernel->config);
    double cycles =
        MAX(MAX(optimised.operations, optimised.stores * OPERATIONS_A_CYCLE), 1) / (double)OPERATIONS_A_CYCLE;
    double arithmetic = cores * clock * kernel_lanes(kernel) / cycles, memory = bandwidth / bytes;
    return json_pack("{ss so so so so so so ss}", "cpu", job->machine.cpu_name, "bandwidth_gb_per_s",
                     json_number(bandwidth), "clock_ghz", json_number(clock), "one_step_gpoints_per_s",
                     json_number(memory), "depth", json_number(depth), "arithmetic_gpoints_per_s",
                     json_number(arithmetic), "gpoints_per_s", json_number(fmin(memory * depth, arithmetic)),
                     "bound_by", memory * depth < arithmetic ? "memory" : "arithmetic");
}

/* No device is asked, so the limit is a multiple of its roofline for one step at a time. */
static json_t *json_gpu_limits(const Job *job)
{
    const GpuCost cost = gpu_cost(&job->problem, job->kernel->config);
    return json_pack("{so so so so so so sn}", "depth", json_number(fmax(cost.steps, 1)), "block_threads",
                     json_number(cost.threads), "shared_bytes", json_number(cost.shared_bytes), "registers",
                     json_number(cost.registers), "one_step_bytes", json_number(cost.least_bytes), "bytes_per_update",
                     json_number(cost.bytes), "bandwidth_gb_per_s");
}

static json_t *explanation(const Job *job)
{
    const Kernel *kernel = job->kernel;
    const Form *form = kernel->forms[GROUPING_WRITTEN];
    Work written = count_step(job->stencil, job->stencil->stages), optimised = count_step(job->stencil, form->stages);
    double bytes = kernel->mapping ? gpu_cost(&job->problem, kernel->config).least_bytes
                                   : bytes_per_point(job->stencil, form, job->problem.steps > 1);
    json_t *summary = describe_job(job);
    json_object_update_new(
        summary, json_pack("{so si si si sf sf so so so so so}", "footprint", json_lines(describe_footprint(kernel)),
                           "flops", written.flops, "optimised_flops", optimised.flops, "loads", optimised.loads,
                           "bytes", bytes, "intensity", written.flops / bytes, "dependences", json_dependences(kernel),
                           "loop_nest", json_lines(describe_nest(kernel)), "remarks", json_lines(kernel->remarks),
                           "passes", json_lines(kernel->log), "limit",
                           kernel->mapping ? json_gpu_limits(job) : json_limits(job, optimised, bytes)));
    if (job->cuts)
        json_object_set_new(summary, "distribution", explain_ranks(job, json_object_get(summary, "limit")));
    return summary;
}

static void print_section(const char *title, const json_t *lines, size_t most)
{
    size_t count = json_array_size(lines);
    if (count)
        printf("\n%s\n", title);
    for (size_t i = 0; i < MIN(count, most); i++) {
        const json_t *entry = json_array_get(lines, i);
        printf("  %s\n", json_is_string(entry) ? json_string_value(entry) : string_at(entry, "text"));
    }
    if (count > most)
        printf("  and %zu more, which --json lists\n", count - most);
}

static void print_limits(const json_t *limit)
{
    printf("\nPredicted limit on this machine (%s; measured %.1f GB/s and %.1f GHz)\n", string_at(limit, "cpu"),
           number_at(limit, "bandwidth_gb_per_s"), number_at(limit, "clock_ghz"));
    printf("  memory: %.3g GPoints/s for one step a pass; a pass takes %.0f\n",
           number_at(limit, "one_step_gpoints_per_s"), number_at(limit, "depth"));
    printf("  arithmetic: %.3g GPoints/s\n  at most %.3g GPoints/s, bound by %s\n",
           number_at(limit, "arithmetic_gpoints_per_s"), number_at(limit, "gpoints_per_s"),
           string_at(limit, "bound_by"));
}

static void print_gpu_limits(const json_t *limit)
{
    printf("\nOn a GPU\n  a block has %.0f threads", number_at(limit, "block_threads"));
    if (number_at(limit, "registers") > 0)
        printf(" of about %.0f registers, and %.0f bytes of shared memory", number_at(limit, "registers"),
               number_at(limit, "shared_bytes"));
    printf("\n  %.3g steps a pass; an update loads and stores %.3g bytes of global memory, margins included\n",
           number_at(limit, "depth"), number_at(limit, "bytes_per_update"));
    printf("  if all of them miss the caches, at most %.3g times the roofline of one step at a time\n",
           number_at(limit, "one_step_bytes") / number_at(limit, "bytes_per_update"));
}

static void print_explanation(const Job *job, const json_t *summary)
{
    print_summary(job->arena, summary);
    if (!job->kernel->pitches)
        puts("            (typical sizes stand in for those not given)");
    print_section("Footprint (# is read; @ or o is the point, read or not)", json_object_get(summary, "footprint"),
                  SIZE_MAX);
    printf("\nCost of a point\n  %.0f flops as written, %.0f as compiled; %.0f loads\n", number_at(summary, "flops"),
           number_at(summary, "optimised_flops"), number_at(summary, "loads"));
    printf("  %.0f bytes to and from memory in a plain sweep; intensity %.3g flops/byte\n", number_at(summary, "bytes"),
           number_at(summary, "intensity"));
    print_section("Dependence vectors (steps, then each axis; * is not a constant)",
                  json_object_get(summary, "dependences"), DEPENDENCES_SHOWN);
    print_section("Loop nest", json_object_get(summary, "loop_nest"), SIZE_MAX);
    print_section("Why the default strategy is weakened", json_object_get(summary, "remarks"), SIZE_MAX);
    print_section("Passes", json_object_get(summary, "passes"), SIZE_MAX);
    (job->kernel->mapping ? print_gpu_limits : print_limits)(json_object_get(summary, "limit"));
    if (job->cuts)
        print_ranks(json_object_get(summary, "distribution"));
}

static int explain(const Options *options, Diagnostics *diag)
{
    Job job;
    if (!job_open(&job, options, NULL, diag) || !job_settle(&job, false))
        return job_failure(&job);
    if (options->json)
        print_json(explanation(&job));
    else
        print_explanation(&job, explanation(&job));
    return EXIT_SUCCESS;
}

int command_explain(int argc, char **argv)
{
    return with_options(FOR_EXPLAIN, argc, argv, explain);
}
