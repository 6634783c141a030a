#include "db.h"

#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>

struct db {
    PGconn *conn;
};

struct db *db_open(const char *where) {
    struct db *db = malloc(sizeof *db);
    if (!db)
        return NULL;
    db->conn = PQconnectdb(where);
    if (PQstatus(db->conn) == CONNECTION_OK)
        return db;
    fprintf(stderr, "shop: %s", PQerrorMessage(db->conn));
    db_close(db);
    return NULL;
}

void db_close(struct db *db) {
    if (db)
        PQfinish(db->conn);
    free(db);
}

bool db_begin(struct db *db) {
    return db_run(db, "BEGIN", NULL) == 0;
}

long db_run(struct db *db, const char *sql, const char *const *values) {
    int count = 0;
    while (values && values[count])
        count++;
    PGresult *result = PQexecParams(db->conn, sql, count, NULL, values, NULL, NULL, 0);
    ExecStatusType status = PQresultStatus(result);
    long value = status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK ? 0 : -1;
    if (value < 0)
        fprintf(stderr, "shop: %s", PQerrorMessage(db->conn));
    else if (PQntuples(result) > 0)
        value = strtol(PQgetvalue(result, 0, 0), NULL, 10);
    PQclear(result);
    return value;
}
