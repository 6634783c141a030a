#include "contracts/providers/postgres/rows.h"

#include "contracts/providers/postgres/queries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Fixes how values are written, whatever the database's settings are, and makes row security an
 * error rather than a filter. Each query is a transaction of its own, so that one can fail alone.
 */
static const char settings[] =
    "SET default_transaction_read_only = on; SET search_path = public; SET row_security = off;"
    " SET TimeZone = UTC; SET DateStyle = ISO; SET IntervalStyle = postgres; SET lc_monetary = 'C';"
    " SET extra_float_digits = 3; SET bytea_output = hex; SET lock_timeout = '2s';"
    " SELECT set_config('client_encoding', 'UTF8', false)"
    " WHERE getdatabaseencoding() NOT IN ('SQL_ASCII', 'MULE_INTERNAL')";

static void add_entry(void *context, const PGresult *row) {
    struct row_reader *reader = context;
    reader->count++;
    sp_op_entry(reader->op, reader->group, PQgetvalue(row, 0, 0), PQgetvalue(row, 0, 1),
                (size_t)PQgetlength(row, 0, 1));
}

const char *sp_pg_cause(struct pg_link *link) {
    link->error[strcspn(link->error, "\n")] = '\0';
    const char *message = strstr(link->error, ":  ");
    return message ? message + 3 : link->error;
}

void sp_pg_add_group(struct row_reader *reader, const char *name, const char *query) {
    struct pg_link *link = reader->link;
    reader->group = sp_pg_format("%s%s", reader->prefix, name);
    reader->count = 0;
    if (!query) {
        sp_op_unreadable(reader->op, reader->group,
                         "it is a foreign table, whose rows are outside the database");
    } else if (!sp_pg_stream(link, query, add_entry, reader) && link->conn) {
        sp_op_unreadable(reader->op, reader->group, sp_pg_cause(link));
        reader->count = -1;
        reader->lacks_schema |= strcmp(name, "(schema)") == 0;
        /* Only the first wait is long: by now a session that was closing has let go of its locks.
         */
        if (link->was_locked_out)
            sp_pg_done(sp_pg_query(link, "SET lock_timeout = 1"));
    }
    free(reader->group);
}

/* The caller frees it. NULL if the query fails, or gives no value. */
static char *ask(struct pg_link *link, const char *query) {
    PGresult *result = query ? sp_pg_query(link, "%s", query) : NULL;
    char *value = PQntuples(result) == 1 && !PQgetisnull(result, 0, 0)
                      ? sp_pg_format("%s", PQgetvalue(result, 0, 0))
                      : NULL;
    PQclear(result);
    return value;
}

static void compare_catalogue(struct row_reader *reader) {
    struct pg_last_snapshot *last = reader->last;
    reader->has_same_schema = last->horizon && reader->files.catalogues &&
                              reader->files.catalogues == last->files.catalogues &&
                              last->catalogue && *last->catalogue == 't';
    /* Many a database is read only once, and would gain nothing from this slow query. */
    if (reader->has_same_schema || !last->horizon)
        return;
    if (!last->catalogue_query)
        last->catalogue_query = ask(reader->link, sp_pg_catalogue_query);
    char *query = last->catalogue_query
                      ? sp_pg_format("%s || (SELECT md5(array_agg(p)::text) FROM (%s) p)",
                                     last->catalogue_query, sp_pg_database_properties)
                      : NULL;
    char *catalogue = ask(reader->link, query);
    reader->has_same_schema =
        catalogue && last->catalogue && strcmp(catalogue, last->catalogue) == 0;
    free(query);
    free(last->catalogue);
    last->catalogue = catalogue;
}

/* False if it must be listed whole. Without a primary key, a new row's key depends on the old rows.
 */
static bool add_new_rows(struct row_reader *reader, int index) {
    const struct pg_last_snapshot *last = reader->last;
    const char *name = PQgetvalue(last->groups, index, 0);
    PGresult *counts = last->counts[index] < 0 || PQgetisnull(last->groups, index, 2)
                           ? NULL
                           : sp_pg_query(reader->link,
                                         "SELECT count(*), count(*) FILTER (WHERE age(xmin) <= "
                                         "(SELECT age('%s'::xid))) FROM ONLY %s",
                                         last->horizon, name);
    long long all = counts ? strtoll(PQgetvalue(counts, 0, 0), NULL, 10) : 0,
              newer = counts ? strtoll(PQgetvalue(counts, 0, 1), NULL, 10) : 0;
    if (!sp_pg_done(counts) || all - newer != last->counts[index] ||
        (newer && *PQgetvalue(last->groups, index, 2) != 't'))
        return false;
    sp_op_entries_stay(reader->op, sp_call_format(reader->op, "%s%s", reader->prefix, name));
    reader->count = 0;
    if (newer)
        sp_pg_add_group(reader, name,
                        sp_call_format(reader->op,
                                       "%s WHERE age(t.xmin) <= (SELECT age('%s'::xid))",
                                       PQgetvalue(last->groups, index, 1), last->horizon));
    reader->count = reader->count == newer ? all : -1;
    return true;
}

static void add_groups(struct row_reader *reader, const PGresult *groups) {
    for (int i = 0; i < PQntuples(groups); i++) {
        const char *name = PQgetvalue(groups, i, 0);
        if (!reader->has_same_schema || (strcmp(name, "(schema)") != 0 && !add_new_rows(reader, i)))
            sp_pg_add_group(reader, name,
                            PQgetisnull(groups, i, 1) ? NULL : PQgetvalue(groups, i, 1));
        reader->last->counts[i] = reader->count;
    }
    if (reader->has_same_schema)
        sp_op_entries_stay(reader->op, sp_call_format(reader->op, "%s(schema)", reader->prefix));
    else
        sp_pg_add_group(reader, "(schema)", sp_pg_definitions);
}

bool sp_pg_add_database(struct row_reader *reader, const char *name) {
    struct pg_link *link = reader->link;
    struct pg_last_snapshot *last = reader->last;
    if (!sp_pg_open(link, name) || !sp_pg_done(sp_pg_query(link, "%s", settings)))
        return false;
    compare_catalogue(reader);
    PGresult *groups =
        reader->has_same_schema ? last->groups : sp_pg_query(link, "%s", sp_pg_groups);
    if (!groups)
        return false;
    if (groups != last->groups) {
        PQclear(last->groups);
        last->groups = groups;
        free(last->counts);
        if (!(last->counts = calloc((size_t)PQntuples(groups), sizeof *last->counts)))
            abort();
    }
    char *horizon = ask(link, "SELECT txid_snapshot_xmin(txid_current_snapshot()) % 4294967296");
    add_groups(reader, groups);
    free(last->horizon);
    last->horizon = horizon;
    return link->conn != NULL;
}
