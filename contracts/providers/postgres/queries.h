/* The queries that a snapshot is made of. An entry is a row of a key and a value. */
#ifndef CONTRACTS_PROVIDERS_POSTGRES_QUERIES_H
#define CONTRACTS_PROVIDERS_POSTGRES_QUERIES_H

#include "contracts/providers/postgres/link.h"

/* Gives no entries, but a row for each group of them: its name, and the query for its entries, or
 * NULL for a foreign table; and for a table, whether it has a primary key. */
extern const char sp_pg_groups[];
/* The entries of the current database's schema. */
extern const char sp_pg_definitions[];
/* Those that the server's shared catalogues hold about the current database. */
extern const char sp_pg_database_properties[];
/* The rest of the shared catalogues, but for spec-par's databases. It takes a superuser. */
extern const char sp_pg_server_objects[];
/* The server's parameter privileges, from release 15 on. */
extern const char sp_pg_parameter_privileges[];
/* The database `ours` and all that are not spec-par's, if they take connections. For each: its
 * name; and its directory, if it has only one and no transaction can be open in it. */
PGresult *sp_pg_list_databases(struct pg_link *link, const char *ours, uint64_t run);
/* One value, with the properties of all those. */
PGresult *sp_pg_list_properties(struct pg_link *link, const char *ours);

/* Gives a query for one value, which changes with any definition in the database. It starts with
 * "true" while the catalogues lie in the files that initdb gave them. */
extern const char sp_pg_catalogue_query[];

#endif
