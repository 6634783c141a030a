/* What `spec-par audit` compares: every row, by table and primary key, every definition, and what
 * belongs to the server. A sequence's position is left out, since inserting moves it. */
#include "contracts/providers/postgres/queries.h"
#include "contracts/providers/postgres/resource.h"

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

/* Reads one database. */
struct row_reader {
    sp_op *op;
    struct pg_link link;
    const char *prefix; /* of each group's name */
    char *group;        /* the one being read */
};

static void add_entry(void *context, const PGresult *row) {
    const struct row_reader *reader = context;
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
    if (!query) {
        sp_op_unreadable(reader->op, reader->group,
                         "it is a foreign table, whose rows are outside the database");
    } else if (!sp_pg_stream(link, query, add_entry, reader) && link->conn) {
        sp_op_unreadable(reader->op, reader->group, cause(link));
        /* Only the first wait is long: by now a session that was closing has let go of its locks.
         */
        if (link->was_locked_out)
            sp_pg_done(sp_pg_query(link, "SET lock_timeout = 1"));
    }
    free(reader->group);
}

static bool add_database(struct row_reader *reader, const char *name) {
    struct pg_link *link = &reader->link;
    if (!sp_pg_open(link, name) || !sp_pg_done(sp_pg_query(link, "%s", settings)))
        return false;
    PGresult *groups = sp_pg_query(link, "%s", sp_pg_groups);
    if (!groups)
        return false;
    for (int i = 0; i < PQntuples(groups); i++)
        add_group(reader, PQgetvalue(groups, i, 0),
                  PQgetisnull(groups, i, 1) ? NULL : PQgetvalue(groups, i, 1));
    PQclear(groups);
    add_group(reader, "(schema)", sp_pg_definitions);
    return link->conn != NULL;
}

static void add_other_database(const struct row_reader *first, const char *name) {
    char *label = sp_pg_format("(database %s)", name), *prefix = sp_pg_format("%s ", label);
    struct row_reader reader = {
        .op = first->op,
        .link = {.address = first->link.address, .deadline_ms = first->link.deadline_ms},
        .prefix = prefix};
    if (!add_database(&reader, name))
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
    for (int i = 0; i < PQntuples(names); i++)
        add_other_database(reader, PQgetvalue(names, i, 0));
    return sp_pg_done(names);
}

void sp_pg_snapshot(sp_op *op) {
    const struct pg_resource *pg = sp_op_state(op);
    const char *name = sp_pg_database_of(op);
    struct row_reader reader = {.op = op, .link = {.address = &pg->address}, .prefix = ""};
    sp_pg_allow(&reader.link, sp_op_timeout_ms(op));
    bool ok = add_database(&reader, name);
    if (ok)
        add_group(&reader, "(schema)", sp_pg_database_properties);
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
    sp_pg_close(&reader.link);
    sp_pg_require(op, &reader.link, ok, "take a snapshot");
}
