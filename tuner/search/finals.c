#include "tuner/search/finals.h"

#include <math.h>

enum { CONTENDERS = 4, ROUNDS = 7, ROUNDS_WITHOUT_DEADLINE = 3 };

/* A trial that costs this much more than the best did not lose to noise. */
static const double CONTENDER_MARGIN = 0.25;

typedef struct {
    Trial *trial;
    double samples[ROUNDS]; /* ascending */
    int sample_count;
    double seconds; /* of its latest run */
} Finalist;

typedef struct {
    Finalist list[CONTENDERS + 1];
    int count;
} Finalists;

static Finalist *find_finalist(Finalists *finalists, const Trial *trial)
{
    for (int i = 0; i < finalists->count; i++)
        if (finalists->list[i].trial == trial)
            return &finalists->list[i];
    return NULL;
}

static void admit(Trials *trials, Finalists *finalists, Trial *trial)
{
    if (trial && !find_finalist(finalists, trial) && trials_validate(trials, trial))
        finalists->list[finalists->count++] = (Finalist){.trial = trial};
}

/* The best and the start come first, so that they are compared even if time runs out in the first round. */
static Finalists choose_finalists(Trials *trials, Trial *start)
{
    Finalists finalists = {0};
    admit(trials, &finalists, trials->best);
    admit(trials, &finalists, start);
    double threshold = trials->best->cost + CONTENDER_MARGIN * fabs(trials->best->cost);
    g_autoptr(GPtrArray) ranked = trials_ranked(trials);
    for (guint i = 0; i < MIN(ranked->len, CONTENDERS) && finalists.count <= CONTENDERS; i++)
        if (((Trial *)ranked->pdata[i])->cost <= threshold)
            admit(trials, &finalists, ranked->pdata[i]);
    return finalists;
}

static void add_sample(Finalist *finalist, double cost)
{
    int place = finalist->sample_count++;
    for (; place > 0 && finalist->samples[place - 1] > cost; place--)
        finalist->samples[place] = finalist->samples[place - 1];
    finalist->samples[place] = cost;
}

/* INFINITY for a finalist that failed or was not re-timed, and for NULL. */
static double median(const Finalist *finalist)
{
    if (!finalist || finalist->sample_count == 0 || !finalist->trial->validated)
        return INFINITY;
    return (finalist->samples[(finalist->sample_count - 1) / 2] + finalist->samples[finalist->sample_count / 2]) / 2;
}

/* A final run may be far longer than a trial, so without a deadline only a very long one counts as hung. */
static double final_time_limit(const Trials *trials)
{
    return isfinite(trials->deadline) ? trials->deadline - clock_now() : fmax(600, trials->settings.trial_seconds);
}

/* Takes one more sample; false if there is no time for it. */
static bool retime(Trials *trials, Finalist *finalist)
{
    if (trials_cut_short(trials, trials->deadline - finalist->seconds))
        return false;
    int config[SPACE_MAX_PARAMETERS];
    space_config(trials->space, &finalist->trial->point, config);
    const SearchCallbacks *callbacks = trials->callbacks;
    g_autoptr(GError) reason = NULL;
    double cost = NAN, began = clock_now();
    bool measured = callbacks->measure_final(config, final_time_limit(trials), &cost, callbacks->data, &reason);
    finalist->seconds = clock_now() - began;
    if (check_cost(measured, cost, &reason))
        add_sample(finalist, cost);
    else if (trials_cut_short(trials, trials->deadline))
        return false;
    else
        trials_fail(trials, finalist->trial, reason);
    if (!trials->best || !trials->best->validated)
        trials_choose_best(trials);
    trials_report(trials);
    return true;
}

static void alternate(Trials *trials, Finalists *finalists)
{
    int rounds = isfinite(trials->deadline) ? ROUNDS : ROUNDS_WITHOUT_DEADLINE;
    for (int turn = 0; turn < rounds * finalists->count; turn++) {
        Finalist *finalist = &finalists->list[turn % finalists->count];
        if (finalist->trial->validated && !retime(trials, finalist))
            return;
    }
}

static Finalist *leader(Finalists *finalists)
{
    Finalist *leading = NULL;
    for (int i = 0; i < finalists->count; i++)
        if (median(&finalists->list[i]) < median(leading))
            leading = &finalists->list[i];
    return leading;
}

void finals_decide(Trials *trials, Trial *start, SearchOutcome *outcome)
{
    Finalists finalists = {0};
    trials->retiming = true;
    if (trials->best && trials->callbacks->measure_final)
        finalists = choose_finalists(trials, start);
    if (finalists.count > 1)
        alternate(trials, &finalists);

    Finalist *winner = leader(&finalists), *baseline = find_finalist(&finalists, start);
    bool start_is_good = start && isfinite(start->cost);
    outcome->retimed = winner && (!start_is_good || isfinite(median(baseline)));
    if (outcome->retimed)
        trials->best = winner->trial;
    if (trials->best)
        outcome->cost = outcome->retimed ? median(winner) : trials->best->cost;
    if (start_is_good)
        outcome->start_cost = outcome->retimed ? median(baseline) : start->cost;
}
