/* Three classes whose tests read one fixture, for -j1. The environment says what and where:
 *   COST_FIXTURE  sqlite, memory or wait  COST_SCOPE  project, class or instance
 *   COST_TESTS    tests in each class, in contexts of five
 *   COST_SIZE     scales what is built    COST_LOG    gets a line with each setup's nanoseconds */
#include "sched/base/clock.h"

#include <specpar/specpar.h>

#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CLASSES = 3,
    CONTEXT_SIZE = 5,
    TABLES = 20,
    ROWS = 100,
    ENTRIES = 1 << 20,
    WAIT_US = 10000
};

static sqlite3 *database;
static uint64_t *table;

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value ? value : otherwise;
}

static size_t number(const char *name) {
    return strtoul(setting(name, "1"), NULL, 10);
}

static void build_schema(void) {
    sp_assert_eq(sqlite3_open(":memory:", &database), SQLITE_OK);
    for (size_t i = 0; i < TABLES * number("COST_SIZE"); i++) {
        char sql[512];
        snprintf(sql, sizeof sql,
                 "CREATE TABLE t%zu (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);"
                 "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
                 " INSERT INTO t%zu SELECT i, 'row ' || i FROM n",
                 i, ROWS, i);
        sp_assert_eq(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    }
}

static uint64_t entry_for(uint64_t key) {
    uint64_t mixed = (key ^ key >> 7) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed ^ mixed >> 29;
}

static void build_table(void) {
    size_t count = ENTRIES * number("COST_SIZE");
    table = malloc(count * sizeof *table);
    sp_assert_not_null(table);
    for (size_t i = 0; i < count; i++)
        table[i] = entry_for(i);
}

static bool fixture_is(const char *fixture) {
    return !strcmp(setting("COST_FIXTURE", "sqlite"), fixture);
}

static void set_up(void *self, const void *data) {
    (void)self, (void)data;
    uint64_t start = sp_now();
    if (fixture_is("sqlite"))
        build_schema();
    else if (fixture_is("memory"))
        build_table();
    else
        usleep(WAIT_US);
    uint64_t time = sp_now() - start;
    FILE *log = fopen(setting("COST_LOG", "/dev/null"), "ae");
    sp_assert_not_null(log);
    fprintf(log, "%" PRIu64 "\n", time);
    fclose(log);
}

static void tear_down(void *self, const void *data) {
    (void)self, (void)data;
    sqlite3_close(database);
    free(table);
    database = NULL;
    table = NULL;
}

static void read_fixture(void *self, const void *data) {
    (void)self, (void)data;
    if (fixture_is("memory"))
        sp_assert_eq(table[ENTRIES - 1], entry_for(ENTRIES - 1));
    if (!fixture_is("sqlite"))
        return;
    sqlite3_stmt *query;
    sp_assert_eq(sqlite3_prepare_v2(database, "SELECT count(*) FROM t0", -1, &query, NULL),
                 SQLITE_OK);
    sp_expect_eq(sqlite3_step(query), SQLITE_ROW);
    sp_expect_eq(sqlite3_column_int(query, 0), ROWS);
    sqlite3_finalize(query);
}

static bool scope_is(const char *scope) {
    return !strcmp(setting("COST_SCOPE", "instance"), scope);
}

static void before_project(void *context) {
    if (scope_is("project"))
        set_up(context, NULL);
}

static const sp_extension project = {.name = "fixture", .before_project = before_project};

SP_PROJECT(sp_register(&project));

static void add_class(const char *class_name) {
    sp_node *spec = sp_add_spec(class_name, 0), *context = NULL;
    if (!scope_is("project")) {
        sp_add_hook(spec, scope_is("class") ? SP_HOOK_PREPARE_SPEC : SP_HOOK_BEFORE_SPEC, set_up);
        sp_add_hook(spec, scope_is("class") ? SP_HOOK_FINALIZE_SPEC : SP_HOOK_AFTER_SPEC,
                    tear_down);
    }
    for (size_t i = 0; i < number("COST_TESTS"); i++) {
        char name[32];
        snprintf(name, sizeof name, "n%zu", i);
        if (i % CONTEXT_SIZE == 0)
            context = sp_add_context(spec, name, NULL, NULL);
        sp_add_test(context, name, read_fixture, NULL);
    }
}

int main(int argc, char **argv) {
    static const char *const names[CLASSES] = {"first", "second", "third"};
    for (int i = 0; i < CLASSES; i++)
        add_class(names[i]);
    return sp_main(argc, argv);
}
