/* The part of the store that is the same on SQLite and on PostgreSQL. */
#include "store_sql.h"

#include <stdarg.h>
#include <stdio.h>

int store_runf(const char *store, const char *format, ...) {
    char sql[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    return store_run(store, sql);
}

void store_create(const char *store) {
    const char *const tables[] = {"plans", "users", "orders", "log"};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        sp_assert_eq(store_runf(store, "CREATE TABLE %s (id text PRIMARY KEY, n int)", tables[i]),
                     0);
    sp_assert(store_add(store, "plans", "basic", 10));
}

bool store_add(const char *store, const char *table, const char *key, int value) {
    return store_runf(store, "INSERT INTO %s VALUES ('%s', %d)", table, key, value) == 0;
}

void store_set(const char *store, const char *table, const char *key, int value) {
    sp_assert_eq(store_runf(store, "UPDATE %s SET n = %d WHERE id = '%s'", table, value, key), 0);
}

int store_get(const char *store, const char *table, const char *key) {
    return store_runf(store, "SELECT coalesce(max(n), -1) FROM %s WHERE id = '%s'", table, key);
}

void store_remove(const char *store, const char *table, const char *key) {
    sp_assert_eq(store_runf(store, "DELETE FROM %s WHERE id = '%s'", table, key), 0);
}

int store_count(const char *store, const char *table) {
    return store_runf(store, "SELECT count(*) FROM %s", table);
}

void store_clear(const char *store, const char *table) {
    sp_assert_eq(store_runf(store, "DELETE FROM %s", table), 0);
}
