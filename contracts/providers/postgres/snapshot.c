/* What `spec-par audit` compares: every row, by table and primary key, every definition, and what
 * belongs to the server. A sequence's position is left out, since inserting moves it. */
#include "contracts/providers/postgres/queries.h"
#include "contracts/providers/postgres/rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* As sp_pg_add_database, with what is known from the last snapshot. */
static bool add_changes(struct row_reader *reader, const char *name) {
    struct pg_resource *pg = sp_op_state(reader->op);
    struct pg_last_snapshot **link = reader->earlier;
    while (link && *link && strcmp((*link)->database, name) != 0)
        link = &(*link)->next;
    struct pg_last_snapshot *last = !link ? NULL : *link ? *link : calloc(1, sizeof *last);
    if (!last)
        return sp_pg_add_database(reader, name);
    *link = last->next;
    last->next = NULL;
    last->database = last->database ? last->database : sp_pg_format("%s", name);
    reader->last = last;
    bool ok = keep_all(reader, last) || sp_pg_add_database(reader, name);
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
        sp_op_unreadable(reader.op, label, sp_pg_cause(&reader.link));
    sp_pg_close(&reader.link);
    free(label);
    free(prefix);
}

static bool add_server(struct row_reader *reader) {
    sp_pg_add_group(reader, "(server)", sp_pg_server_objects);
    if (PQserverVersion(reader->link.conn) >= 150000)
        sp_pg_add_group(reader, "(server)", sp_pg_parameter_privileges);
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
        sp_pg_add_group(&reader, "(schema)", sp_pg_database_properties);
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
