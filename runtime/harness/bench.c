/* The harness's command line. */
#include "harness.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#ifdef _OPENMP
#include <omp.h>
#endif

enum { CHECKED_STEPS = 64 };

typedef struct {
    bool sized[HARNESS_MOST], given[HARNESS_MOST]; /* sizes and params */
    int positional;
    long steps, checked_steps; /* -1 if not given */
    harness_file outputs[HARNESS_MOST];
    int output_count;
    bool write_all, serve, report;
} request;

bool harness_fail(harness_bench *bench, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(bench->problem, sizeof bench->problem, format, arguments);
    va_end(arguments);
    return false;
}

int harness_threads(const harness_bench *bench)
{
#ifdef _OPENMP
    return bench->config[PATUS_THREADS] ? bench->config[PATUS_THREADS] : omp_get_max_threads();
#else
    return bench ? 1 : 0;
#endif
}

static int usage(const harness_bench *bench)
{
    if (bench->rank)
        return 2;
    fprintf(stderr, "bench: %s\nusage: bench", bench->problem);
    for (const char *const *name = harness.size_names; *name; name++)
        fprintf(stderr, " %s", *name);
    for (int i = 0; harness.config_names[i]; i++)
        fprintf(stderr, " [%s=%d]", harness.config_names[i], harness.kernel->config[harness_config_place(i)]);
    fputs(" [NAME=VALUE...] [--steps N] [--threads N] [--no-validate] [-o]\n"
          "Values go in this order, or by name; params go by name. -o writes each grid to NAME.npy.\n",
          stderr);
    return 2;
}

static int find_name(const char *const *names, const char *word, size_t length)
{
    for (int i = 0; names[i]; i++)
        if (strlen(names[i]) == length && strncmp(names[i], word, length) == 0)
            return i;
    return -1;
}

static bool parse_whole(harness_bench *bench, const char *text, long least, long most, long *value)
{
    char *end;
    errno = 0;
    *value = strtol(text, &end, 10);
    return (end != text && !*end && !errno && *value >= least && *value <= most) ||
           harness_fail(bench, "'%s' is not a whole number from %ld to %ld", text, least, most);
}

static bool parse_value(harness_bench *bench, request *asked, const char *word)
{
    const char *equals = strchr(word, '='), *text = equals ? equals + 1 : word;
    size_t length = equals ? (size_t)(equals - word) : 0;
    int place = equals ? -1 : asked->positional++, sizes = harness.kernel->size_count;
    int size = equals ? find_name(harness.size_names, word, length) : place < sizes ? place : -1;
    int param = find_name(harness.param_names, word, length);
    int config = equals ? find_name(harness.config_names, word, length) : place - sizes;
    long value;
    char *end;
    if (size >= 0)
        return (asked->sized[size] = parse_whole(bench, text, -PATUS_FAR, PATUS_FAR, &bench->sizes[size]));
    if (param >= 0) {
        bench->params[param] = strtod(text, &end);
        return (asked->given[param] = end != text && !*end) || harness_fail(bench, "'%s' is not a number", text);
    }
    if (config < 0 || config >= harness.kernel->config_count - 1)
        return harness_fail(bench, "'%s' is not a size, param or tuning value of this kernel", word);
    bool sound = parse_whole(bench, text, INT32_MIN, INT32_MAX, &value);
    bench->config[harness_config_place(config)] = (int)value;
    return sound;
}

/* patus names a file as GRID=PATH or GRID:LEVEL=PATH, with the grid's number. */
static bool parse_file(harness_bench *bench, const char *text, harness_file *files, int *count)
{
    char *rest;
    harness_file file = {.grid = (int)strtol(text, &rest, 10)};
    file.all_levels = *rest != ':';
    file.level = file.all_levels ? 0 : (int)strtol(rest + 1, &rest, 10);
    file.path = rest + 1;
    if (*rest != '=' || file.grid < 0 || file.grid >= harness.kernel->grid_count || *count == HARNESS_MOST)
        return harness_fail(bench, "'%s' does not name a grid and a file", text);
    files[(*count)++] = file;
    return true;
}

/* The value of an option, given as `name=value` or as the next word; NULL if this word is another. */
static const char *option_value(char ***word, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(**word, name, length) != 0)
        return NULL;
    return (**word)[length] == '=' ? **word + length + 1 : !(**word)[length] && (*word)[1] ? *++*word : NULL;
}

static bool parse_word(harness_bench *bench, request *asked, char ***word)
{
    const char *value;
    long threads;
    if ((value = option_value(word, "--steps")))
        return parse_whole(bench, value, 0, INT32_MAX, &asked->steps);
    if ((value = option_value(word, "--checked-steps")))
        return parse_whole(bench, value, 0, INT32_MAX, &asked->checked_steps);
    if ((value = option_value(word, "--threads")))
        return parse_whole(bench, value, 1, PATUS_MAX_THREADS, &threads) &&
               (bench->config[PATUS_THREADS] = (int)threads);
    if ((value = option_value(word, "--in")))
        return parse_file(bench, value, bench->inputs, &bench->input_count);
    if ((value = option_value(word, "--out")))
        return parse_file(bench, value, asked->outputs, &asked->output_count);
    if (strcmp(**word, "--no-validate") == 0)
        asked->checked_steps = -1;
    else if (strcmp(**word, "-o") == 0)
        asked->write_all = true;
    else if (strcmp(**word, "--serve") == 0)
        asked->serve = true;
    else if (strcmp(**word, "--report") == 0)
        asked->report = true;
    else
        return parse_value(bench, asked, **word);
    return true;
}

