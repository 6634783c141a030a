#include "mailbox.h"

#include <err.h>
#include <libpq-fe.h>
#include <stdlib.h>

static long query(const char *sql) {
    const char *url = getenv("DATABASE_URL");
    PGconn *connection = PQconnectdb(url ? url : "");
    PGresult *result = PQexec(connection, sql);
    if (*PQerrorMessage(connection))
        errx(1, "%s", PQerrorMessage(connection));
    long value = PQntuples(result) ? strtol(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    PQclear(result);
    PQfinish(connection);
    return value;
}

void mailbox_empty(void) {
    query("DELETE FROM messages");
}

void mailbox_deliver(void) {
    query("SELECT pg_sleep(0.1); INSERT INTO messages DEFAULT VALUES");
}

long mailbox_count(void) {
    return query("SELECT count(*) FROM messages");
}
