/* Long searches on a simulated machine, whose timings are noisy and whose speed drifts. */
#include <malloc.h>
#include <math.h>

#include "tuner/search/driver.h"

static const double TRIAL_SECONDS = 0.25;

/* This definition takes the place of GLib's, so only the simulated runs make time pass. */
static gint64 simulated_microseconds = G_USEC_PER_SEC;

gint64 g_get_monotonic_time(void)
{
    return simulated_microseconds;
}

typedef struct {
    int points, start;
    double budget, final_seconds, noise;
    double (*cost)(int point);
    double (*slowdown)(double seconds);
    GRand *random;
    double began, search_ended;
    int final_runs;
} Simulation;

static bool simulate(Simulation *simulation, int point, double seconds, double time_limit, double *cost)
{
    simulated_microseconds += (gint64)ceil(fmin(seconds, time_limit) * G_USEC_PER_SEC);
    double error = g_rand_double(simulation->random) - g_rand_double(simulation->random);
    double spike = simulation->noise > 0 && g_rand_int_range(simulation->random, 0, 20) == 0 ? 1.5 : 1;
    double slowdown = simulation->slowdown ? simulation->slowdown(clock_now() - simulation->began) : 1;
    *cost = simulation->cost(point) * slowdown * spike * (1 + sqrt(6) * simulation->noise * error);
    return seconds <= time_limit;
}

static bool measure(const int *config, double time_limit, double best_cost G_GNUC_UNUSED, double *cost, void *data,
                    GError **error G_GNUC_UNUSED)
{
    Simulation *simulation = data;
    bool finished = simulate(simulation, config[0], TRIAL_SECONDS, time_limit, cost);
    simulation->search_ended = clock_now() - simulation->began;
    return finished;
}

static bool measure_final(const int *config, double time_limit, double *cost, void *data, GError **error G_GNUC_UNUSED)
{
    Simulation *simulation = data;
    simulation->final_runs++;
    return simulate(simulation, config[0], simulation->final_seconds, time_limit, cost);
}

static void add_axis(Space *space, int count, int start)
{
    g_autofree int *values = g_new(int, count);
    for (int i = 0; i < count; i++)
        values[i] = i;
    space_add(space, "a", values, count, start);
}

/* Tries the points in order, so that a point's number says when it was tried. */
static SearchOutcome run(Simulation *simulation, guint32 seed)
{
    g_autoptr(Space) space = space_new(NULL, NULL);
    add_axis(space, simulation->points, simulation->start);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    simulation->random = random;
    simulation->began = clock_now();
    SearchSettings settings = {.method = method_find("exhaustive"), .budget.seconds = simulation->budget};
    SearchCallbacks callbacks = {.measure = measure, .measure_final = measure_final, .data = simulation};
    SearchOutcome outcome;
    g_assert_true(search_run(space, &settings, &callbacks, &outcome, NULL));
    search_outcome_clear(&outcome);
    simulation->random = NULL;
    g_assert_cmpfloat(outcome.seconds, <=, simulation->budget + 1e-3);
    return outcome;
}

/* One point in ten is within 10% of the optimum, and the others cost up to twice as much. */
static double scattered(int point)
{
    return 1 + fmod(point * 0.618034, 1);
}

static double waves(double seconds)
{
    return 1.15 + 0.15 * sin(seconds / 10);
}

static void test_finals_take_what_they_need(void)
{
    Simulation quick = {.points = 20000, .budget = 3600, .final_seconds = 0.5, .cost = scattered};
    g_assert_cmpfloat(run(&quick, 0).seconds, >, 0.98 * quick.budget);
    g_assert_cmpfloat(quick.search_ended, >, 0.95 * quick.budget);
    g_assert_cmpint(quick.final_runs, >, 200);

    const double budgets[] = {15, 60, 600};
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++) {
        Simulation slow = {.points = 20000, .budget = budgets[i], .final_seconds = 1, .cost = scattered};
        SearchOutcome outcome = run(&slow, 0);
        g_assert_true(outcome.retimed);
        g_assert_cmpfloat_with_epsilon(slow.search_ended, 0.8 * slow.budget, 0.01);
        g_assert_cmpfloat(outcome.seconds, >=, 0.98 * slow.budget - 3 * slow.final_seconds);
    }
}

