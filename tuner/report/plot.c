#include "tuner/report/plot.h"

#include "tuner/child.h"

#include <string.h>

enum { LONGEST_STRING = 40, TIME_LIMIT = 60 };

static const char STYLE[] = "set encoding utf8\n"
                            "set terminal svg size 500,340 dynamic noenhanced font 'sans-serif,14'\n"
                            "set border 3 lc rgb '#98a2b3'\n"
                            "set tics nomirror out scale 0.5,0 textcolor rgb '#344054'\n"
                            "set grid lt 1 lc rgb '#eaecf0'\n"
                            "set xtics offset 0,0.3; set xlabel offset 0,0.7; set ylabel offset 1\n"
                            "set key above right height 0.5 samplen 1.5 reverse Left font ',13'\n";

const char *plot_string(Arena *arena, const char *text)
{
    char *safe = arena_printf(arena, "%.*s", LONGEST_STRING, text);
    return arena_printf(arena, "'%s'", g_strcanon(safe, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS " _:.-/", '?'));
}

/* gnuplot's titles would pop up under the mouse, and its ids are the same in every plot. */
static const char *fit_for_page(Arena *arena, const char *name, const char *svg)
{
    g_autoptr(GRegex) clutter =
        g_regex_new("<title>.*</title>|<desc>.*</desc>| id=.gnuplot\\w*.|^\\s+", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *clean = g_regex_replace_literal(clutter, svg, -1, 0, "", 0, NULL);
    g_autoptr(GRegex) ids = g_regex_new("( id=['\"]|href=['\"]#|url\\(#)", 0, 0, NULL);
    return arena_own(arena, g_regex_replace(ids, clean, -1, 0, arena_printf(arena, "\\g<1>%s-", name), 0, NULL),
                     g_free);
}

const char *plot_svg(const char *name, const char *script, const char *scratch, Diagnostics *diag)
{
    Arena *arena = diag->arena;
    const char *path = arena_printf(arena, "%s/%s.gp", scratch, name);
    const char *const words[] = {"gnuplot", "--default-settings", path, NULL};
    g_autoptr(GError) error = NULL;
    g_auto(ChildResult) child = {0};
    bool ran = g_file_set_contents(path, arena_printf(arena, "%s%s", STYLE, script), -1, &error) &&
               child_run(words, NULL, TIME_LIMIT, &child, &error);
    const char *svg = ran && g_utf8_validate(child.output, -1, NULL) ? strstr(child.output, "<svg") : NULL;
    if (svg)
        return fit_for_page(arena, name, svg);
    report_error(diag, NOWHERE, "cannot draw the plot '%s': %s", name, ran ? "gnuplot wrote no SVG" : error->message);
    return NULL;
}
