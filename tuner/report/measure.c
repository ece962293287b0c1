#include "tuner/report/measure.h"

#include "codegen/output.h"
#include "tuner/clock.h"
#include "tuner/machine.h"
#include "tuner/record.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double SECONDS_FOR_A_RUN = 0.5;

/* A kernel that differs from the winner in the fields that are set. */
typedef struct {
    const char *name;
    const char *strategy; /* a shipped one, whose parameters the cache model chooses */
    const char *arch, *block;
    double slowdown; /* a guess, which sizes the run */
    int threads;
    bool one_step; /* depth is 1 */
} Variant;

typedef struct {
    const History *history;
    const MeasureSettings *settings;
    Diagnostics *diag;
    Measurements *all;
    json_t *store;
    const char *obstacle; /* why nothing can be measured from now on, or NULL */
    double deadline, depth;
    const char *last_problem; /* that was warned of */
} Measurer;

static json_t *load_store(const History *history)
{
    json_auto_t *holds_for = json_pack("{ss}", "steps", text_of(history->fingerprints, "steps"));
    static const char *const keys[] = {"fingerprints", "arch", "threads", "sizes", "config", "register_block"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(holds_for, keys[i], json_object_get(history->record, keys[i]));
    Arena *arena = history->arena;
    json_t *store =
        own_json(arena, json_load_file(arena_printf(arena, "%s/" MEASUREMENTS_FILE, history->folder), 0, NULL));
    if (figure_of(store, "format") == 1 && json_equal(holds_for, json_object_get(store, "holds_for")) &&
        json_is_object(json_object_get(store, "results")))
        return store;
    return own_json(arena, json_pack("{si sO s{}}", "format", 1, "holds_for", holds_for, "results"));
}

static bool write_json(Arena *arena, const json_t *value, const char *path, GError **error)
{
    const char *text = arena_own(arena, json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(6)), free);
    return g_file_set_contents(path, arena_printf(arena, "%s\n", text), -1, error);
}

static bool is_for_gpu(const json_t *record)
{
    return g_strv_contains((const char *const[]){"cuda", "opencl", NULL}, text_of(record, "arch"));
}

static const char *find_obstacle(const History *history, const MeasureSettings *settings)
{
    const Machine machine = machine_load();
    int available = MAX(machine.hardware_threads, machine.default_threads);
    double threads = figure_of(history->record, "threads");
    if (!settings->seconds)
        return "--no-measure was given";
    if (json_object_get(history->fingerprints, "ranks"))
        return "the kernel was tuned under MPI, and a report starts no ranks";
    if (!g_str_equal(machine.fingerprint, text_of(history->fingerprints, "machine")))
        return "this is not the machine that the kernel was tuned on";
    if (available < threads && !is_for_gpu(history->record))
        return arena_printf(history->arena, "the kernel was tuned for %.0f threads, but this job may use %d", threads,
                            available);
    return NULL;
}

/* A folder keeps a strategy file that it no longer uses. */
static bool has_own_strategy(const History *history)
{
    Arena *arena = history->arena;
    const Source *source =
        source_read(diagnostics_new(arena), arena_printf(arena, "%s/source/strategy.stg", history->folder));
    return source && g_str_equal(fingerprint(arena, (Location){source, 0, source->length}),
                                 text_of(history->fingerprints, "strategy"));
}

/* The user's header is named after the stencil, with "my_" before a name that the runtime has too. */
static void add_include(const History *history, GPtrArray *words)
{
    Arena *arena = history->arena;
    for (int renamed = 0; renamed < 2; renamed++) {
        const char *name =
            arena_printf(arena, "%s%s_functions.h", renamed ? "my_" : "", text_of(history->record, "stencil"));
        if (g_file_test(arena_printf(arena, "%s/%s", history->folder, name), G_FILE_TEST_EXISTS))
            APPEND(words, arena_printf(arena, "--include=%s", name));
    }
}

/* The config goes by file: that checks the fingerprints, and on a command line a size could hide a tuning parameter. */
static bool add_tuning(const Measurer *measurer, const Variant *variant, GPtrArray *words, GError **error)
{
    const History *history = measurer->history;
    if (has_own_strategy(history))
        APPEND(words, "--strategy=source/strategy.stg");
    if (!variant->one_step) {
        APPEND(words, "--tuning=" RECORD_FILE);
        return true;
    }
    json_auto_t *record = json_deep_copy(history->record);
    json_object_set_new(json_object_get(record, "config"), "depth", json_integer(1));
    const char *path = arena_printf(history->arena, "%s/" RECORD_FILE, measurer->settings->scratch);
    APPEND(words, arena_printf(history->arena, "--tuning=%s", path));
    return write_json(history->arena, record, path, error);
}

