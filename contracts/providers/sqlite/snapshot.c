/* Lists an SQLite database's schema and rows, for an audit. */
#include "contracts/providers/call.h"
#include "contracts/providers/directory/files.h"
#include "contracts/providers/sqlite/call.h"
#include "contracts/providers/sqlite/pages.h"

#include <stdlib.h>
#include <string.h>

enum {
    OLDEST_SQLITE = 3037000, /* for PRAGMA table_list */
    LARGEST_IMAGE = 256 << 20
};

struct database {
    sp_op *op;
    sqlite3 *connection;
    /* NULL for the endpoint, whose tables are groups. Any other file is one group of this name,
     * with keys of the form "TABLE/KEY". */
    const char *name;
    struct database_image image;     /* of the shared database, or empty */
    struct page_comparison *changes; /* since its last snapshot, or NULL */
    bool is_partial;
};

/* A query for entries gives a key, then the values that it stands for. */
static const char schema_query[] =
    "SELECT type || ' ' || name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' "
    "UNION ALL SELECT 'user_version', * FROM pragma_user_version "
    "UNION ALL SELECT 'application_id', * FROM pragma_application_id "
    "UNION ALL SELECT 'journal_mode', * FROM pragma_journal_mode "
    "UNION ALL SELECT 'page_size', * FROM pragma_page_size "
    "UNION ALL SELECT 'auto_vacuum', * FROM pragma_auto_vacuum "
    "UNION ALL SELECT 'encoding', * FROM pragma_encoding";

/* Gives each table's name, whether it is virtual, whether it lacks a rowid, whether it stores
 * anything here, and its root page unless a column hides the rowid. SQLite's own tables hold
 * sequences and statistics. A virtual table stands for its shadow tables, which any insert
 * rewrites. In this order it comes just before them. */
static const char tables_query[] =
    "SELECT name, type = 'virtual', wr, type = 'table' OR EXISTS "
    "    (SELECT 1 FROM pragma_table_list AS s WHERE s.type = 'shadow' AND "
    "     substr(s.name, 1, length(t.name) + 1) = t.name || '_'), "
    "  CASE WHEN type = 'table' AND NOT wr THEN (SELECT rootpage FROM sqlite_schema WHERE name = "
    "t.name AND type = 'table' AND "
    "     sql NOT LIKE '%_rowid_%') END "
    "FROM pragma_table_list AS t WHERE schema = 'main' AND name NOT GLOB 'sqlite_*' AND "
    "  type IN ('table', 'virtual') ORDER BY name || '_'";

/* Gives the query for the entries of the table ?1, which lacks a rowid if ?2. Generated columns,
 * which may call the user's functions, are not in table_info. */
static const char rows_query_query[] =
    "SELECT printf('SELECT %s, %s FROM \"%w\"', "
    "  coalesce((SELECT group_concat(printf('%Q || quote(\"%w\")', name || '=', name) || "
    "      iif(?2, '', printf(' || iif(\"%w\" IS NULL, '' rowid='' || quote(_rowid_), '''')', "
    "                         name)), ' || '', '' || ') "
    "            FROM (SELECT name FROM pragma_table_info(?1) WHERE pk ORDER BY pk)), "
    "           '''rowid='' || quote(_rowid_)'), "
    "  (SELECT group_concat(printf('\"%w\"', name)) FROM pragma_table_info(?1)), ?1)";

/* NULL on failure, which the next two accept. */
static sqlite3_stmt *prepare(sqlite3 *connection, const char *sql) {
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(connection, sql, -1, &statement, NULL);
    return statement;
}

static bool next_row(sqlite3_stmt *statement) {
    return statement && sqlite3_step(statement) == SQLITE_ROW;
}

