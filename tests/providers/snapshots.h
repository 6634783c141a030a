/* Takes a provider's snapshot as text, one entry a line, and compares two of them. */
#ifndef TESTS_PROVIDERS_SNAPSHOTS_H
#define TESTS_PROVIDERS_SNAPSHOTS_H

#include "sched/keeper/op.h"
#include "tests/providers/scratch.h"

#include <inttypes.h>

static inline void add_line(void *lines, const char *group, const char *key, uint64_t digest) {
    sp_buffer_printf(lines, "%016" PRIx64 " %s: %s\n", digest, group, key);
}

static inline void add_unreadable(void *lines, const char *object, const char *reason) {
    sp_buffer_printf(lines, "unreadable %s (%s)\n", object, reason);
}

/* Of the last snapshot that this thread took. */
static _Thread_local const char *last_lines;

static inline void add_last_lines(void *lines, const char *group) {
    const struct buffer *kept = lines; /* a group may be said to stay twice */
    const char *start = scoped(sp_format(" %s: ", group));
    for (const char *line = last_lines, *end; (end = strchr(line, '\n')); line = end + 1)
        if (strncmp(strchr(line, ' '), start, strlen(start)) == 0 &&
            !(kept->size && memmem(kept->data, kept->size, line, (size_t)(end - line) + 1)))
            sp_buffer_add(lines, line, (size_t)(end - line) + 1);
}

static inline const char *snapshot(struct live_resource *live) {
    struct buffer lines = {0};
    live->code->provider->snapshot(&(sp_op){.live = live,
                                            .entry = add_line,
                                            .unreadable = add_unreadable,
                                            .stays = add_last_lines,
                                            .sink = &lines});
    return last_lines = scoped(sp_buffer_take(&lines));
}

/* Names the entries of `these` that `those` lack, or have with another digest. */
static inline const char *only_in(const char *these, const char *those) {
    struct buffer names = {0};
    for (const char *end; (end = strchr(these, '\n')); these = end + 1) {
        const char *name = strchr(these, ' ') + 1;
        if (!memmem(those, strlen(those), these, (size_t)(end - these) + 1))
            sp_buffer_printf(&names, "%s%.*s", names.size ? "; " : "", (int)(end - name), name);
    }
    return scoped(sp_buffer_take(&names));
}

#endif
