#include "tests/providers/database.h"

#include <specpar/sqlite.h>

static void create_tables(const char *path) {
    execute_at(path, "PRAGMA page_size = 8192; PRAGMA user_version = 7;"
                     "CREATE TABLE item (id INTEGER PRIMARY KEY AUTOINCREMENT, name);"
                     "CREATE TABLE note (owner);"
                     "INSERT INTO item (name) VALUES ('seed')");
}

SP_RESOURCE(db, &sp_sqlite, sp_setup(create_tables));
SP_RESOURCE(bare, &sp_sqlite, sp_setting("busy_timeout_ms", " 1234\r\n"));

static void expect_pristine(const char *path) {
    sqlite3 *connection = connect_to(path);
    sp_expect_str_eq(ask(connection, "SELECT group_concat(id || name) FROM item"), "1seed");
    sp_expect_str_eq(ask(connection, "SELECT seq FROM sqlite_sequence"), "1");
    sp_expect_str_eq(ask(connection, "SELECT count(*) FROM sqlite_schema"), "3");
    sp_expect_str_eq(ask(connection, "PRAGMA user_version"), "7");
    sp_expect_str_eq(ask(connection, "PRAGMA page_size"), "8192");
    sp_expect_str_eq(ask(connection, "PRAGMA journal_mode"), "wal");
    sp_expect_str_eq(ask(connection, "PRAGMA busy_timeout"), "30000");
    sp_expect_str_eq(ask(connection, "PRAGMA integrity_check"), "ok");
    execute(connection, "BEGIN IMMEDIATE; ROLLBACK");
    sqlite3_close(connection);
}

static const struct harm {
    const char *sql;
    bool left_open;
} harms[] = {
    {"INSERT INTO item (name) VALUES ('x'); DROP TABLE note; PRAGMA user_version = 8", false},
    {"PRAGMA journal_mode = DELETE; DELETE FROM item", false},
    {"PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM", false},
    {"INSERT INTO item (name) VALUES ('x'); BEGIN; SELECT * FROM item", true},
    {"INSERT INTO item (name) VALUES ('x'); BEGIN; DELETE FROM item", true},
    {"PRAGMA locking_mode = EXCLUSIVE; DELETE FROM item", true},
    {"CREATE TABLE more (a)", true},
    {"", false},
};

SP_SPEC(reset, sp_uses(db, SP_RESET | SP_PER_INSTANCE | SP_EXCLUSIVE),
        sp_isolation(SP_INSTANCE_PER_LEAF));

/* A connection that one test leaves for the next, across a reset. */
static sqlite3 *left_over;

/* Closing it must not take the present file's journal away. */
static void close_left_over(const char *path) {
    sqlite3 *writer = connect_to(path);
    execute(writer, "INSERT INTO note VALUES ('in the journal')");
    sqlite3_close(left_over);
    left_over = NULL;
    sp_expect(exists(scoped(sp_format("%s-wal", path))));
    sp_expect_str_eq(ask_at(path, "SELECT count(*) FROM note"), "1");
    sqlite3_close(writer);
}

SP_TEST_EACH(reset, undoes, harms) {
    expect_pristine(sp_endpoint(db));
    close_left_over(sp_endpoint(db));
    sqlite3 *connection = connect_to(sp_endpoint(db));
    execute(connection, row->sql);
    if (row->left_open)
        left_over = connection;
    else
        sqlite3_close(connection);
}

SP_TEST(reset, meets_an_idle_connection) {
    left_over = connect_to(sp_endpoint(db));
    execute(left_over, "DELETE FROM item");
}

SP_TEST(reset, which_then_sees_the_seed) {
    sp_assert_not_null(left_over);
    sp_expect_str_eq(ask(left_over, "SELECT group_concat(name) FROM item"), "seed");
    close_left_over(sp_endpoint(db));
    put(sp_endpoint(db), "this is no database, and the next reset has to cope with it");
}

SP_TEST(reset, replaces_a_broken_file) {
    expect_pristine(sp_endpoint(db));
    sp_assert_eq(unlink(sp_endpoint(db)), 0);
}

SP_TEST(reset, replaces_a_missing_file) {
    expect_pristine(sp_endpoint(db));
}

SP_SPEC(namespaces, sp_uses(db, SP_NAMESPACE | SP_PER_INSTANCE), sp_isolation(SP_INSTANCE_PER_LEAF),
        sp_concurrent());

static sqlite3 *open_to_the_end[COUNT_OF(harms)];

SP_TEST_EACH(namespaces, contain, harms) {
    expect_pristine(sp_endpoint(db));
    open_to_the_end[row - harms] = connect_to(sp_endpoint(db));
    execute(open_to_the_end[row - harms], row->sql);
}

SP_FINALIZE_SPEC(namespaces) {
    for (size_t i = 0; i < COUNT_OF(harms); i++) {
        sqlite3_close(open_to_the_end[i]);
        open_to_the_end[i] = NULL;
    }
}

SP_SPEC(own_data, sp_uses(db, SP_OWN_DATA), sp_isolation(SP_INSTANCE_PER_LEAF), sp_concurrent());

SP_TEST_EACH(own_data, writers_wait_their_turn, harms) {
    const char *path = sp_endpoint(db), *key = sp_unique_key();
    for (int i = 0; i < 10; i++)
        execute_at(path, scoped(sp_format("INSERT INTO note VALUES ('%s')", key)));
    sp_assert_str_eq(
        ask_at(path, scoped(sp_format("SELECT count(*) FROM note WHERE owner = '%s'", key))), "10");
}

SP_SPEC(without_setup, sp_uses(bare, SP_OWN_DATA), sp_uses(db, SP_NAMESPACE));

SP_TEST(without_setup, is_in_wal_mode) {
    sp_assert_str_eq(ask_at(sp_endpoint(bare), "PRAGMA journal_mode"), "wal");
}

SP_TEST(without_setup, has_its_own_busy_timeout) {
    sp_expect_str_eq(ask_at(sp_endpoint(bare), "PRAGMA busy_timeout"), "1234");
    sp_expect_str_eq(ask_at(sp_endpoint(db), "PRAGMA busy_timeout"), "30000");
    sp_expect_str_eq(ask_at(":memory:", "PRAGMA busy_timeout"), "0");
}
