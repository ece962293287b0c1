#include "tuner/report/page.h"

#include "tuner/report/plot.h"

#include <math.h>

static const char STYLE[] =
    "body { margin: 0 auto; padding: 24px 14px; max-width: 1080px; font: 16px/1.5 system-ui, sans-serif;\n"
    "       color: #1d2939; background: #f5f6f8; overflow-wrap: anywhere }\n"
    "h1 { margin: 0; font-size: 1.9em; line-height: 1.2 } h2 { margin: 0 0 8px; font-size: 1.2em }\n"
    "header p, .note, dt, th, .figures span { color: #5b6577 } header p { margin: 4px 0 16px }\n"
    "section, .figures div { background: #fff; border: 1px solid #e2e5ea; border-radius: 10px; padding: 16px }\n"
    "section { margin-top: 16px } p.missing + .figures { margin-top: 16px }\n"
    "section p { margin: 0 0 10px } .note, table { font-size: .875em }\n"
    ".figures { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)) }\n"
    ".figures b { display: block; font-size: 1.7em; line-height: 1.2; color: #2166ac }\n"
    ".body { display: flex; flex-wrap: wrap; gap: 8px 28px; align-items: flex-start }\n"
    ".body > * { flex: 1 1 380px; min-width: 0; margin: 0 } svg { display: block; width: 100%; max-width: 600px }\n"
    "dl { display: grid; grid-template-columns: 7.5em 1fr; gap: 2px 20px; margin: 0 } dd { margin: 0 }\n"
    "table { border-collapse: collapse; width: 100%; margin-bottom: 10px; font-variant-numeric: tabular-nums }\n"
    "th, td { text-align: left; vertical-align: top; padding: 3px 10px 3px 0; border-bottom: 1px solid #eaecf0 }\n"
    "th { font-weight: 500 } th, #steps td:not(:last-child), #heat td + td { white-space: nowrap }\n"
    ".missing { background: #fff6e5; border-left: 3px solid #e66101; padding: 8px 12px; border-radius: 4px }\n"
    "@media (max-width: 500px) { svg { margin: 0 -12px; width: calc(100% + 24px) } }\n"
    "code { font-size: .9em } @media print { body { background: none } section { break-inside: avoid } }\n";

void page_add(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(page->html, text);
}

/* The plot is a column of its own, and the section's text goes on in the next. */
void page_add_plot(Page *page, const GString *script)
{
    const char *svg = page->diag->errors ? NULL : plot_svg(page->section, script->str, page->scratch, page->diag);
    g_string_append_printf(page->html, "\n%s</div>\n<div>", svg ? svg : "");
}

const char *page_excerpt(const Page *page, const char *text)
{
    const char *start = arena_printf(page->arena, "%.400s", text);
    return arena_own(page->arena, g_utf8_make_valid(start, -1), g_free);
}

bool page_check(Page *page, const Measurement *measurement)
{
    if (!measurement->result)
        page_add(page, "<p class=\"missing\">Not measured: %s.</p>\n", page_excerpt(page, measurement->problem));
    return measurement->result;
}

const char *page_number(const Page *page, double value)
{
    if (value >= 1e9 || value < 1e-3)
        return arena_printf(page->arena, "%.3g", value);
    return arena_printf(page->arena, "%.*f", MAX(2 - (int)floor(log10(value * 1.0005)), 0), value);
}

static void add_figure(Page *page, double value, const char *sign, const char *label)
{
    if (value > 0 && isfinite(value))
        page_add(page, "<div><b>%s%s</b><span>%s</span></div>\n", page_number(page, value), sign, label);
}

static void add_figures(Page *page)
{
    const json_t *record = page->history->record;
    const Measurement *plain = AT(page->measurements->steps, 0);
    page_add(page, "<div class=\"figures\">\n");
    add_figure(page, figure_of(record, "gpoints_per_s"), "", "GPoints/s");
    add_figure(page, figure_of(record, "gflops"), "", "GFlop/s");
    add_figure(page, figure_of(record, "gpoints_per_s") / figure_of(record, "default_gpoints_per_s"), "×",
               "the untuned default");
    add_figure(page,
               figure_of(page->measurements->winner->result, "gpoints_per_s") /
                   figure_of(plain->result, "gpoints_per_s"),
               "×", "the plain kernel");
    page_add(page, "</div>\n");
}

