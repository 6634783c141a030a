/* What the providers that keep their data in files have in common. The resource's directory holds
 * `shared`, `baseline`, and one `ns-NAME` for each namespace. Strings last until the call ends. */
#ifndef CONTRACTS_PROVIDERS_FILES_H
#define CONTRACTS_PROVIDERS_FILES_H

#include <specpar/provider.h>

const char *sp_files_shared(sp_op *op);
const char *sp_files_baseline(sp_op *op);
/* Makes those two, empty. */
void sp_files_start(sp_op *op);
/* Replaces `shared` with a copy of `baseline`. */
void sp_files_restore(sp_op *op);
/* Copies `baseline` for the op's namespace, and returns the copy's path. */
const char *sp_files_open_namespace(sp_op *op);
void sp_files_drop_namespace(sp_op *op);
/* Keeps the namespace, and publishes how `opener`, a command, opens it. */
void sp_files_keep_namespace(sp_op *op, const char *opener);
/* Leaves only the namespaces that were kept. */
void sp_files_stop(sp_op *op);

/* A stray is a file that a spec put beside its endpoint, through `..`. */
void sp_files_remove_strays(sp_op *op);
void sp_files_snapshot_strays(sp_op *op);

/* Copies the tree `from` to the new path `to`, with modes, times and links. Unless `link_base` is
 * NULL, a link that leads into it leads into the copy. */
void sp_files_copy(sp_op *op, const char *from, const char *to, const char *link_base);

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
