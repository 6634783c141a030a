#include "sched/base/lineage.h"

#include "sched/base/clock.h"
#include "sched/base/file.h"
#include "sched/base/random.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    SERIAL_BITS = 22,
    RUN_SHIFT = SERIAL_BITS + 2
};

void __tsan_init(void) __attribute__((weak));
void __sanitizer_sandbox_on_notify(void *arguments) __attribute__((weak));

uint64_t sp_lineage_new(void) {
    uint64_t bits = 0;
    sp_random_bytes(&bits, sizeof bits);
    return (bits >> (RUN_SHIFT + 1) | 1) << RUN_SHIFT;
}

uint64_t sp_lineage_tag(uint64_t run, enum lineage_role role, uint32_t serial) {
    return run >> RUN_SHIFT << RUN_SHIFT | (uint64_t)role << SERIAL_BITS |
           (serial & ((1U << SERIAL_BITS) - 1));
}

bool sp_lineage_same_run(uint64_t tag, uint64_t other) {
    return tag >> RUN_SHIFT && tag >> RUN_SHIFT == other >> RUN_SHIFT;
}

enum lineage_role sp_lineage_role(uint64_t tag) {
    return (enum lineage_role)(tag >> SERIAL_BITS & 3);
}

bool sp_lineage_is_usable(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_LOCKS, &limit) == 0 && limit.rlim_max == RLIM_INFINITY;
}

void sp_lineage_join(uint64_t tag) {
    setrlimit(RLIMIT_LOCKS, &(struct rlimit){tag, RLIM_INFINITY});
}

uint64_t sp_lineage_of(pid_t pid) {
    struct rlimit limit;
    if (pid > 0 && prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0)
        return limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
    /* That refuses a server that runs as another user, to a container's root too. */
    static const char label[] = "Max file locks";
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/limits", (int)pid);
    struct buffer limits = {0};
    sp_read_file(path, &limits);
    const char *line = strstr(sp_buffer_text(&limits), label);
    uint64_t tag = line ? strtoull(line + sizeof label, NULL, 10) : 0;
    sp_buffer_free(&limits);
    return tag;
}

bool sp_is_zombie(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
    struct buffer status = {0};
    sp_read_file(path, &status);
    const char *name_end = strrchr(sp_buffer_text(&status), ')');
    bool zombie = name_end && strncmp(name_end, ") Z", 3) == 0;
    sp_buffer_free(&status);
    return zombie;
}

void sp_each_process(void (*visit)(pid_t pid, void *context), void *context) {
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            visit((pid_t)pid, context);
    }
    closedir(proc);
}

void sp_each_child(pid_t thread, void (*visit)(pid_t pid, void *context), void *context) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/children", (int)thread);
    struct buffer children = {0};
    if (!sp_read_file(path, &children))
        sp_each_process(visit, context);
    char *next = children.data;
    for (long pid; next && (pid = strtol(next, &next, 10)) > 0;)
        visit((pid_t)pid, context);
    sp_buffer_free(&children);
}

bool sp_under_tsan(void) {
    return __tsan_init;
}

static void *do_nothing(void *argument) {
    return argument;
}

/* ThreadSanitizer starts its thread with the program's first, so make sure that it has. */
static unsigned sanitizer_threads(void) {
    pthread_t thread;
    if (!sp_under_tsan() || pthread_create(&thread, NULL, do_nothing, NULL))
        return 0;
    pthread_join(thread, NULL);
    return 1;
}

bool sp_is_allocator_thread(pid_t thread) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", (int)thread);
    struct buffer name = {0};
    sp_read_file(path, &name);
    bool is = strcmp(sp_buffer_text(&name), "jemalloc_bg_thd\n") == 0;
    sp_buffer_free(&name);
    return is;
}

/* jemalloc's own do not count: it takes their locks round a fork. */
static bool has_threads_at_most(unsigned limit) {
    struct stat status;
    if (stat("/proc/self/task", &status) == 0 && status.st_nlink <= 2 + limit)
        return true;
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return false;
    unsigned count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        long thread = strtol(entry->d_name, NULL, 10);
        count += thread > 0 && !sp_is_allocator_thread((pid_t)thread);
    }
    closedir(tasks);
    return count <= limit;
}

bool sp_single_threaded(void) {
    unsigned limit = 1 + sanitizer_threads();
    /* A thread stays listed for a moment after it has been joined. */
    for (uint64_t pause = MILLISECOND / 16; pause < 200 * MILLISECOND; pause *= 2) {
        if (has_threads_at_most(limit))
            return true;
        sp_nap(pause);
    }
    return false;
}

int sp_as_only_thread(int (*call)(int), int argument) {
    int result = call(argument);
    if (result == 0 || errno != EINVAL || !sp_under_tsan() || !__sanitizer_sandbox_on_notify)
        return result;
    /* TSan heeds the notice only once the program has started a thread. */
    sanitizer_threads();
    __sanitizer_sandbox_on_notify(NULL);
    /* A thread stays for a moment after it has been joined. */
    for (uint64_t pause = MILLISECOND / 16; (result = call(argument)) != 0 && pause < SECOND;
         pause *= 2)
        sp_nap(pause);
    return result;
}
