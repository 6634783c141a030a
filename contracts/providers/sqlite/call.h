/* What the files of the SQLite provider share. */
#ifndef CONTRACTS_PROVIDERS_SQLITE_CALL_H
#define CONTRACTS_PROVIDERS_SQLITE_CALL_H

#include <specpar/sqlite.h>

#define DATABASE_NAME "db.sqlite"

/* From now on, this process's connections to files under `directory` start with that timeout. */
void sp_sqlite_set_busy_timeout(sp_op *op, const char *directory, int milliseconds);
/* A name that opens a file of the baseline without putting a journal beside it, which a namespace
 * might copy. It lasts until the call ends. */
const char *sp_sqlite_immutable_uri(sp_op *op, const char *path);
/* Applies the resource's migrations, if it has any, to that file. */
void sp_sqlite_migrate(sp_op *op, const char *database);
/* The `snapshot` of struct file_rules. */
void sp_sqlite_snapshot_database(sp_op *op, const char *path, const char *key);
/* Frees the op's state, which is the shared database as its last snapshot saw it. */
void sp_sqlite_forget_snapshot(sp_op *op);

#endif
