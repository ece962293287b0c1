/* The driver and every method, on made-up costs. */
#include <math.h>
#include <string.h>

#include "tuner/search/driver.h"

typedef enum { SOUND, CRASHES, HANGS, GIVES_NAN, GIVES_NOTHING, IS_WRONG, CRASHES_WHEN_RETIMED } Fault;

typedef struct {
    Space *space;
    GHashTable *tried;
    GString *history, *retimed, *announced;
    int largest_batch;
    Fault fault;
    bool (*is_faulty)(const int *config);
    double (*cost)(const int *config);
    double noise;
    GRand *random;
    int stop_after;
    volatile sig_atomic_t stop;
    SearchSettings settings;
    SearchCallbacks callbacks;
    SearchOutcome outcome;
    GError *error;
} Bench;

static bool has_fault(const Bench *bench, const int *config, Fault fault)
{
    return bench->fault == fault && bench->is_faulty(config);
}

static bool fail(GError **error, const char *reason)
{
    g_set_error_literal(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, reason);
    return false;
}

static double sample(const Bench *bench, const int *config)
{
    return bench->cost(config) * (1 + bench->noise * g_rand_double(bench->random));
}

static bool measure(const int *config, double time_limit, double best_cost, double *cost, void *data, GError **error)
{
    Bench *bench = data;
    char *description = space_describe(bench->space, config);
    g_string_append_printf(bench->history, "%s;", description);
    g_assert_true(g_hash_table_add(bench->tried, description));
    g_assert_true(!bench->space->constraint || bench->space->constraint(config, NULL));
    g_assert_false(isnan(best_cost));
    bench->stop = (int)g_hash_table_size(bench->tried) == bench->stop_after;
    if (has_fault(bench, config, HANGS)) {
        g_usleep((gulong)(fmax(time_limit, 0) * G_USEC_PER_SEC) + 1000);
        return fail(error, "timed out");
    }
    if (bench->stop || has_fault(bench, config, CRASHES))
        return fail(error, "cc: it broke");
    if (!has_fault(bench, config, GIVES_NOTHING))
        *cost = has_fault(bench, config, GIVES_NAN) ? NAN : sample(bench, config);
    return true;
}

static bool validate(const int *config, double time_limit G_GNUC_UNUSED, void *data, GError **error)
{
    return !has_fault(data, config, IS_WRONG) || fail(error, "wrong values");
}

static bool retime(const int *config, double time_limit G_GNUC_UNUSED, double *cost, void *data, GError **error)
{
    Bench *bench = data;
    g_string_append_printf(bench->retimed, "%d", config[0]);
    *cost = sample(bench, config);
    return !has_fault(bench, config, CRASHES_WHEN_RETIMED) || fail(error, "crashed at full size");
}

static double bowl(const int *config)
{
    return 10 + pow(config[0] - 7, 2) + pow(config[1] - 2, 2);
}

static bool near_the_optimum(const int *config)
{
    return bowl(config) <= 11;
}

static bool always(const int *config G_GNUC_UNUSED)
{
    return true;
}

static Parameter *add_axis(Bench *bench, const char *name, int count, int start)
{
    g_autofree int *values = g_new(int, count);
    for (int i = 0; i < count; i++)
        values[i] = i;
    return space_add(bench->space, name, values, count, start);
}

/* A bench for a method, on a square of `extent` by `extent` points, or with no parameters yet if that is zero. */
static Bench *bench_new(const char *method, int extent, int trials)
{
    Bench *bench = g_new(Bench, 1);
    *bench = (Bench){
        .space = space_new(NULL, NULL),
        .tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .history = g_string_new(NULL),
        .retimed = g_string_new(NULL),
        .announced = g_string_new(NULL),
        .cost = bowl,
        .random = g_rand_new_with_seed(1),
        .settings = {.method = method_find(method), .budget.trials = trials, .stop = &bench->stop},
        .callbacks = {.measure = measure, .validate = validate, .measure_final = retime, .data = bench},
    };
    if (extent > 0) {
        add_axis(bench, "a", extent, 1);
        add_axis(bench, "b", extent, 5);
        space_add(bench->space, "pinned", (int[]){64}, 1, 0);
    }
    return bench;
}

