/* Lists one database for a snapshot: whole, or what is new since the last. */
#ifndef CONTRACTS_PROVIDERS_POSTGRES_ROWS_H
#define CONTRACTS_PROVIDERS_POSTGRES_ROWS_H

#include "contracts/providers/postgres/resource.h"

/* Numbers that change with any write to a database's files, or to those that initdb named; 0 where
 * nothing is known. */
struct pg_digests {
    uint64_t all, catalogues;
};

/* A row that is still there, and that a transaction before the horizon made, has not changed. So if
 * a table has as many of those as it had rows, only its newer ones need be listed. */
struct pg_last_snapshot {
    char *catalogue_query, *catalogue; /* while that gives this, the groups and definitions hold */
    PGresult *groups;
    long long *counts; /* by group; -1: unknown */
    char *horizon;
    char *database;
    struct pg_digests files; /* before it was read */
    struct pg_last_snapshot *next;
};

/* Reads one database. */
struct row_reader {
    sp_op *op;
    struct pg_link *link;
    const char *prefix; /* of each group's name */
    char *group;        /* the one being read */
    long long count;    /* of its entries, or -1 */
    struct pg_last_snapshot *last;
    bool has_same_schema, lacks_schema;
    struct pg_digests files;
};

/* Opens the reader's link, and brings its `last` up to date. False if the database
 * cannot be reached. */
bool sp_pg_add_database(struct row_reader *reader, const char *name);
/* Lists the query's rows, or says why it cannot. A foreign table has no query. */
void sp_pg_add_group(struct row_reader *reader, const char *name, const char *query);
/* The server's message, without its severity and the lines of detail. The link keeps it. */
const char *sp_pg_cause(struct pg_link *link);

#endif
