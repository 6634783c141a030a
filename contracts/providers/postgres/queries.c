#include "contracts/providers/postgres/queries.h"

#include <inttypes.h>

#define USER_SCHEMAS                                                                               \
    "schemas AS (SELECT * FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)')"
#define NOT_OURS "datname !~ '^specpar_([0-9a-f]{16}|kept)_'"

/* A row with no primary key is its own key, numbered among its equals. The catalogues that are
 * named here need no more than their rows compared; what initdb made has an oid below 16384. */
const char sp_pg_groups[] =
    "WITH " USER_SCHEMAS
    " SELECT c.oid::regclass::text, CASE WHEN relkind <> 'f' THEN format(CASE WHEN key IS NULL"
    "  THEN 'SELECT CASE WHEN length(r) <= 60 THEN r"
    "   ELSE left(r, 60) || ''... '' || hashtextextended(r, 0) END || '' #'' ||"
    "   row_number() OVER (PARTITION BY r), r"
    "   FROM (SELECT ROW(t.*)::text COLLATE \"C\" AS r FROM ONLY %1$s t) rows'"
    "  ELSE 'SELECT %2$s, ROW(t.*)::text FROM ONLY %1$s t' END, c.oid::regclass, key) END, CASE "
    "WHEN relkind <> 'f' THEN key IS NOT NULL END"
    " FROM pg_class c JOIN schemas s ON s.oid = relnamespace, LATERAL ("
    "  SELECT string_agg(format(CASE WHEN typcategory = 'N' THEN '%L || t.%I::text'"
    "   ELSE '%L || quote_literal(t.%I::text)' END, attname || '=', attname), ' || '', '' || '"
    "   ORDER BY array_position(conkey, attnum)) AS key"
    "  FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)"
    "  JOIN pg_type ON pg_type.oid = atttypid"
    "  WHERE conrelid = c.oid AND contype = 'p') primary_key"
    " WHERE relkind IN ('r', 'm', 'f') AND relispopulated"
    " UNION ALL SELECT '(large objects)', 'SELECT oid, ROW(lomowner, lomacl, sha256(lo_get(oid)))"
    "  FROM pg_largeobject_metadata', NULL"
    " UNION ALL SELECT '(schema)', string_agg(format('SELECT pg_describe_object(tableoid, oid, 0),"
    "  o::text FROM %s o WHERE oid >= 16384', to_regclass('pg_' || name)), ' UNION ALL '), NULL"
    " FROM unnest('{am, cast, collation, conversion, default_acl, event_trigger,"
    "  foreign_data_wrapper, foreign_server, language, opclass, operator, opfamily, publication,"
    "  publication_namespace, publication_rel, statistic_ext, transform, ts_config, ts_dict,"
    "  ts_parser, ts_template}'::text[]) name WHERE to_regclass('pg_' || name) IS NOT NULL"
    " UNION ALL SELECT '(schema)', 'SELECT ''comment on '' || pg_describe_object(classoid, objoid,"
    "  objsubid), description FROM pg_description WHERE objoid >= 16384"
    "  UNION ALL SELECT format(''user mapping for %s on server %s'', usename, srvname),"
    "  umoptions::text FROM pg_user_mappings"
    "  UNION ALL SELECT ''mappings of '' || mapcfg::regconfig, array_agg(m ORDER BY m)::text"
    "  FROM pg_ts_config_map m WHERE mapcfg >= 16384 GROUP BY mapcfg"
    "  UNION ALL SELECT ''privileges on built-in objects'', array_agg(acl ORDER BY oid)::text"
    "  FROM (SELECT oid, oid || proacl::text FROM pg_proc WHERE proacl IS NOT NULL"
    "  UNION ALL SELECT oid, relacl::text FROM pg_class UNION ALL SELECT oid, nspacl::text"
    "  FROM pg_namespace UNION ALL SELECT oid, lanacl::text FROM pg_language) acls (oid, acl)"
    "  WHERE oid < 16384', NULL";

