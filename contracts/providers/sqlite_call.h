/* What the files of the SQLite provider share. */
#ifndef CONTRACTS_PROVIDERS_SQLITE_CALL_H
#define CONTRACTS_PROVIDERS_SQLITE_CALL_H

#include <specpar/sqlite.h>

/* A connection for the calling thread alone. It is closed when the call ends, after the statements
 * deferred later. */
sqlite3 *sp_sqlite_connect(sp_op *op, const char *path);
void sp_sqlite_snapshot(sp_op *op);

#endif
