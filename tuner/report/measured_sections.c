/* The sections that come from measurements of the winner and of plainer kernels. */
#include "tuner/report/page.h"
#include "tuner/report/plot.h"

#include <math.h>

/* Below this, starting the threads and filling the caches are much of a run. */
static const double SHORT_RUN = 0.02;
/* Two timings of one kernel that differ by a larger factor were not taken under the same conditions. */
static const double DISAGREEMENT = 1.3;

static double rate_of(const Measurement *measurement)
{
    return figure_of(measurement->result, "gpoints_per_s");
}

/* Those that have a result. */
static GPtrArray *taken(const Page *page, const GPtrArray *measurements)
{
    GPtrArray *list = arena_list(page->arena);
    EACH (const Measurement, measurement, measurements)
        if (measurement->result)
            APPEND(list, measurement);
    return list;
}

static void add_caveats(Page *page, const GPtrArray *measurements)
{
    bool brief = false;
    EACH (const Measurement, measurement, measurements) {
        if (measurement->result)
            brief |= figure_of(measurement->result, "seconds") < SHORT_RUN;
        else
            page_add(page, "<p class=\"missing\">Not measured (%s): %s.</p>\n", measurement->name,
                     page_excerpt(page, measurement->problem));
    }
    page_add(page, "<p class=\"note\">Each figure is one run at the tuned sizes.%s</p>\n",
             brief ? arena_printf(page->arena, " Some took under %.0f ms, so they are rough.", 1e3 * SHORT_RUN) : "");
}

static void plot_steps(Page *page, const GPtrArray *steps)
{
    GString *script = g_string_append(arena_string(page->arena), "$steps << END\n");
    double top = 0;
    for (guint i = 0; i < steps->len; i++) {
        const Measurement *step = AT(steps, i);
        top = fmax(top, rate_of(step));
        g_string_append_printf(script, "%u %g %s %s %d\n", i, rate_of(step), step->name,
                               page_number(page, rate_of(step)), i + 1 == steps->len);
    }
    g_string_append_printf(script, "END\nset xrange [0:%g]; set yrange [%u.6:-0.6]\n", 1.2 * top, steps->len - 1);
    g_string_append(
        script,
        "unset key; set grid noytics; set ytics scale 0; set xlabel 'GPoints/s'\n"
        "set linetype 1 lc rgb " PLOT_BLUE "; set linetype 2 lc rgb " PLOT_ORANGE "\n"
        "plot $steps using ($2/2):1:($2/2):(0.33):($5+1):ytic(3) with boxxyerror fs solid noborder lc variable, "
        "$steps using 2:1:(stringcolumn(4)) with labels left offset 0.5,0\n");
    page_add_plot(page, script);
}

static const char *step_text(const Page *page, const Measurement *step)
{
    json_auto_t *config = json_copy(json_object_get(step->result, "config"));
    json_object_del(config, "unroll");
    if (!figure_of(config, "grouping"))
        json_object_del(config, "grouping");
    return arena_printf(page->arena, "%s, %s, block %s, %s", text_of(step->result, "arch"),
                        text_of(step->result, "strategy"), text_of(step->result, "register_block"),
                        assignments_text(page->arena, config));
}

void add_steps(Page *page)
{
    if (!page_check(page, page->measurements->winner))
        return;
    const GPtrArray *steps = taken(page, page->measurements->steps);
    plot_steps(page, steps);
    page_add(page, "<p>Each kernel adds a technique to the one above it, and the last is the winner. Only the winner's "
                   "parameters are tuned, so its gain includes the search's.</p>\n"
                   "<table><tr><th>kernel<th>gain<th>what ran\n");
    const Measurement *before = NULL;
    EACH (const Measurement, step, steps) {
        page_add(page, "<tr><td>%s<td>%s<td>%s\n", step->name,
                 before ? arena_printf(page->arena, "%.2f×", rate_of(step) / rate_of(before)) : "",
                 step_text(page, step));
        before = step;
    }
    page_add(page, "</table>\n");
    add_caveats(page, page->measurements->steps);
    double again = rate_of(page->measurements->winner) / figure_of(page->history->record, "gpoints_per_s");
    if (isfinite(again) && fabs(log(again)) > log(DISAGREEMENT))
        page_add(page,
                 "<p class=\"missing\">The winner ran at %.2f times the rate in its record. The machine may have been "
                 "busy, or the run too short. Delete " MEASUREMENTS_FILE " to measure again.</p>\n",
                 again);
}

/* In flops a byte, GB/s and GFlop/s. */
typedef struct {
    double sweep, depth;    /* the intensity of a plain sweep, and the steps that the winner takes in a pass */
    double bandwidth, peak; /* the peak is INFINITY if the model has none */
    double winner, plain;   /* the plain kernel's rate is 0 if it was not measured */
} Roofline;

