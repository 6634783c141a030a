/* Resets and namespaces cover every file beside an SQLite endpoint. */
#include "tests/providers/database.h"

#include <specpar/sqlite.h>

static const char *beside(const char *path, const char *suffix) {
    return scoped(sp_format("%s%s", path, suffix));
}

static sqlite3 *connect_to_all(const char *path) {
    sqlite3 *connection = connect_to(path);
    char *sql = sqlite3_mprintf("ATTACH '%q-archive' AS archive; ATTACH '%q.d/log' AS log;"
                                "PRAGMA archive.synchronous = OFF; PRAGMA log.synchronous = OFF",
                                path, path);
    sp_defer(sqlite3_free, sql);
    execute(connection, sql);
    return connection;
}

static const char damaged[] = "SQLite format 3\0, or so this file begins";

static void create_files(const char *path) {
    sp_assert_eq(mkdir(beside(path, ".d"), 0700), 0);
    put(beside(path, ".d/blob-wal"), "no journal");
    put(beside(path, "-damaged"), "");
    int file = open(beside(path, "-damaged"), O_WRONLY | O_CLOEXEC);
    sp_assert(sp_write_all(file, damaged, sizeof damaged));
    close(file);
    execute_at(beside(path, "-sealed"), "PRAGMA user_version = 5");
    sp_assert_eq(chmod(beside(path, "-sealed"), 0444), 0);

    sqlite3 *connection = connect_to_all(path);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    execute(connection, "PRAGMA log.journal_mode = WAL;"
                        "CREATE TABLE archive.old (a); INSERT INTO old VALUES ('seed');"
                        "CREATE TABLE log.line (a); INSERT INTO line VALUES ('in the journal')");
    sqlite3_close(connection);
    sp_assert(exists(beside(path, ".d/log-wal")));
}

SP_RESOURCE(db, &sp_sqlite, sp_setup(create_files));
SP_RESOURCE(elsewhere, &sp_directory);

static void expect_pristine(const char *path) {
    sqlite3 *connection = connect_to_all(path);
    sp_expect_str_eq(ask(connection, "SELECT group_concat(a) FROM old"), "seed");
    sp_expect_str_eq(ask(connection, "SELECT group_concat(a) FROM line"), "in the journal");
    sp_expect_str_eq(ask(connection, "PRAGMA archive.journal_mode"), "delete");
    sp_expect_str_eq(ask(connection, "PRAGMA log.journal_mode"), "wal");
    execute(connection, "BEGIN IMMEDIATE; ROLLBACK");
    sqlite3_close(connection);
    sp_expect_str_eq(ask_at(beside(path, "-sealed"), "PRAGMA user_version"), "5");
    sp_expect_str_eq(contents(beside(path, ".d/blob-wal")), "no journal");
    sp_expect_eq(memcmp(contents(beside(path, "-damaged")), damaged, sizeof damaged), 0);
    sp_expect_false(exists(beside(path, "-new")));
    sp_expect_false(exists(beside(path, "-new-journal")));
}

static void write_rows(const char *path) {
    sqlite3 *connection = connect_to_all(path);
    execute(connection, "DELETE FROM old; INSERT INTO line VALUES ('more')");
    sqlite3_close(connection);
}

static void swap_journal_modes(const char *path) {
    execute_at(beside(path, "-archive"), "PRAGMA journal_mode = WAL");
    execute_at(beside(path, ".d/log"), "PRAGMA journal_mode = DELETE");
}

static void add_files(const char *path) {
    execute_at(beside(path, "-new"), "PRAGMA journal_mode = PERSIST; CREATE TABLE t (a)");
}

static void spoil_files(const char *path) {
    put(beside(path, "-archive"), "this is no database any more");
    put(beside(path, ".d/blob-wal"), "changed");
    sp_assert_eq(unlink(beside(path, ".d/log")), 0);
    sp_assert_eq(chmod(beside(path, ".d"), 0), 0);
}

static void rest(const char *path) {
    (void)path;
}

static const struct {
    void (*harm)(const char *path);
} harms[] = {{write_rows}, {swap_journal_modes}, {add_files}, {spoil_files}, {rest}};

SP_SPEC(namespaces, sp_uses(db, SP_NAMESPACE | SP_PER_INSTANCE), sp_isolation(SP_INSTANCE_PER_LEAF),
        sp_concurrent());

SP_TEST_EACH(namespaces, contain, harms) {
    expect_pristine(sp_endpoint(db));
    row->harm(sp_endpoint(db));
}

SP_SPEC(reset, sp_uses(db, SP_RESET | SP_PER_INSTANCE | SP_EXCLUSIVE),
        sp_uses(elsewhere, SP_NAMESPACE), sp_isolation(SP_INSTANCE_PER_LEAF));

SP_TEST_EACH(reset, undoes, harms) {
    expect_pristine(sp_endpoint(db));
    row->harm(sp_endpoint(db));
}

/* A connection that one test leaves for the next, across a reset. */
static sqlite3 *left_over;

SP_TEST(reset, meets_an_idle_connection) {
    left_over = connect_to_all(sp_endpoint(db));
    execute(left_over, "DELETE FROM old; DELETE FROM line");
}

SP_TEST(reset, which_then_sees_the_seeds) {
    sp_assert_not_null(left_over);
    sp_expect_str_eq(ask(left_over, "SELECT old.a || line.a FROM old, line"), "seedin the journal");
    execute(left_over, "BEGIN; DELETE FROM old; DELETE FROM line");
}

SP_TEST(reset, replaces_locked_files) {
    expect_pristine(sp_endpoint(db));
    sqlite3_close(left_over);
    left_over = NULL;
    expect_pristine(sp_endpoint(db));

    const char *archive = beside(sp_endpoint(db), "-archive");
    execute_at(archive, "UPDATE old SET a = 'precious'");
    sp_assert_eq(link(archive, at(sp_endpoint(elsewhere), "linked")), 0);
}

SP_TEST(reset, never_writes_through_a_hard_link) {
    expect_pristine(sp_endpoint(db));
    sp_expect_str_eq(ask_at(at(sp_endpoint(elsewhere), "linked"), "SELECT a FROM old"), "precious");
}
