/* Child processes, with small shell scripts as the children. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/scratch_folder.h"
#include "tuner/child.h"

#define SCRIPT(text) ((const char *[]){"sh", "-c", text, NULL})

enum { PATIENCE = 30 };

static const char SERVER[] = "echo banner; echo ready; n=0; while read request; do n=$((n + 1)); case $request in "
                             "crash) echo dying >&2; kill -KILL $$;; hang) sleep 600;; quit) echo bye; exit;; "
                             "*) echo \"$n $request $SUFFIX\";; esac; done";

static void assert_fails_with(GError **error, ChildError code, const char *words)
{
    g_assert_error(*error, CHILD_ERROR, (int)code);
    if (!strstr((*error)->message, words))
        g_error("'%s' is not in: %s", words, (*error)->message);
    g_clear_error(error);
}

/* Says whether a process is gone, or only waits to be collected, within a generous time. */
static bool ends(int id)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", id);
    for (int i = 0; i < PATIENCE * 100; i++) {
        g_autofree char *state = NULL;
        if (!g_file_get_contents(path, &state, NULL, NULL) || strstr(state, ") Z "))
            return true;
        g_usleep(10000);
    }
    return false;
}

static int process_id(const char *text)
{
    gint64 id = g_ascii_strtoll(text, NULL, 10);
    g_assert_cmpint(id, >, 1);
    return (int)id;
}

static void test_captures_output_and_status(void)
{
    g_auto(ChildResult) result = {0};
    GError *error = NULL;
    g_assert_false(child_run(SCRIPT("cat; echo out; echo err >&2; exit 3"), NULL, PATIENCE, &result, &error));
    g_assert_cmpstr(result.output, ==, "out\n");
    g_assert_cmpstr(result.errors, ==, "err\n");
    g_assert_cmpint(result.status, ==, 3);
    assert_fails_with(&error, CHILD_ERROR_FAILED, "status 3:\nerr");
}

static void test_uses_no_shell(void)
{
    g_auto(ChildResult) result = {0};
    g_assert_true(child_run((const char *[]){"echo", "$HOME; *", NULL}, NULL, PATIENCE, &result, NULL));
    g_assert_cmpstr(result.output, ==, "$HOME; *\n");
}

static void test_missing_program(void)
{
    GError *error = NULL;
    g_assert_false(child_run((const char *[]){"./missing", NULL}, NULL, PATIENCE, NULL, &error));
    assert_fails_with(&error, CHILD_ERROR_START, "./missing");
}

static void test_keeps_the_end_of_a_flood(void)
{
    g_auto(ChildResult) result = {0};
    g_assert_true(child_run(SCRIPT("head -c 10000000 /dev/zero; echo end"), NULL, PATIENCE, &result, NULL));
    g_assert_true(g_str_has_suffix(result.output, "end\n"));
    g_assert_cmpuint(strlen(result.output), <, 5000000);
}

static void test_leftovers_are_killed(void)
{
    g_auto(ChildResult) result = {0};
    g_assert_true(child_run(SCRIPT("sleep 600 & echo $!"), NULL, PATIENCE, &result, NULL));
    g_assert_true(ends(process_id(result.output)));
}

static void test_stop_flag(void)
{
    volatile sig_atomic_t stop = 1;
    GError *error = NULL;
    g_assert_false(child_run(SCRIPT("sleep 600"), &(ChildOptions){.stop = &stop}, 600, NULL, &error));
    assert_fails_with(&error, CHILD_ERROR_STOPPED, "interrupted");
}

/* Starts a server whose own child sleeps, and gives that child's id. */
static ChildServer *start_family(int *grandchild)
{
    ChildServer *server = child_server_new(SCRIPT("sleep 600 & echo ready; read request; echo $!; wait"), NULL);
    g_autofree char *reply = child_server_request(server, "id", PATIENCE, NULL);
    *grandchild = process_id(reply);
    return server;
}

static void test_timeout_kills_the_group(void)
{
    int grandchild;
    g_autoptr(ChildServer) server = start_family(&grandchild);
    GError *error = NULL;
    g_assert_null(child_server_request(server, "ignored", 0.05, &error));
    assert_fails_with(&error, CHILD_ERROR_TIMEOUT, "timed out");
    g_assert_true(ends(grandchild));
}

