/* 100 specs of 50 ms, each on its own service, database and Redis. With $BY_HAND, each spec starts
 * and stops its three itself, as well as a careful user would. */
#include "bench/peers/work.h"
#include "docs/examples/service/http.h"

#include <arpa/inet.h>
#include <signal.h>
#include <spawn.h>
#include <specpar/postgres.h>
#include <specpar/specpar.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

SP_RESOURCE(db, &sp_postgres, sp_setting("migrations", MIGRATIONS));
SP_RESOURCE(cache, &sp_redis);
SP_RESOURCE(api, &sp_server, sp_needs(db), sp_needs(cache),
            sp_setting("command", "'" SERVICE "' {port} {cache.port}"),
            sp_setting("env", "DATABASE_URL={db.url}"));

struct own_service {
    const char *database;
    char address[32];
    pid_t redis, service;
};

static void administer(const char *verb, const char *database, const char *rest) {
    char sql[256];
    snprintf(sql, sizeof sql, "%s DATABASE %s %s", verb, database, rest);
    PGconn *conn = PQconnectdbParams((const char *[]){"dbname", "dbname", NULL},
                                     (const char *[]){sp_endpoint(db), "postgres", NULL}, 1);
    PGresult *result = PQexec(conn, sql);
    sp_assert_eq(PQresultStatus(result), PGRES_COMMAND_OK, "%s", PQerrorMessage(conn));
    PQclear(result);
    PQfinish(conn);
}

static pid_t start(const char *command, int port) {
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)port),
                             .sin_addr = {htonl(INADDR_LOOPBACK)}};
    pid_t pid = 0;
    sp_assert_eq(posix_spawnp(&pid, "sh", NULL, NULL,
                              (char *[]){(char[]){"sh"}, (char[]){"-c"}, (char *)command, NULL},
                              environ),
                 0);
    for (bool ready = false; !ready; usleep(ready ? 0 : 2000)) {
        int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        ready = connect(client, (struct sockaddr *)&to, sizeof to) == 0;
        close(client);
    }
    return pid;
}

static void start_own(void *self, const void *data) {
    (void)data;
    static _Atomic int next_port = 21000;
    struct own_service *own = self;
    char text[1024];
    int port = atomic_fetch_add(&next_port, 2);
    own->database = sp_unique_key();
    snprintf(text, sizeof text, "TEMPLATE %s STRATEGY FILE_COPY", sp_endpoint_part(db, "name"));
    administer("CREATE", own->database, text);
    snprintf(text, sizeof text, "exec redis-server --save '' --bind 127.0.0.1 --port %d >/dev/null",
             port + 1);
    own->redis = start(text, port + 1);
    snprintf(text, sizeof text,
             "DATABASE_URL='host=%s user=postgres dbname=%s' exec '" SERVICE "' %d %d 2>/dev/null",
             sp_endpoint_part(db, "host"), own->database, port, port + 1);
    own->service = start(text, port);
    snprintf(own->address, sizeof own->address, "127.0.0.1:%d", port);
}

static void stop_own(void *self, const void *data) {
    (void)data;
    const struct own_service *own = self;
    sp_assert(kill(own->service, SIGTERM) == 0 && waitpid(own->service, NULL, 0) > 0);
    sp_assert(kill(own->redis, SIGKILL) == 0 && waitpid(own->redis, NULL, 0) > 0);
    administer("DROP", own->database, "WITH (FORCE)");
}

static void work(void *self, const void *data) {
    (void)data;
    const struct own_service *own = self;
    const char *address = own->database ? own->address : sp_endpoint(api);
    sp_assert_eq(http(address, "PUT", "/notes/milk").status, 201);
    sp_assert_str_eq(http(address, "GET", "/count").body, "1");
    work_sleep(50);
}

int main(int argc, char **argv) {
    bool by_hand = getenv("BY_HAND");
    for (int i = 0; i < 100; i++) {
        char name[32];
        snprintf(name, sizeof name, "spec%d", i);
        sp_node *spec = sp_add_spec(name, sizeof(struct own_service));
        sp_add_option(spec, by_hand ? sp_uses(db, SP_OWN_DATA) : sp_uses(api, SP_NAMESPACE));
        sp_add_test(spec, "works", work, NULL);
        if (by_hand) {
            sp_add_hook(spec, SP_HOOK_BEFORE_SPEC, start_own);
            sp_add_hook(spec, SP_HOOK_AFTER_SPEC, stop_own);
        }
    }
    return sp_main(argc, argv);
}
