/* Files for the tests of providers and reaping. Each helper fails the caller if it cannot work. */
#ifndef TESTS_PROVIDERS_SCRATCH_H
#define TESTS_PROVIDERS_SCRATCH_H

#include "sched/base/file.h"
#include "sched/base/memory.h"

#include <fcntl.h>
#include <specpar/specpar.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Frees `text` when the test ends. */
static inline char *scoped(char *text) {
    sp_defer(free, text);
    return text;
}

static inline const char *at(const char *directory, const char *name) {
    return scoped(sp_format("%s/%s", directory, name));
}

static inline bool exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

static inline void put(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    sp_assert_ge(file, 0, "%s", path);
    sp_expect(sp_write_all(file, text, strlen(text)));
    close(file);
}

static inline char *contents(const char *path) {
    struct buffer text = {0};
    sp_assert(sp_read_file(path, &text), "%s", path);
    return scoped(sp_buffer_take(&text));
}

#endif
