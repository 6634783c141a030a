/* A walk over a tree that follows no link. */
#ifndef CONTRACTS_PROVIDERS_DIRECTORY_WALK_H
#define CONTRACTS_PROVIDERS_DIRECTORY_WALK_H

#include "contracts/providers/directory/files.h"

#include <errno.h>
#include <fts.h>
#include <specpar/body.h>
#include <specpar/provider.h>
#include <string.h>

static inline void end_walk(void *walk) {
    fts_close(walk);
}

static inline int by_file_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* It goes in the order of names, and is closed when the call ends. */
static inline FTS *begin_walk(sp_op *op, const char *root) {
    FTS *walk = fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_file_name);
    if (!walk)
        sp_op_fail(op, "cannot read %s: %s", root, strerror(errno));
    sp_defer(end_walk, walk);
    return walk;
}

/* The next entry, or NULL at the end. A directory comes before its contents, and again after. */
static inline const FTSENT *walk_on(sp_op *op, FTS *walk) {
    errno = 0;
    const FTSENT *entry = fts_read(walk);
    if (!entry && errno)
        sp_op_fail(op, "cannot read a directory of %s: %s", sp_op_resource(op), strerror(errno));
    return entry;
}

/* The cause is then in fts_errno. */
static inline bool walk_failed(const FTSENT *entry) {
    return entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR;
}

static inline enum file_kind kind_of_file(sp_op *op, const struct file_rules *rules,
                                          const FTSENT *entry) {
    return rules && entry->fts_info == FTS_F ? rules->kind(op, entry->fts_path) : FILE_PLAIN;
}

#endif
