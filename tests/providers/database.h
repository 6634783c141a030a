/* SQLite for the tests of its provider. Each helper fails the caller if it cannot work. */
#ifndef TESTS_PROVIDERS_DATABASE_H
#define TESTS_PROVIDERS_DATABASE_H

#include "tests/providers/scratch.h"

#include <specpar/sqlite.h>

static inline sqlite3 *connect_to(const char *path) {
    sqlite3 *connection = NULL;
    sp_assert_eq(sqlite3_open(path, &connection), SQLITE_OK);
    return connection;
}

static inline void execute(sqlite3 *connection, const char *sql) {
    sp_assert_eq(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK, "%s: %s", sql,
                 sqlite3_errmsg(connection));
}

static inline void execute_at(const char *path, const char *sql) {
    sqlite3 *connection = connect_to(path);
    execute(connection, sql);
    sqlite3_close(connection);
}

/* The first value that the query gives. */
static inline const char *ask(sqlite3 *connection, const char *sql) {
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(connection, sql, -1, &query, NULL);
    sp_assert_eq(sqlite3_step(query), SQLITE_ROW, "%s: %s", sql, sqlite3_errmsg(connection));
    const char *value = scoped(sp_format("%s", sqlite3_column_text(query, 0)));
    sqlite3_finalize(query);
    return value;
}

static inline const char *ask_at(const char *path, const char *sql) {
    sqlite3 *connection = connect_to(path);
    const char *value = ask(connection, sql);
    sqlite3_close(connection);
    return value;
}

#endif