static void bench_free(Bench *bench)
{
    space_free(bench->space);
    g_hash_table_unref(bench->tried);
    g_string_free(bench->history, true);
    g_string_free(bench->retimed, true);
    g_string_free(bench->announced, true);
    g_rand_free(bench->random);
    search_outcome_clear(&bench->outcome);
    g_clear_error(&bench->error);
    g_free(bench);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bench, bench_free)

static bool run(Bench *bench)
{
    return search_run(bench->space, &bench->settings, &bench->callbacks, &bench->outcome, &bench->error);
}

static void test_finds_the_optimum(const void *method)
{
    g_autoptr(Bench) bench = bench_new(method, 10, 80);
    g_assert_true(run(bench));
    g_assert_cmpint(bench->outcome.trials, ==, 80);
    g_assert_cmpfloat(bench->outcome.cost, <=, g_str_equal(method, "random") ? 11 : 10);
    g_assert_cmpfloat(bench->outcome.cost, ==, bowl(bench->outcome.winner));
    g_assert_cmpfloat(bench->outcome.start_cost, ==, 55);
}

static void test_budget_of_one(const void *method)
{
    g_autoptr(Bench) bench = bench_new(method, 10, 1);
    g_assert_true(run(bench));
    g_assert_cmpstr(bench->history->str, ==, "a=1 b=5 pinned=64;");
    g_assert_cmpstr(bench->retimed->str, ==, "");
    g_assert_cmpfloat(bench->outcome.cost, ==, 55);
    g_assert_cmpfloat(bench->outcome.start_cost, ==, 55);
}

static bool three_points(const int *config, void *data G_GNUC_UNUSED)
{
    return config[0] == config[1] && config[0] % 40 == 0;
}

static void test_space_runs_out(const void *method)
{
    g_autoptr(Bench) bench = bench_new(method, 100, 100);
    bench->space->constraint = three_points;
    g_assert_true(run(bench));
    g_assert_cmpint(bench->outcome.trials, ==, 3);
    g_assert_cmpfloat(bench->outcome.cost, ==, 63);
}

static void test_failures_never_win(const void *method)
{
    const Fault faults[] = {CRASHES, HANGS, GIVES_NAN, GIVES_NOTHING, IS_WRONG};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(Bench) bench = bench_new(method, 8, 0);
        bench->fault = faults[i];
        bench->is_faulty = near_the_optimum;
        bench->settings.trial_seconds = 0.001;
        g_assert_true(run(bench));
        g_assert_cmpint(bench->outcome.trials, ==, 64);
        g_assert_cmpint(bench->outcome.failed_trials, ==, 4);
        g_assert_cmpfloat(bench->outcome.cost, ==, 12);
        g_assert_nonnull(bench->outcome.first_failure);
    }
}

static void test_every_trial_fails(const void *method)
{
    g_autoptr(Bench) bench = bench_new(method, 10, 30);
    bench->fault = CRASHES;
    bench->is_faulty = always;
    g_assert_false(run(bench));
    g_assert_error(bench->error, SEARCH_ERROR, SEARCH_ERROR_ALL_FAILED);
    g_assert_true(g_str_has_suffix(bench->error->message, "cc: it broke"));
    g_assert_cmpint(bench->outcome.failed_trials, ==, 30);
}

static void test_seed_repeats(const void *method)
{
    g_autoptr(Bench) first = bench_new(method, 30, 40), again = bench_new(method, 30, 40);
    first->settings.seed = again->settings.seed = 7;
    g_assert_true(run(first) && run(again));
    g_assert_cmpstr(first->history->str, ==, again->history->str);
}

