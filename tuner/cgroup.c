#include "tuner/cgroup.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* A file's word at `position` if that is a positive number; NAN for "max", -1 or a missing file. */
static double read_limit(const char *folder, const char *name, guint position)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return NAN;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    double limit = position < g_strv_length(words) ? g_ascii_strtod(words[position], NULL) : 0;
    return limit > 0 ? limit : NAN;
}

/* fmin() ignores a NAN, so the files of the other version do no harm. */
static void apply_group(CgroupLimits *limits, const char *folder)
{
    limits->cpus = fmin(limits->cpus, read_limit(folder, "cpu.max", 0) / read_limit(folder, "cpu.max", 1));
    limits->cpus =
        fmin(limits->cpus, read_limit(folder, "cpu.cfs_quota_us", 0) / read_limit(folder, "cpu.cfs_period_us", 0));
    limits->memory_bytes = fmin(limits->memory_bytes, read_limit(folder, "memory.max", 0));
    limits->memory_bytes = fmin(limits->memory_bytes, read_limit(folder, "memory.limit_in_bytes", 0));
}

/* Walking up also serves a container, in which the process's own group is mounted as the top. */
static void apply_ancestry(CgroupLimits *limits, const char *root, const char *controllers, char *group)
{
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *folder = g_build_filename(root, "sys/fs/cgroup", controllers, group, NULL);
        apply_group(limits, folder);
    }
}

/* Version 2 has one hierarchy, which lists no controllers. */
static gboolean sets_limits(const char *controllers)
{
    g_auto(GStrv) names = g_strsplit(controllers, ",", -1);
    return !names[0] || g_strv_contains((const char *const *)names, "cpu") ||
           g_strv_contains((const char *const *)names, "memory");
}

CgroupLimits cgroup_limits(const char *root)
{
    CgroupLimits limits = {INFINITY, INFINITY};
    g_autofree char *path = g_build_filename(root, "proc/self/cgroup", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return limits;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && sets_limits(fields[1]))
            apply_ancestry(&limits, root, fields[1], fields[2]);
    }
    return limits;
}
