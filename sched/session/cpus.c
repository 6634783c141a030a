#include "sched/session/cpus.h"

#include "sched/base/file.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

static uint32_t lesser(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static void append_file(struct buffer *contents, const char *group, const char *name) {
    char *path = sp_format("%s/%s", group, name);
    sp_read_file(path, contents);
    free(path);
}

/* Version 2 has "quota period" in one file; version 1, in two. No limit is "max" or -1. */
static uint32_t group_quota(const char *group, bool is_unified) {
    struct buffer contents = {0};
    append_file(&contents, group, is_unified ? "cpu.max" : "cpu.cfs_quota_us");
    if (!is_unified)
        append_file(&contents, group, "cpu.cfs_period_us");
    char *rest;
    long long quota = strtoll(sp_buffer_text(&contents), &rest, 10);
    long long period = strtoll(rest, NULL, 10);
    sp_buffer_free(&contents);
    if (quota <= 0 || period <= 0 || quota / period >= UINT32_MAX)
        return UINT32_MAX;
    return (uint32_t)((quota - 1) / period + 1);
}

/* A container may see only its own group, at the top, so one that is missing is passed over. */
static uint32_t tightest_quota(const char *mount, const char *path, bool is_unified) {
    char *group = sp_format("%s%s%s", mount, is_unified ? "" : "/cpu", path);
    char *below = group + strlen(group) - strlen(path);
    uint32_t quota = group_quota(group, is_unified);
    for (char *slash; (slash = strrchr(below, '/'));) {
        *slash = '\0';
        quota = lesser(quota, group_quota(group, is_unified));
    }
    free(group);
    return quota;
}

static bool names_cpu(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

uint32_t sp_cpu_quota(const char *membership, const char *mount) {
    struct buffer contents = {0};
    sp_read_file(membership, &contents);
    uint32_t quota = UINT32_MAX;
    for (char *rest = contents.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && (!*controllers || names_cpu(controllers)))
            quota = lesser(quota, tightest_quota(mount, line, !*controllers));
    }
    sp_buffer_free(&contents);
    return quota;
}

uint32_t sp_usable_cpus(void) {
    cpu_set_t sets[8]; /* the kernel refuses a set that is too small for the machine */
    uint32_t count = 1;
    if (sched_getaffinity(0, sizeof sets, sets) == 0)
        count = (uint32_t)CPU_COUNT_S(sizeof sets, sets);
    return lesser(lesser(count, MAX_JOBS), sp_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
