/* What the providers that keep their data in files have in common. The resource's directory holds
 * `shared`, `baseline`, and one `ns-NAME` for each namespace. Strings last until the call ends. */
#ifndef CONTRACTS_PROVIDERS_DIRECTORY_FILES_H
#define CONTRACTS_PROVIDERS_DIRECTORY_FILES_H

#include <specpar/provider.h>
#include <sys/stat.h>

enum file_kind {
    FILE_PLAIN,
    FILE_MANAGED, /* only its library may open it: a close here would drop that library's locks */
    FILE_LEFT_OUT /* a part of a managed file, such as a journal; its name sorts after that one's */
};

/* How a provider treats regular files. NULL in place of the rules makes every file plain. */
struct file_rules {
    enum file_kind (*kind)(sp_op *op, const char *path);
    /* Copies a managed file to a new path. False asks for a copy of its bytes. */
    bool (*save)(sp_op *op, const char *from, const char *to);
    /* Rewrites a managed file in place. False asks for a new file. */
    bool (*restore)(sp_op *op, const char *from, const char *to);
    /* Lists what a managed file holds. `key` is its name in reports. */
    void (*snapshot)(sp_op *op, const char *path, const char *key);
};

const char *sp_files_shared(sp_op *op);
const char *sp_files_baseline(sp_op *op);
/* Makes those two, empty. */
void sp_files_start(sp_op *op);
void sp_files_save_baseline(sp_op *op, const struct file_rules *rules);
/* Makes `shared` a copy of `baseline`, and removes the strays: files put beside it through `..`. */
void sp_files_reset(sp_op *op, const struct file_rules *rules);
/* Lists the tree `root`, and the strays. */
void sp_files_snapshot(sp_op *op, const char *root, const struct file_rules *rules);
/* Copies `baseline` for the op's namespace, and returns the copy's path. */
const char *sp_files_open_namespace(sp_op *op);
void sp_files_drop_namespace(sp_op *op);
/* Keeps the namespace, and publishes how `opener`, a command, opens it. */
void sp_files_keep_namespace(sp_op *op, const char *opener);
/* Leaves only the namespaces that were kept. */
void sp_files_stop(sp_op *op);

/* Copies the tree `from` to `to`, with attributes, holes and links. A file that is already there
 * keeps its contents. Unless `link_base` is NULL, a link that leads into it leads into the copy. */
void sp_files_copy(sp_op *op, const char *from, const char *to, const char *link_base,
                   const struct file_rules *rules);
/* Lists a tree. Its keys start with `name`, or are relative to `root` if that is NULL. */
void sp_files_snapshot_tree(sp_op *op, const char *root, const char *name,
                            const struct file_rules *rules);

/* `status` is that of the first path. Both leave the cause of a failure in errno. */
bool sp_files_copy_attributes(const char *from, const struct stat *status, const char *to);
bool sp_files_digest_attributes(const char *path, const struct stat *status, uint64_t *digest);

static inline uint64_t fold_word(uint64_t digest, uint64_t word) {
    digest = (digest + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 32;
}

/* Folds bytes into a digest, for data that does not come in one piece. */
static inline uint64_t fold(uint64_t digest, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        digest = fold_word(digest, ((const unsigned char *)bytes)[i]);
    return digest;
}

#endif
