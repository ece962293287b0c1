#include "tuner/machine.h"

#include <glib.h>
#include <hwloc.h>
#include <math.h>
#include <unistd.h>

#include "tuner/cgroup.h"

enum { KIB = 1024, TYPICAL_L1 = 32 * KIB, TYPICAL_L2 = 512 * KIB, TYPICAL_L3 = 8192 * KIB };

/* hwloc's plugins find only devices, and loading their libraries takes longer than all else that patus does.
 * Only the environment can turn them off. */
static bool init_without_plugins(hwloc_topology_t *topology)
{
    bool was_set = g_getenv("HWLOC_PLUGINS_PATH") != NULL;
    g_setenv("HWLOC_PLUGINS_PATH", "", false);
    bool made = hwloc_topology_init(topology) == 0;
    if (!was_set)
        g_unsetenv("HWLOC_PLUGINS_PATH");
    return made;
}

static void restrict_to_binding(hwloc_topology_t topology)
{
    hwloc_bitmap_t binding = hwloc_bitmap_alloc();
    if (hwloc_topology_is_thissystem(topology) && hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_PROCESS) == 0)
        hwloc_topology_restrict(topology, binding, 0);
    hwloc_bitmap_free(binding);
}

static hwloc_topology_t load_topology(const char *synthetic, bool use_cpuid)
{
    hwloc_topology_t topology;
    if (!init_without_plugins(&topology))
        return NULL;
#if HWLOC_API_VERSION >= 0x00020800
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                                           HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
    if (!use_cpuid)
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if ((synthetic && hwloc_topology_set_synthetic(topology, synthetic) != 0) || hwloc_topology_load(topology) != 0) {
        hwloc_topology_destroy(topology);
        return NULL;
    }
    restrict_to_binding(topology);
    return topology;
}

/* Asking the processor means moving to every hardware thread in turn, so it is only for systems that tell nothing. */
static hwloc_topology_t discover(const char *synthetic)
{
    hwloc_topology_t topology = load_topology(synthetic, false);
    if (!topology || !hwloc_topology_is_thissystem(topology) || hwloc_get_obj_by_type(topology, HWLOC_OBJ_L1CACHE, 0))
        return topology;
    hwloc_topology_destroy(topology);
    return load_topology(synthetic, true);
}

static int count_within(hwloc_topology_t topology, hwloc_obj_t object, hwloc_obj_type_t type)
{
    return hwloc_get_nbobjs_inside_cpuset_by_type(topology, object->cpuset, type);
}

static int cores_within(hwloc_topology_t topology, hwloc_obj_t object)
{
    int cores = count_within(topology, object, HWLOC_OBJ_CORE);
    return cores > 0 ? cores : MAX(count_within(topology, object, HWLOC_OBJ_PU), 1);
}

static Cache read_cache(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    hwloc_obj_t cache = hwloc_get_obj_by_type(topology, type, 0);
    return cache ? (Cache){(int64_t)cache->attr->cache.size, cores_within(topology, cache)} : (Cache){0, 1};
}

static void list_places(Machine *machine, hwloc_topology_t topology)
{
    g_autoptr(GString) places = g_string_new(NULL);
    for (int sibling = 0, listed = 0; listed < machine->hardware_threads && sibling < machine->hardware_threads;
         sibling++)
        for (int core = 0; core < machine->cores; core++) {
            hwloc_obj_t unit = hwloc_get_obj_below_by_type(topology, HWLOC_OBJ_CORE, core, HWLOC_OBJ_PU, sibling);
            if (unit)
                g_string_append_printf(places, "%s{%u}", listed++ ? "," : "", unit->os_index);
        }
    if (hwloc_topology_is_thissystem(topology) && places->len < sizeof machine->places)
        g_strlcpy(machine->places, places->str, sizeof machine->places);
}

static void read_topology(Machine *machine, hwloc_topology_t topology)
{
    hwloc_obj_t root = hwloc_get_root_obj(topology), package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    const char *name = hwloc_obj_get_info_by_name(package ? package : root, "CPUModel");
    if (name)
        g_strlcpy(machine->cpu_name, name, sizeof machine->cpu_name);
    g_strstrip(machine->cpu_name);
    machine->cores = cores_within(topology, root);
    machine->hardware_threads = MAX(count_within(topology, root, HWLOC_OBJ_PU), 1);
    machine->l1 = read_cache(topology, HWLOC_OBJ_L1CACHE);
    machine->l2 = read_cache(topology, HWLOC_OBJ_L2CACHE);
    machine->l3 = read_cache(topology, HWLOC_OBJ_L3CACHE);
    machine->memory_bytes = (int64_t)root->total_memory;
    list_places(machine, topology);
}

/* A system that reports other caches but no L3 has none. */
static void fill_gaps(Machine *machine)
{
    if (!machine->l1.bytes && !machine->l2.bytes && !machine->l3.bytes)
        machine->l3 = (Cache){TYPICAL_L3, machine->cores};
    if (!machine->l1.bytes)
        machine->l1 = (Cache){TYPICAL_L1, 1};
    if (!machine->l2.bytes)
        machine->l2 = (Cache){TYPICAL_L2, 1};
    if (!machine->memory_bytes)
        machine->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

/* A fraction of a CPU is dropped: a throttled thread would hold up all that wait for it. */
static void apply_limits(Machine *machine, CgroupLimits limits)
{
    if (limits.cpus < machine->cores) /* other jobs may have the same cores, and would pick the same ones */
        machine->places[0] = 0;
    int *counts[] = {&machine->cores, &machine->hardware_threads, &machine->l1.cores, &machine->l2.cores,
                     &machine->l3.cores};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        *counts[i] = (int)fmin(*counts[i], fmax(limits.cpus, 1));
    machine->memory_bytes = (int64_t)fmin((double)machine->memory_bytes, limits.memory_bytes);
}

/* The variable may list a count for each level of nesting; the first is ours. */
static int default_threads(int cores)
{
    const char *text = g_getenv("OMP_NUM_THREADS");
    char *end = NULL;
    gint64 threads = text ? g_ascii_strtoll(text, &end, 10) : 0;
    return threads > 0 && threads <= G_MAXINT && (!*end || *end == ',' || g_ascii_isspace(*end)) ? (int)threads : cores;
}

static void set_fingerprint(Machine *machine)
{
    g_autofree char *text = g_strdup_printf("%s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                                            machine->cpu_name, machine->l1.bytes, machine->l2.bytes, machine->l3.bytes);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_strlcpy(machine->fingerprint, digest, sizeof machine->fingerprint);
}

Machine machine_load_from(const char *synthetic, const char *root)
{
    Machine machine = {.cpu_name = "unknown processor", .cores = 1, .hardware_threads = 1};
    hwloc_topology_t topology = discover(synthetic);
    if (topology) {
        read_topology(&machine, topology);
        if (!root && hwloc_topology_is_thissystem(topology))
            root = "/";
        hwloc_topology_destroy(topology);
    }
    fill_gaps(&machine);
    if (root)
        apply_limits(&machine, cgroup_limits(root));
    machine.default_threads = default_threads(machine.cores);
    set_fingerprint(&machine);
    return machine;
}

Machine machine_load(void)
{
    return machine_load_from(NULL, NULL);
}
