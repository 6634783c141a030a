/* What `spec-par audit` compares: every row, by table and primary key, every definition, and what
 * belongs to the server. A sequence's position is left out, since inserting moves it. */
#include "contracts/providers/postgres/queries.h"
#include "contracts/providers/postgres/resource.h"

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

/* A row that is still there, and that a transaction before the horizon made, has not changed. So if
 * a table has as many of those as it had rows, only its newer ones need be listed. */
struct pg_last_snapshot {
    char *catalogue_query, *catalogue; /* while that gives this, the groups and definitions hold */
    PGresult *groups;
    long long *counts; /* by group; -1: unknown */
    char *horizon;
    char *database;
    uint64_t files; /* their digest before it was read, or 0 */
    struct pg_last_snapshot *next;
};

/* Reads one database. */
struct row_reader {
    sp_op *op;
    struct pg_link link;
    const char *prefix; /* of each group's name */
    char *group;        /* the one being read */
    long long count;    /* of its entries, or -1 */
    struct pg_last_snapshot *last,
        **earlier; /* NULL in a namespace; the second lists those not yet read again */
    bool has_same_schema, lacks_schema;
    uint64_t files; /* their digest, or 0 */
};

static void add_entry(void *context, const PGresult *row) {
    struct row_reader *reader = context;
    reader->count++;
    sp_op_entry(reader->op, reader->group, PQgetvalue(row, 0, 0), PQgetvalue(row, 0, 1),
                (size_t)PQgetlength(row, 0, 1));
}

/* The server's message, without its severity and the lines of detail. */
static const char *cause(struct pg_link *link) {
    link->error[strcspn(link->error, "\n")] = '\0';
    const char *message = strstr(link->error, ":  ");
    return message ? message + 3 : link->error;
}

