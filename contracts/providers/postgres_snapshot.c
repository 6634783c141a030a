/* What `spec-par audit` compares: every row, by table and primary key, and every definition. A
 * sequence's position is left out, since inserting moves it. */
#include "contracts/providers/postgres_resource.h"

/* Fixes how values are written, whatever the database's settings are, and hides no row. */
static const char begin[] =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET search_path = public;"
    " SET row_security = off; SET TimeZone = UTC; SET DateStyle = ISO; SET IntervalStyle = "
    "postgres;"
    " SET extra_float_digits = 3; SET bytea_output = hex; SET client_encoding = UTF8";

#define USER_SCHEMAS                                                                               \
    "schemas AS (SELECT * FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)')"

/* Every query below gives a group, a key and a value. This one writes such a query for each table.
 * A row with no primary key is its own key, numbered among its equals. */
static const char table_queries[] =
    "WITH " USER_SCHEMAS
    " SELECT format(CASE WHEN key IS NULL THEN 'SELECT %1$L, CASE WHEN length(r) <= 60 THEN r"
    "   ELSE left(r, 60) || ''... '' || hashtextextended(r, 0) END || '' #'' ||"
    "   row_number() OVER (PARTITION BY r), r"
    "   FROM (SELECT ROW(t.*)::text COLLATE \"C\" AS r FROM ONLY %1$s t) rows'"
    "  ELSE 'SELECT %1$L, %2$s, ROW(t.*)::text FROM ONLY %1$s t' END, c.oid::regclass, key)"
    " FROM pg_class c JOIN schemas s ON s.oid = relnamespace, LATERAL ("
    "  SELECT string_agg(format(CASE WHEN typcategory = 'N' THEN '%L || t.%I::text'"
    "   ELSE '%L || quote_literal(t.%I::text)' END, attname || '=', attname), ' || '', '' || '"
    "   ORDER BY array_position(conkey, attnum)) AS key"
    "  FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)"
    "  JOIN pg_type ON pg_type.oid = atttypid"
    "  WHERE conrelid = c.oid AND contype = 'p') primary_key"
    " WHERE relkind IN ('r', 'm') AND relispopulated";

static const char large_objects[] =
    "SELECT '(large objects)', oid, sha256(lo_get(oid)) FROM pg_largeobject_metadata";

static const char definitions[] =
    "WITH " USER_SCHEMAS ", relations AS (SELECT c.* FROM pg_class c JOIN schemas s"
    "  ON s.oid = relnamespace)"
    " SELECT '(schema)', pg_describe_object(catalog, id, part), definition FROM ("
    " SELECT tableoid, oid, 0, ROW(nspowner, nspacl)::text FROM pg_namespace"
    "  WHERE oid IN (SELECT oid FROM schemas)"
    " UNION ALL SELECT 'pg_class'::regclass::oid, oid, 0, ROW(relowner, relacl, relrowsecurity,"
    "  relpersistence, reloptions, pg_get_expr(relpartbound, oid), pg_get_indexdef(oid),"
    "  pg_get_viewdef(oid), (SELECT s FROM pg_sequence s WHERE seqrelid = r.oid))::text"
    "  FROM relations r"
    " UNION ALL SELECT 'pg_class'::regclass::oid, r.oid, attnum, ROW(format_type(atttypid,"
    "  atttypmod), attnotnull, attidentity, attcollation, attacl, pg_get_expr(adbin, "
    "adrelid))::text"
    "  FROM relations r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped"
    "  LEFT JOIN pg_attrdef ON adrelid = r.oid AND adnum = attnum"
    "  WHERE relkind IN ('r', 'p', 'f', 'c')"
    " UNION ALL SELECT tableoid, oid, 0, pg_get_constraintdef(oid) FROM pg_constraint"
    "  WHERE connamespace IN (SELECT oid FROM schemas)"
    " UNION ALL SELECT tableoid, oid, 0, ROW(pg_get_triggerdef(oid), tgenabled)::text"
    "  FROM pg_trigger WHERE NOT tgisinternal AND tgrelid IN (SELECT oid FROM relations)"
    " UNION ALL SELECT tableoid, oid, 0, pg_get_ruledef(oid) FROM pg_rewrite"
    "  WHERE rulename <> '_RETURN' AND ev_class IN (SELECT oid FROM relations)"
    " UNION ALL SELECT tableoid, oid, 0, ROW(polcmd, polroles, pg_get_expr(polqual, polrelid),"
    "  pg_get_expr(polwithcheck, polrelid))::text FROM pg_policy"
    " UNION ALL SELECT tableoid, oid, 0, ROW(proacl, CASE WHEN prokind <> 'a'"
    "  THEN pg_get_functiondef(oid) END)::text FROM pg_proc"
    "  WHERE pronamespace IN (SELECT oid FROM schemas)"
    " UNION ALL SELECT tableoid, oid, 0, ROW(format_type(typbasetype, typtypmod), typnotnull,"
    "  typdefault, ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid"
    "  ORDER BY enumsortorder))::text FROM pg_type t"
    "  WHERE typtype IN ('d', 'e', 'r') AND typnamespace IN (SELECT oid FROM schemas)"
    " UNION ALL SELECT tableoid, oid, 0, extversion FROM pg_extension"
    " ) objects (catalog, id, part, definition)"
    " UNION ALL SELECT '(schema)', 'setting ' || split_part(pair, '=', 1) ||"
    "  CASE setrole WHEN 0 THEN '' ELSE ' for ' || setrole::regrole END, pair"
    "  FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase, unnest(setconfig) pair"
    "  WHERE datname = current_database()";

/* Only on a private server is a change to these certain to be a spec's doing. */
static const char server_objects[] =
    "SELECT '(server)', 'role ' || rolname, r::text FROM pg_roles r WHERE rolname !~ '^pg_'"
    " UNION ALL SELECT '(server)', 'database ' || datname, '' FROM pg_database"
    "  WHERE datname !~ '^specpar_'";

static void add_entry(void *op, const PGresult *row) {
    sp_op_entry(op, PQgetvalue(row, 0, 0), PQgetvalue(row, 0, 1), PQgetvalue(row, 0, 2),
                (size_t)PQgetlength(row, 0, 2));
}

static bool add_tables(sp_op *op, struct pg_link *link) {
    PGresult *queries = sp_pg_query(link, "%s", table_queries);
    bool ok = queries != NULL;
    for (int i = 0; ok && i < PQntuples(queries); i++)
        ok = sp_pg_stream(link, PQgetvalue(queries, i, 0), add_entry, op);
    PQclear(queries);
    return ok;
}

void sp_pg_snapshot(sp_op *op) {
    const struct pg_resource *pg = sp_op_state(op);
    struct pg_link link = {.address = &pg->address};
    sp_pg_allow(&link, sp_op_timeout_ms(op));
    bool ok = sp_pg_open(&link, sp_pg_database_of(op)) &&
              sp_pg_done(sp_pg_query(&link, "%s", begin)) && add_tables(op, &link) &&
              sp_pg_stream(&link, large_objects, add_entry, op) &&
              sp_pg_stream(&link, definitions, add_entry, op) &&
              (!pg->bindir || sp_pg_stream(&link, server_objects, add_entry, op));
    sp_pg_close(&link);
    sp_pg_require(op, &link, ok, "take a snapshot");
}
