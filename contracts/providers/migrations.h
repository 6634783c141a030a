/* The files that a database's "migrations" setting names. */
#ifndef CONTRACTS_PROVIDERS_MIGRATIONS_H
#define CONTRACTS_PROVIDERS_MIGRATIONS_H

#include <specpar/provider.h>

/* Their paths in order, up to a NULL; none without the setting. They last until the call ends,
 * which fails if the setting names nothing to apply. */
const char *const *sp_migration_files(sp_op *op);

/* The text of one, likewise. */
const char *sp_migration_text(sp_op *op, const char *path);

#endif