/* A param with neither a value nor a default gets a small one. It may be a coordinate, so larger ones are tried next.
 */
static bool settle_params(harness_bench *bench, const request *asked)
{
    const patus_box *domain = &bench->boxes[0];
    const double bases[] = {0.1, 1, 2, (double)domain->low[0], (double)(domain->low[0] + domain->end[0]) / 2};
    int nodes = 1;
    for (int i = 0; i < harness.kernel->param_count; i++)
        nodes = (int)patus_greater(nodes, harness.defaults[i] + 1);
    harness_value *values = calloc((size_t)nodes, sizeof *values);
    bool fit = false;
    for (size_t base = 0; values && !fit && base < sizeof bases / sizeof *bases; base++) {
        for (int i = 0; i < harness.kernel->param_count; i++) {
            int node = harness.defaults[i];
            if (!asked->given[i] && node >= 0)
                harness_evaluate(harness.default_nodes, node + 1, &(harness_point){.bench = bench, .family = -1},
                                 values);
            if (!asked->given[i])
                bench->params[i] = node >= 0 ? (double)values[node].value : bases[base] + (i % 16) / 256.0;
        }
        fit = harness_run(bench, PATUS_SIMPLEST, 0);
    }
    free(values);
    return fit;
}

static bool write_outputs(harness_bench *bench, const request *asked)
{
    bool written = !(asked->output_count || asked->write_all) || harness_move_all(bench, false);
    for (int i = 0; i < asked->output_count && written; i++)
        written = harness_write(bench, &asked->outputs[i]);
    for (int grid = 0; grid < harness.kernel->grid_count && asked->write_all && written; grid++) {
        char path[FILENAME_MAX], draft[FILENAME_MAX];
        snprintf(path, sizeof path, "%s.npy", harness.grids[grid].name);
        snprintf(draft, sizeof draft, "%s.npy.part", harness.grids[grid].name);
        written = harness_write(bench, &(harness_file){.path = draft, .grid = grid}) &&
                  harness_agree(bench, bench->rank || rename(draft, path) == 0 ||
                                           harness_fail(bench, "cannot write '%s': %s", path, strerror(errno)));
    }
    return written;
}

static void print_timing(const harness_bench *bench, const request *asked, double seconds)
{
    double rate = 1e-9 * patus_volume(&bench->boxes[0]) * (double)bench->results.steps / seconds;
    if (asked->report)
        printf("report: %.17g %ld\n", seconds, bench->results.steps);
    else
        printf("Steps: %ld\nTime: %.6g s\nRate: %.6g GPoints/s\nPerformance: %.6g GFlop/s\n", bench->results.steps,
               seconds, rate, rate * harness.flops);
    for (int i = 0; i < harness.kernel->result_count; i++)
        printf("%s = %.17g\n", harness.result_names[i], bench->results.values[i]);
    /* `patus autotune` takes the last line that is only a number as the cost. */
    if (!asked->report)
        printf("%.9g\n", seconds);
}

static int fail(const harness_bench *bench)
{
    if (bench->rank == 0)
        fprintf(stderr, "bench: %s\n", bench->problem);
    return 1;
}

/* A run that someone will look at is the first after the fill; the time is the best of a few, if they are short. */
static int benchmark(harness_bench *bench, const request *asked)
{
    bool checked = asked->checked_steps >= 0;
    if (checked && !(harness_check_arithmetic(bench) &&
                     harness_check_schedule(bench, patus_lesser(bench->steps, asked->checked_steps)))) {
        fail(bench);
        puts("Validation failed.");
        return 1;
    }
    double seconds, again = INFINITY;
    if (!harness_fill_real(bench) || !harness_time(bench, bench->steps, 0, &seconds) || !write_outputs(bench, asked))
        return fail(bench);
    static harness_bench first;
    first = *bench;
    if (!asked->report && !harness.kernel->go_on && seconds < 0.02 && !harness_time(bench, bench->steps, 0.02, &again))
        return fail(bench);
    print_timing(&first, asked, patus_min(seconds, again));
    if (checked)
        puts("Validation OK.");
    return 0;
}

static int obey(harness_bench *bench, int argc, char **argv)
{
    static request asked;
    asked.steps = -1;
    asked.checked_steps = harness.validates ? CHECKED_STEPS : -1;
    memcpy(bench->config, harness.kernel->config, (size_t)harness.kernel->config_count * sizeof(int));
    for (char **word = argv + 1; word < argv + argc; word++)
        if (!parse_word(bench, &asked, &word))
            return usage(bench);
    for (int i = 0; i < harness.kernel->size_count; i++)
        if (!asked.sized[i] && !harness_fail(bench, "the size '%s' is missing", harness.size_names[i]))
            return usage(bench);

    if (!harness_set_up(bench, &bench->steps) || !settle_params(bench, &asked))
        return fail(bench);
    bench->steps = asked.steps >= 0 ? asked.steps : harness.endless ? PATUS_STEPS_IF_ENDLESS : bench->steps;
    if (!asked.serve)
        return benchmark(bench, &asked);
    if (!harness_fill(bench, 0))
        return fail(bench);
    harness_serve(bench);
    return 0;
}

int main(int argc, char **argv)
{
    static harness_bench bench;
    const int status = harness_begin(&bench, &argc, &argv) ? obey(&bench, argc, argv) : fail(&bench);
    harness_end();
    return status;
}
