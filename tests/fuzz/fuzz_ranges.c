/* The ranges and constraints of `patus autotune`, one on each line. */
#include "tests/fuzz/fuzz.h"
#include "tuner/ranges.h"

void fuzz(const char *bytes, G_GNUC_UNUSED size_t size)
{
    g_auto(GStrv) words = g_strsplit(bytes, "\n", -1);
    g_autoptr(GError) error = NULL;
    g_autoptr(Ranges) ranges = ranges_parse((const char *const *)words, &error);
    g_assert_true(!ranges != !error);
    if (!ranges)
        return;
    int config[SPACE_MAX_PARAMETERS];
    space_allows(ranges->space, &ranges->space->start);
    space_config(ranges->space, &ranges->space->start, config);
    g_free(ranges_defines(ranges, config));
}
