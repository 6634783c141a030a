/* What a snapshot notices, and what it must not. These specs call the providers themselves. */
#include "tests/providers/database.h"
#include "tests/providers/snapshots.h"

#include <specpar/sqlite.h>
#include <stdio.h>

struct bench {
    struct resource resource;
    struct resource_code code;
    struct holding holding;
};

static const char *start(struct bench *bench, const sp_provider *provider) {
    bench->resource.name = "subject";
    bench->code.provider = provider;
    bench->holding = (struct holding){.resource = &bench->resource, .code = &bench->code};
    sp_holding_open(&bench->holding);
    sp_op op = {.holding = &bench->holding};
    provider->start(&op);
    return bench->holding.endpoint = op.published;
}

SP_STATEFUL_SPEC(database, struct bench, sp_isolation(SP_INSTANCE_PER_LEAF));

SP_BEFORE_EACH(database) {
    execute_at(
        start(self, &sp_sqlite),
        "CREATE TABLE item (id INTEGER PRIMARY KEY AUTOINCREMENT, name, price);"
        "INSERT INTO item VALUES (1, 'a', 0.1), (2, '', NULL);"
        "CREATE TABLE \"it's \"\"odd\" (b, \"a'\", c, PRIMARY KEY (\"a'\", b)) WITHOUT ROWID;"
        "INSERT INTO \"it's \"\"odd\" VALUES (x'00ff', 'k', 1);"
        "CREATE TABLE heap (a); INSERT INTO heap VALUES (1), (1);"
        "CREATE TABLE lax (k TEXT PRIMARY KEY); INSERT INTO lax VALUES (NULL), (NULL);"
        "CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('seed');"
        "CREATE VIRTUAL TABLE terms USING fts5vocab(words, 'row');"
        "CREATE VIEW total AS SELECT count(*) FROM item");
    sp_sqlite.save_baseline(&(sp_op){.holding = &self->holding});
}

SP_AFTER_SPEC(database) {
    sp_holding_close(&self->holding, true);
}

static const struct {
    const char *sql, *lost, *gained;
} changes[] = {
    {"UPDATE item SET name = 'b' WHERE id = 1", "item: id=1", "item: id=1"},
    {"UPDATE item SET price = 0.10000000000000002 WHERE id = 1", "item: id=1", "item: id=1"},
    {"UPDATE item SET name = NULL, price = '' WHERE id = 2", "item: id=2", "item: id=2"},
    {"UPDATE heap SET a = 1 + (1 << 62) WHERE rowid = 2", "heap: rowid=2", "heap: rowid=2"},
    {"UPDATE heap SET a = '1' WHERE rowid = 2", "heap: rowid=2", "heap: rowid=2"},
    {"UPDATE heap SET a = 1.0 WHERE rowid = 2", "heap: rowid=2", "heap: rowid=2"},
    {"INSERT INTO item (name) VALUES ('c')", "", "item: id=3"},
    {"DELETE FROM \"it's \"\"odd\"", "it's \"odd: a'='k', b=X'00FF'", ""},
    {"DELETE FROM heap WHERE rowid = 2", "heap: rowid=2", ""},
    {"DELETE FROM lax WHERE rowid = 2", "lax: k=NULL rowid=2", ""},
    {"INSERT INTO words VALUES ('seed more')", "", "words: rowid=2"},
    {"DROP VIEW total", "sqlite_schema: view total", ""},
    {"PRAGMA user_version = 3", "sqlite_schema: user_version", "sqlite_schema: user_version"},
    {"INSERT INTO item (name) VALUES ('c'); DELETE FROM item WHERE name = 'c'", "", ""},
    {"ANALYZE; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)", "", ""},
    {"BEGIN; DELETE FROM item", "", ""},
};

SP_TEST_EACH(database, differs_by, changes, sp_row_name("%s", row->sql)) {
    const char *before = snapshot(&self->holding);
    sqlite3 *connection = connect_to(self->holding.endpoint);
    execute(connection, row->sql);
    const char *after = snapshot(&self->holding);
    sp_expect_str_eq(only_in(before, after), row->lost);
    sp_expect_str_eq(only_in(after, before), row->gained);

    sp_sqlite.reset(&(sp_op){.holding = &self->holding});
    sp_expect_str_eq(snapshot(&self->holding), before);
    sqlite3_close(connection);
}

SP_STATEFUL_SPEC(directory, struct bench, sp_isolation(SP_INSTANCE_PER_LEAF));

SP_BEFORE_EACH(directory) {
    const char *root = start(self, &sp_directory);
    sp_assert_eq(mkdir(at(root, "sub"), 0700), 0);
    put(at(root, "sub/file"), "one");
    sp_assert_eq(symlink("here", at(root, "link")), 0);
    sp_directory.save_baseline(&(sp_op){.holding = &self->holding});
}

SP_AFTER_SPEC(directory) {
    sp_holding_close(&self->holding, true);
}

static void edit(const char *path) {
    put(path, "two");
}

static void rewrite(const char *path) {
    sp_assert_eq(unlink(path), 0);
    put(path, "one");
}

static void permit(const char *path) {
    sp_assert_eq(chmod(path, 0711), 0);
}

static void relink(const char *path) {
    sp_assert_eq(unlink(path), 0);
    sp_assert_eq(symlink("there", path), 0);
}

static const struct {
    void (*change)(const char *path);
    const char *name, *lost, *gained;
} edits[] = {
    {edit, "sub/file", "path: sub/file", "path: sub/file"},
    {permit, "sub", "path: sub", "path: sub"},
    {relink, "link", "path: link", "path: link"},
    {edit, "sub/new", "", "path: sub/new"},
    {edit, "../beside", "", "path: ../beside"},
    {rewrite, "sub/file", "", ""},
};

SP_TEST_EACH(directory, differs_by, edits) {
    const char *before = snapshot(&self->holding);
    row->change(at(self->holding.endpoint, row->name));
    const char *after = snapshot(&self->holding);
    sp_expect_str_eq(only_in(before, after), row->lost);
    sp_expect_str_eq(only_in(after, before), row->gained);

    sp_directory.reset(&(sp_op){.holding = &self->holding});
    sp_expect_str_eq(only_in(snapshot(&self->holding), before), "");
    sp_expect_str_eq(only_in(before, snapshot(&self->holding)), "");
}

SP_TEST(directory, leaves_namespaces_out) {
    const char *before = snapshot(&self->holding);
    sp_op op = {.holding = &self->holding, .namespace_name = "mine"};
    sp_directory.open_namespace(&op);
    edit(at(scoped(op.published), "sub/file"));
    sp_expect_str_eq(snapshot(&self->holding), before);
}
