/* Included after a CPU's kernel: lets a trial leave tiles out, and estimates the time of the whole run from the rest.
 *
 * A long run is timed through a window in its middle, and a hopeless one is given up. The grids are then wrong, so only
 * timing may ask for either. The threads still go through all tiles, which keeps their waits and barriers matched. */
enum { HARNESS_UNWATCHED, HARNESS_BEFORE_WINDOW, HARNESS_WATCHED, HARNESS_OVER };

static struct {
    double begun, hopeless_seconds, window_seconds, all_points, skipped_points, estimate;
    int phase;
    _Alignas(2 * PATUS_LINE) long points; /* that the threads have reported, skipped or not */
} harness_pace;

static inline double harness_whole_run_seconds(double points)
{
    return (harness_now() - harness_pace.begun) * harness_pace.all_points / (points - harness_pace.skipped_points);
}

#ifdef PATUS_TRIALS
static bool harness_phase_is_over(int phase, double points)
{
    const double window_starts_at = 0.25, least_share = 0.15, least_seconds = 0.01;
    if (phase == HARNESS_BEFORE_WINDOW)
        return points >= window_starts_at * harness_pace.all_points;
    const double seconds = harness_now() - harness_pace.begun, hopeless = harness_pace.hopeless_seconds;
    if (points <= harness_pace.skipped_points)
        return false;
    if (harness_pace.window_seconds && seconds > harness_pace.window_seconds)
        return true;
    return hopeless && seconds > patus_max(least_share * hopeless, least_seconds) &&
           harness_whole_run_seconds(points) > hopeless;
}

static void harness_end_phase(int phase, double points)
{
    PATUS_OMP(omp critical(harness_pace))
    if (harness_pace.phase == phase) {
        if (phase == HARNESS_BEFORE_WINDOW) {
            harness_pace.begun = harness_now();
            harness_pace.skipped_points = points;
        } else {
            harness_pace.estimate = harness_whole_run_seconds(points);
        }
        __atomic_store_n(&harness_pace.phase, phase + 1, __ATOMIC_RELEASE);
    }
}

/* A thread reports seldom, so that the counter's cache line does not slow the run. */
static bool patus_is_left_out(const patus_tile *tile)
{
    enum { MOST_TILES = 256, MOST_POINTS = 1 << 20 };
    static _Thread_local long tiles, points;
    const int phase = __atomic_load_n(&harness_pace.phase, __ATOMIC_ACQUIRE);
    if (phase == HARNESS_UNWATCHED || phase == HARNESS_OVER)
        return phase == HARNESS_OVER;
    if (++tiles == MOST_TILES || points >= MOST_POINTS) {
        const double total = (double)__atomic_add_fetch(&harness_pace.points, points, __ATOMIC_RELAXED);
        if (harness_phase_is_over(phase, total))
            harness_end_phase(phase, total);
        tiles = points = 0;
    }
    points += (long)patus_volume(&tile->box);
    return phase == HARNESS_BEFORE_WINDOW;
}
#endif

/* Either time may be 0 for none. */
static inline void harness_begin_pace(const patus_call *call, long steps, double hopeless, double window)
{
    memset(&harness_pace, 0, sizeof harness_pace);
    for (int i = 0; i < call->form->stage_count; i++) {
        const patus_box box = patus_stage_box(call, &call->form->stages[i]);
        harness_pace.all_points += patus_volume(&box) * (double)steps;
    }
    harness_pace.hopeless_seconds = hopeless;
    harness_pace.window_seconds = window;
    harness_pace.phase = window ? HARNESS_BEFORE_WINDOW : hopeless ? HARNESS_WATCHED : HARNESS_UNWATCHED;
    harness_pace.begun = harness_now();
}

/* The estimated seconds of the run that has just ended; 0 if it left nothing out, and infinite if it timed nothing. */
static inline double harness_end_pace(void)
{
    if (harness_pace.phase == HARNESS_OVER)
        return harness_pace.estimate;
    if (!harness_pace.window_seconds)
        return 0;
    const bool timed =
        harness_pace.phase == HARNESS_WATCHED && 2 * harness_pace.skipped_points < harness_pace.all_points;
    return timed ? harness_whole_run_seconds(harness_pace.all_points) : INFINITY;
}
