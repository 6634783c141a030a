/* A walk over a tree that follows no link. */
#ifndef CONTRACTS_PROVIDERS_WALK_H
#define CONTRACTS_PROVIDERS_WALK_H

#include <errno.h>
#include <fts.h>
#include <specpar/body.h>
#include <specpar/provider.h>
#include <string.h>

static inline void end_walk(void *walk) {
    fts_close(walk);
}

/* It is closed when the call ends. */
static inline FTS *begin_walk(sp_op *op, const char *root) {
    FTS *walk = fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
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

#endif
