/* What a snapshot notices, and what it must not. These specs call the providers themselves. */
#include "contracts/providers/sqlite/call.h"
#include "tests/providers/database.h"
#include "tests/providers/snapshots.h"

#include <errno.h>
#include <specpar/sqlite.h>
#include <stdio.h>
#include <sys/xattr.h>

struct bench {
    struct resource resource;
    struct resource_code code;
    struct live_resource live;
};

static const char *start(struct bench *bench, const sp_provider *provider) {
    bench->resource.name = "subject";
    bench->code.provider = provider;
    bench->live = (struct live_resource){.resource = &bench->resource, .code = &bench->code};
    sp_live_resource_open(&bench->live);
    sp_op op = {.live = &bench->live};
    provider->start(&op);
    return bench->live.endpoint = op.published;
}

static const char *archive_of(const struct bench *bench) {
    return scoped(sp_format("%s-archive", bench->live.endpoint));
}

SP_STATEFUL_SPEC(database, struct bench, sp_isolation(SP_INSTANCE_PER_LEAF));

SP_BEFORE_EACH(database) {
    execute_at(
        start(self, &sp_sqlite),
        "PRAGMA synchronous = OFF;"
        "CREATE TABLE item (id INTEGER PRIMARY KEY AUTOINCREMENT, name, price);"
        "INSERT INTO item VALUES (1, 'a', 0.1), (2, '', NULL);"
        "CREATE TABLE \"it's \"\"odd\" (b, \"a'\", c, PRIMARY KEY (\"a'\", b)) WITHOUT ROWID;"
        "INSERT INTO \"it's \"\"odd\" VALUES (x'00ff', 'k', 1);"
        "CREATE TABLE heap (a); INSERT INTO heap VALUES (1), (1);"
        "CREATE TABLE lax (k TEXT PRIMARY KEY); INSERT INTO lax VALUES (NULL), (NULL);"
        "CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('seed');"
        "CREATE VIRTUAL TABLE terms USING fts5vocab(words, 'row');"
        "CREATE VIEW total AS SELECT count(*) FROM item");
    execute_at(archive_of(self), "PRAGMA synchronous = OFF;"
                                 "CREATE TABLE item (a); INSERT INTO item VALUES (1)");
    sp_sqlite.save_baseline(&(sp_op){.live = &self->live});
}

SP_AFTER_SPEC(database) {
    sp_sqlite_forget_snapshot(&(sp_op){.live = &self->live});
    sp_live_resource_close(&self->live, true);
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
    {"PRAGMA application_id = 3", "sqlite_schema: application_id", "sqlite_schema: application_id"},
    {"PRAGMA journal_mode = DELETE", "sqlite_schema: journal_mode", "sqlite_schema: journal_mode"},
    {"PRAGMA auto_vacuum = FULL; VACUUM", "sqlite_schema: auto_vacuum",
     "sqlite_schema: auto_vacuum"},
    {"PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM; PRAGMA journal_mode = WAL",
     "sqlite_schema: page_size", "sqlite_schema: page_size"},
    {"CREATE TABLE odd (_rowid_); INSERT INTO odd VALUES (NULL)", "",
     "sqlite_schema: table odd; odd: rowid=NULL"},
    {"CREATE VIEW broken AS SELECT * FROM absent", "", "sqlite_schema: view broken"},
    {"INSERT INTO item (name) VALUES ('c'); DELETE FROM item WHERE name = 'c'", "", ""},
    {"ANALYZE; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)", "", ""},
    {"BEGIN; DELETE FROM item", "", ""},
};

SP_TEST_EACH(database, differs_by, changes, sp_row_name("%s", row->sql)) {
    const char *before = snapshot(&self->live);
    sqlite3 *connection = connect_to(self->live.endpoint);
    execute(connection, row->sql);
    const char *after = snapshot(&self->live);
    sp_expect_str_eq(only_in(before, after), row->lost);
    sp_expect_str_eq(only_in(after, before), row->gained);

    sp_sqlite.reset(&(sp_op){.live = &self->live});
    sp_expect_str_eq(snapshot(&self->live), before);
    sqlite3_close(connection);
}

static const struct {
    const char *sql, *lost, *gained;
} archive_changes[] = {
    {"UPDATE item SET a = 2", "db.sqlite-archive: item/rowid=1", "db.sqlite-archive: item/rowid=1"},
    {"VACUUM; BEGIN; DELETE FROM item", "", ""},
    {"BEGIN EXCLUSIVE", NULL, "db.sqlite-archive (database is locked)"},
};