static void add_group(struct row_reader *reader, const char *name, const char *query) {
    struct pg_link *link = &reader->link;
    reader->group = sp_pg_format("%s%s", reader->prefix, name);
    reader->count = 0;
    if (!query) {
        sp_op_unreadable(reader->op, reader->group,
                         "it is a foreign table, whose rows are outside the database");
    } else if (!sp_pg_stream(link, query, add_entry, reader) && link->conn) {
        sp_op_unreadable(reader->op, reader->group, cause(link));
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
    if (!last->catalogue_query)
        last->catalogue_query = ask(&reader->link, sp_pg_catalogue_query);
    char *query = last->catalogue_query
                      ? sp_pg_format("%s || (SELECT md5(array_agg(p)::text) FROM (%s) p)",
                                     last->catalogue_query, sp_pg_database_properties)
                      : NULL;
    char *catalogue = ask(&reader->link, query);
    reader->has_same_schema =
        catalogue && last->catalogue && last->horizon && strcmp(catalogue, last->catalogue) == 0;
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
                           : sp_pg_query(&reader->link,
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
        add_group(reader, name,
                  sp_call_format(reader->op, "%s WHERE age(t.xmin) <= (SELECT age('%s'::xid))",
                                 PQgetvalue(last->groups, index, 1), last->horizon));
    reader->count = reader->count == newer ? all : -1;
    return true;
}

static void add_groups(struct row_reader *reader, const PGresult *groups) {
    for (int i = 0; i < PQntuples(groups); i++) {
        const char *name = PQgetvalue(groups, i, 0);
        if (!reader->last || !reader->has_same_schema ||
            (strcmp(name, "(schema)") != 0 && !add_new_rows(reader, i)))
            add_group(reader, name, PQgetisnull(groups, i, 1) ? NULL : PQgetvalue(groups, i, 1));
        if (reader->last)
            reader->last->counts[i] = reader->count;
    }
    if (reader->has_same_schema)
        sp_op_entries_stay(reader->op, sp_call_format(reader->op, "%s(schema)", reader->prefix));
    else
        add_group(reader, "(schema)", sp_pg_definitions);
}

static bool add_database(struct row_reader *reader, const char *name) {
    struct pg_link *link = &reader->link;
    struct pg_last_snapshot *last = reader->last;
    if (!sp_pg_open(link, name) || !sp_pg_done(sp_pg_query(link, "%s", settings)))
        return false;
    if (last)
        compare_catalogue(reader);
    PGresult *groups =
        last && reader->has_same_schema ? last->groups : sp_pg_query(link, "%s", sp_pg_groups);
    if (!groups)
        return false;
    if (last && groups != last->groups) {
        PQclear(last->groups);
        last->groups = groups;
        free(last->counts);
        if (!(last->counts = calloc((size_t)PQntuples(groups), sizeof *last->counts)))
            abort();
    }
    char *horizon =
        ask(link, last ? "SELECT txid_snapshot_xmin(txid_current_snapshot()) % 4294967296" : NULL);
    add_groups(reader, groups);
    if (!last)
        PQclear(groups);
    free(last ? last->horizon : horizon);
    if (last)
        last->horizon = horizon;
    return link->conn != NULL;
}

static void forget(struct pg_last_snapshot *last) {
    for (struct pg_last_snapshot *next; last; last = next) {
        next = last->next;
        free(last->catalogue_query);
        free(last->catalogue);
        PQclear(last->groups);
        free(last->counts);
        free(last->horizon);
        free(last->database);
        free(last);
    }
}

void sp_pg_forget_snapshot(struct pg_resource *pg) {
    forget(pg->last_snapshot);
    pg->last_snapshot = NULL;
}

/* If nothing in it has been written, and all of it could be read, it need not even be opened. */
static bool keep_all(const struct row_reader *reader, const struct pg_last_snapshot *last) {
    bool stays = reader->files && reader->files == last->files;
    for (int i = 0; stays && i < PQntuples(last->groups); i++)
        stays = last->counts[i] >= 0 && !PQgetisnull(last->groups, i, 1);
    for (int i = 0; stays && i < PQntuples(last->groups); i++)
        sp_op_entries_stay(reader->op, sp_call_format(reader->op, "%s%s", reader->prefix,
                                                      PQgetvalue(last->groups, i, 0)));
    return stays;
}

/* As add_database, with what is known from the last snapshot. */
static bool add_changes(struct row_reader *reader, const char *name) {
    struct pg_resource *pg = sp_op_state(reader->op);
    struct pg_last_snapshot **link = reader->earlier;
    while (link && *link && strcmp((*link)->database, name) != 0)
        link = &(*link)->next;
    struct pg_last_snapshot *last = !link ? NULL : *link ? *link : calloc(1, sizeof *last);
    if (!last)
        return add_database(reader, name);
    *link = last->next;
    last->next = NULL;
    last->database = last->database ? last->database : sp_pg_format("%s", name);
    reader->last = last;
    bool ok = keep_all(reader, last) || add_database(reader, name);
    last->files = reader->files;
    if (ok && !reader->lacks_schema) {
        last->next = pg->last_snapshot;
        pg->last_snapshot = last;
    } else {
        forget(last);
    }
    reader->last = NULL;
    return ok;
}

static void add_other_database(const struct row_reader *first, const char *name, uint64_t files) {
    char *label = sp_pg_format("(database %s)", name), *prefix = sp_pg_format("%s ", label);
    struct row_reader reader = {
        .op = first->op,
        .link = {.address = first->link.address, .deadline_ms = first->link.deadline_ms},
        .prefix = prefix,
        .earlier = first->earlier,
        .files = files};
    if (!add_changes(&reader, name))
        sp_op_unreadable(reader.op, label, cause(&reader.link));
    sp_pg_close(&reader.link);
    free(label);
    free(prefix);
}

static bool add_server(struct row_reader *reader) {
    add_group(reader, "(server)", sp_pg_server_objects);
    if (PQserverVersion(reader->link.conn) >= 150000)
        add_group(reader, "(server)", sp_pg_parameter_privileges);
    PGresult *names = sp_pg_query(&reader->link, "%s", sp_pg_other_databases);
    bool is_written_out = ((const struct pg_resource *)sp_op_state(reader->op))->data &&
                          sp_pg_done(sp_pg_query(&reader->link, "CHECKPOINT"));
    for (int i = 0; i < PQntuples(names); i++)
        add_other_database(reader, PQgetvalue(names, i, 0),
                           is_written_out && !PQgetisnull(names, i, 1)
                               ? sp_pg_digest_files(reader->op, PQgetvalue(names, i, 1))
                               : 0);
    return sp_pg_done(names);
}

void sp_pg_snapshot(sp_op *op) {
    struct pg_resource *pg = sp_op_state(op);
    const char *name = sp_pg_database_of(op);
    struct row_reader reader = {.op = op, .link = {.address = &pg->address}, .prefix = ""};
    sp_pg_allow(&reader.link, sp_op_timeout_ms(op));
    struct pg_last_snapshot *earlier = NULL;
    if (strcmp(name, pg->shared.text) == 0) {
        earlier = pg->last_snapshot;
        pg->last_snapshot = NULL;
        reader.earlier = &earlier;
    }
    bool ok = add_changes(&reader, name);
    if (ok && !reader.has_same_schema)
        add_group(&reader, "(schema)", sp_pg_database_properties);
    if (reader.earlier && reader.lacks_schema)
        sp_pg_forget_snapshot(pg);
    /* The server counts as a part of the shared database, not of each namespace. */
    if (ok && strcmp(name, pg->shared.text) == 0) {
        if (pg->bindir)
            ok = add_server(&reader);
        else
            sp_op_unreadable(op, "(server)",
                             "others may change an existing server's roles, settings and "
                             "databases, so only a private server's are compared");
    }
    ok = ok && reader.link.conn;
    forget(earlier);
    sp_pg_close(&reader.link);
    sp_pg_require(op, &reader.link, ok, "take a snapshot");
}
