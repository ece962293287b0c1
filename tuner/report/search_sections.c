/* The sections that come from the journal alone. */
#include "tuner/report/influence.h"
#include "tuner/report/page.h"
#include "tuner/report/plot.h"

#include <math.h>

/* Of the trials that fall on one spot of this grid only one is drawn, so that a long search makes a small page. */
enum { SPOTS_ACROSS = 60, SPOTS_UP = 30 };
enum { REASONS_SHOWN = 5, MOST_CELLS = 16, MOST_LABELLED_COLUMNS = 8 };

static double speed_of(const Page *page, const PastTrial *trial)
{
    return trial->failure ? 0 : page->work / trial->cost;
}

static void write_trials(const Page *page, GString *script, double top)
{
    const GPtrArray *trials = page->history->trials;
    bool drawn[SPOTS_ACROSS][SPOTS_UP + 2] = {{false}};
    double best = 0;
    g_string_append(script, "$trials << END\n");
    for (guint i = 0; i < trials->len; i++) {
        const PastTrial *trial = AT(trials, i);
        double speed = speed_of(page, trial);
        bool *spot =
            &drawn[(size_t)i * SPOTS_ACROSS / trials->len][trial->failure ? 0 : 1 + (int)(speed / top * SPOTS_UP)];
        if (!*spot || speed > best || i + 1 == trials->len || trial == page->history->winner)
            g_string_append_printf(script, "%u %g %g %d\n", i + 1, speed, fmax(best, speed),
                                   trial == page->history->winner);
        *spot = true;
        best = fmax(best, speed);
    }
    g_string_append(script, "END\n");
}

static void plot_progress(Page *page)
{
    const History *history = page->history;
    double top = history->fastest ? speed_of(page, history->fastest) : 1, count = history->trials->len;
    GString *script = arena_string(page->arena);
    write_trials(page, script, top);
    g_string_append_printf(script, "set xrange [0:%g]; set yrange [%g:%g]; set xlabel 'trial'; set ylabel '%s'\n%s",
                           count * 1.02 + 0.5, -0.04 * top, 1.08 * top, page->unit, count < 10 ? "set xtics 1\n" : "");
    g_string_append(script, "plot $trials using 1:($2 > 0 ? $2 : NaN) pt 7 ps 0.5 lc rgb " PLOT_PALE " title 'trial', "
                            "$trials using 1:3 with steps lw 2.5 lc rgb " PLOT_BLUE " title 'best so far'");
    if (history->failed)
        g_string_append(script,
                        ", $trials using 1:($2 > 0 ? NaN : 0) pt 2 ps 0.7 lw 1.5 lc rgb " PLOT_RED " title 'failed'");
    if (history->winner)
        g_string_append(script, ", $trials using 1:($4 > 0 ? $2 : NaN) pt 7 lc rgb " PLOT_ORANGE " title 'winner'");
    page_add_plot(page, g_string_append_c(script, '\n'));
}

static void add_failures(Page *page)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *reasons = arena_list(page->arena);
    EACH (const PastTrial, trial, page->history->trials) {
        if (!trial->failure)
            continue;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, trial->failure));
        g_hash_table_insert(counts, (void *)trial->failure, GINT_TO_POINTER(count + 1));
        if (!count && reasons->len < REASONS_SHOWN)
            APPEND(reasons, trial->failure);
    }
    page_add(page, "<table><tr><th>failed<th>because\n");
    EACH (const char, reason, reasons)
        page_add(page, "<tr><td>%d<td>%s\n", GPOINTER_TO_INT(g_hash_table_lookup(counts, reason)),
                 page_excerpt(page, reason));
    if (g_hash_table_size(counts) > reasons->len)
        page_add(page, "<tr><td><td>and for other reasons, which the journal has\n");
    page_add(page, "</table>\n");
}

static void describe_progress(Page *page)
{
    const History *history = page->history;
    const PastTrial *first = NULL;
    guint near = 0, winner;
    for (const PastTrial *trial = NULL; !trial || trial->failure || trial->cost * 0.95 > history->fastest->cost;) {
        trial = AT(history->trials, near++);
        first = first || trial->failure ? first : trial;
    }
    page_add(page,
             "<p>The first good trial ran at %s %s, and the fastest at %s. Trial %u of %u was the first to come within "
             "5%% of that.</p>\n",
             page_number(page, speed_of(page, first)), page->unit, page_number(page, speed_of(page, history->fastest)),
             near, history->trials->len);
    if (history->winner && g_ptr_array_find(history->trials, history->winner, &winner))
        page_add(
            page, "<p>The winner is trial %u. %s</p>\n", winner + 1,
            history->winner == history->fastest
                ? ""
                : "Another trial looked faster, but one sample does not decide: finalists are timed again in turns.");
    page_add(page, "<p class=\"note\">A trial times about one pass over the grids, so its speed can differ from that "
                   "of a whole run.</p>\n");
}

void add_progress(Page *page)
{
    plot_progress(page);
    if (page->history->fastest)
        describe_progress(page);
    if (page->history->failed)
        add_failures(page);
    if (page->history->damaged)
        page_add(page, "<p class=\"note\">Damaged lines of the journal that were skipped: %d.</p>\n",
                 page->history->damaged);
}

/* An axis of the heat map has a cell for each value, or for each run of values if there are many. Without an
 * Influence it has one cell. */
static int cell_count(const Influence *axis)
{
    return axis ? MIN(axis->count, MOST_CELLS) : 1;
}

static int cell_of(const Influence *axis, const PastTrial *trial)
{
    return axis ? (int)((long)influence_place(axis, trial) * cell_count(axis) / axis->count) : 0;
}