SP_TEST_EACH(database, archive_differs_by, archive_changes, sp_row_name("%s", row->sql)) {
    const char *before = snapshot(&self->live);
    sqlite3 *connection = connect_to(archive_of(self));
    execute(connection, row->sql);
    const char *after = snapshot(&self->live);
    if (row->lost)
        sp_expect_str_eq(only_in(before, after), row->lost);
    sp_expect_str_eq(only_in(after, before), row->gained);

    sp_sqlite.reset(&(sp_op){.live = &self->live});
    sp_expect_str_eq(snapshot(&self->live), before);
    sqlite3_close(connection);
}

/* Each rewrites the definition of a table `t`, so that it needs what only a user's program has. */
static const struct {
    const char *sql, *old, *new, *unreadable;
} needs[] = {
    {"CREATE VIRTUAL TABLE t USING fts5(a)", "fts5", "mine", "t (no such module: mine)"},
    {"CREATE VIRTUAL TABLE t USING fts5(a)", "fts5", "mine", "t_data (it may belong to a virtual"},
    {"CREATE VIRTUAL TABLE t USING fts5(a, tokenize=ascii)", "tokenize", "mine", "t ("},
    {"CREATE TABLE t (a COLLATE rtrim PRIMARY KEY) WITHOUT ROWID", "rtrim", "mine", "t ("},
};

SP_TEST_EACH(database, goes_on_past_a_table_that, needs) {
    const char *before = snapshot(&self->live);
    execute_at(self->live.endpoint,
               scoped(sp_format("%s; CREATE TABLE t2 (a); INSERT INTO t2 VALUES (1);"
                                "PRAGMA writable_schema = ON; UPDATE sqlite_schema "
                                "SET sql = replace(sql, '%s', '%s') WHERE name = 't'",
                                row->sql, row->old, row->new)));
    const char *after = snapshot(&self->live);
    sp_expect_str_eq(only_in(before, after), "");
    sp_expect_not_null(strstr(after, scoped(sp_format("unreadable %s", row->unreadable))), "%s",
                       after);
    sp_expect_not_null(strstr(after, " t2: rowid=1\n"));
    sp_expect_null(strstr(after, " t_data: "));
}

SP_TEST(database, lists_only_changes_and_misses_none) {
    static const char *const statements[] = {
        "INSERT OR IGNORE INTO many VALUES (#, 'a')",
        "INSERT OR IGNORE INTO many VALUES (#, zeroblob(900))",
        "INSERT INTO many (a) VALUES (zeroblob(#))",
        "UPDATE many SET a = 'b' WHERE id = (SELECT min(id) FROM many WHERE id > #)",
        "DELETE FROM many WHERE id BETWEEN # AND 300 + #",
        ("UPDATE many SET a = CAST(substr(a, 2) || 'x' AS BLOB) WHERE id = (SELECT max(id) FROM "
         "many WHERE length(a) > #)")};
    sqlite3 *connection = connect_to(self->live.endpoint);
    unsigned short dice[3] = {1, 2, 3};
    execute(connection, "PRAGMA synchronous = OFF; CREATE TABLE many (id INTEGER PRIMARY KEY, a)");
    for (int round = 0; round < 150; round++) {
        for (long i = nrand48(dice) % 3; i >= 0; i--) {
            char *sql = scoped(sp_copy(statements[nrand48(dice) % (round % 2 ? 3 : 6)])), *mark;
            long number = nrand48(dice) % 9000;
            while ((mark = strchr(sql, '#')))
                sql = scoped(sp_format("%.*s%ld%s", (int)(mark - sql), sql, number, mark + 1));
            execute(connection, sql);
        }
        const char *partial = snapshot(&self->live);
        sp_sqlite_forget_snapshot(&(sp_op){.live = &self->live});
        const char *whole = snapshot(&self->live);
        sp_assert_str_eq(only_in(whole, partial), "", "round %d", round);
        sp_assert_eq(strlen(whole), strlen(partial), "round %d", round);
    }
    sqlite3_close(connection);
}

SP_TEST(database, goes_on_past_a_damaged_endpoint) {
    put(self->live.endpoint, "this is no database, though it is long enough to be one");
    const char *after = snapshot(&self->live);
    sp_expect_not_null(strstr(after, "unreadable sqlite_schema (file is not a database)\n"));
    sp_expect_not_null(strstr(after, "unreadable heap (file is not a database)\n"));
    sp_expect_not_null(strstr(after, " db.sqlite-archive: item/rowid=1\n"));
}

