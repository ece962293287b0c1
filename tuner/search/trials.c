#include "tuner/search/trials.h"

#include <math.h>
#include <string.h>

static const double FINALS_SHARE = 0.2;
static const double HANG_FACTOR = 10;

static guint hash_point(const void *key)
{
    const Point *point = key;
    guint hash = 0;
    for (int i = 0; i < SPACE_MAX_PARAMETERS; i++)
        hash = hash * 1000003 + point->at[i];
    return hash;
}

static gboolean equal_points(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Point)) == 0;
}

static const char *reason_text(const GError *reason)
{
    return reason ? reason->message : "no reason was given";
}

static void count_failure(Trials *trials, const char *reason)
{
    trials->failed++;
    if (!trials->first_failure)
        trials->first_failure = g_strdup(reason);
}

static Trial *remember(Trials *trials, const Point *point, const JournalEntry *entry)
{
    Trial *trial = g_new(Trial, 1);
    *trial = (Trial){.point = *point,
                     .cost = entry->failure ? INFINITY : entry->cost,
                     .seconds = entry->seconds,
                     .number = (int)trials->list->len};
    g_ptr_array_add(trials->list, trial);
    g_hash_table_insert(trials->memo, &trial->point, trial);
    if (entry->failure)
        count_failure(trials, entry->failure);
    return trial;
}

static void resume_trial(const JournalEntry *entry, void *data)
{
    Trials *trials = data;
    Point point;
    if (!space_locate(trials->space, entry->config, &point) || !space_allows(trials->space, &point) ||
        trials_find(trials, &point))
        return;
    remember(trials, &point, entry);
    trials->resumed++;
}

void trials_init(Trials *trials, const Space *space, const SearchSettings *settings, const SearchCallbacks *callbacks)
{
    *trials = (Trials){
        .space = space,
        .callbacks = callbacks,
        .settings = *settings,
        .list = g_ptr_array_new_with_free_func(g_free),
        .memo = g_hash_table_new(hash_point, equal_points),
    };
    if (!settings->method)
        trials->settings.method = method_find("auto");
    if (settings->start_time == 0)
        trials->settings.start_time = clock_now();
    double seconds = settings->budget.seconds;
    trials->deadline = seconds > 0 ? trials->settings.start_time + seconds : INFINITY;
    trials->search_deadline = trials->deadline - (callbacks->measure_final ? FINALS_SHARE * seconds : 0);
    if (settings->journal)
        journal_replay(settings->journal, space, resume_trial, trials);
    trials_choose_best(trials);
}

void trials_clear(Trials *trials)
{
    g_hash_table_unref(trials->memo);
    g_ptr_array_unref(trials->list);
    g_free(trials->first_failure);
}

bool trials_interrupted(const Trials *trials)
{
    return trials->settings.stop && *trials->settings.stop;
}

bool trials_cut_short(const Trials *trials, double deadline)
{
    return trials_interrupted(trials) || clock_now() >= deadline;
}

/* Time is kept for the finalists only once there are some. */
static double trial_deadline(const Trials *trials)
{
    return trials->best && !trials->retiming ? trials->search_deadline : trials->deadline;
}

static double spent_until(const Trials *trials, double deadline)
{
    const SearchSettings *settings = &trials->settings;
    double of_time = (clock_now() - settings->start_time) / (deadline - settings->start_time);
    double new_trials = (int)trials->list->len - trials->resumed;
    return fmax(of_time, settings->budget.trials ? new_trials / settings->budget.trials : 0);
}

double trials_spent(const Trials *trials)
{
    return trials_interrupted(trials) ? 1 : spent_until(trials, trial_deadline(trials));
}

double trials_left(const Trials *trials, double share)
{
    int budget = trials->settings.budget.trials;
    return budget ? ceil(share * budget) - ((int)trials->list->len - trials->resumed) : INFINITY;
}

/* Until a trial has succeeded, a slow one cannot be told from a hung one; it gets most of the time, not all. */
static double time_limit(const Trials *trials)
{
    double left = trial_deadline(trials) - clock_now();
    if (trials->settings.trial_seconds > 0)
        return fmin(left, trials->settings.trial_seconds);
    if (trials->hang_seconds > 0)
        return fmin(left, trials->hang_seconds);
    return fmin(left, trials->settings.budget.seconds > 0 ? 0.7 * trials->settings.budget.seconds : 600);
}

/* The floor leaves room for a compile or a restart, which the first trial may not have needed. */
static double hang_seconds_after(const Trials *trials, double good_trial_seconds)
{
    double budget = trials->settings.budget.seconds;
    return fmax(HANG_FACTOR * good_trial_seconds, budget > 0 ? CLAMP(budget / 5, 1, 20) : 20);
}

Trial *trials_find(const Trials *trials, const Point *point)
{
    return g_hash_table_lookup(trials->memo, point);
}

