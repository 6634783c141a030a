/* The tutorial's suite: three specs that share one database. */
#include <specpar/specpar.h>
#include <specpar/sqlite.h>

static sqlite3 *open_database(const char *endpoint) {
    sqlite3 *conn;
    sp_assert_eq(sqlite3_open(endpoint, &conn), SQLITE_OK);
    return conn;
}

/* Runs a statement in which %Q stands for `text`, and returns the number that it selects. */
static int query(sqlite3 *conn, const char *format, const char *text) {
    char *sql = sqlite3_mprintf(format, text);
    sp_defer(sqlite3_free, sql);
    sqlite3_stmt *statement;
    sp_assert_eq(sqlite3_prepare_v2(conn, sql, -1, &statement, NULL), SQLITE_OK, "%s",
                 sqlite3_errmsg(conn));
    int number = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int(statement, 0) : 0;
    sp_assert_eq(sqlite3_finalize(statement), SQLITE_OK, "%s", sqlite3_errmsg(conn));
    return number;
}

static void add_note(sqlite3 *conn, const char *author) {
    query(conn, "INSERT INTO notes (author) VALUES (%Q)", author);
}

static int count_notes(sqlite3 *conn, const char *author_glob) {
    return query(conn, "SELECT count(*) FROM notes WHERE author GLOB %Q", author_glob);
}

static void create_tables(const char *endpoint) {
    sqlite3 *conn = open_database(endpoint);
    query(conn, "CREATE TABLE notes (author TEXT)", NULL);
    sqlite3_close(conn);
}

SP_RESOURCE(db, &sp_sqlite, sp_setup(create_tables));

struct session {
    sqlite3 *conn;
};

SP_STATEFUL_SPEC(counting, struct session, sp_uses(db, SP_NAMESPACE | SP_PER_INSTANCE),
                 sp_isolation(SP_INSTANCE_PER_LEAF));

SP_BEFORE_SPEC(counting) {
    self->conn = open_database(sp_endpoint(db));
}

SP_AFTER_SPEC(counting) {
    sqlite3_close(self->conn);
}

SP_CONTEXT(counting, with_one_note) {
    add_note(self->conn, "first");
}

SP_TEST(with_one_note, counts_a_second) {
    add_note(self->conn, "second");
    sp_assert_eq(count_notes(self->conn, "*"), 2);
}

SP_TEST(with_one_note, counts_it) {
    sp_assert_eq(count_notes(self->conn, "*"), 1);
}

static void close_database(void *conn) {
    sqlite3_close(conn);
}

SP_SPEC(authors, sp_uses(db, SP_OWN_DATA));

SP_TEST(authors, see_their_own_notes) {
    sqlite3 *conn = open_database(sp_endpoint(db));
    sp_defer(close_database, conn);
    const char *author = sp_unique_key();
    add_note(conn, author);
    sp_assert_eq(count_notes(conn, author), 1);
}

SP_SPEC(purging, sp_uses(db, SP_RESET | SP_EXCLUSIVE));

SP_TEST(purging, leaves_nothing) {
    sqlite3 *conn = open_database(sp_endpoint(db));
    sp_defer(close_database, conn);
    add_note(conn, "anyone");
    query(conn, "DELETE FROM notes", NULL);
    sp_assert_eq(count_notes(conn, "*"), 0);
}
