/* The callbacks of sp_directory. */
#include "contracts/providers/files.h"
#include "contracts/providers/walk.h"

#include <fcntl.h>
#include <limits.h>
#include <specpar/directory.h>
#include <sys/stat.h>
#include <unistd.h>

static void start(sp_op *op) {
    sp_files_start(op);
    sp_op_publish(op, "%s", sp_files_shared(op));
}

static void save_baseline(sp_op *op) {
    sp_op_remove(op, sp_files_baseline(op));
    sp_files_copy(op, sp_files_shared(op), sp_files_baseline(op), NULL);
}

static void reset(sp_op *op) {
    sp_files_remove_strays(op);
    sp_files_restore(op);
}

static void open_namespace(sp_op *op) {
    sp_op_publish(op, "%s", sp_files_open_namespace(op));
}

static void keep_namespace(sp_op *op) {
    sp_files_keep_namespace(op, "cd");
}

/* A file that we may not read is known by its size and time instead. */
static uint64_t fold_file(sp_op *op, const FTSENT *entry, uint64_t digest) {
    const struct stat *status = entry->fts_statp;
    int file = open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0 && errno == EACCES)
        return fold(digest + (uint64_t)status->st_size, &status->st_mtim, sizeof status->st_mtim);
    char chunk[16384];
    ssize_t size = -1;
    while (file >= 0 && (size = read(file, chunk, sizeof chunk)) > 0)
        digest = fold(digest, chunk, (size_t)size);
    int error = errno;
    if (file >= 0)
        close(file);
    if (size < 0)
        sp_op_fail(op, "cannot read %s: %s", entry->fts_path, strerror(error));
    return digest;
}

/* Type, permissions and contents. Times are left out: adding a file changes its directory's. */
static uint64_t digest_of(sp_op *op, const FTSENT *entry) {
    if (entry->fts_info == FTS_NS)
        return 0;
    uint64_t digest = fold(0, &entry->fts_statp->st_mode, sizeof entry->fts_statp->st_mode);
    if (entry->fts_info == FTS_F)
        return fold_file(op, entry, digest);
    char target[PATH_MAX];
    ssize_t size = entry->fts_info == FTS_SL ? readlink(entry->fts_path, target, sizeof target) : 0;
    return size > 0 ? fold(digest, target, (size_t)size) : digest;
}

static void snapshot(sp_op *op) {
    const char *root = sp_op_endpoint(op);
    FTS *walk = begin_walk(op, root);
    for (const FTSENT *entry; (entry = walk_on(op, walk));) {
        if (entry->fts_info == FTS_ERR)
            sp_op_fail(op, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
        if (entry->fts_info == FTS_DP || entry->fts_info == FTS_DNR)
            continue; /* it came before, as FTS_D */
        uint64_t digest = digest_of(op, entry);
        const char *key = entry->fts_level ? entry->fts_path + strlen(root) + 1 : ".";
        sp_op_entry(op, "path", key, &digest, sizeof digest);
    }
    sp_files_snapshot_strays(op);
}

const sp_provider sp_directory = {
    .name = "directory",
    .start = start,
    .stop = sp_files_stop,
    .save_baseline = save_baseline,
    .reset = reset,
    .open_namespace = open_namespace,
    .drop_namespace = sp_files_drop_namespace,
    .keep_namespace = keep_namespace,
    .snapshot = snapshot,
    .reset_spares_namespaces = true,
    .concurrent_calls = true,
    .settings = "",
};
