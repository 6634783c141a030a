#include "store_sql.h"

#include <specpar/sqlite.h>
#include <stdlib.h>
#include <string.h>

const sp_provider *const store_provider = &sp_sqlite;

static int take_value(void *value, int count, char **columns, char **names) {
    (void)count, (void)names;
    *(int *)value = (int)strtol(columns[0], NULL, 10);
    return 0;
}

int store_run(const char *store, const char *sql) {
    sqlite3 *connection;
    int value = 0;
    if (sqlite3_open(store, &connection) != SQLITE_OK ||
        sqlite3_exec(connection, "PRAGMA synchronous = OFF", NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_exec(connection, sql, take_value, &value, NULL) != SQLITE_OK)
        value = -1;
    sqlite3_close(connection);
    return value;
}

void store_add_tenant(const char *store, const char *name) {
    int directory = (int)(strrchr(store, '/') - store);
    char *path = sqlite3_mprintf("%.*s/../%s.sqlite", directory, store, name);
    sp_defer(sqlite3_free, path);
    sp_assert_eq(store_run(path, "CREATE TABLE notes (text)"), 0);
}
