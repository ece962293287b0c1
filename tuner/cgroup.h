/* The limits that Linux control groups, of version 1 or 2, put on this process. */
#pragma once

/* INFINITY where there is no limit. */
typedef struct {
    double cpus;
    double memory_bytes;
} CgroupLimits;

/* Reads the tightest limits of this process's groups and their ancestors, from proc/ and sys/ under `root`. */
CgroupLimits cgroup_limits(const char *root);
