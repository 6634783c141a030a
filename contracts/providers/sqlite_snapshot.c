/* Lists an SQLite database's schema and rows, for an audit. */
#include "contracts/providers/files.h"
#include "contracts/providers/sqlite_call.h"

#include <specpar/body.h>

/* Each query below gives a key, then the values that it stands for. */
static const char schema_query[] =
    "SELECT type || ' ' || name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' "
    "UNION ALL SELECT 'user_version', * FROM pragma_user_version "
    "UNION ALL SELECT 'application_id', * FROM pragma_application_id";

/* Gives each table's name and its query. SQLite's own tables hold sequences and statistics. A
 * virtual table stands for its shadow tables, which any insert rewrites; one without them stores
 * nothing here. Generated columns, which may call the user's functions, are not in table_info. */
static const char tables_query[] =
    "SELECT t.name, printf('SELECT %s, %s FROM \"%w\"', "
    "  coalesce((SELECT group_concat(printf('%Q || quote(\"%w\")', name || '=', name) || "
    "                     iif(t.wr, '', printf(' || iif(\"%w\" IS NULL, '' rowid='' || _rowid_, "
    "'''')', "
    "                                          name)), ' || '', '' || ') "
    "            FROM (SELECT name FROM pragma_table_info(t.name) WHERE pk ORDER BY pk)), "
    "           '''rowid='' || _rowid_'), "
    "  (SELECT group_concat(printf('\"%w\"', name)) FROM pragma_table_info(t.name)), t.name) "
    "FROM pragma_table_list AS t WHERE t.schema = 'main' AND t.name NOT GLOB 'sqlite_*' AND "
    "  (t.type = 'table' OR t.type = 'virtual' AND EXISTS "
    "    (SELECT 1 FROM pragma_table_list AS s WHERE s.type = 'shadow' AND "
    "     substr(s.name, 1, length(t.name) + 1) = t.name || '_'))";

__attribute__((noreturn)) static void fail_to_read(sp_op *op, sqlite3 *connection,
                                                   const char *table) {
    sp_op_fail(op, "cannot read %s in %s: %s", table, sp_op_endpoint(op),
               sqlite3_errmsg(connection));
}

static void finalize(void *statement) {
    sqlite3_finalize(statement);
}

static sqlite3_stmt *prepare(sp_op *op, sqlite3 *connection, const char *table, const char *sql) {
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(connection, sql, -1, &statement, NULL) != SQLITE_OK)
        fail_to_read(op, connection, table);
    sp_defer(finalize, statement);
    return statement;
}

static bool next_row(sp_op *op, sqlite3_stmt *statement, const char *table) {
    int result = sqlite3_step(statement);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        fail_to_read(op, sqlite3_db_handle(statement), table);
    return result == SQLITE_ROW;
}

static const char *text_at(sqlite3_stmt *row, int column) {
    return (const char *)sqlite3_column_text(row, column);
}

static uint64_t fold_value(uint64_t digest, sqlite3_stmt *row, int column) {
    int type = sqlite3_column_type(row, column);
    digest = fold_word(digest, (uint64_t)type);
    if (type == SQLITE_INTEGER)
        return fold_word(digest, (uint64_t)sqlite3_column_int64(row, column));
    if (type == SQLITE_FLOAT) { /* as text, it would be rounded */
        double value = sqlite3_column_double(row, column);
        return fold(digest, &value, sizeof value);
    }
    const void *bytes = sqlite3_column_blob(row, column);
    size_t size = (size_t)sqlite3_column_bytes(row, column);
    return fold(fold_word(digest, size), bytes, size);
}

static void snapshot_rows(sp_op *op, sqlite3 *connection, const char *table, const char *sql) {
    sqlite3_stmt *rows = prepare(op, connection, table, sql);
    while (next_row(op, rows, table)) {
        uint64_t digest = 0;
        for (int column = 1; column < sqlite3_column_count(rows); column++)
            digest = fold_value(digest, rows, column);
        sp_op_entry(op, table, text_at(rows, 0), &digest, sizeof digest);
    }
}

void sp_sqlite_snapshot(sp_op *op) {
    sqlite3 *connection = sp_sqlite_connect(op, sp_op_endpoint(op));
    snapshot_rows(op, connection, "sqlite_schema", schema_query);
    sqlite3_stmt *tables = prepare(op, connection, "the list of tables", tables_query);
    while (next_row(op, tables, "the list of tables"))
        snapshot_rows(op, connection, text_at(tables, 0), text_at(tables, 1));
    sp_files_snapshot_strays(op);
}
