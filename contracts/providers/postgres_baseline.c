/* Freezes what sp_setup left as a template, and makes databases from it. */
#include "contracts/providers/postgres_resource.h"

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
        "  UNION ALL SELECT 2, format('REVOKE ALL ON DATABASE %%s FROM PUBLIC', copy) FROM d"
        "   WHERE datacl IS NOT NULL"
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
        PGresult *writers = sp_pg_query(link,
                                        "SELECT FROM pg_stat_activity WHERE datname = '%s'"
                                        " AND backend_xid IS NOT NULL AND state ~ '^idle'",
                                        name);
        int count = PQntuples(writers);
        PQclear(writers);
        if (count == 0)
            return;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL);
    }
    sp_op_fail(op, "sp_setup left a transaction open, whose changes would be lost; commit it");
}

void sp_pg_freeze(sp_op *op, struct pg_link *link) {
    struct pg_resource *pg = sp_op_state(op);
    const char *shared = pg->shared.text, *baseline = pg->baseline.text;
    PGresult *properties = NULL;
    refuse_uncommitted_work(op, link, shared);
    if (sp_pg_vacate(link, shared) &&
        sp_pg_done(sp_pg_query(link, "ALTER DATABASE %s RENAME TO %s", shared, baseline)))
        properties = list_properties(link, baseline, shared);
    sp_pg_require(op, link, properties != NULL, "keep what sp_setup left as a template");
    pg->has_properties = !PQgetisnull(properties, 0, 0);
    PQclear(properties);
}

static bool copy_properties(struct pg_link *link, const char *from, const char *to) {
    PGresult *properties = list_properties(link, from, to);
    bool ok = properties && sp_pg_done(sp_pg_query(link, "%s", PQgetvalue(properties, 0, 0)));
    PQclear(properties);
    return ok;
}

/* Copying files is the faster way, but forces checkpoints: not for a server that others use. */
const char *sp_pg_copy_strategy(const struct pg_resource *pg, const struct pg_link *link) {
    return pg->bindir && PQserverVersion(link->conn) >= 150000 ? " STRATEGY FILE_COPY" : "";
}

void sp_pg_clone(sp_op *op, struct pg_link *link, const char *name) {
    const struct pg_resource *pg = sp_op_state(op);
    bool ok = sp_pg_done(sp_pg_query(link, "CREATE DATABASE %s TEMPLATE %s%s", name,
                                     pg->baseline.text, sp_pg_copy_strategy(pg, link))) &&
              (!pg->has_properties || copy_properties(link, pg->baseline.text, name));
    sp_pg_require(op, link, ok, "copy the template database");
}
