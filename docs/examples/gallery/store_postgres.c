#include "store_sql.h"

#include <specpar/postgres.h>
#include <stdlib.h>

const sp_provider *const store_provider = &sp_postgres;

int store_run(const char *store, const char *sql) {
    PGconn *connection = PQconnectdb(store);
    PGresult *result = PQexec(connection, sql);
    int value = PQresultStatus(result) == PGRES_COMMAND_OK ? 0 : -1;
    if (PQntuples(result) > 0)
        value = (int)strtol(PQgetvalue(result, 0, 0), NULL, 10);
    PQclear(result);
    PQfinish(connection);
    return value;
}

void store_add_tenant(const char *store, const char *name) {
    sp_assert_eq(store_runf(store, "CREATE ROLE %s", name), 0);
}
