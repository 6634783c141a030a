/* What store_sql.c needs of a database. */
#ifndef GALLERY_STORE_SQL_H
#define GALLERY_STORE_SQL_H

#include "store.h"

/* Connects, and runs one statement. Returns its first value, 0 if it has none, or -1 on an error.
 */
int store_run(const char *store, const char *sql);

/* The same, with a format. The gallery's keys need no quoting. */
__attribute__((format(printf, 2, 3))) int store_runf(const char *store, const char *format, ...);

#endif