static void add_fact(Page *page, const char *name, const char *text)
{
    if (*text)
        page_add(page, "<dt>%s</dt><dd>%s</dd>\n", name, text);
}

static void add_summary(Page *page)
{
    const History *history = page->history;
    const json_t *record = history->record, *model = record ? page->measurements->model->result : NULL;
    page_add(page, "<dl>\n");
    add_fact(page, "winner", assignments_text(page->arena, json_object_get(record, "config")));
    add_fact(page, "register block", text_of(record, "register_block"));
    add_fact(page, "strategy", text_of(record, "strategy"));
    add_fact(page, "sizes", text_of(history->fingerprints, "sizes"));
    add_fact(page, "steps", text_of(history->fingerprints, "steps"));
    page_add(page, "</dl></div>\n<div><dl>\n");
    add_fact(page, "processor", text_of(json_object_get(model, "limit"), "cpu"));
    add_fact(page, "fingerprint", text_of(history->fingerprints, "machine"));
    add_fact(page, "target", text_of(history->fingerprints, "arch"));
    add_fact(page, "threads", text_of(history->fingerprints, "threads"));
    add_fact(page, "trials",
             arena_printf(page->arena, "%u in %.1f s, of which %d failed", history->trials->len, history->seconds,
                          history->failed));
    page_add(page, "</dl>\n");
}

static void add_head(Page *page)
{
    const History *history = page->history;
    const char *title = history->record ? text_of(history->record, "stencil") : "An unfinished search";
    page_add(page,
             "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>%s: tuning report</title>\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n",
             title);
    g_string_append_printf(page->html, "<style>\n%s</style>\n", STYLE);
    page_add(page, "<header><h1>%s</h1><p>patus tuning report</p></header>\n", title);
    if (!history->record)
        page_add(page,
                 "<p class=\"missing\">The search did not finish: %s. This page shows only its trials. For a winner, "
                 "the roofline and the measurements, run the same <code>patus tune</code> with <code>--resume</code>, "
                 "and then <code>patus report</code> again.</p>\n",
                 history->why_no_record);
    else if (page->measurements->hindrance)
        page_add(page,
                 "<p class=\"missing\">Some measurements are missing: %s. To get them, run <code>patus "
                 "report</code> on this folder where it was tuned, with the same share of the machine, as the last "
                 "line of the batch job can. They are kept in " MEASUREMENTS_FILE " for later reports.</p>\n",
                 page_excerpt(page, page->measurements->hindrance));
    if (history->record)
        add_figures(page);
}

const char *report_page(const History *history, const Measurements *measurements, const char *scratch,
                        Diagnostics *diag)
{
    const struct {
        const char *id, *title;
        void (*add)(Page *page);
        bool wanted;
    } sections[] = {
        {"summary", "What was tuned", add_summary, true},
        {"steps", "Where the speed comes from", add_steps, measurements},
        {"roofline", "How near the machine's limit it is", add_roofline, measurements},
        {"progress", "How the search went", add_progress, true},
        {"heat", "Which parameters mattered", add_heat_map, history->fastest},
        {"scaling", "How it scales with threads", add_scaling, measurements && measurements->scaling->len},
    };
    const json_t *run = measurements ? measurements->winner->result : NULL;
    double work = figure_of(run, "gpoints_per_s") * figure_of(run, "seconds") / figure_of(run, "steps");
    bool known = isnormal(work) && work > 0;
    Page page = {history,
                 measurements,
                 scratch,
                 diag,
                 history->arena,
                 arena_string(history->arena),
                 .work = known ? work : 1,
                 .unit = known ? "GPoints/s" : "steps/s"};
    add_head(&page);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (!sections[i].wanted)
            continue;
        page.section = sections[i].id;
        page_add(&page, "<section id=\"%s\"><h2>%s</h2><div class=\"body\"><div>\n", page.section, sections[i].title);
        sections[i].add(&page);
        page_add(&page, "</div></div></section>\n");
    }
    page_add(&page, "</html>\n");
    return diag->errors ? NULL : page.html->str;
}
