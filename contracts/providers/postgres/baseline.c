/* Freezes what sp_setup left as a template, and makes databases from it. */
#include "contracts/providers/postgres/resource.h"

#include <string.h>
#include <time.h>

enum {
    CLOSING_MS = 1000,
    PAUSE_MS = 20
};

/* CREATE DATABASE copies neither the template's settings nor its grants, owner, connection limit or
 * comment. This gives the statements that do, or NULL if there are none. A list of names is stored
 * already quoted, which only FROM CURRENT takes back unchanged. */
static PGresult *list_properties(struct pg_link *link, const char *from, const char *to) {
    return sp_pg_query(
        link,
        "WITH d AS (SELECT *, '%s'::text AS copy FROM pg_database WHERE datname = '%s'),"
        " setting AS (SELECT split_part(pair, '=', 1) AS name,"
        "  substr(pair, strpos(pair, '=') + 1) AS value, CASE setrole WHEN 0 THEN ''"
        "  ELSE format('ROLE %%s IN ', setrole::regrole) END || 'DATABASE ' || copy AS target"
        "  FROM d JOIN pg_db_role_setting ON setdatabase = d.oid, unnest(setconfig) pair)"
        " SELECT string_agg(statement, '; ' ORDER BY step) FROM ("
        "  SELECT 1, format('ALTER DATABASE %%s OWNER TO %%s', copy, datdba::regrole) FROM d"
        "   WHERE pg_get_userbyid(datdba) <> current_user"
        "  UNION ALL SELECT 2, format('REVOKE ALL ON DATABASE %%s FROM PUBLIC, %%s', copy,"
        "   datdba::regrole) FROM d WHERE datacl IS NOT NULL"
        "  UNION ALL SELECT 3, format('GRANT %%s ON DATABASE %%s TO %%s %%s', privilege_type, copy,"
        "   CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,"
        "   CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END) FROM d, aclexplode(datacl)"
        "  UNION ALL SELECT 4, format('ALTER DATABASE %%s CONNECTION LIMIT %%s', copy,"
        "   datconnlimit) FROM d WHERE datconnlimit <> -1"
        "  UNION ALL SELECT 5, format('COMMENT ON DATABASE %%s IS %%L', copy, description)"
        "   FROM d JOIN pg_shdescription ON objoid = d.oid AND classoid = 'pg_database'::regclass"
        "  UNION ALL SELECT 6, format(CASE WHEN name ~ '^(search_path|temp_tablespaces|"
        "(local|session)_preload_libraries)$'"
        "   THEN 'SELECT pg_catalog.set_config(%%2$L, %%3$L, true);"
        " ALTER %%1$s SET %%2$I FROM CURRENT'"
        "   ELSE 'ALTER %%s SET %%I = %%L' END, target, name, value) FROM setting"
        " ) statements (step, statement)",
        to, from);
}

/* Only a session that has written has a transaction id. One that is closing soon loses it. */
static void refuse_uncommitted_work(sp_op *op, struct pg_link *link, const char *name) {
    for (int waited_ms = 0; waited_ms < CLOSING_MS; waited_ms += PAUSE_MS) {
        int count = sp_pg_count(sp_pg_query(link,
                                            "SELECT FROM pg_stat_activity WHERE datname = '%s'"
                                            " AND backend_xid IS NOT NULL"
                                            " AND coalesce(state, 'idle') ~ '^idle'",
                                            name));
        if (count <= 0)
            return;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL);
    }
    sp_op_fail(op, "sp_setup left a transaction open, whose changes would be lost; commit it");
}

/* These belong to one database, yet are kept outside it, so that no copy would have them. */
static void refuse_what_is_not_copied(sp_op *op, struct pg_link *link, const char *name) {
    PGresult *found = sp_pg_query(
        link,
        "SELECT what, fix FROM ("
        " SELECT database, format('the prepared transaction %%L', gid), 'COMMIT PREPARED it'"
        "  FROM pg_prepared_xacts"
        " UNION ALL SELECT database, format('the replication slot %%L', slot_name),"
        "  'make it in the spec' FROM pg_replication_slots WHERE NOT temporary"
        " UNION ALL SELECT datname, format('the subscription %%L', subname), 'make it in the spec'"
        "  FROM pg_subscription JOIN pg_database d ON d.oid = subdbid"
        ") found (database, what, fix) WHERE database = '%s'",
        name);
    sp_pg_require(op, link, found != NULL, "look at what sp_setup left");
    const char *message =
        PQntuples(found) == 0
            ? NULL
            : sp_call_format(op, "%s, which no copy of its database would have; %s",
                             PQgetvalue(found, 0, 0), PQgetvalue(found, 0, 1));
    PQclear(found);
    if (message)
        sp_op_fail(op, "sp_setup left %s", message);
}

