#include "tuner/search/budget.h"

#include <math.h>
#include <string.h>

static double seconds_in_unit(const char *unit)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", 3600}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_str_equal(unit, units[i].name))
            return units[i].seconds;
    return 0;
}

bool budget_parse(const char *text, Budget *budget, GError **error)
{
    gint64 trials;
    if (g_ascii_string_to_signed(text, 10, 1, G_MAXINT, &trials, NULL)) {
        *budget = (Budget){.trials = (int)trials};
        return true;
    }
    char *unit;
    double amount = g_ascii_strtod(text, &unit);
    double seconds = amount * seconds_in_unit(unit);
    if (unit == text + strspn(text, "0123456789.") && seconds > 0 && isfinite(seconds)) {
        *budget = (Budget){.seconds = seconds};
        return true;
    }
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                "bad budget '%s': give a time, such as 60s, 10m or 2h, or a number of trials, such as 200", text);
    return false;
}
