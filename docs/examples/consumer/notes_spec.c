#include <specpar/specpar.h>
#include <specpar/sqlite.h>

static void execute(const char *endpoint, const char *sql) {
    sqlite3 *connection;
    sp_assert_eq(sqlite3_open(endpoint, &connection), SQLITE_OK);
    sp_expect_eq(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

static void create_tables(const char *endpoint) {
    execute(endpoint, "CREATE TABLE notes (title TEXT PRIMARY KEY)");
}

SP_RESOURCE(db, &sp_sqlite, sp_setup(create_tables));

SP_SPEC(writing, sp_uses(db, SP_NAMESPACE));
SP_TEST(writing, adds_a_note) {
    execute(sp_endpoint(db), "INSERT INTO notes VALUES ('first')");
}

SP_SPEC(importing, sp_uses(db, SP_NAMESPACE), sp_tag("slow"));
SP_TEST(importing, adds_the_same_note) {
    execute(sp_endpoint(db), "INSERT INTO notes VALUES ('first')");
}
