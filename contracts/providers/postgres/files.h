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

#endif