static void test_stop_flag(const void *method)
{
    g_autoptr(Bench) bench = bench_new(method, 10, 0);
    bench->stop_after = 6;
    g_assert_true(run(bench));
    g_assert_true(bench->outcome.interrupted);
    g_assert_cmpint(bench->outcome.trials, ==, 5);
    g_assert_cmpint(bench->outcome.failed_trials, ==, 0);
    g_assert_cmpstr(bench->retimed->str, ==, "");
}

static void test_everything_pinned(const void *method)
{
    g_autoptr(Bench) bench = bench_new(method, 1, 10);
    g_assert_true(run(bench));
    g_assert_cmpint(bench->outcome.trials, ==, 1);
}

static void prepare(const int *const *configs, int count, double time_limit, void *data)
{
    Bench *bench = data;
    g_assert_true(count >= 1 && count <= bench->callbacks.batch && time_limit > 0);
    bench->largest_batch = MAX(bench->largest_batch, count);
    for (int i = 0; i < count; i++) {
        g_autofree char *description = space_describe(bench->space, configs[i]);
        g_assert_false(g_hash_table_contains(bench->tried, description));
        g_string_append_printf(bench->announced, "%s;", description);
    }
}

/* All trials but the start are announced, in order, whether the budget or the space ends in the middle of a batch. */
static void test_batches_are_announced(const void *method)
{
    for (int extent = 4; extent <= 10; extent += 6) {
        g_autoptr(Bench) bench = bench_new(method, extent, 23);
        bench->callbacks.prepare = prepare;
        bench->callbacks.batch = 4;
        g_assert_true(run(bench));
        g_assert_cmpint(bench->outcome.trials, ==, MIN(23, extent * extent));
        g_assert_cmpint(bench->largest_batch, ==, 4);
        g_assert_cmpstr(bench->announced->str, ==, strchr(bench->history->str, ';') + 1);
    }
}

static void test_seeds_differ(void)
{
    g_autoptr(Bench) first = bench_new("auto", 30, 10), other = bench_new("auto", 30, 10);
    other->settings.seed = 1;
    g_assert_true(run(first) && run(other));
    g_assert_cmpstr(first->history->str, !=, other->history->str);
}

static bool is_not_the_start(const int *config)
{
    return config[0] != 1 || config[1] != 5;
}

/* Of a budget of 1000 s, all but half a second is gone, so an overshoot would be plain however busy the machine is. */
static void test_time_budget_is_hard(void)
{
    g_autoptr(Bench) bench = bench_new("auto", 10, 0);
    bench->fault = HANGS;
    bench->is_faulty = is_not_the_start;
    bench->callbacks.measure_final = NULL;
    bench->settings.budget.seconds = 1000;
    bench->settings.start_time = clock_now() - 999.5;
    g_assert_true(run(bench));
    g_assert_cmpfloat(bench->outcome.seconds, >=, 1000);
    g_assert_cmpfloat(bench->outcome.seconds, <, 1010);
    g_assert_cmpint(bench->outcome.failed_trials, ==, 0);
}

static void test_budget_gone_before_the_start(void)
{
    g_autoptr(Bench) bench = bench_new("auto", 10, 0);
    bench->settings.budget.seconds = 1;
    bench->settings.start_time = clock_now() - 2;
    g_assert_false(run(bench));
    g_assert_error(bench->error, SEARCH_ERROR, SEARCH_ERROR_NO_TRIAL);
}

static double slope(const int *config)
{
    return 1 + 0.01 * config[0];
}

static bool lucky(const int *config, double time_limit, double best_cost, double *cost, void *data, GError **error)
{
    bool measured = measure(config, time_limit, best_cost, cost, data, error);
    *cost -= config[0] == 1 ? 0.1 : 0;
    return measured;
}

static Bench *bench_on_a_slope(void)
{
    Bench *bench = bench_new("exhaustive", 0, 0);
    add_axis(bench, "a", 3, 2);
    bench->cost = slope;
    return bench;
}