static void write_axis(const Page *page, GString *script, char letter, const Influence *axis)
{
    int cells = cell_count(axis);
    g_string_append_printf(script, "set %crange [-0.5:%d.5]\n", letter, cells - 1);
    if (!axis) {
        g_string_append_printf(script, "unset %ctics; set size ratio 0.25\n", letter);
        return;
    }
    g_string_append_printf(script, "set %clabel %s\nset %ctics scale 0 font ',12' %s (", letter,
                           plot_string(page->arena, AT(page->history->names, axis->parameter)), letter,
                           letter == 'x' && cells > MOST_LABELLED_COLUMNS ? "rotate by 45 right" : "");
    for (int cell = 0; cell < cells; cell++) {
        int least = axis->values[((long)cell * axis->count + cells - 1) / cells];
        g_string_append_printf(script, "%s%s %d", cell ? ", " : "",
                               plot_string(page->arena, history_value_text(page->history, axis->parameter, least)),
                               cell);
    }
    g_string_append(script, ")\n");
}

/* Returns the speed of the slowest cell. */
static double write_cells(const Page *page, GString *script, const Influence *across, const Influence *up)
{
    const PastTrial *best[MOST_CELLS][MOST_CELLS] = {{NULL}};
    EACH (const PastTrial, trial, page->history->trials) {
        const PastTrial **cell = &best[cell_of(across, trial)][cell_of(up, trial)];
        if (!*cell || speed_of(page, trial) > speed_of(page, *cell))
            *cell = trial;
    }
    double slowest = INFINITY;
    g_string_append(script, "$cells << END\n");
    for (int i = 0; i < MOST_CELLS * MOST_CELLS; i++) {
        const PastTrial *trial = best[i / MOST_CELLS][i % MOST_CELLS];
        if (!trial)
            continue;
        double speed = speed_of(page, trial);
        slowest = trial->failure ? slowest : fmin(slowest, speed);
        g_string_append_printf(script, "%d %d %g %s\n", i / MOST_CELLS, i % MOST_CELLS, speed,
                               page_number(page, speed));
    }
    g_string_append(script, "END\n");
    return slowest;
}

static void plot_heat_map(Page *page, const Influence *across, const Influence *up)
{
    const PastTrial *winner = page->history->winner;
    GString *script = arena_string(page->arena);
    double slowest = write_cells(page, script, across, up), fastest = speed_of(page, page->history->fastest);
    write_axis(page, script, 'x', across);
    write_axis(page, script, 'y', up);
    if (winner)
        g_string_append_printf(script,
                               "set object rect at %d,%d size 1,1 front lw 3 fs empty border rgb " PLOT_ORANGE "\n",
                               cell_of(across, winner), cell_of(up, winner));
    g_string_append_printf(
        script, "unset key; unset grid; set cbrange [%g:%g]; set cblabel '%s' offset 1; set rmargin at screen 0.77\n",
        fmin(slowest, 0.9 * fastest), fastest, page->unit);
    g_string_append(
        script, "set palette maxcolors 32 defined (0 '#fdf6d8', 1 '#b4e0c0', 2 '#62bfcf', 3 '#4a90d9')\n"
                "set colorbox noborder\n"
                "plot $cells using 1:($3 > 0 ? $2 : NaN):(0.48):(0.48):3 with boxxyerror fs solid noborder lc palette, "
                "$cells using 1:($3 > 0 ? NaN : $2) pt 2 lw 2 lc rgb " PLOT_RED);
    if (cell_count(across) <= MOST_LABELLED_COLUMNS)
        g_string_append(script, ", $cells using 1:($3 > 0 ? $2 : NaN):(stringcolumn(4)) with labels font ',11'");
    page_add_plot(page, g_string_append_c(script, '\n'));
}

static void add_ranking(Page *page, const GPtrArray *ranked)
{
    const History *history = page->history;
    page_add(page, "<table><tr><th>parameter<th>explains<th>values tried<th>%s\n",
             history->winner ? "winner" : "fastest");
    EACH (const Influence, each, ranked)
        page_add(page, "<tr><td>%s<td>%.0f%%<td>%d<td>%s\n", (char *)AT(history->names, each->parameter),
                 100 * each->share, each->count,
                 history_value_text(history, each->parameter,
                                    (history->winner ? history->winner : history->fastest)->config[each->parameter]));
    page_add(page, "</table>\n<p class=\"note\">Parameters are ranked by the share of the variance in the logarithm of "
                   "the trials' times that their value alone explains (adjusted R²). A search tries good values most "
                   "often, so the shares describe these trials, not the whole space, and they overlap.</p>\n");
}

void add_heat_map(Page *page)
{
    const GPtrArray *ranked = rank_parameters(page->history);
    if (!ranked->len) {
        page_add(page, "<p>No parameter took more than one value, so there is nothing to compare.</p>\n");
        return;
    }
    const Influence *first = AT(ranked, 0), *second = ranked->len > 1 ? AT(ranked, 1) : NULL;
    bool swap = second && second->count < first->count; /* cells are wider than they are high, to hold a number */
    plot_heat_map(page, swap ? second : first, swap ? first : second);
    page_add(page, "<p>The map is over %s. Each cell has its fastest trial%s. White was not tried%s.%s</p>\n",
             second ? "the two parameters that mattered most" : "the one parameter that varied",
             page->history->winner ? ", and the winner's has a frame" : "",
             page->history->failed ? ", and a cross means that every trial there failed" : "",
             MAX(first->count, second ? second->count : 0) > MOST_CELLS
                 ? " A cell holds the values from its label up to the next."
                 : "");
    add_ranking(page, ranked);
}