static double best_cost(const Trials *trials)
{
    return trials->best ? trials->best->cost : INFINITY;
}

bool check_cost(bool measured, double cost, GError **error)
{
    if (measured && !isfinite(cost))
        g_set_error_literal(error, SEARCH_ERROR, SEARCH_ERROR_ALL_FAILED, "the cost is not a finite number");
    return measured && isfinite(cost);
}

static bool measure(const Trials *trials, JournalEntry *entry, GError **error)
{
    const SearchCallbacks *callbacks = trials->callbacks;
    entry->cost = NAN;
    bool measured =
        callbacks->measure(entry->config, time_limit(trials), best_cost(trials), &entry->cost, callbacks->data, error);
    return check_cost(measured, entry->cost, error);
}

static bool validate(Trials *trials, const int *config, GError **error)
{
    const SearchCallbacks *callbacks = trials->callbacks;
    if (!callbacks->validate)
        return true;
    const double began = clock_now();
    const bool valid = !trials_cut_short(trials, trial_deadline(trials)) &&
                       callbacks->validate(config, time_limit(trials), callbacks->data, error);
    trials->validation_seconds =
        valid ? fmax(trials->validation_seconds, clock_now() - began) : trials->validation_seconds;
    return valid;
}

void trials_prepare(const Trials *trials, const Point *points, int count)
{
    const SearchCallbacks *callbacks = trials->callbacks;
    if (!callbacks->prepare)
        return;
    int values[SEARCH_MAX_BATCH][SPACE_MAX_PARAMETERS];
    const int *configs[SEARCH_MAX_BATCH];
    for (int i = 0; i < count; i++) {
        space_config(trials->space, &points[i], values[i]);
        configs[i] = values[i];
    }
    callbacks->prepare(configs, count, time_limit(trials), callbacks->data);
}

Trial *trials_run(Trials *trials, const Point *point)
{
    JournalEntry entry = {0};
    space_config(trials->space, point, entry.config);
    g_autoptr(GError) reason = NULL;
    double began = clock_now();
    bool good = measure(trials, &entry, &reason);
    bool leads = good && entry.cost < best_cost(trials);
    if (leads)
        good = validate(trials, entry.config, &reason);
    if (!good && trials_cut_short(trials, trial_deadline(trials)))
        return NULL;

    entry.seconds = clock_now() - began;
    entry.failure = good ? NULL : reason_text(reason);
    Trial *trial = remember(trials, point, &entry);
    if (good && leads) {
        trial->validated = true;
        trials->best = trial;
    }
    if (good && trials->hang_seconds == 0)
        trials->hang_seconds = hang_seconds_after(trials, entry.seconds);
    if (trials->settings.journal)
        journal_append(trials->settings.journal, trials->space, &entry);
    trials_report(trials);
    return trial;
}

void trials_fail(Trials *trials, Trial *trial, const GError *reason)
{
    trial->cost = INFINITY;
    trial->validated = false;
    count_failure(trials, reason_text(reason));
}

bool trials_validate(Trials *trials, Trial *trial)
{
    if (trial->validated || !isfinite(trial->cost))
        return trial->validated;
    int config[SPACE_MAX_PARAMETERS];
    space_config(trials->space, &trial->point, config);
    g_autoptr(GError) reason = NULL;
    trial->validated = validate(trials, config, &reason);
    if (!trial->validated && !trials_cut_short(trials, trial_deadline(trials)))
        trials_fail(trials, trial, reason);
    return trial->validated;
}

static int compare_costs(const void *a, const void *b)
{
    double left = (*(Trial *const *)a)->cost, right = (*(Trial *const *)b)->cost;
    return (left > right) - (left < right);
}

GPtrArray *trials_ranked(const Trials *trials)
{
    GPtrArray *ranked = g_ptr_array_sized_new(trials->list->len);
    g_ptr_array_extend(ranked, trials->list, NULL, NULL);
    g_ptr_array_sort(ranked, compare_costs);
    return ranked;
}

void trials_choose_best(Trials *trials)
{
    g_autoptr(GPtrArray) ranked = trials_ranked(trials);
    trials->best = NULL;
    for (guint i = 0; i < ranked->len && !trials->best; i++)
        if (trials_validate(trials, ranked->pdata[i]))
            trials->best = ranked->pdata[i];
}

void trials_report(const Trials *trials)
{
    if (!trials->callbacks->progress)
        return;
    int best[SPACE_MAX_PARAMETERS];
    if (trials->best)
        space_config(trials->space, &trials->best->point, best);
    SearchProgress progress = {
        .trials = (int)trials->list->len,
        .failed_trials = trials->failed,
        .seconds = clock_now() - trials->settings.start_time,
        .fraction = fmin(spent_until(trials, trials->deadline), 1),
        .best = trials->best ? best : NULL,
        .best_cost = best_cost(trials),
        .retiming = trials->retiming,
    };
    trials->callbacks->progress(&progress, trials->callbacks->data);
}
