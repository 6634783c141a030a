/* The queries that a snapshot is made of. An entry is a row of a key and a value. */
#ifndef CONTRACTS_PROVIDERS_POSTGRES_QUERIES_H
#define CONTRACTS_PROVIDERS_POSTGRES_QUERIES_H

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
/* Gives the names of the databases that are not spec-par's and that take connections; and the
 * directory of each, if it has only one and no transaction can be open in it. */
extern const char sp_pg_other_databases[];

/* Gives a query for one value, which changes with any definition in the database. */
extern const char sp_pg_catalogue_query[];

#endif
