/* The machine model, on synthetic topologies and made-up cgroup trees. */
#include <glib.h>
#include <sched.h>

#include "tests/unit/scratch_folder.h"
#include "tuner/machine.h"

static const char SERVER[] = "package:2 l3:1(size=33554432) l2:8(size=1048576) l1d:1(size=49152) core:1 pu:2";

/* Writes a file under this test's folder, which stands for the root. */
static void put(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(scratch_folder(), name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0777);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static Machine limited_server(void)
{
    return machine_load_from(SERVER, scratch_folder());
}

static void test_server(void)
{
    Machine machine = machine_load_from(SERVER, NULL);
    g_assert_true(machine.cores == 16 && machine.hardware_threads == 32 && machine.default_threads == 16);
    g_assert_true(machine.l1.bytes == 48 << 10 && machine.l1.cores == 1);
    g_assert_true(machine.l2.bytes == 1 << 20 && machine.l2.cores == 1);
    g_assert_true(machine.l3.bytes == 32 << 20 && machine.l3.cores == 8);
}

static void test_no_l3(void)
{
    Machine machine = machine_load_from("l2:2(size=2097152) l1d:4(size=65536) core:1 pu:1", NULL);
    g_assert_true(machine.l2.bytes == 2 << 20 && machine.l2.cores == 4);
    g_assert_true(machine.l3.bytes == 0 && machine.l3.cores == 1);
    Machine server = machine_load_from(SERVER, NULL);
    g_assert_cmpstr(machine.fingerprint, !=, server.fingerprint);
}

static void test_no_cache_data(void)
{
    const char *topologies[] = {"core:4 pu:1", "pu:4", "not a topology"};
    for (size_t i = 0; i < G_N_ELEMENTS(topologies); i++) {
        Machine machine = machine_load_from(topologies[i], NULL);
        g_assert_cmpint(machine.cores, ==, i < 2 ? 4 : 1);
        g_assert_true(machine.l1.bytes > 0 && machine.l2.bytes > machine.l1.bytes);
        g_assert_true(machine.l3.bytes > machine.l2.bytes && machine.memory_bytes > 0);
    }
}

static void test_cgroup_version_2(void)
{
    put("proc/self/cgroup", "0::/batch/job/step\n");
    put("sys/fs/cgroup/batch/job/step/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/batch/job/step/memory.max", "max\n");
    Machine unlimited = limited_server();
    g_assert_cmpint(unlimited.cores, ==, 16);

    put("sys/fs/cgroup/batch/job/cpu.max", "350000 100000\n");
    put("sys/fs/cgroup/batch/memory.max", "1000000\n");
    Machine machine = limited_server();
    g_assert_true(machine.cores == 3 && machine.hardware_threads == 3 && machine.default_threads == 3);
    g_assert_true(machine.l3.cores == 3 && machine.memory_bytes == 1000000);
    g_assert_cmpstr(machine.fingerprint, ==, unlimited.fingerprint);
}

static void test_cgroup_version_1_in_a_container(void)
{
    put("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1234\n0::/\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    g_assert_cmpint(limited_server().cores, ==, 16);
    put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    g_assert_cmpint(limited_server().cores, ==, 1);
}

static void test_omp_num_threads(void)
{
    static const struct {
        const char *text;
        int threads;
    } cases[] = {{"3", 3}, {"40,2", 40}, {"0", 16}, {"-1", 16}, {"", 16}, {"4x", 16}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv("OMP_NUM_THREADS", cases[i].text, true);
        g_assert_cmpint(machine_load_from(SERVER, NULL).default_threads, ==, cases[i].threads);
    }
    g_unsetenv("OMP_NUM_THREADS");
}

static void test_cpu_binding(void)
{
    cpu_set_t all, one;
    g_assert_no_errno(sched_getaffinity(0, sizeof all, &all));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    g_assert_no_errno(sched_setaffinity(0, sizeof one, &one));
    Machine machine = machine_load();
    g_assert_no_errno(sched_setaffinity(0, sizeof all, &all));
    g_assert_true(machine.cores == 1 && machine.hardware_threads == 1 && machine.default_threads == 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_unsetenv("OMP_NUM_THREADS");
    g_test_add_func("/machine/server", test_server);
    g_test_add_func("/machine/no-l3", test_no_l3);
    g_test_add_func("/machine/no-cache-data", test_no_cache_data);
    g_test_add_func("/machine/cgroup-version-2", test_cgroup_version_2);
    g_test_add_func("/machine/cgroup-version-1-in-a-container", test_cgroup_version_1_in_a_container);
    g_test_add_func("/machine/omp-num-threads", test_omp_num_threads);
    g_test_add_func("/machine/cpu-binding", test_cpu_binding);
    return g_test_run();
}
