#include "tests/fuzz/fuzz.h"

#include "codegen/output.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum { CPU_SECONDS = 30 }; /* for one input; libFuzzer's own limit is wall time, which a busy machine exceeds */

static char *scratch;

const char *scratch_path(const char *name)
{
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    return g_intern_string(path);
}

const char *scratch_file(const char *name, const char *bytes, size_t size)
{
    const char *path = scratch_path(name);
    g_assert_true(g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
    return path;
}

void try_command(int (*command)(int argc, char **argv), const char *const *words)
{
    FILE *out = stdout, *errors = stderr;
    char *text = NULL;
    size_t length = 0;
    stdout = stderr = open_memstream(&text, &length);
    const int status = command((int)g_strv_length((char **)words), (char **)words);
    fclose(stdout);
    stdout = out;
    stderr = errors;
    if (status != EXIT_SUCCESS && !strstr(text, "error: "))
        g_error("exit status %d, but no error in:\n%s", status, text);
    free(text);
}

static void remove_scratch(void)
{
    remove_folder(scratch);
}

static void give_up(G_GNUC_UNUSED int number)
{
    abort();
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    g_setenv("HWLOC_SYNTHETIC", "node:1(memory=8GB) l2:2(size=1MB) l1:1(size=32KB) core:1 pu:1", true);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    scratch = g_dir_make_tmp("patus-fuzz-XXXXXX", NULL);
    signal(SIGPROF, give_up);
    return atexit(remove_scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) input = g_string_new_len((const char *)data, (gssize)size);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS}, NULL);
    fuzz(input->str, size);
    return 0;
}
