/* A file's owner, permissions and extended attributes: their copy and their digest. */
#include "contracts/providers/directory/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

struct xattr {
    const char *name, *value;
    size_t size;
};

/* Calls `visit` for each extended attribute until one call fails, with the cause in errno. */
static bool for_each_xattr(const char *path, bool (*visit)(struct xattr xattr, void *context),
                           void *context) {
    ssize_t length = llistxattr(path, NULL, 0);
    if (length <= 0)
        return length == 0 || errno == ENOTSUP;
    char *names = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    if (!names)
        return false;
    char *value = names + XATTR_LIST_MAX;
    length = llistxattr(path, names, XATTR_LIST_MAX);
    bool done = length >= 0;
    for (const char *name = names; done && name < names + length; name += strlen(name) + 1) {
        if (!fnmatch("security.*", name, 0) && strcmp(name, "security.capability") != 0)
            continue; /* a label that the system's policy gives */
        ssize_t size = lgetxattr(path, name, value, XATTR_SIZE_MAX);
        done = size >= 0 && visit((struct xattr){name, value, (size_t)size}, context);
    }
    free(names);
    return done;
}

/* An ACL may take away the permission to write that the next attribute needs. */
static bool set_xattr(struct xattr xattr, void *path) {
    return (strncmp(xattr.name, "user.", strlen("user.")) != 0 || chmod(path, S_IRWXU) == 0) &&
           lsetxattr(path, xattr.name, xattr.value, xattr.size, 0) == 0;
}

bool sp_files_copy_attributes(const char *from, const struct stat *status, const char *to) {
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    bool ours = status->st_uid == geteuid() && status->st_gid == getegid();
    return (ours || lchown(to, status->st_uid, status->st_gid) == 0) &&
           for_each_xattr(from, set_xattr, (void *)to) &&
           (S_ISLNK(status->st_mode) || chmod(to, status->st_mode & ALLPERMS) == 0) &&
           utimensat(AT_FDCWD, to, times, AT_SYMLINK_NOFOLLOW) == 0;
}

/* A sum, since they come in no fixed order. */
static bool add_xattr(struct xattr xattr, void *sum) {
    *(uint64_t *)sum += fold(fold(0, xattr.name, strlen(xattr.name) + 1), xattr.value, xattr.size);
    return true;
}

bool sp_files_digest_attributes(const char *path, const struct stat *status, uint64_t *digest) {
    uint64_t owner = fold_word(fold_word(0, status->st_uid), status->st_gid);
    *digest = fold_word(fold_word(owner, status->st_mode), status->st_rdev);
    return for_each_xattr(path, add_xattr, digest);
}
