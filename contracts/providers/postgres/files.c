#include "contracts/providers/postgres/files.h"

#include <errno.h>
#include <fcntl.h>
#include <specpar/body.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void sp_pg_require_file(sp_op *op, bool ok, const char *name) {
    if (!ok)
        sp_op_fail(op, "cannot work on %s among the server's files: %s", name, strerror(errno));
}

static void close_kept(void *descriptor) {
    close(*(int *)descriptor);
}

int sp_pg_enter(sp_op *op, int parent, const char *name) {
    int *directory = sp_call_alloc(op, sizeof *directory);
    *directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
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