static void test_luck_does_not_win(void)
{
    g_autoptr(Bench) bench = bench_on_a_slope();
    bench->callbacks.measure = lucky;
    g_assert_true(run(bench));
    g_assert_cmpstr(bench->retimed->str, ==, "120021120");
    g_assert_cmpint(bench->outcome.winner[0], ==, 0);
    g_assert_cmpint(bench->outcome.trials, ==, 3);
    g_assert_true(bench->outcome.retimed);
}

static bool is_first(const int *config)
{
    return config[0] == 0;
}

static void test_finalists_must_be_sound(void)
{
    const Fault faults[] = {IS_WRONG, CRASHES_WHEN_RETIMED};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(Bench) bench = bench_on_a_slope();
        bench->space->start.at[0] = 1;
        bench->callbacks.measure = lucky;
        bench->fault = faults[i];
        bench->is_faulty = is_first;
        g_assert_true(run(bench));
        g_assert_cmpint(bench->outcome.winner[0], ==, 1);
        g_assert_cmpint(bench->outcome.failed_trials, ==, 1);
    }
}

static void test_all_finalists_crash(void)
{
    g_autoptr(Bench) bench = bench_on_a_slope();
    bench->fault = CRASHES_WHEN_RETIMED;
    bench->is_faulty = always;
    g_assert_false(run(bench));
    g_assert_error(bench->error, SEARCH_ERROR, SEARCH_ERROR_ALL_FAILED);
}

static bool b_is_small(const int *config, void *data G_GNUC_UNUSED)
{
    return config[1] <= 3;
}

static void test_invalid_start_moves_nearby(void)
{
    g_autoptr(Bench) bench = bench_new("auto", 10, 1);
    bench->space->constraint = b_is_small;
    g_assert_true(run(bench));
    g_assert_cmpstr(bench->history->str, ==, "a=1 b=3 pinned=64;");
}

static bool never(const int *config G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return false;
}

static void test_empty_space(void)
{
    g_autoptr(Bench) bench = bench_new("auto", 10, 5);
    bench->space->constraint = never;
    g_assert_false(run(bench));
    g_assert_error(bench->error, SEARCH_ERROR, SEARCH_ERROR_EMPTY_SPACE);
}

static void test_exhaustive_parameter(void)
{
    g_autoptr(Bench) bench = bench_new("greedy", 10, 10);
    bench->space->parameters[0].exhaustive = true;
    g_assert_true(run(bench));
    for (int a = 0; a < 10; a++) {
        g_autofree char *expected = g_strdup_printf("a=%d b=5 pinned=64", a);
        g_assert_true(g_hash_table_contains(bench->tried, expected));
    }
}

/* Deeper tiles save memory traffic until depth times height outgrows a cache. */
static double ridge(const int *config)
{
    double depth = pow(1.4, config[0]), width = 32 << config[1], height = 4 * pow(1.4, config[2]);
    double spill = 1 / (1 + pow(40000 / (depth * width * (height + depth)), 4));
    double memory = 3 * ((1 + 4 / height) / depth + spill * (1 - 1 / depth));
    const double unrolled[] = {1.3, 1.1, 1.25, 1, 1.15, 1.4};
    return hypot(memory, (1 + 16 / width) * (1 + 2 / height) * (1 + 0.02 * abs(config[3] - 1)) * unrolled[config[4]]);
}

static void test_auto_follows_a_ridge(void)
{
    enum { SEEDS = 8 };
    double excess = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Bench) bench = bench_new("auto", 0, 60);
        add_axis(bench, "depth", 12, 3);
        add_axis(bench, "cb_x", 5, 4);
        add_axis(bench, "cb_y", 12, 7);
        add_axis(bench, "cb_z", 6, 3);
        add_axis(bench, "unroll", 6, 1);
        bench->cost = ridge;
        bench->noise = 0.06;
        bench->settings.seed = seed;
        g_assert_true(run(bench));
        double optimum = INFINITY;
        Point point = {0};
        do
            optimum = fmin(optimum, ridge(point.at));
        while (space_advance(bench->space, (int[]){0, 1, 2, 3, 4}, 5, &point));
        g_assert_cmpfloat(bench->outcome.start_cost, >, 1.5 * optimum);
        excess += (ridge(bench->outcome.winner) / optimum - 1) / SEEDS;
    }
    g_test_message("mean excess over the optimum: %g", excess);
    g_assert_cmpfloat(excess, <, 0.05);
}