/* Whole time tiles, for about SECONDS_FOR_A_RUN, but no more steps than were tuned for. */
static double steps_to_run(const Measurer *measurer, const Variant *variant, double tuned_steps)
{
    const PastTrial *fastest = measurer->history->fastest;
    double depth = variant->strategy || variant->one_step ? 1 : measurer->depth;
    double passes = fastest ? ceil(SECONDS_FOR_A_RUN / (fastest->cost * variant->slowdown * depth)) : 1;
    return fmin(tuned_steps, fmax(passes * depth, 2));
}

/* The model is a variant that is explained, and so has no slowdown. */
static const char *const *child_words(const Measurer *measurer, const Variant *variant, GError **error)
{
    const History *history = measurer->history;
    Arena *arena = history->arena;
    bool runs = variant->slowdown > 0;
    double steps = g_ascii_strtod(text_of(history->fingerprints, "steps"), NULL);
    GPtrArray *words = arena_list(arena);
    APPEND(words, measurer->settings->patus);
    APPEND(words, runs ? "run" : "explain");
    APPEND(words, "source/stencil.stc");
    APPEND(words, "--json");
    APPEND(words, arena_printf(arena, "--arch=%s", variant->arch ? variant->arch : text_of(history->record, "arch")));
    APPEND(words, arena_printf(arena, "--steps=%.0f", runs ? steps_to_run(measurer, variant, steps) : steps));
    if (!is_for_gpu(history->record))
        APPEND(words, arena_printf(arena, "--threads=%.0f",
                                   variant->threads ? variant->threads : figure_of(history->record, "threads")));
    if (runs)
        APPEND(words, "--no-validate");
    if (variant->block)
        APPEND(words, arena_printf(arena, "--unroll=%s", variant->block));
    add_include(history, words);
    if (json_object_get(history->record, "layout"))
        APPEND(words, "--layout=" LAYOUT_FILE);
    if (variant->strategy)
        APPEND(words, arena_printf(arena, "--strategy=%s", variant->strategy));
    else if (!add_tuning(measurer, variant, words, error))
        return NULL;
    APPEND(words, "--"); /* so that a record's sizes cannot pass for options */
    for (char **size = assignments_of(arena, json_object_get(history->record, "sizes")); *size; size++)
        APPEND(words, *size);
    APPEND(words, NULL);
    return (const char *const *)words->pdata;
}

static bool is_usable(const json_t *result, const Variant *variant)
{
    return variant->slowdown ? figure_of(result, "gpoints_per_s") > 0 && figure_of(result, "threads") > 0
                             : json_is_object(json_object_get(result, "limit"));
}

static const char *explain_failure(Measurer *measurer, const ChildResult *child, const GError *error)
{
    static const char MARK[] = "error: ";
    if (g_error_matches(error, CHILD_ERROR, CHILD_ERROR_TIMEOUT))
        return measurer->all->hindrance = measurer->obstacle = "the --budget ran out";
    if (g_error_matches(error, CHILD_ERROR, CHILD_ERROR_STOPPED))
        return measurer->all->hindrance = measurer->obstacle = "the report was interrupted";
    const char *said = child->errors ? strstr(child->errors, MARK) : NULL;
    return g_strchomp(arena_printf(measurer->history->arena, "%s", said ? said + strlen(MARK) : error->message));
}

/* Each result is stored at once, so that a report which is cut short need not measure it again. */
static void keep(Measurer *measurer, Measurement *measurement, json_t *result)
{
    Arena *arena = measurer->history->arena;
    measurement->result = result;
    json_object_set(json_object_get(measurer->store, "results"), measurement->name, result);
    g_autoptr(GError) error = NULL;
    if (!write_json(arena, measurer->store, arena_printf(arena, "%s/" MEASUREMENTS_FILE, measurer->history->folder),
                    &error))
        measurer->obstacle = arena_printf(arena, "%s", error->message);
}