void sp_pg_check_setup(sp_op *op, struct pg_link *link) {
    const struct pg_resource *pg = sp_op_state(op);
    refuse_uncommitted_work(op, link, pg->shared.text);
    refuse_what_is_not_copied(op, link, pg->shared.text);
}

/* A database's first session writes a cache of the catalogues, and marks their rows as committed.
 * Done here, that is not done again in every copy. */
static void warm_up(const struct pg_link *link, const char *name) {
    struct pg_link inside = {.address = link->address, .deadline_ms = link->deadline_ms};
    if (link->address->process && sp_pg_open(&inside, name))
        sp_pg_done(sp_pg_query(
            &inside, "SET lock_timeout = 1; CHECKPOINT; SELECT count(*) FROM (SELECT FROM pg_class "
                     "UNION ALL SELECT FROM pg_attribute"
                     " UNION ALL SELECT FROM pg_type UNION ALL SELECT FROM pg_index UNION ALL "
                     "SELECT FROM pg_constraint UNION ALL SELECT FROM pg_attrdef"
                     " UNION ALL SELECT FROM pg_depend UNION ALL SELECT FROM pg_sequence UNION ALL "
                     "SELECT FROM pg_trigger) rows"));
    sp_pg_close(&inside);
}

void sp_pg_freeze(sp_op *op, struct pg_link *link) {
    struct pg_resource *pg = sp_op_state(op);
    const char *shared = pg->shared.text, *baseline = pg->baseline.text;
    warm_up(link, shared);
    bool ok = sp_pg_end_sessions(link, shared) &&
              sp_pg_done(sp_pg_query(link, "ALTER DATABASE %s RENAME TO %s", shared, baseline));
    if (!ok)
        sp_pg_blame_sessions(link, shared);
    sp_pg_require(op, link, ok, "keep what sp_setup left as a template");
    int foreign =
        sp_pg_count(sp_pg_query(link,
                                "SELECT FROM pg_database WHERE datname = '%s'"
                                " AND pg_encoding_to_char(encoding) <> getdatabaseencoding()",
                                baseline));
    pg->has_own_encoding = pg->has_properties = foreign > 0;
    if (pg->has_own_encoding)
        return; /* each copy looks for itself */
    PGresult *properties = foreign == 0 ? list_properties(link, baseline, shared) : NULL;
    sp_pg_require(op, link, properties != NULL, "read the template's properties");
    pg->has_properties = !PQgetisnull(properties, 0, 0);
    PQclear(properties);
}

/* Their text is stored in the encoding of the database that set them, which alone can read it. */
static bool copy_properties(const struct pg_resource *pg, struct pg_link *link, const char *to) {
    struct pg_link inside = {.address = link->address, .deadline_ms = link->deadline_ms};
    struct pg_link *reader = pg->has_own_encoding ? &inside : link;
    PGresult *properties = reader == link || sp_pg_open(&inside, to)
                               ? list_properties(reader, pg->baseline.text, to)
                               : NULL;
    bool ok = properties && sp_pg_done(sp_pg_query(reader, "%s", PQgetvalue(properties, 0, 0)));
    PQclear(properties);
    if (inside.error[0])
        memcpy(link->error, inside.error, sizeof link->error);
    sp_pg_close(&inside);
    return ok;
}

/* Copying files is the faster way, but forces checkpoints: not for a server that others use. */
const char *sp_pg_copy_strategy(const struct pg_resource *pg, const struct pg_link *link) {
    return pg->bindir && PQserverVersion(link->conn) >= 150000 ? " STRATEGY FILE_COPY" : "";
}

void sp_pg_create(sp_op *op, struct pg_link *link, const char *name) {
    const struct pg_resource *pg = sp_op_state(op);
    PGresult *result = sp_pg_query(link, "CREATE DATABASE %s TEMPLATE %s%s", name,
                                   pg->baseline.text, sp_pg_copy_strategy(pg, link));
    sp_pg_require(op, link, sp_pg_done(result), "copy the template database");
}

void sp_pg_copy_properties(sp_op *op, struct pg_link *link, const char *name) {
    const struct pg_resource *pg = sp_op_state(op);
    sp_pg_require(op, link, !pg->has_properties || copy_properties(pg, link, name),
                  "copy the template database");
}

void sp_pg_clone(sp_op *op, struct pg_link *link, const char *name) {
    sp_pg_create(op, link, name);
    if (((const struct pg_resource *)sp_op_state(op))->recycles)
        sp_pg_fill(op, link, name);
    sp_pg_copy_properties(op, link, name);
}
