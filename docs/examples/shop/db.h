/* The little that the shop needs of a database. db_sqlite.c and db_postgres.c each supply it. */
#ifndef SHOP_DB_H
#define SHOP_DB_H

#include <stdbool.h>

struct db;

/* NULL if it cannot be opened. */
struct db *db_open(const char *where);
/* Accepts NULL. */
void db_close(struct db *db);
/* Starts a transaction that may read and then write. */
bool db_begin(struct db *db);

/* Runs one statement, with `values` (ended by NULL) for $1, $2 and so on. Returns the first column
 * of the first row, 0 if there is no row, or -1 on an error. */
long db_run(struct db *db, const char *sql, const char *const *values);

#endif