static double negative_bowl(const int *config)
{
    return bowl(config) - 100;
}

static void test_auto_runs_long_on_negative_costs(void)
{
    g_autoptr(Bench) bench = bench_new("auto", 14, 0);
    bench->cost = negative_bowl;
    g_assert_true(run(bench));
    g_assert_cmpint(bench->outcome.trials, ==, 196);
    g_assert_cmpfloat(bench->outcome.cost, ==, -90);
}

static void test_budget_parser(void)
{
    Budget budget;
    g_assert_true(budget_parse("200", &budget, NULL) && budget.trials == 200 && budget.seconds == 0);
    g_assert_true(budget_parse("60s", &budget, NULL) && budget.trials == 0 && budget.seconds == 60);
    g_assert_true(budget_parse("1.5m", &budget, NULL) && budget.seconds == 90);
    const char *bad[] = {"", "0", "0s", "-5", "-5s", "1.5", "s", "10x", "10 s", "nans", "infs", "0x1s", "99999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(budget_parse(bad[i], &budget, NULL));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        GTestDataFunc test;
    } for_each_method[] = {
        {"finds-the-optimum", test_finds_the_optimum},
        {"budget-of-one", test_budget_of_one},
        {"space-runs-out", test_space_runs_out},
        {"failures-never-win", test_failures_never_win},
        {"every-trial-fails", test_every_trial_fails},
        {"seed-repeats", test_seed_repeats},
        {"stop-flag", test_stop_flag},
        {"everything-pinned", test_everything_pinned},
    };
    g_test_init(&argc, &argv, NULL);
    g_autofree const char **methods = method_names();
    for (const char **method = methods; *method; method++) {
        for (size_t i = 0; i < G_N_ELEMENTS(for_each_method); i++) {
            g_autofree char *path = g_strdup_printf("/search/%s/%s", *method, for_each_method[i].name);
            g_test_add_data_func(path, *method, for_each_method[i].test);
        }
    }
    g_test_add_data_func("/search/auto/batches-are-announced", "auto", test_batches_are_announced);
    g_test_add_data_func("/search/random/batches-are-announced", "random", test_batches_are_announced);
    g_test_add_data_func("/search/exhaustive/batches-are-announced", "exhaustive", test_batches_are_announced);
    g_test_add_func("/search/auto/seeds-differ", test_seeds_differ);
    g_test_add_func("/search/auto/follows-a-ridge", test_auto_follows_a_ridge);
    g_test_add_func("/search/auto/runs-long-on-negative-costs", test_auto_runs_long_on_negative_costs);
    g_test_add_func("/search/budget/parser", test_budget_parser);
    g_test_add_func("/search/budget/time-is-hard", test_time_budget_is_hard);
    g_test_add_func("/search/budget/gone-before-the-start", test_budget_gone_before_the_start);
    g_test_add_func("/search/finals/luck-does-not-win", test_luck_does_not_win);
    g_test_add_func("/search/finals/finalists-must-be-sound", test_finalists_must_be_sound);
    g_test_add_func("/search/finals/all-finalists-crash", test_all_finalists_crash);
    g_test_add_func("/search/space/invalid-start-moves-nearby", test_invalid_start_moves_nearby);
    g_test_add_func("/search/space/empty", test_empty_space);
    g_test_add_func("/search/space/exhaustive-parameter", test_exhaustive_parameter);
    return g_test_run();
}
