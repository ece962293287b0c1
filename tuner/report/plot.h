/* Plots, drawn by gnuplot as SVG that can stand inside a page. */
#pragma once

#include "dsl/diagnostics.h"

#define PLOT_BLUE "'#2166ac'"
#define PLOT_PALE "'#92b8dc'"
#define PLOT_ORANGE "'#e66101'"
#define PLOT_RED "'#b2182b'"
#define PLOT_GREY "'#667085'"

/* Text as a gnuplot string. Tic labels are formats too, so all but letters, digits and a few signs become '?'. */
const char *plot_string(Arena *arena, const char *text);
/* Runs a script under the report's style. `name` is a word that no other plot of the page has. Returns an <svg>
 * element, or NULL after reporting what gnuplot said. */
const char *plot_svg(const char *name, const char *script, const char *scratch, Diagnostics *diag);
