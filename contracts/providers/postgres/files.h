/* The files of a private server. They may be another account's, so root follows no link among them.
 * What a function returns lasts until the call ends, which fails if it cannot do its work. */
#ifndef CONTRACTS_PROVIDERS_POSTGRES_FILES_H
#define CONTRACTS_PROVIDERS_POSTGRES_FILES_H

#include "contracts/providers/call.h"

#include <dirent.h>
#include <sys/stat.h>

/* Unless `ok`, fails the call with errno. */
void sp_pg_require_file(sp_op *op, bool ok, const char *name);
/* A descriptor of that directory in `parent`. */
int sp_pg_enter(sp_op *op, int parent, const char *name);
/* Sorted as by strcmp, up to a NULL. */
const struct dirent *const *sp_pg_list(sp_op *op, int directory);
/* A new file for that owner, which the caller closes; or -1. */
int sp_pg_create_file(int directory, const char *name, const struct stat *owner);

/* Calls `work` for each index below `count`, half of them on a second thread: making or removing a
 * cluster's files is most of a short run. `work` may not fail the op. */
void sp_pg_in_halves(size_t count, void (*work)(void *items, size_t index), void *items);
/* Removes most files of a cluster that has stopped and is about to go. What it misses goes then. */
void sp_pg_empty_databases(const char *data);

#endif
