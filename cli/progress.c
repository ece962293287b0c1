#include "cli/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, DEFAULT_COLUMNS = 80 };
static const double BAR_INTERVAL = 0.1, LOG_INTERVAL = 10;

static bool on_terminal(void)
{
    return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : DEFAULT_COLUMNS;
}

static char *describe(const SearchProgress *state, const char *best)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d s, %d trial%s", (int)state->seconds, state->trials, state->trials == 1 ? "" : "s");
    if (state->failed_trials > 0)
        g_string_append_printf(text, " (%d failed)", state->failed_trials);
    if (state->retiming)
        g_string_append(text, ", re-timing the finalists");
    else if (best)
        g_string_append_printf(text, ", best %s", best);
    return g_string_free(text, false);
}

/* A line that wrapped could not be drawn over, so it is cut to the terminal's width. */
static void draw_bar(double fraction, const char *text)
{
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(fraction * BAR_WIDTH) ? '#' : '.';
    g_autofree char *line = g_strdup_printf("[%s] %3d%%  %s", bar, (int)(fraction * 100), text);
    fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line);
}

void progress_show(Progress *progress, const SearchProgress *state, const char *best)
{
    bool terminal = on_terminal();
    bool news = !progress->shown || state->best_cost != progress->shown_cost || state->retiming != progress->retiming;
    if (!news && state->seconds < progress->shown_at + (terminal ? BAR_INTERVAL : LOG_INTERVAL))
        return;
    *progress = (Progress){true, state->retiming, state->seconds, state->best_cost};
    g_autofree char *text = describe(state, best);
    if (terminal)
        draw_bar(state->fraction, text);
    else
        fprintf(stderr, "tuning: %s\n", text);
}

void progress_finish(Progress *progress)
{
    if (progress->shown && on_terminal())
        fputs("\r\033[K", stderr);
    *progress = (Progress){0};
}

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
    interrupted = number;
}

/* Schedulers may send SIGTERM more than once, so only SIGINT loses its handler. */
const volatile sig_atomic_t *catch_interrupts(void)
{
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
    return &interrupted;
}