/* A new version of a row has a new xmin. Statistics and large objects are no definitions. */
const char sp_pg_catalogue_query[] =
    "SELECT 'SELECT (SELECT max(pg_relation_filenode(oid)::int8) < 16384 FROM pg_class"
    " WHERE oid < 16384) || md5(concat_ws('' '', (SELECT oid FROM pg_database WHERE datname = "
    "current_database()), ARRAY[' || string_agg(format("
    "  '(SELECT count(*) || '':'' || coalesce(sum(xmin::text::int8), 0) FROM %s)', oid::regclass), "
    "',' ORDER BY oid) || ']))'"
    " FROM pg_class WHERE relnamespace = 11 AND relkind = 'r' AND NOT relisshared"
    " AND relname !~ '^pg_(statistic|statistic_ext_data|largeobject.*)$' HAVING "
    "current_setting('is_superuser')::bool";

const char sp_pg_definitions[] =
    "WITH " USER_SCHEMAS ", relations AS (SELECT c.* FROM pg_class c JOIN schemas s"
    "  ON s.oid = relnamespace)"
    " SELECT pg_describe_object(catalog, id, part), definition FROM ("
    " SELECT tableoid, oid, 0, ROW(nspowner, nspacl)::text FROM pg_namespace"
    "  WHERE oid IN (SELECT oid FROM schemas)"
    " UNION ALL SELECT 'pg_class'::regclass::oid, oid, 0, ROW(relowner, relacl, relrowsecurity,"
    "  relforcerowsecurity, relreplident, reltablespace, relam, pg_get_partkeydef(oid),"
    "  ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = r.oid ORDER BY inhseqno),"
    "  (SELECT f FROM pg_foreign_table f WHERE ftrelid = r.oid),"
    "  relpersistence, reloptions, pg_get_expr(relpartbound, oid), pg_get_indexdef(oid),"
    "  pg_get_viewdef(oid), (SELECT s FROM pg_sequence s WHERE seqrelid = r.oid))::text"
    "  FROM relations r"
    " UNION ALL SELECT 'pg_class'::regclass::oid, r.oid, attnum, ROW(format_type(atttypid,"
    "  atttypmod), attnotnull, attidentity, attcollation, attacl, attstorage, attoptions,"
    "  attfdwoptions, pg_get_expr(adbin, adrelid))::text"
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
    " UNION ALL SELECT tableoid, oid, 0, ROW(proowner, proacl, CASE WHEN prokind <> 'a'"
    "  THEN pg_get_functiondef(oid) END)::text FROM pg_proc"
    "  WHERE oid >= 16384 AND pronamespace::regnamespace::text !~ '^pg_temp_'"
    " UNION ALL SELECT tableoid, oid, 0, ROW(format_type(typbasetype, typtypmod), typnotnull,"
    "  typowner, typacl, typdefault,"
    "  ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid"
    "  ORDER BY enumsortorder))::text FROM pg_type t"
    "  WHERE typtype IN ('d', 'e', 'r') AND typnamespace IN (SELECT oid FROM schemas)"
    " UNION ALL SELECT tableoid, oid, 0, extversion FROM pg_extension"
    " ) objects (catalog, id, part, definition)";

/* For each of the databases d: its name, and the key and value of each thing that belongs to it. */
#define PROPERTIES                                                                                 \
    " (SELECT datname, 'database', ROW(datdba, datacl, datconnlimit, datallowconn, datistemplate," \
    "  dattablespace, shobj_description(oid, 'pg_database'))::text FROM d"                         \
    " UNION ALL SELECT datname, 'setting ' || split_part(pair, '=', 1) ||"                         \
    "  CASE setrole WHEN 0 THEN '' ELSE ' for ' || setrole::regrole END, pair"                     \
    "  FROM pg_db_role_setting JOIN d ON d.oid = setdatabase, unnest(setconfig) pair"              \
    " UNION ALL SELECT datname, 'subscription ' || subname, ROW(subowner, subenabled,"             \
    "  subslotname, subpublications)::text FROM pg_subscription JOIN d ON d.oid = subdbid"         \
    " UNION ALL SELECT datname, 'replication slot ' || slot_name, plugin::text"                    \
    "  FROM pg_replication_slots JOIN d ON d.oid = datoid WHERE NOT temporary"                     \
    " UNION ALL SELECT datname, 'prepared transaction ' || gid, owner::text"                       \
    "  FROM pg_prepared_xacts JOIN d ON datname = database) properties (datname, key, value)"

