/* What a snapshot of PostgreSQL notices, and what it must not. */
#include <specpar/postgres.h>

#include "contracts/providers/postgres_resource.h"
#include "tests/postgres/fixtures/sql.h"
#include "tests/providers/snapshots.h"

static void migrate(const char *endpoint) {
    sql(sql_open(endpoint),
        "CREATE TABLE item (id serial PRIMARY KEY, name text, price float8, seen timestamptz);"
        "INSERT INTO item (name, price, seen) VALUES ('a', 0.1, '2000-01-01'), ('', NULL, NULL);"
        "CREATE SCHEMA \"It's\"; CREATE TABLE \"It's\".\"%s\" (t int, r text, PRIMARY KEY (r, t));"
        "INSERT INTO \"It's\".\"%s\" VALUES (1, 'k');"
        "CREATE TABLE heap (r int, t json); INSERT INTO heap VALUES (1, '{}'), (1, '{}');"
        "CREATE TABLE log (id int PRIMARY KEY) PARTITION BY RANGE (id);"
        "CREATE TABLE early PARTITION OF log FOR VALUES FROM (0) TO (9);"
        "CREATE TYPE mood AS ENUM ('calm'); CREATE AGGREGATE most (int) (SFUNC = int4larger,"
        " STYPE = int); CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1';"
        "CREATE MATERIALIZED VIEW later AS SELECT 1 AS n WITH NO DATA;"
        "SELECT lo_from_bytea(7, 'big')");
}

SP_RESOURCE(db, &sp_postgres, sp_setup(migrate));

struct subject {
    struct pg_resource pg;
    struct holding holding;
};

SP_STATEFUL_SPEC(database, struct subject, sp_uses(db, SP_RESET | SP_EXCLUSIVE | SP_PER_INSTANCE),
                 sp_isolation(SP_INSTANCE_PER_LEAF));

/* The real state is the keeper's. A snapshot needs only this much of it. */
SP_BEFORE_SPEC(database) {
    static const struct resource_code code = {.provider = &sp_postgres};
    sp_assert_null(sp_pg_address_parse(&self->pg.address, sp_endpoint(db)));
    self->pg.bindir = (char *)"private";
    self->holding =
        (struct holding){.code = &code, .endpoint = (char *)sp_endpoint(db), .state = &self->pg};
}

SP_AFTER_SPEC(database) {
    sp_pg_address_free(&self->pg.address);
    sql(sql_open(sp_endpoint(db)), "DROP ROLE IF EXISTS guest"); /* no reset removes a role */
}

#define ALTER_DATABASE(change)                                                                     \
    "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I " change "', current_database()); END $$"

static const struct {
    const char *sql, *lost, *gained;
} changes[] = {
    {"UPDATE item SET name = 'b' WHERE id = 1", "item: id=1", "item: id=1"},
    {"UPDATE item SET price = 0.10000000000000002 WHERE id = 1", "item: id=1", "item: id=1"},
    {"UPDATE item SET name = NULL WHERE id = 2", "item: id=2", "item: id=2"},
    {"INSERT INTO item (name) VALUES ('c')", "", "item: id=3"},
    {"TRUNCATE \"It's\".\"%s\"", "\"It's\".\"%s\": r='k', t=1", ""},
    {"DELETE FROM heap WHERE ctid = '(0,1)'", "heap: (1,{}) #2", ""},
    {"INSERT INTO log VALUES (4)", "", "early: id=4"},
    {"REFRESH MATERIALIZED VIEW later", "", "later: (1) #1"},
    {"SELECT lo_put(7, 0, 'B')", "(large objects): 7", "(large objects): 7"},
    {"CREATE INDEX by_name ON item (name)", "", "(schema): index by_name"},
    {"ALTER TABLE heap ALTER r SET DEFAULT 1", "(schema): column r of table heap",
     "(schema): column r of table heap"},
    {"ALTER TYPE mood ADD VALUE 'cross'", "(schema): type mood", "(schema): type mood"},
    {"DROP FUNCTION one", "(schema): function one()", ""},
    {ALTER_DATABASE("SET TimeZone = ''Asia/Tokyo''"), "", "(schema): setting TimeZone"},
    {"CREATE ROLE guest", "", "(server): role guest"},
    {"INSERT INTO item (name) VALUES ('c'); DELETE FROM item WHERE name = 'c'", "", ""},
    {"VACUUM FULL ANALYZE", "", ""},
    {"CREATE TEMP TABLE mine (id serial PRIMARY KEY); INSERT INTO mine DEFAULT VALUES", "", ""},
    {"BEGIN; DELETE FROM item", "", ""},
};

SP_TEST_EACH(database, differs_by, changes, sp_row_name("%s", row->sql)) {
    const char *before = snapshot(&self->holding);
    sql(sql_open(sp_endpoint(db)), row->sql);
    const char *after = snapshot(&self->holding);
    sp_expect_str_eq(only_in(before, after), row->lost);
    sp_expect_str_eq(only_in(after, before), row->gained);
}
