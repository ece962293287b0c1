/* The finals go in stages of some rounds each. In a round every finalist runs once, and a stage ends by dropping the
 * slower half. The start point stays to the end, as the mark that the winner must beat. */
#include "tuner/search/finals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/search/contenders.h"

enum {
    MAX_STAGES = 5,
    MAX_FINALISTS = (1 << MAX_STAGES) + 1,
    MAX_STAGE_RUNS = 2 * MAX_FINALISTS,
    MAX_STAGE_ROUNDS = 7,
    MAX_ROUNDS = MAX_STAGES * MAX_STAGE_ROUNDS,
    MAX_SAMPLES = MAX(MAX_ROUNDS, MAX_FINALISTS),
    FINALISTS_WITHOUT_DEADLINE = 5,
    ROUNDS_WITHOUT_DEADLINE = 3,
};

/* The time that is kept has room for validation, and for finalists that are slower than the best trial. */
static const double RESERVE_FACTOR = 1.4;

typedef struct {
    Trial *trial;
    double samples[MAX_ROUNDS];
    double score; /* by how much its cost exceeds the others' in the same round */
} Finalist;

typedef struct {
    Trials *trials;
    const Trial *start;
    Finalist list[MAX_FINALISTS]; /* those that are still in */
    int count;
    int rounds; /* that all of them have finished */
    int runs;
    double seconds; /* of all runs */
} Finals;

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The mean of the middle half: nearly as precise as the mean, and as deaf to a spike as the median. */
static double middle(const double *values, int count)
{
    double sorted[MAX_SAMPLES], sum = 0;
    for (int i = 0; i < count; i++)
        sorted[i] = values[i];
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    int trimmed = (count + 1) / 4;
    for (int i = trimmed; i < count - trimmed; i++)
        sum += sorted[i];
    return sum / (count - 2 * trimmed);
}

static double typical_cost(const Finals *finals, const Finalist *finalist)
{
    return middle(finalist->samples, finals->rounds);
}

static int compare_scores(const void *a, const void *b)
{
    return compare_doubles(&((const Finalist *)a)->score, &((const Finalist *)b)->score);
}

/* Puts the best first. A sample is compared only with those of its round, which met the same machine. */
static void rank(Finals *finals)
{
    double levels[MAX_ROUNDS], values[MAX_SAMPLES];
    for (int round = 0; round < finals->rounds; round++) {
        for (int i = 0; i < finals->count; i++)
            values[i] = finals->list[i].samples[round];
        levels[round] = middle(values, finals->count);
    }
    for (int i = 0; i < finals->count; i++) {
        for (int round = 0; round < finals->rounds; round++)
            values[round] = finals->list[i].samples[round] - levels[round];
        finals->list[i].score = middle(values, finals->rounds);
    }
    qsort(finals->list, finals->count, sizeof(Finalist), compare_scores);
}

/* Keeps the first `places` finalists that have not failed, and the start point. */
static void keep(Finals *finals, int places)
{
    int kept = 0;
    for (int i = 0; i < finals->count; i++) {
        const Trial *trial = finals->list[i].trial;
        if (isfinite(trial->cost) && (trial == finals->start || places-- > 0))
            finals->list[kept++] = finals->list[i];
    }
    finals->count = kept;
}

/* How many finalists go on to the next stage, the start point among them; zero after the last. */
static int survivors(int count)
{
    return count > 3 ? count / 2 + 1 : 0;
}

static int stages_for(int count)
{
    return count > 0 ? 1 + stages_for(survivors(count)) : 0;
}

static int most_rounds_for(int count)
{
    return MIN(MAX_STAGE_ROUNDS, MAX_STAGE_RUNS / count);
}

static double run_seconds(const Finals *finals)
{
    return finals->seconds / MAX(finals->runs, 1);
}

/* Only the winner has to be validated, which comes last. */
static double last_run_deadline(const Trials *trials)
{
    return trials->deadline - RESERVE_FACTOR * trials->validation_seconds;
}

static double runs_left(const Finals *finals)
{
    return (last_run_deadline(finals->trials) - clock_now()) / fmax(run_seconds(finals), 1e-9);
}

/* A final run may be far longer than a trial, so without a deadline only a very long one counts as hung. */
static double final_time_limit(const Trials *trials)
{
    return isfinite(trials->deadline) ? trials->deadline - clock_now() : fmax(600, trials->settings.trial_seconds);
}

/* Takes one more sample, or marks the trial as failed; false if there is no time for it. */
static bool retime(Finals *finals, Trial *trial, double *cost)
{
    Trials *trials = finals->trials;
    if (trials_cut_short(trials, last_run_deadline(trials) - run_seconds(finals)))
        return false;
    int config[SPACE_MAX_PARAMETERS];
    space_config(trials->space, &trial->point, config);
    const SearchCallbacks *callbacks = trials->callbacks;
    g_autoptr(GError) reason = NULL;
    double began = clock_now();
    *cost = NAN;
    bool measured = callbacks->measure_final(config, final_time_limit(trials), cost, callbacks->data, &reason);
    if (check_cost(measured, *cost, &reason)) {
        finals->seconds += clock_now() - began;
        finals->runs++;
    } else if (trials_cut_short(trials, trials->deadline)) {
        return false;
    } else {
        trials_fail(trials, trial, reason);
    }
    if (!trials->best || !trials->best->validated)
        trials_choose_best(trials);
    trials_report(trials);
    return true;
}

