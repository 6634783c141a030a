#include "contracts/providers/call.h"
#include "contracts/providers/migrations.h"
#include "contracts/providers/sqlite/call.h"

#include <specpar/body.h>
#include <string.h>

/* The line on which the statement at `at` starts, after any comments. */
static unsigned line_of(const char *text, const char *at) {
    for (const char *end = at; end;) {
        at = end + strspn(end, " \t\r\n");
        end = !strncmp(at, "--", 2) ? strchr(at, '\n') : NULL;
        if (!strncmp(at, "/*", 2) && (end = strstr(at + 2, "*/")))
            end += 2;
    }
    unsigned line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

static void apply(sp_op *op, sqlite3 *connection, const char *path) {
    const char *text = sp_migration_text(op, path);
    for (const char *at = text, *next = NULL; *at; at = next) {
        sqlite3_stmt *statement = NULL;
        int result = sqlite3_prepare_v2(connection, at, -1, &statement, &next);
        while (statement && sqlite3_step(statement) == SQLITE_ROW)
            continue;
        if (result != SQLITE_OK || sqlite3_finalize(statement) != SQLITE_OK)
            sp_op_fail(op, "%s:%u: %s", path, line_of(text, at), sqlite3_errmsg(connection));
    }
    if (!sqlite3_get_autocommit(connection))
        sp_op_fail(op, "%s leaves a transaction open; commit it", path);
}

static void disconnect(void *connection) {
    sqlite3_close(connection);
}

void sp_sqlite_migrate(sp_op *op, const char *database) {
    const char *const *files = sp_migration_files(op);
    if (!*files)
        return;
    sqlite3 *connection = NULL;
    int result = sqlite3_open(database, &connection);
    sp_defer(disconnect, connection);
    if (result != SQLITE_OK)
        sp_op_fail(op, "cannot open %s: %s", database, sqlite3_errstr(result));
    sqlite3_exec(connection, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    for (; *files; files++)
        apply(op, connection, *files);
}
