/* Lists a tree's files, for an audit. */
#include "contracts/providers/call.h"
#include "contracts/providers/directory/files.h"
#include "contracts/providers/directory/walk.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum {
    BLOCK = 4096
};

/* The functions that return a bool leave the cause of a failure in errno. */

/* Blocks of zeros are left out, so that a hole need not be read, and equals written zeros. */
static bool fold_blocks(int file, off_t size, uint64_t *digest) {
    static const char zeros[BLOCK];
    for (off_t at = 0; at < size; at += BLOCK) {
        char block[BLOCK];
        ssize_t count = pread(file, block, BLOCK, at);
        if (count < 0)
            return false;
        if (memcmp(block, zeros, (size_t)count) != 0) {
            *digest = fold(fold_word(*digest, (uint64_t)at), block, (size_t)count);
            continue;
        }
        off_t data = lseek(file, at + BLOCK, SEEK_DATA);
        if (data < 0)
            return errno == ENXIO;
        at = data - data % BLOCK - BLOCK;
    }
    return true;
}

static bool fold_contents(const FTSENT *entry, uint64_t *digest) {
    off_t size = entry->fts_statp->st_size;
    if (!size)
        return true;
    *digest = fold_word(*digest, (uint64_t)size);
    int file = open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    bool folded = fold_blocks(file, size, digest);
    int error = errno;
    close(file);
    errno = error;
    return folded;
}

static bool fold_target(const char *path, uint64_t *digest) {
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size > 0)
        *digest = fold(*digest, target, (size_t)size);
    return size > 0;
}

static void report_unreadable(sp_op *op, const char *key, int error) {
    sp_op_unreadable(op, strcmp(key, ".") ? sp_call_format(op, "path %s", key) : "path",
                     strerror(error));
}

/* Times are left out: adding a file changes its directory's. */
static void snapshot_entry(sp_op *op, const FTSENT *entry, const char *key,
                           const struct file_rules *rules) {
    const char *path = entry->fts_path;
    const struct stat *status = entry->fts_statp;
    enum file_kind kind = kind_of_file(op, rules, entry);
    if (kind == FILE_LEFT_OUT)
        return;
    uint64_t digest;
    bool whole =
        sp_files_digest_attributes(path, status, &digest) &&
        (entry->fts_info != FTS_SL || fold_target(path, &digest)) &&
        (entry->fts_info != FTS_F || kind == FILE_MANAGED || fold_contents(entry, &digest));
    if (!whole)
        report_unreadable(op, key, errno);
    if (!whole && entry->fts_info == FTS_F) /* its time is all that can show a write */
        digest = fold(digest, &status->st_mtim, sizeof status->st_mtim);
    sp_op_entry(op, "path", key, &digest, sizeof digest);
    if (kind == FILE_MANAGED)
        rules->snapshot(op, path, key);
}

void sp_files_snapshot_tree(sp_op *op, const char *root, const char *name,
                            const struct file_rules *rules) {
    FTS *walk = begin_walk(op, root);
    for (const FTSENT *entry; (entry = walk_on(op, walk));) {
        const char *rest = entry->fts_path + strlen(root);
        const char *key = name ? sp_call_format(op, "%s%s", name, rest) : *rest ? rest + 1 : ".";
        if (!walk_failed(entry) && entry->fts_info != FTS_DP)
            snapshot_entry(op, entry, key, rules);
        else if (walk_failed(entry) && entry->fts_errno != ENOENT)
            report_unreadable(op, key, entry->fts_errno);
    }
}
