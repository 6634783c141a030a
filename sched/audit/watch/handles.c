/* Counts the descriptors and threads that a spec leaves, as /proc lists them. */
#include "sched/audit/watch/watchers.h"
#include "sched/base/clock.h"
#include "sched/base/file.h"
#include "sched/base/lineage.h"
#include "sched/base/memory.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A thread is listed for a moment after it was joined, and a detached one may be on its way out. */
enum {
    THREAD_GRACE_MS = 200
};

struct handle {
    long number;
    struct mark opener; /* zero: unknown */
};

static int by_number(const void *a, const void *b) {
    long left = ((const struct handle *)a)->number, right = ((const struct handle *)b)->number;
    return (left > right) - (left < right);
}

static bool list(struct handles_watch *watch, struct mark opener) {
    bool threads = watch->promise == PROMISE_THREADS;
    DIR *listing = opendir(threads ? "/proc/self/task" : "/proc/self/fd");
    if (!listing)
        return false;
    struct handle *handles = NULL;
    uint32_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct handle handle = {strtol(entry->d_name, NULL, 10), opener};
        if (entry->d_name[0] == '.' || (threads ? sp_is_allocator_thread((pid_t)handle.number)
                                                : handle.number == dirfd(listing)))
            continue;
        const struct handle *known =
            watch->count ? bsearch(&handle, watch->handles, watch->count, sizeof handle, by_number)
                         : NULL;
        *APPEND(handles, count) = known ? *known : handle;
    }
    closedir(listing);
    if (count)
        qsort(handles, count, sizeof *handles, by_number);
    free(watch->handles);
    watch->handles = handles;
    watch->count = count;
    return true;
}

void sp_handles_begin(struct handles_watch *watch, enum promise promise) {
    watch->promise = promise;
    watch->before = list(watch, (struct mark){0}) ? watch->count : NONE;
}

void sp_handles_trace(struct handles_watch *watch, const struct mark *mark) {
    list(watch, *mark);
}

/* A descriptor's file, or a thread's name. */
static void describe(enum promise promise, long number, struct buffer *name) {
    char *path = sp_format(
        promise == PROMISE_THREADS ? "/proc/self/task/%ld/comm" : "/proc/self/fd/%ld", number);
    if (promise == PROMISE_THREADS) {
        sp_read_file(path, name);
        sp_buffer_truncate(name, strcspn(sp_buffer_text(name), "\n"));
    } else {
        char target[MAX_OBSERVED_TEXT];
        ssize_t size = readlink(path, target, sizeof target);
        sp_buffer_add(name, target, size > 0 ? (size_t)size : 0);
    }
    free(path);
}

void sp_handles_end(struct handles_watch *watch, struct lane *lane) {
    if (watch->before == NONE || !list(watch, (struct mark){0}))
        return;
    for (unsigned waited = 0; watch->promise == PROMISE_THREADS && watch->count > watch->before &&
                              waited < THREAD_GRACE_MS;
         waited++) {
        sp_nap(MILLISECOND);
        list(watch, (struct mark){0});
    }
    for (uint32_t i = 0; i < watch->count; i++) {
        const struct handle *handle = &watch->handles[i];
        if (!handle->opener.kind)
            continue;
        struct buffer name = {0};
        describe(watch->promise, handle->number, &name);
        sp_observe(lane, &handle->opener,
                   (struct observation){OBSERVED_LEFTOVER, .subject = watch->promise,
                                        .value = (uint64_t)handle->number, .name = name.data});
        sp_buffer_free(&name);
    }
    uint32_t more = watch->count > watch->before ? watch->count - watch->before : 0;
    sp_observe(lane, NULL,
               (struct observation){OBSERVED_BALANCE, .subject = watch->promise, .value = more});
}
