/* A temporary folder for each test. GLib's own isolated folders would trip the leak checker. */
#pragma once

#include <ftw.h>
#include <glib.h>
#include <stdio.h>

static inline int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                               struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static inline void remove_scratch_folder(void *data)
{
    char **path = data;
    nftw(*path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_clear_pointer(path, g_free);
}

/* The running test's folder, which is made on first use and removed when the test ends. */
static inline const char *scratch_folder(void)
{
    static char *path;
    if (!path) {
        path = g_dir_make_tmp("patus-test-XXXXXX", NULL);
        g_assert_nonnull(path);
        g_test_queue_destroy(remove_scratch_folder, &path);
    }
    return path;
}