const char sp_pg_database_properties[] =
    "WITH d AS (SELECT * FROM pg_database WHERE datname = current_database())"
    " SELECT key, value FROM" PROPERTIES;

/* A subscription has an origin of its own, named pg_OID, which goes with it. */
const char sp_pg_server_objects[] =
    "WITH d AS (SELECT * FROM pg_database WHERE " NOT_OURS ")"
    " SELECT CASE key WHEN 'database' THEN '' ELSE key || ' in ' END || 'database ' || datname,"
    "  value FROM" PROPERTIES
    " UNION ALL SELECT 'role ' || rolname, ROW(r, shobj_description(oid, 'pg_authid'))::text"
    "  FROM pg_authid r WHERE rolname !~ '^pg_'"
    " UNION ALL SELECT format('membership of %s in %s', member::regrole, roleid::regrole),"
    "  jsonb_agg(to_jsonb(m) - 'oid' ORDER BY grantor)::text FROM pg_auth_members m"
    "  GROUP BY member, roleid"
    " UNION ALL SELECT format('setting %s for %s', split_part(pair, '=', 1),"
    "  CASE setrole WHEN 0 THEN 'all roles' ELSE setrole::regrole::text END), pair"
    "  FROM pg_db_role_setting, unnest(setconfig) pair WHERE setdatabase = 0"
    " UNION ALL SELECT 'system setting ' || name, string_agg(setting, ' ' ORDER BY seqno)"
    "  FROM pg_file_settings WHERE name IS NOT NULL GROUP BY name"
    " UNION ALL SELECT 'tablespace ' || spcname, ROW(spcowner, spcacl, spcoptions,"
    "  shobj_description(oid, 'pg_tablespace'))::text FROM pg_tablespace"
    " UNION ALL SELECT 'replication slot ' || slot_name, '' FROM pg_replication_slots"
    "  WHERE datoid IS NULL AND NOT temporary"
    " UNION ALL SELECT 'replication origin ' || roname, '' FROM pg_replication_origin"
    "  WHERE roname !~ '^pg_'";

const char sp_pg_parameter_privileges[] =
    "SELECT 'privileges on parameter ' || parname, paracl FROM pg_parameter_acl";

#define LISTED                                                                                     \
    "WITH d AS (SELECT * FROM pg_database WHERE datallowconn AND (" NOT_OURS " OR datname = "      \
    "'%s'))"

/* The pool's own sessions, which hold the run's lock, change only the shared catalogues. */
PGresult *sp_pg_list_databases(struct pg_link *link, const char *ours, uint64_t run) {
    return sp_pg_query(link,
                       LISTED
                       ", busy AS (SELECT datid FROM pg_stat_get_activity(NULL)"
                       "  WHERE datid IS NOT NULL AND pid NOT IN (SELECT pid FROM pg_lock_status()"
                       "  WHERE locktype = 'advisory' AND classid = '%" PRIu32
                       "' AND objid = '%" PRIu32 "')"
                       "  UNION ALL SELECT dbid FROM pg_prepared_xact())"
                       " SELECT datname, CASE WHEN (SELECT count(*) FROM pg_tablespace) = 2"
                       "  AND oid NOT IN (TABLE busy) THEN oid END FROM d",
                       ours, (uint32_t)(run >> 32), (uint32_t)run);
}

PGresult *sp_pg_list_properties(struct pg_link *link, const char *ours) {
    return sp_pg_query(
        link, LISTED " SELECT array_agg(properties ORDER BY datname, key) FROM" PROPERTIES, ours);
}