SP_TEST(database, notices_other_files_and_creates_none) {
    const char *before = snapshot(&self->live);
    put(scoped(sp_format("%s.txt", self->live.endpoint)), "");
    sp_assert_eq(chmod(archive_of(self), 0700), 0);
    sp_assert_eq(unlink(self->live.endpoint), 0);
    sp_expect_str_eq(only_in(snapshot(&self->live), before),
                     "path: db.sqlite-archive; path: db.sqlite.txt");
    sp_expect_false(exists(self->live.endpoint));
}

SP_STATEFUL_SPEC(directory, struct bench, sp_isolation(SP_INSTANCE_PER_LEAF));

SP_BEFORE_EACH(directory) {
    const char *root = start(self, &sp_directory);
    sp_assert_eq(mkdir(at(root, "sub"), 0700), 0);
    put(at(root, "sub/file"), "one");
    sp_assert_eq(symlink("here", at(root, "link")), 0);
    sp_directory.save_baseline(&(sp_op){.live = &self->live});
}

SP_AFTER_SPEC(directory) {
    sp_live_resource_close(&self->live, true);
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

static void tag(const char *path) {
    if (setxattr(path, "user.tag", "red", 3, 0) != 0 && errno == ENOTSUP)
        sp_skip("the file system has no extended attributes");
}

static void add_hole(const char *path) {
    sp_assert_eq(truncate(path, (off_t)1 << 40), 0);
}

static void add_pipe(const char *path) {
    sp_assert_eq(mkfifo(path, 0600), 0);
}

static void add_socket(const char *path) {
    sp_assert_eq(mknod(path, S_IFSOCK | 0600, 0), 0);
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
    {tag, "sub/file", "path: sub/file", "path: sub/file"},
    {add_hole, "sub/file", "path: sub/file", "path: sub/file"},
    {add_pipe, "pipe", "", "path: pipe"},
    {add_socket, "socket", "", "path: socket"},
    {rewrite, "sub/file", "", ""},
};

SP_TEST_EACH(directory, differs_by, edits) {
    const char *before = snapshot(&self->live);
    row->change(at(self->live.endpoint, row->name));
    const char *after = snapshot(&self->live);
    sp_expect_str_eq(only_in(before, after), row->lost);
    sp_expect_str_eq(only_in(after, before), row->gained);

    sp_directory.reset(&(sp_op){.live = &self->live});
    sp_expect_str_eq(only_in(snapshot(&self->live), before), "");
    sp_expect_str_eq(only_in(before, snapshot(&self->live)), "");
}

static const struct {
    const char *name;
    mode_t mode;
    const char *object;
} locks[] = {
    {"sub/file", 0, "path sub/file"},
    {"sub", 0, "path sub"},
    {"sub", 0400, "path sub/file"},
    {".", 0300, "path"},
};

SP_TEST_EACH(directory, goes_on_past_what_it_may_not_read, locks) {
    if (geteuid() == 0)
        sp_skip("root reads everything");
    edit(at(self->live.endpoint, "../last"));
    sp_assert_eq(chmod(at(self->live.endpoint, row->name), row->mode), 0);
    const char *after = snapshot(&self->live);
    const char *line = scoped(sp_format("unreadable %s (Permission denied)\n", row->object));
    sp_expect_not_null(strstr(after, line), "%s", after);
    sp_expect_not_null(strstr(after, " path: ../last\n"));
}

SP_TEST(directory, goes_on_past_a_path_that_is_too_long) {
    const char *before = snapshot(&self->live), *name = scoped(sp_format("%0250d", 0));
    int parent = open(self->live.endpoint, O_PATH | O_CLOEXEC);
    for (int depth = 0; depth < 20; depth++) {
        sp_assert_eq(mkdirat(parent, name, 0700), 0);
        int child = openat(parent, name, O_PATH | O_CLOEXEC);
        close(parent);
        parent = child;
    }
    close(parent);
    const char *after = snapshot(&self->live);
    sp_expect_not_null(strstr(after, "0 (File name too long)\n"));
    sp_expect_str_eq(only_in(before, after), "");
    sp_directory.reset(&(sp_op){.live = &self->live});
    sp_expect_str_eq(snapshot(&self->live), before);
}

SP_TEST(directory, notices_a_write_to_a_file_beside_it) {
    put(at(self->live.endpoint, "../beside"), "one");
    const char *before = snapshot(&self->live);
    edit(at(self->live.endpoint, "../beside"));
    sp_expect_str_eq(only_in(snapshot(&self->live), before), "path: ../beside");
}

SP_TEST(directory, leaves_namespaces_out) {
    const char *before = snapshot(&self->live);
    sp_op op = {.live = &self->live, .namespace_name = "mine"};
    sp_directory.open_namespace(&op);
    edit(at(scoped(op.published), "sub/file"));
    sp_expect_str_eq(snapshot(&self->live), before);
}
