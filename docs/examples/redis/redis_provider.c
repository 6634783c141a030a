/* sp_server, with a reset and namespaces: database 0 is shared, and each other is a namespace. */
#include "redis.h"

#include <stdlib.h>
#include <string.h>

enum {
    DATABASES = 256 /* as many as the command asks for */
};

static void start(sp_op *op) {
    bool *taken = calloc(DATABASES, sizeof *taken);
    sp_op_set_state(op, taken);
    sp_assert_not_null(taken);
    sp_server_start(op);
}

static void stop(sp_op *op) {
    free(sp_op_state(op));
}

static void reset(sp_op *op) {
    redis(sp_op_endpoint(op), "FLUSHDB");
}

static void open_namespace(sp_op *op) {
    bool *taken = sp_op_state(op);
    int database = 1;
    while (database < DATABASES && taken[database])
        database++;
    if (database == DATABASES)
        sp_fail("all %d databases are in use", DATABASES);
    taken[database] = true;
    const char *shared = sp_op_endpoint(op);
    sp_op_publish(op, "%.*s/%d", (int)(strrchr(shared, '/') - shared), shared, database);
}

static void drop_namespace(sp_op *op) {
    bool *taken = sp_op_state(op);
    redis(sp_op_endpoint(op), "FLUSHDB");
    taken[redis_database(sp_op_endpoint(op))] = false;
}

const sp_provider redis_provider = {
    .name = "redis",
    .start = start,
    .stop = stop,
    .probe = sp_op_check_servers,
    .reset = reset,
    .open_namespace = open_namespace,
    .drop_namespace = drop_namespace,
    .reset_spares_namespaces = true,
};
