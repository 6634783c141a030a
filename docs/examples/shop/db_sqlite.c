#include "db.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

struct db {
    sqlite3 *conn;
};

struct db *db_open(const char *where) {
    struct db *db = calloc(1, sizeof *db);
    if (db && sqlite3_open(where, &db->conn) == SQLITE_OK &&
        db_run(db, "PRAGMA foreign_keys = ON", NULL) == 0 &&
        db_run(db, "PRAGMA synchronous = NORMAL", NULL) == 0) /* the usual choice with WAL */
        return db;
    db_close(db);
    return NULL;
}

void db_close(struct db *db) {
    if (db)
        sqlite3_close(db->conn);
    free(db);
}

/* A plain BEGIN takes the write lock late, and then fails at once if another writer came first. */
bool db_begin(struct db *db) {
    return db_run(db, "BEGIN IMMEDIATE", NULL) == 0;
}

static long first_value(sqlite3_stmt *statement) {
    int step = sqlite3_step(statement);
    long value = step == SQLITE_ROW ? (long)sqlite3_column_int64(statement, 0) : 0;
    while (step == SQLITE_ROW)
        step = sqlite3_step(statement);
    return step == SQLITE_DONE ? value : -1;
}

long db_run(struct db *db, const char *sql, const char *const *values) {
    sqlite3_stmt *statement;
    long value = -1;
    if (sqlite3_prepare_v2(db->conn, sql, -1, &statement, NULL) == SQLITE_OK) {
        for (int i = 0; values && values[i]; i++) {
            char name[16];
            snprintf(name, sizeof name, "$%d", i + 1);
            sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, name), values[i],
                              -1, SQLITE_STATIC);
        }
        value = first_value(statement);
    }
    if (value < 0)
        fprintf(stderr, "shop: %s\n", sqlite3_errmsg(db->conn));
    sqlite3_finalize(statement);
    return value;
}