static void test_no_time_for_finals(void)
{
    Simulation simulation = {.points = 100, .start = 1, .budget = 10, .final_seconds = 1.5, .cost = scattered};
    SearchOutcome outcome = run(&simulation, 0);
    g_assert_false(outcome.retimed);
    g_assert_cmpint(outcome.winner[0], ==, 0);
    g_assert_cmpfloat(outcome.start_cost, ==, scattered(1));
}

static double mean_excess(Simulation *simulation)
{
    enum { SEEDS = 40 };
    double sum = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        SearchOutcome outcome = run(simulation, seed);
        g_assert_cmpfloat(outcome.cost, <=, outcome.start_cost);
        sum += simulation->cost(outcome.winner[0]) - 1;
    }
    g_test_message("mean excess over the optimum: %g", sum / SEEDS);
    return sum / SEEDS;
}

static void test_noise_and_drift_do_not_decide(void)
{
    Simulation simulation = {.points = 2000,
                             .start = 1,
                             .budget = 600,
                             .final_seconds = 1,
                             .noise = 0.07,
                             .cost = scattered,
                             .slowdown = waves};
    g_assert_cmpfloat(mean_excess(&simulation), <, 0.013);
}

static double best_at_the_start(int point)
{
    return point == 0 ? 1 : 1.1;
}

static void test_luck_does_not_beat_the_start(void)
{
    Simulation simulation = {
        .points = 2000, .budget = 600, .final_seconds = 1, .noise = 0.07, .cost = best_at_the_start, .slowdown = waves};
    g_assert_cmpfloat(mean_excess(&simulation), <, 0.003);
}

static double best_at_fifty(int point)
{
    return point == 50 ? 1 : 1.15;
}

static double slow_at_first(double seconds)
{
    return seconds < 100 ? 1.45 : 1;
}

/* Over a thousand later trials look better than the optimum did. */
static void test_best_of_a_slow_period_wins(void)
{
    Simulation simulation = {
        .points = 2000, .budget = 600, .final_seconds = 1, .cost = best_at_fifty, .slowdown = slow_at_first};
    g_assert_cmpint(run(&simulation, 0).winner[0], ==, 50);
}

/* A sanitizer has its own allocator. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak)); // NOLINT(*-reserved-identifier,cert-dcl*)

static double heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return (double)__sanitizer_get_current_allocated_bytes();
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static bool measure_bowl(const int *config, double time_limit G_GNUC_UNUSED, double best_cost G_GNUC_UNUSED,
                         double *cost, void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    *cost = 1 + hypot(config[0] - 300, config[1] - 600);
    return true;
}

enum { EARLY_TRIALS = 1000, MANY_TRIALS = 10000 };

static void note_heap(const SearchProgress *progress, void *data)
{
    if (progress->trials == EARLY_TRIALS || progress->trials == MANY_TRIALS)
        ((double *)data)[progress->trials == MANY_TRIALS] = heap_bytes();
}

/* Only the memo grows, by a point and a cost for each trial. */
static void test_memory_stays_flat(const void *method)
{
    g_autoptr(Space) space = space_new(NULL, NULL);
    add_axis(space, 1000, 0);
    add_axis(space, 1000, 0);
    double bytes[2] = {0};
    SearchSettings settings = {.method = method_find(method), .budget.trials = MANY_TRIALS};
    SearchCallbacks callbacks = {.measure = measure_bowl, .progress = note_heap, .data = bytes};
    g_auto(SearchOutcome) outcome = {0};
    g_assert_true(search_run(space, &settings, &callbacks, &outcome, NULL));
    double growth = (bytes[1] - bytes[0]) / (MANY_TRIALS - EARLY_TRIALS);
    g_test_message("bytes for each trial: %g", growth);
    g_assert_cmpfloat(growth, >, 0);
    g_assert_cmpfloat(growth, <, 300);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/finals/take-what-they-need", test_finals_take_what_they_need);
    g_test_add_func("/finals/no-time", test_no_time_for_finals);
    g_test_add_func("/finals/noise-and-drift-do-not-decide", test_noise_and_drift_do_not_decide);
    g_test_add_func("/finals/luck-does-not-beat-the-start", test_luck_does_not_beat_the_start);
    g_test_add_func("/finals/best-of-a-slow-period-wins", test_best_of_a_slow_period_wins);
    g_autofree const char **methods = method_names();
    for (const char **method = methods; *method; method++) {
        g_autofree char *path = g_strdup_printf("/memory/%s", *method);
        g_test_add_data_func(path, *method, test_memory_stays_flat);
    }
    return g_test_run();
}
