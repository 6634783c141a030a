/* Copies a tree, for a baseline, a reset or a namespace. */
#include "contracts/providers/files.h"
#include "contracts/providers/walk.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* The functions that return a bool leave the cause of a failure in errno. */

static bool join(char *path, const char *head, const char *tail) {
    bool fits = snprintf(path, PATH_MAX, "%s%s", head, tail) < PATH_MAX;
    errno = ENAMETOOLONG;
    return fits;
}

static bool copy_file(const char *from, const char *to) {
    int source = open(from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (source < 0)
        return false;
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ssize_t sent = -1;
    while (copy >= 0 && (sent = sendfile(copy, source, NULL, 1 << 30)) > 0)
        continue;
    int error = errno;
    close(source);
    if (copy >= 0 && close(copy) != 0)
        return false;
    errno = error;
    return sent == 0;
}

static bool copy_link(const char *from, const char *to, const char *base, const char *new_base) {
    char target[PATH_MAX] = "", moved[PATH_MAX];
    if (readlink(from, target, sizeof target - 1) < 0)
        return false;
    size_t length = base ? strlen(base) : 0;
    if (!base || strncmp(target, base, length) != 0 || (target[length] && target[length] != '/'))
        return symlink(target, to) == 0;
    return join(moved, new_base, target + length) && symlink(moved, to) == 0;
}

static bool copy_attributes(const struct stat *status, const char *to) {
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    return (status->st_uid == geteuid() || lchown(to, status->st_uid, status->st_gid) == 0) &&
           (S_ISLNK(status->st_mode) || chmod(to, status->st_mode & ALLPERMS) == 0) &&
           utimensat(AT_FDCWD, to, times, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool copy_entry(const FTSENT *entry, const char *to, const char *base,
                       const char *new_base) {
    const struct stat *status = entry->fts_statp;
    switch (entry->fts_info) {
    case FTS_D:
        return mkdir(to, S_IRWXU) == 0;
    case FTS_DP: /* only now, since it may be read-only, and filling it changed its time */
        return copy_attributes(status, to);
    case FTS_F:
        return copy_file(entry->fts_path, to) && copy_attributes(status, to);
    case FTS_SL:
        return copy_link(entry->fts_path, to, base, new_base) && copy_attributes(status, to);
    case FTS_DEFAULT:
        return mknod(to, status->st_mode, status->st_rdev) == 0 && copy_attributes(status, to);
    default:
        errno = entry->fts_errno;
        return false;
    }
}

void sp_files_copy(sp_op *op, const char *from, const char *to, const char *link_base) {
    FTS *walk = begin_walk(op, from);
    for (const FTSENT *entry; (entry = walk_on(op, walk));) {
        char path[PATH_MAX];
        if (!join(path, to, entry->fts_path + strlen(from)) ||
            !copy_entry(entry, path, link_base, to))
            sp_op_fail(op, "cannot copy %s to %s: %s", entry->fts_path, path, strerror(errno));
    }
}
