#include "contracts/providers/postgres/files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <specpar/body.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPEN_DIRECTORY = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC
};

void sp_pg_require_file(sp_op *op, bool ok, const char *name) {
    if (!ok)
        sp_op_fail(op, "cannot work on %s among the server's files: %s", name, strerror(errno));
}

static void close_kept(void *descriptor) {
    close(*(int *)descriptor);
}

int sp_pg_enter(sp_op *op, int parent, const char *name) {
    int *directory = sp_call_alloc(op, sizeof *directory);
    *directory = openat(parent, name, OPEN_DIRECTORY);
    sp_pg_require_file(op, *directory >= 0, name);
    sp_defer(close_kept, directory);
    return *directory;
}

static int is_named(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_name(const struct dirent **left, const struct dirent **right) {
    return strcmp((*left)->d_name, (*right)->d_name);
}

static void free_entries(void *entries) {
    for (struct dirent **entry = entries; *entry; entry++)
        free(*entry);
}

const struct dirent *const *sp_pg_list(sp_op *op, int directory) {
    struct dirent **found = NULL;
    int count = scandirat(directory, ".", &found, is_named, by_name);
    sp_pg_require_file(op, count >= 0, "a directory");
    const struct dirent **entries = sp_call_alloc(op, ((size_t)count + 1) * sizeof(void *));
    for (int i = 0; i < count; i++)
        entries[i] = found[i];
    free(found);
    sp_defer(free_entries, entries);
    return entries;
}

int sp_pg_create_file(int directory, const char *name, const struct stat *owner) {
    int file = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 || owner->st_uid == geteuid() || fchown(file, owner->st_uid, owner->st_gid) == 0)
        return file;
    close(file);
    return -1;
}

struct half {
    void (*work)(void *items, size_t index);
    void *items;
    size_t from, to;
};

static void *do_half(void *argument) {
    const struct half *half = argument;
    for (size_t i = half->from; i < half->to; i++)
        half->work(half->items, i);
    return NULL;
}

void sp_pg_in_halves(size_t count, void (*work)(void *items, size_t index), void *items) {
    struct half second = {work, items, count / 2, count};
    pthread_t thread;
    bool is_shared = pthread_create(&thread, NULL, do_half, &second) == 0;
    do_half(&(struct half){work, items, 0, is_shared ? count / 2 : count});
    if (is_shared)
        pthread_join(thread, NULL);
}

struct subdirectories {
    int parent;
    const struct dirent *const *entries;
};

static void empty_one(void *items, size_t index) {
    const struct subdirectories *all = items;
    int directory = openat(all->parent, all->entries[index]->d_name, OPEN_DIRECTORY);
    DIR *stream = directory < 0 ? NULL : fdopendir(directory);
    for (const struct dirent *entry; stream && (entry = readdir(stream));)
        unlinkat(directory, entry->d_name, 0);
    if (stream)
        closedir(stream);
}

void sp_pg_empty_databases(const char *data) {
    int cluster = open(data, OPEN_DIRECTORY), base = openat(cluster, "base", OPEN_DIRECTORY);
    struct dirent **found = NULL;
    int count = scandirat(base, ".", &found, is_named, NULL);
    if (count > 0)
        sp_pg_in_halves((size_t)count, empty_one,
                        &(struct subdirectories){base, (const struct dirent *const *)found});
    while (count-- > 0)
        free(found[count]);
    free(found);
    close(base);
    close(cluster);
}
