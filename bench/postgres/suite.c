/* $SPECS specs that each write to ten tables and wait 90 ms, isolated by $METHOD. It writes the
 * tests' summed time, in seconds, to the file `busy`. */
#include <specpar/postgres.h>
#include <specpar/specpar.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    TABLES = 10
};

struct method {
    const char *name;
    int contract;
    const char *clone; /* for the peer, which clones for itself: how */
};

static const struct method methods[] = {
    {"namespace", SP_NAMESPACE, NULL},
    {"reset", SP_RESET | SP_EXCLUSIVE, NULL},
    {"own-data", SP_OWN_DATA, NULL},
    {"on-demand", SP_OWN_DATA, ""},
    {"on-demand-files", SP_OWN_DATA, " STRATEGY FILE_COPY"},
};
static const struct method *method;

struct clone {
    const char *name;
};

static PGconn *connect_to(const char *endpoint, const char *database) {
    PGconn *conn = PQconnectdbParams((const char *[]){"dbname", "dbname", NULL},
                                     (const char *[]){endpoint, database, NULL}, 1);
    sp_assert_eq(PQstatus(conn), CONNECTION_OK, "%s", PQerrorMessage(conn));
    return conn;
}

__attribute__((format(printf, 2, 3))) static void run(PGconn *conn, const char *format, ...) {
    char sql[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    PGresult *result = PQexec(conn, sql);
    sp_assert_eq(PQresultStatus(result), PGRES_COMMAND_OK, "%s", PQerrorMessage(conn));
    PQclear(result);
}

static void migrate(const char *endpoint) {
    PGconn *conn = connect_to(endpoint, NULL);
    if (method->clone) {
        run(conn, "CREATE DATABASE migrated TEMPLATE template0%s", method->clone);
        PQfinish(conn);
        conn = connect_to(endpoint, "migrated");
    }
    for (int i = 0; i < TABLES; i++)
        run(conn,
            "CREATE TABLE t%d (id serial PRIMARY KEY, key text UNIQUE, amount int);"
            "INSERT INTO t%d (key, amount) SELECT 'seed' || n, n FROM generate_series(1, 10) n",
            i, i);
    PQfinish(conn);
}

SP_RESOURCE(db, &sp_postgres, sp_setup(migrate));

static void clone_template(void *self, const void *data) {
    (void)data;
    struct clone *clone = self;
    clone->name = sp_unique_key();
    PGconn *conn = connect_to(sp_endpoint(db), "postgres");
    run(conn, "CREATE DATABASE %s TEMPLATE migrated%s", clone->name, method->clone);
    PQfinish(conn);
}

static void drop_clone(void *self, const void *data) {
    (void)data;
    PGconn *conn = connect_to(sp_endpoint(db), "postgres");
    run(conn, "DROP DATABASE %s", ((struct clone *)self)->name);
    PQfinish(conn);
}

static void work(void *self, const void *data) {
    (void)data;
    PGconn *conn = connect_to(sp_endpoint(db), ((struct clone *)self)->name);
    for (int i = 0; i < TABLES; i++)
        run(conn, "INSERT INTO t%d (key, amount) VALUES ('%s', 1)", i, sp_unique_key());
    nanosleep(&(struct timespec){.tv_nsec = 90000000}, NULL);
    PQfinish(conn);
}

static void write_busy_time(void *context, const sp_results *results) {
    (void)context;
    uint64_t ns = 0;
    for (size_t i = 0; i < sp_results_count(results); i++)
        ns += sp_results_at(results, i)->duration_ns;
    FILE *file = fopen("busy", "we");
    sp_assert(file && fprintf(file, "%.3f\n", (double)ns / 1e9) > 0 && fclose(file) == 0);
}

static const sp_extension timer = {.name = "timer", .after_project = write_busy_time};
SP_PROJECT(sp_register(&timer));

int main(int argc, char **argv) {
    const char *wanted = getenv("METHOD"), *count = getenv("SPECS");
    for (size_t i = 0; wanted && i < sizeof methods / sizeof *methods; i++)
        if (strcmp(methods[i].name, wanted) == 0)
            method = &methods[i];
    if (!method || !count) {
        fputs("set METHOD and SPECS, as run.sh does\n", stderr);
        return 2;
    }
    for (long i = 0; i < strtol(count, NULL, 10); i++) {
        char name[32];
        snprintf(name, sizeof name, "spec%ld", i);
        sp_node *spec = sp_add_spec(name, sizeof(struct clone));
        sp_add_option(spec, sp_uses(db, method->contract));
        sp_add_test(spec, "works", work, NULL);
        if (method->clone) {
            sp_add_hook(spec, SP_HOOK_BEFORE_SPEC, clone_template);
            sp_add_hook(spec, SP_HOOK_AFTER_SPEC, drop_clone);
        }
    }
    return sp_main(argc, argv);
}