/* Finalizes the statement. Returns why it failed, or NULL. */
static const char *finish(const struct database *database, sqlite3_stmt *statement) {
    if (statement && sqlite3_finalize(statement) == SQLITE_OK)
        return NULL;
    return sp_call_format(database->op, "%s", sqlite3_errmsg(database->connection));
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

static void add_entry(const struct database *database, const char *table, const char *key,
                      uint64_t digest) {
    char *longer = database->name ? sqlite3_mprintf("%s/%s", table, key) : NULL;
    if (!key || (database->name && !longer))
        sp_op_fail(database->op, "out of memory");
    sp_op_entry(database->op, longer ? database->name : table, longer ? longer : key, &digest,
                sizeof digest);
    sqlite3_free(longer);
}

/* This and the other `list_` functions return why they failed, or NULL. */
static const char *list_entries(const struct database *database, const char *table,
                                const char *sql) {
    sqlite3_stmt *rows = prepare(database->connection, sql);
    while (next_row(rows)) {
        uint64_t digest = 0;
        for (int column = 1; column < sqlite3_column_count(rows); column++)
            digest = fold_value(digest, rows, column);
        add_entry(database, table, text_at(rows, 0), digest);
    }
    return finish(database, rows);
}

/* `table` is a row of tables_query. Even one that stores nothing here must open: without its
 * module, SQLite cannot tell what a virtual table stores. */
static const char *list_table(const struct database *database, sqlite3_stmt *table) {
    sqlite3_stmt *query = prepare(database->connection, rows_query_query);
    if (query) {
        sqlite3_bind_text(query, 1, text_at(table, 0), -1, SQLITE_STATIC);
        sqlite3_bind_int(query, 2, sqlite3_column_int(table, 2));
    }
    const char *sql = next_row(query) ? sp_call_format(database->op, "%s", text_at(query, 0)) : "";
    const char *failure = finish(database, query);
    if (failure || !sqlite3_column_int(table, 3))
        return failure;
    char *ids = database->changes
                    ? sp_pages_new_rows(database->changes, (uint32_t)sqlite3_column_int(table, 4))
                    : NULL;
    if (ids) {
        sp_op_entries_stay(database->op, text_at(table, 0));
        sql = sp_call_format(database->op, "%s WHERE _rowid_ IN (%s)", sql,
                             (char *)sp_call_adopt(database->op, ids));
    }
    return ids && !*ids ? NULL : list_entries(database, text_at(table, 0), sql);
}

static const char *list_tables(struct database *database) {
    sp_op *op = database->op;
    const char *prefix = NULL; /* of what may be shadow tables, unknown to SQLite */
    sqlite3_stmt *tables = prepare(database->connection, tables_query);
    while (next_row(tables)) {
        const char *name = text_at(tables, 0);
        bool in_doubt = prefix && !strncmp(name, prefix, strlen(prefix));
        const char *failure = in_doubt ? "it may belong to a virtual table that cannot be read"
                                       : list_table(database, tables);
        if (!failure)
            continue;
        database->is_partial = true;
        sp_op_unreadable(
            op, database->name ? sp_call_format(op, "%s %s", database->name, name) : name, failure);
        if (!in_doubt && sqlite3_column_int(tables, 1) && !sqlite3_column_int(tables, 3))
            prefix = sp_call_format(op, "%s_", name);
    }
    return finish(database, tables);
}

/* In the transaction that then lists the rows. */
static void compare_pages(struct database *database) {
    const struct database_image *last = sp_op_state(database->op);
    sqlite3_stmt *size =
        prepare(database->connection,
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
    sqlite3_int64 bytes = next_row(size) ? sqlite3_column_int64(size, 0) : 0;
    sqlite3_finalize(size);
#if SQLITE_VERSION_NUMBER >= 3037000
    if (bytes <= LARGEST_IMAGE)
        database->image.bytes = sqlite3_serialize(database->connection, "main", &bytes, 0);
#endif
    database->image.size = database->image.bytes ? (size_t)bytes : 0;
    database->changes = last ? sp_pages_compare(database->op, *last, database->image) : NULL;
}

void sp_sqlite_forget_snapshot(sp_op *op) {
    struct database_image *last = sp_op_state(op);
    if (last)
        sqlite3_free(last->bytes);
    free(last);
    sp_op_set_state(op, NULL);
}

static const char *list_database(struct database *database, const char *path, bool is_shared) {
    if (sqlite3_libversion_number() < OLDEST_SQLITE)
        return sp_call_format(database->op, "an audit needs SQLite 3.37 or later, and this is %s",
                              sqlite3_libversion());
    int result = sqlite3_open_v2(path, &database->connection,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (result != SQLITE_OK)
        return sqlite3_errstr(result);
    sqlite3_busy_timeout(database->connection, 0);
    const char *failure = list_entries(database, "sqlite_schema", schema_query);
    if (!failure && is_shared &&
        sqlite3_exec(database->connection, "BEGIN", NULL, NULL, NULL) == SQLITE_OK)
        compare_pages(database);
    return failure ? failure : list_tables(database);
}

/* The endpoint cannot name its tables, so the baseline does; else their rows would seem removed. */
static void report_endpoint_unreadable(sp_op *op, const char *reason) {
    sp_op_unreadable(op, "sqlite_schema", reason);
    const char *path = sp_call_format(op, "%s/" DATABASE_NAME, sp_files_baseline(op));
    sqlite3 *baseline = NULL;
    sqlite3_open_v2(sp_sqlite_immutable_uri(op, path), &baseline,
                    SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    sqlite3_stmt *tables = prepare(baseline, "SELECT name FROM sqlite_master "
                                             "WHERE type = 'table' AND name NOT GLOB 'sqlite_*'");
    while (next_row(tables))
        sp_op_unreadable(op, text_at(tables, 0), reason);
    sqlite3_finalize(tables);
    sqlite3_close(baseline);
}

void sp_sqlite_snapshot_database(sp_op *op, const char *path, const char *key) {
    struct database database = {op, NULL,
                                .name = strcmp(path, sp_op_endpoint(op)) != 0 ? key : NULL};
    bool is_shared = !database.name && strcmp(path, sp_call_format(op, "%s/" DATABASE_NAME,
                                                                   sp_files_shared(op))) == 0;
    const char *failure = list_database(&database, path, is_shared);
    sqlite3_close(database.connection);
    if (is_shared)
        sp_sqlite_forget_snapshot(op);
    struct database_image *kept =
        is_shared && !failure && !database.is_partial ? malloc(sizeof *kept) : NULL;
    if (kept)
        sp_op_set_state(op, memcpy(kept, &database.image, sizeof *kept));
    else
        sqlite3_free(database.image.bytes);
    if (failure && database.name)
        sp_op_unreadable(op, database.name, failure);
    else if (failure)
        report_endpoint_unreadable(op, failure);
}
