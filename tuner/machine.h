/* The machine model: the processor, its caches, and the share of it that this job may use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t bytes; /* of one instance; 0 only for an L3 that the processor lacks */
    int cores;     /* how many of this job's cores share one instance; at least 1 */
} Cache;

typedef struct {
    char cpu_name[128];
    int cores;            /* within the CPU binding and the cgroup quota */
    int hardware_threads; /* likewise */
    int default_threads;  /* OMP_NUM_THREADS, or else `cores` */
    Cache l1, l2, l3;     /* data caches; typical sizes where the system reports none */
    int64_t memory_bytes; /* within the cgroup limit */
    char fingerprint[17]; /* of the processor's name and cache sizes, so it does not depend on the job's share */
    char places[8192]; /* OMP_PLACES: a hardware thread of each core, then their siblings; empty unless the job has all
                          of them to itself */
} Machine;

/* Describes this machine, or the one in HWLOC_SYNTHETIC. Call it before starting threads. */
Machine machine_load(void);

/* The same for a synthetic hwloc topology, and for the proc/ and sys/ trees under `root`; either may be NULL. */
Machine machine_load_from(const char *synthetic, const char *root);
