/* Applies the migrations with psql, which reads all that pg_dump writes, and names a failed
 * statement's file and line. */
#include "contracts/providers/migrations.h"
#include "contracts/providers/postgres/resource.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* DISCARD gives each file a fresh session, and fails in a transaction. */
static const char apply[] = "\\set migration '%s'\n"
                            "\\include :migration\n"
                            "SELECT pg_catalog.now() <> pg_catalog.statement_timestamp()"
                            " AS unfinished \\gset\n"
                            "\\if :unfinished\n"
                            "\\warn :migration leaves a transaction open; commit it\n"
                            "\\endif\n"
                            "DISCARD ALL;\n";

void sp_pg_migrate(sp_op *op, const char *const *files) {
    const struct pg_resource *pg = sp_op_state(op);
    if (!*files)
        return;
    const char *path = sp_call_format(op, "%s/migrations.psql", sp_op_directory(op));
    for (const char *const *file = files; *file; file++)
        sp_migration_text(op, *file); /* psql would skip what follows a NUL */
    FILE *script = fopen(path, "we");
    for (; script && *files; files++)
        fprintf(script, apply, (char *)sp_call_adopt(op, sp_pg_escape(*files, "\\'", "\\")));
    if (!script || fclose(script) != 0)
        sp_op_fail(op, "cannot write %s: %s", path, strerror(errno));
    const char *arguments[] = {pg->bindir ? sp_call_format(op, "%s/psql", pg->bindir) : "psql",
                               "--no-psqlrc",
                               "--no-password",
                               "--quiet",
                               "--output=/dev/null",
                               "--set=ON_ERROR_STOP=1",
                               "--dbname",
                               sp_op_endpoint(op),
                               "--file",
                               path,
                               NULL};
    sp_op_run(op, &(sp_command){.arguments = arguments,
                                .environment = (const char *[]){"PGCLIENTENCODING=UTF8", NULL}});
}