static void test_nothing_outlives_sigkill(void)
{
    int channel[2], grandchild = 0;
    g_assert_no_errno(pipe(channel));
    pid_t parent = fork();
    if (parent == 0) {
        start_family(&grandchild);
        if (write(channel[1], &grandchild, sizeof grandchild) > 0)
            raise(SIGKILL);
        _exit(1);
    }
    close(channel[1]);
    g_assert_cmpint(read(channel[0], &grandchild, sizeof grandchild), ==, sizeof grandchild);
    close(channel[0]);
    waitpid(parent, NULL, 0);
    g_assert_true(ends(grandchild));
}

/* Each of the first two waits for the other's file, so they finish only if they run together. */
static void test_side_by_side(void)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new();
    g_ptr_array_add(commands, SCRIPT("touch a; until [ -e b ]; do sleep 0.01; done"));
    g_ptr_array_add(commands, SCRIPT("touch b; until [ -e a ]; do sleep 0.01; done"));
    g_ptr_array_add(commands, SCRIPT("[ -e a ] && [ -e b ] && touch c"));
    g_assert_true(child_run_all(commands, 2, &(ChildOptions){.folder = scratch_folder()}, PATIENCE, NULL));
    g_autofree char *last = g_build_filename(scratch_folder(), "c", NULL);
    g_assert_true(g_file_test(last, G_FILE_TEST_EXISTS));
}

static void test_one_of_several_fails(void)
{
    g_autoptr(GPtrArray) commands = g_ptr_array_new();
    g_ptr_array_add(commands, SCRIPT("sleep 600"));
    GError *error = NULL;
    g_assert_false(child_run_all(commands, 2, NULL, 0.05, &error));
    assert_fails_with(&error, CHILD_ERROR_TIMEOUT, "timed out");
    g_ptr_array_add(commands, SCRIPT("echo 'kernel.c:1: error' >&2; exit 1"));
    g_assert_false(child_run_all(commands, 2, NULL, PATIENCE, &error));
    assert_fails_with(&error, CHILD_ERROR_FAILED, "kernel.c:1: error");
}

static void assert_reply(ChildServer *server, const char *request, const char *expected)
{
    g_autofree char *reply = child_server_request(server, request, PATIENCE, NULL);
    g_assert_cmpstr(reply, ==, expected);
}

static void test_server_restarts(void)
{
    ChildOptions options = {.environment = (const char *[]){"SUFFIX=a=b", NULL}};
    g_autoptr(ChildServer) server = child_server_new(SCRIPT(SERVER), &options);
    GError *error = NULL;
    assert_reply(server, "x", "1 x a=b");
    assert_reply(server, "y", "2 y a=b");

    g_assert_null(child_server_request(server, "crash", PATIENCE, &error));
    g_assert_nonnull(strstr(error->message, "dying"));
    assert_fails_with(&error, CHILD_ERROR_FAILED, "SIGKILL");
    assert_reply(server, "x", "1 x a=b");

    g_assert_null(child_server_request(server, "hang", 0.05, &error));
    assert_fails_with(&error, CHILD_ERROR_TIMEOUT, "timed out");
    assert_reply(server, "quit", "bye");

    g_assert_null(child_server_request(server, "too late", PATIENCE, &error));
    assert_fails_with(&error, CHILD_ERROR_FAILED, "status 0");
    assert_reply(server, "x", "1 x a=b");
}

static void test_server_never_ready(void)
{
    g_autoptr(ChildServer) server = child_server_new(SCRIPT("echo 'out of memory' >&2; exit 1"), NULL);
    GError *error = NULL;
    g_assert_false(child_server_start(server, PATIENCE, &error));
    assert_fails_with(&error, CHILD_ERROR_FAILED, "out of memory");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/child/captures-output-and-status", test_captures_output_and_status);
    g_test_add_func("/child/uses-no-shell", test_uses_no_shell);
    g_test_add_func("/child/missing-program", test_missing_program);
    g_test_add_func("/child/keeps-the-end-of-a-flood", test_keeps_the_end_of_a_flood);
    g_test_add_func("/child/leftovers-are-killed", test_leftovers_are_killed);
    g_test_add_func("/child/stop-flag", test_stop_flag);
    g_test_add_func("/child/timeout-kills-the-group", test_timeout_kills_the_group);
    g_test_add_func("/child/nothing-outlives-sigkill", test_nothing_outlives_sigkill);
    g_test_add_func("/child/side-by-side", test_side_by_side);
    g_test_add_func("/child/one-of-several-fails", test_one_of_several_fails);
    g_test_add_func("/child/server-restarts", test_server_restarts);
    g_test_add_func("/child/server-never-ready", test_server_never_ready);
    return g_test_run();
}
