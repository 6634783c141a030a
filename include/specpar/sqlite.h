/* An SQLite database as a resource. Link with the pkg-config module specpar-sqlite. */
#ifndef SPECPAR_SQLITE_H
#define SPECPAR_SQLITE_H

#include <specpar/provider.h>

#include <sqlite3.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The endpoint is the path of a database file in WAL mode, for sqlite3_open. A namespace is a copy
 * of what sp_setup left in that file's directory, and a reset puts that back. Every connection that
 * a process with specs opens to one of these files starts with a busy timeout.
 *
 * Settings: "busy_timeout_ms" (default 30000), and "migrations": a .sql file, or a folder of them,
 * to apply before sp_setup. Its parts are url and name. */
extern const sp_provider sp_sqlite;

#ifdef __cplusplus
}
#endif
#endif