static void take(Measurer *measurer, const Variant *variant, Measurement *measurement)
{
    const MeasureSettings *settings = measurer->settings;
    Arena *arena = measurer->history->arena;
    settings->announce(variant->name);
    g_autoptr(GError) error = NULL;
    g_auto(ChildResult) child = {0};
    /* A child that is killed cannot remove its own temporary files. */
    const char *const environment[] = {arena_printf(arena, "TMPDIR=%s", settings->scratch), NULL};
    const ChildOptions options = {
        .folder = measurer->history->folder, .environment = environment, .stop = settings->stop};
    const char *const *words = child_words(measurer, variant, &error);
    if (!words || !child_run(words, &options, measurer->deadline - clock_now(), &child, &error)) {
        measurement->problem = explain_failure(measurer, &child, error);
        return;
    }
    json_t *result = own_json(arena, json_loads(child.output, 0, NULL));
    if (is_usable(result, variant))
        keep(measurer, measurement, result);
    else
        measurement->problem = "the run gave no figures";
}

static Measurement *obtain(Measurer *measurer, Variant variant)
{
    Measurement *measurement = COPY(measurer->history->arena, (&(Measurement){variant.name}));
    const json_t *stored = json_object_get(json_object_get(measurer->store, "results"), variant.name);
    if (is_usable(stored, &variant))
        measurement->result = stored;
    else if (measurer->obstacle)
        measurement->problem = measurer->all->hindrance = measurer->obstacle;
    else
        take(measurer, &variant, measurement);
    if (measurement->problem && g_strcmp0(measurement->problem, measurer->last_problem) != 0)
        report_warning(measurer->diag, NOWHERE, "not measured: %s", measurer->last_problem = measurement->problem);
    return measurement;
}

static void obtain_cpu_steps(Measurer *measurer)
{
    const char *block = text_of(measurer->history->record, "register_block");
    const Variant steps[] = {
        {"plain", "simple", "scalar", "1", 10},
        {"blocked", "cacheblocked", "scalar", "1", 10},
        {"vectorised", "cacheblocked", NULL, "1", 3},
        {"unrolled", "cacheblocked", NULL, block, 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(steps) - g_str_equal(block, "1:1:1"); i++)
        APPEND(measurer->all->steps, obtain(measurer, steps[i]));
}

static void obtain_gpu_steps(Measurer *measurer)
{
    APPEND(measurer->all->steps, obtain(measurer, (Variant){"plain", "gpu", .slowdown = 3}));
    if (figure_of(json_object_get(measurer->history->record, "config"), "depth") > 1)
        APPEND(measurer->all->steps, obtain(measurer, (Variant){"streamed", .slowdown = 2, .one_step = true}));
}

static void obtain_scaling(Measurer *measurer)
{
    Measurements *all = measurer->all;
    int tuned = (int)figure_of(measurer->history->record, "threads");
    APPEND(all->scaling, all->winner);
    for (int threads = tuned > 1 ? 1 << (g_bit_storage(tuned - 1) - 1) : 0; threads; threads /= 2) {
        const char *name = arena_printf(measurer->history->arena, "%d thread%s", threads, threads > 1 ? "s" : "");
        APPEND(all->scaling,
               obtain(measurer, (Variant){name, .slowdown = (double)tuned / threads, .threads = threads}));
    }
}

Measurements *measure_winner(const History *history, const MeasureSettings *settings, Diagnostics *diag)
{
    Arena *arena = history->arena;
    Measurements *all = COPY(arena, (&(Measurements){.steps = arena_list(arena), .scaling = arena_list(arena)}));
    Measurer measurer = {history,
                         settings,
                         diag,
                         all,
                         load_store(history),
                         find_obstacle(history, settings),
                         clock_now() + settings->seconds};
    all->model = obtain(&measurer, (Variant){"roofline"});
    /* If the folder's stencil is no longer the tuned one, the plainer kernels would run without noticing. */
    if (!all->model->result)
        measurer.obstacle = all->model->problem;
    const json_t *depth = json_object_get(json_object_get(all->model->result, "limit"), "depth");
    measurer.depth =
        fmax(depth ? json_number_value(depth) : figure_of(json_object_get(history->record, "config"), "depth"), 1);
    all->winner = obtain(&measurer, (Variant){"winner", .slowdown = 1});
    if (!all->winner->result)
        measurer.obstacle = all->winner->problem;
    (is_for_gpu(history->record) ? obtain_gpu_steps : obtain_cpu_steps)(&measurer);
    APPEND(all->steps, COPY(arena, (&(Measurement){measurer.depth > 1 ? "time-tiled" : "tuned", all->winner->result,
                                                   all->winner->problem})));
    if (!is_for_gpu(history->record))
        obtain_scaling(&measurer);
    return all;
}