/* Every stage must be able to have as many runs as the first. */
static bool has_room(const Finals *finals)
{
    int count = finals->count + 1;
    return count <= 3 || stages_for(count) * count <= finals->count + runs_left(finals);
}

/* The first round shows how long a run takes, and so how many finalists there is time for. */
static void play_first_round(Finals *finals, const GPtrArray *contenders)
{
    for (guint i = 0; i < contenders->len && has_room(finals); i++) {
        Finalist finalist = {.trial = contenders->pdata[i]};

        if (!retime(finals, finalist.trial, &finalist.samples[0]))
            break;
        if (isfinite(finalist.trial->cost))
            finals->list[finals->count++] = finalist;
    }
    finals->rounds = 1;
}

/* Every other round goes backwards, so that a steady drift favours no place. False if the time ran out. */
static bool play_round(Finals *finals)
{
    bool finished = true;
    for (int turn = 0; turn < finals->count && finished; turn++) {
        Finalist *finalist = &finals->list[finals->rounds % 2 ? finals->count - 1 - turn : turn];
        finished = retime(finals, finalist->trial, &finalist->samples[finals->rounds]);
    }
    keep(finals, finals->count);
    finals->rounds += finished;
    return finished;
}

static bool play_until(Finals *finals, int rounds)
{
    while (finals->rounds < MIN(rounds, MAX_ROUNDS))
        if (finals->count < 2 || !play_round(finals))
            return false;
    return true;
}

/* The stages that remain share the time that remains. */
static void play_stages(Finals *finals)
{
    for (int earlier_rounds = 0; finals->count > 1; earlier_rounds = finals->rounds) {
        double rounds_left = runs_left(finals) / finals->count + (finals->rounds - earlier_rounds);
        int rounds = (int)CLAMP(rounds_left / stages_for(finals->count), 1, most_rounds_for(finals->count));
        if (!play_until(finals, earlier_rounds + rounds) || !survivors(finals->count))
            return;
        rank(finals);
        keep(finals, survivors(finals->count) - 1);
    }
}

static void play(Finals *finals, Trial *start)
{
    bool timed = isfinite(finals->trials->deadline);
    g_autoptr(GPtrArray) contenders =
        contenders_choose(finals->trials, start, timed ? MAX_FINALISTS : FINALISTS_WITHOUT_DEADLINE);
    if (contenders->len < 2)
        return;
    play_first_round(finals, contenders);
    if (timed)
        play_stages(finals);
    else
        play_until(finals, ROUNDS_WITHOUT_DEADLINE);
    if (finals->count > 0)
        rank(finals);
    while (finals->count > 0 && !trials_validate(finals->trials, finals->list[0].trial))
        memmove(finals->list, finals->list + 1, (size_t)--finals->count * sizeof(Finalist));
}

static int most_runs(void)
{
    int runs = 0;
    for (int count = MAX_FINALISTS; count > 0; count = survivors(count))
        runs += count * most_rounds_for(count);
    return runs;
}

/* It takes a run to learn how long one is, which is not worth it if even runs as short as a trial leave no time. */
bool finals_return_spare_time(Trials *trials)
{
    double runs = RESERVE_FACTOR * most_runs(), cost;
    if (!trials->best || clock_now() < trials->search_deadline ||
        trials_cut_short(trials, trials->deadline - runs * trials->best->seconds) || !trials->callbacks->measure_final)
        return false;
    Finals finals = {.trials = trials};
    trials->retiming = true;
    bool timed = retime(&finals, trials->best, &cost) && finals.runs > 0;
    trials->retiming = false;
    if (timed)
        trials->search_deadline = fmax(trials->search_deadline, trials->deadline - runs * run_seconds(&finals));
    return trials_spent(trials) < 1;
}

static const Finalist *find_start(const Finals *finals)
{
    for (int i = 0; i < finals->count; i++)
        if (finals->list[i].trial == finals->start)
            return &finals->list[i];
    return NULL;
}

void finals_decide(Trials *trials, Trial *start, SearchOutcome *outcome)
{
    Finals finals = {.trials = trials, .start = start};
    trials->retiming = true;
    if (trials->best && trials->callbacks->measure_final)
        play(&finals, start);

    const Finalist *winner = &finals.list[0], *baseline = find_start(&finals);
    if (baseline && typical_cost(&finals, baseline) <= typical_cost(&finals, winner) && trials_validate(trials, start))
        winner = baseline;
    bool start_is_good = start && isfinite(start->cost);
    outcome->retimed = finals.count > 0 && (baseline || !start_is_good);
    if (outcome->retimed)
        trials->best = winner->trial;
    if (trials->best)
        outcome->cost = outcome->retimed ? typical_cost(&finals, winner) : trials->best->cost;
    if (start_is_good)
        outcome->start_cost = outcome->retimed ? typical_cost(&finals, baseline) : start->cost;
}
