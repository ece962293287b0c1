#include "cli/choose_layout.h"

#include "tuner/layouts.h"

#include <math.h>

enum { ROUNDS = 4 };
static const double LEAST_GAIN = 1.03; /* a layout changes the caller's arrays, so noise must not choose it */

/* A harness for one layout. */
typedef struct {
    Kernel kernel;
    Problem problem;
    KernelTrials trials;
    SearchCallbacks callbacks;
} Rival;

typedef struct {
    Job *job;
    double deadline;
    const volatile sig_atomic_t *stop;
} Contest;

static double time_left(const Contest *contest)
{
    return *contest->stop ? 0 : contest->deadline - clock_now();
}

/* A layout that fails, or for which the time runs out, only drops out. */
static bool enter(const Contest *contest, Rival *rival, const Layout *layout)
{
    Job quiet = *contest->job;
    quiet.diag = diagnostics_new(quiet.arena);
    rival->kernel = only_configured(quiet.kernel);
    rival->kernel.layout = layout;
    quiet.problem.kernel = quiet.kernel = &rival->kernel;
    quiet.problem.siblings = 0;
    rival->problem = quiet.problem;
    rival->trials = (KernelTrials){&rival->problem};
    rival->callbacks = kernel_callbacks(&rival->trials);
    return time_left(contest) > 0 && job_lay_out(&quiet, 2) &&
           (rival->trials.server = serve_job(&quiet, false, time_left(contest), contest->stop));
}

static double cost_of(const Contest *contest, const Rival *rival)
{
    double cost = NAN;
    const bool timed =
        time_left(contest) > 0 &&
        rival->callbacks.measure_final(rival->kernel.config, time_left(contest), &cost, rival->callbacks.data, NULL);
    return timed ? cost : NAN;
}

/* The two take turns. Returns the geometric mean of the rounds' ratios, and the least of them in `least`. */
static double speed_against(const Contest *contest, const Rival *rival, const Rival *separate, double *least)
{
    double product = 1;
    *least = INFINITY;
    for (int round = 1; round <= ROUNDS; round++) {
        const double first = cost_of(contest, round % 2 ? rival : separate),
                     second = cost_of(contest, round % 2 ? separate : rival);
        const double ratio = round % 2 ? second / first : first / second;
        product *= ratio;
        *least = fmin(*least, ratio);
        if (round == ROUNDS || (round > 1 && !(pow(product, 1.0 / round) > 0.8)))
            return pow(product, 1.0 / round);
    }
    return NAN;
}

double choose_layout(Job *job, double deadline, const volatile sig_atomic_t *stop, json_t *speeds)
{
    const Contest contest = {job, deadline, stop};
    const GPtrArray *layouts = candidate_layouts(job->kernel);
    const Layout *winner = job->kernel->layout;
    double best = 1;
    Rival separate = {0};
    const bool ready = layouts->len && enter(&contest, &separate, NULL);
    for (guint i = 0; ready && i < layouts->len; i++) {
        Rival rival;
        double least = 0, speed = enter(&contest, &rival, AT(layouts, i))
                                      ? speed_against(&contest, &rival, &separate, &least)
                                      : NAN;
        if (isfinite(speed))
            json_object_set_new(speeds, describe_layout(job->arena, AT(layouts, i)), json_real(speed));
        if (speed > fmax(best, LEAST_GAIN) && least > 1 &&
            rival.callbacks.validate(rival.kernel.config, time_left(&contest), rival.callbacks.data, NULL)) {
            best = speed;
            winner = AT(layouts, i);
        }
        g_clear_pointer(&rival.trials.server, child_server_free);
    }
    g_clear_pointer(&separate.trials.server, child_server_free);
    if (json_object_size(speeds) < layouts->len)
        report_warning(
            job->diag, NOWHERE,
            "only %zu of %u layouts were timed; the others need a larger budget, or memory for two copies of the grids",
            json_object_size(speeds), layouts->len);
    job->kernel->layout = winner;
    job_lay_out(job, 0);
    return best;
}
