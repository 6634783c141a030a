/* Where a PostgreSQL server is, with its secrets kept apart from what may be shown. */
#ifndef CONTRACTS_PROVIDERS_POSTGRES_ADDRESS_H
#define CONTRACTS_PROVIDERS_POSTGRES_ADDRESS_H

#include <stdbool.h>
#include <sys/types.h>

/* It owns its strings. The first three are in libpq's key=value form, so they can be joined. */
struct pg_address {
    char *server;   /* all but the secrets and the database */
    char *shown;    /* `server` and the database that the user named */
    char *secrets;  /* all but the password, such as an SSL key's passphrase */
    char *password; /* as it is; NULL if there is none */
    pid_t process;  /* of a private server, which is our child; else 0 */
};

/* Whether `text` is a URI of another kind of server, or no connection string at all. */
bool sp_pg_address_is_foreign(const char *text);

/* Reads a URI or a key=value string. Returns NULL, or a constant reason that quotes none of
 * `text`. Free the address in either case. */
const char *sp_pg_address_parse(struct pg_address *address, const char *text);
/* The address of a private server with its socket in `directory`. libpq takes an option that is
 * left out from a PG variable or a service, meant for some other server, so this overrides those.
 */
void sp_pg_address_private(struct pg_address *address, const char *directory);
void sp_pg_address_free(struct pg_address *address);

/* As asprintf; running out of memory ends the process. The caller frees the result. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *sp_pg_format(const char *format, ...);
/* A copy with `prefix` before each of `special`'s characters. The caller frees it. */
char *sp_pg_escape(const char *text, const char *special, const char *prefix);

#endif
