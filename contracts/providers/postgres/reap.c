/* spec-par-reap-postgres [--dry-run]: drops dead runs' databases on the server that
 * SPECPAR_REAP_URL names. `spec-par reap` runs it, and so needs no libpq itself. */
#include "contracts/providers/postgres/database.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DONE = 0,
    BAD_USAGE = 2,
    NOT_POSTGRES = 3,
    FAILED = 4
};
enum {
    CONNECT_MS = 20000,
    SWEEP_MS = 600000
};

static void print_drop(const struct pg_link *link, const struct pg_sweep *sweep, const char *name) {
    printf("%s database %s at %s\n", sweep->dry_run ? "would remove" : "removed", name,
           link->address->server);
    fflush(stdout);
}

static int reap(const struct pg_address *address, bool dry_run) {
    struct pg_link link = {.address = address};
    sp_pg_allow(&link, CONNECT_MS);
    bool ok = sp_pg_open(&link, NULL);
    sp_pg_allow(&link, SWEEP_MS);
    ok = ok && sp_pg_sweep(&link, &(struct pg_sweep){.dry_run = dry_run, .report = print_drop});
    if (!ok)
        fprintf(stderr, "cannot reap PostgreSQL at %s: %s\n", address->shown, link.error);
    sp_pg_close(&link);
    return ok ? DONE : FAILED;
}

int main(int argc, char **argv) {
    const char *url = getenv("SPECPAR_REAP_URL");
    bool dry_run = argc == 2 && strcmp(argv[1], "--dry-run") == 0;
    if (!url || argc != 1 + dry_run) {
        fputs("spec-par-reap-postgres is a part of `spec-par reap`; run that instead\n", stderr);
        return BAD_USAGE;
    }
    if (sp_pg_address_is_foreign(url))
        return NOT_POSTGRES;
    struct pg_address address;
    const char *reason = sp_pg_address_parse(&address, url);
    if (reason)
        fprintf(stderr, "cannot use the PostgreSQL address: %s\n", reason);
    int status = reason ? FAILED : reap(&address, dry_run);
    sp_pg_address_free(&address);
    return status;
}