static void plot_roofline(Page *page, const Roofline *roof)
{
    double intensity = roof->sweep * roof->depth,
           ridge = isfinite(roof->peak) ? roof->peak / roof->bandwidth : intensity;
    double left = fmin(roof->sweep, ridge) / 4, right = fmax(intensity, ridge) * 4;
    double low = fmin(fmin(left * roof->bandwidth, roof->winner), roof->plain > 0 ? roof->plain : INFINITY);
    double high = fmax(fmin(right * roof->bandwidth, roof->peak), fmax(roof->winner, roof->plain));
    GString *script = arena_string(page->arena);
    g_string_printf(script,
                    "set logscale xy 2; set xrange [%g:%g]; set yrange [%g:%g]; set samples 200; set format '%%.4g'\n"
                    "set xtics 4; set xlabel 'flops a byte of memory traffic'; set ylabel 'GFlop/s'\n"
                    "set arrow from %g,%g to %g,%g nohead dt 2 lc rgb " PLOT_ORANGE "\n"
                    "roof(x) = x * %g < %g ? x * %g : %g\n"
                    "plot roof(x) lw 2.5 lc rgb " PLOT_BLUE " title 'limit', "
                    "'+' using (%g):(%g) every ::0::0 pt 7 ps 1.2 lc rgb " PLOT_ORANGE " title 'winner'",
                    left, right, low / 2, high * 2, roof->sweep, roof->winner, intensity, roof->winner, roof->bandwidth,
                    fmin(roof->peak, 2 * high), roof->bandwidth, fmin(roof->peak, 2 * high), intensity, roof->winner);
    if (roof->plain > 0)
        g_string_append_printf(script, ", '+' using (%g):(%g) every ::0::0 pt 5 lc rgb " PLOT_GREY " title 'plain'",
                               roof->sweep, roof->plain);
    page_add_plot(page, g_string_append_c(script, '\n'));
}

static void describe_roofline(Page *page, const Roofline *roof)
{
    double memory = roof->sweep * roof->depth * roof->bandwidth, limit = fmin(memory, roof->peak);
    page_add(page, "<p>The winner reaches <b>%.0f%%</b> of its limit of %s GFlop/s, which %s sets.%s</p>\n",
             100 * roof->winner / limit, page_number(page, limit), memory < roof->peak ? "memory" : "arithmetic",
             roof->winner > limit && memory < roof->peak
                 ? " A kernel can pass that limit when its grids stay in a cache."
                 : "");
    page_add(page,
             "<p>Memory delivers a measured %s GB/s. A plain sweep does %s flops for each byte, so it can reach %s "
             "GFlop/s from memory.",
             page_number(page, roof->bandwidth), page_number(page, roof->sweep),
             page_number(page, roof->sweep * roof->bandwidth));
    if (roof->depth > 1)
        page_add(page,
                 " The winner takes %.0f steps in one pass, which moves it right along the dashed line: all the way, "
                 "if its tiles stay in a cache.",
                 roof->depth);
    page_add(page,
             "</p>\n<p class=\"note\">Flops are those of the stencil as written, and bytes are modelled, not "
             "counted.%s</p>\n",
             isfinite(roof->peak)
                 ? " The flat roof is the model's limit for this kernel's operations; it leaves out the caches."
                 : "");
}

void add_roofline(Page *page)
{
    if (!page_check(page, page->measurements->model))
        return;
    const json_t *model = page->measurements->model->result, *limit = json_object_get(model, "limit");
    double flops = figure_of(model, "flops"), peak = flops * figure_of(limit, "arithmetic_gpoints_per_s");
    const Roofline roof = {figure_of(model, "intensity"),
                           fmax(figure_of(limit, "depth"), 1),
                           figure_of(limit, "bandwidth_gb_per_s"),
                           peak > 0 ? peak : INFINITY,
                           flops * figure_of(page->history->record, "gpoints_per_s"),
                           flops * rate_of(AT(page->measurements->steps, 0))};
    const char *lack = !(roof.bandwidth > 0) ? "the memory's bandwidth is not known"
                       : !(roof.sweep > 0)   ? "the stencil has no flops"
                       : !(roof.winner > 0)  ? "the record has no rate"
                                             : NULL;
    if (lack) {
        page_add(page, "<p>There is no roofline, since %s.</p>\n", lack);
        return;
    }
    plot_roofline(page, &roof);
    describe_roofline(page, &roof);
}

static double threads_of(const Measurement *measurement)
{
    return figure_of(measurement->result, "threads");
}

static void plot_scaling(Page *page, const GPtrArray *runs, double rate_of_a_thread)
{
    GString *script = g_string_append(arena_string(page->arena), "$runs << END\n");
    EACH (const Measurement, run, runs)
        g_string_append_printf(script, "%.0f %g\n", threads_of(run), rate_of(run));
    double most = threads_of(AT(runs, 0));
    g_string_append_printf(
        script,
        "END\nset xrange [0:%g]; set yrange [0:*]; set xtics %g; set xlabel 'threads'; set ylabel 'GPoints/s'\n"
        "plot x * %g dt 2 lc rgb " PLOT_GREY " title 'ideal', "
        "$runs with linespoints pt 7 ps 0.8 lw 2.5 lc rgb " PLOT_BLUE " title 'measured'\n",
        1.08 * most, exp2(ceil(log2(ceil(most / 8)))), rate_of_a_thread);
    page_add_plot(page, script);
}

void add_scaling(Page *page)
{
    if (page->measurements->scaling->len == 1) {
        page_add(page, "<p>The kernel was tuned for one thread.</p>\n");
        return;
    }
    if (!page_check(page, page->measurements->winner))
        return;
    const GPtrArray *runs = taken(page, page->measurements->scaling);
    const Measurement *fewest = AT(runs, runs->len - 1);
    double rate_of_a_thread = rate_of(fewest) / threads_of(fewest);
    plot_scaling(page, runs, rate_of_a_thread);
    page_add(page,
             "<p>This is the winner, as it was tuned for %.0f threads, on fewer. A thread has more of the shared "
             "caches and of the bandwidth when the others are idle.</p>\n"
             "<table><tr><th>threads<th>GPoints/s<th>efficiency\n",
             threads_of(AT(runs, 0)));
    for (guint i = runs->len; i-- > 0;) {
        const Measurement *run = AT(runs, i);
        page_add(page, "<tr><td>%.0f<td>%s<td>%.0f%%\n", threads_of(run), page_number(page, rate_of(run)),
                 100 * rate_of(run) / threads_of(run) / rate_of_a_thread);
    }
    page_add(page, "</table>\n");
    add_caveats(page, page->measurements->scaling);
}
