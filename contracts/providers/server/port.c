/* Finds a port that no other run will take. */
#include "contracts/providers/server/site.h"

#include <errno.h>
#include <specpar/body.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    FIRST_PORT = 10000,
    PORT_END = 65536,
    MIN_PORTS = 1000,
    MAX_PORT_TRIES = 2000
};

struct sockaddr_in sp_loopback(uint16_t port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/* Returns the socket, or -1. */
static int bind_new(const void *address, socklen_t size) {
    int bound =
        socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bound >= 0 && bind(bound, address, size) != 0) {
        int error = errno;
        close(bound);
        errno = error;
        return -1;
    }
    return bound;
}

static void close_socket(void *descriptor) {
    close(*(int *)descriptor);
}

/* An abstract socket's name is a lock that all users of this network share, and that dies with its
 * holder. The resource's own port is never let go: its server is down between leases. */
bool sp_port_lock(sp_op *op, uint16_t port) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "spec-par-port-%u", port);
    int *lock = sp_call_alloc(op, sizeof *lock);
    *lock = bind_new(&name, sizeof name);
    if (*lock >= 0 && sp_op_namespace(op))
        sp_defer(close_socket, lock);
    return *lock >= 0;
}

static bool is_free(uint16_t port) {
    struct sockaddr_in address = sp_loopback(port);
    int trial = bind_new(&address, sizeof address);
    return trial >= 0 && close(trial) == 0;
}

/* Below the ports that the kernel gives to outgoing connections, none of those can take ours. */
static unsigned long port_end(void) {
    char range[32] = "";
    FILE *file = fopen("/proc/sys/net/ipv4/ip_local_port_range", "re");
    unsigned long first = file && fgets(range, sizeof range, file) ? strtoul(range, NULL, 10) : 0;
    if (file)
        fclose(file);
    return first >= FIRST_PORT + MIN_PORTS ? first : PORT_END;
}

uint16_t sp_port_find(sp_op *op) {
    unsigned long count = port_end() - FIRST_PORT;
    for (int tries = 0; tries < MAX_PORT_TRIES; tries++) {
        uint32_t chance;
        if (getrandom(&chance, sizeof chance, 0) != sizeof chance)
            break;
        uint16_t port = (uint16_t)(FIRST_PORT + chance % count);
        if (is_free(port) && sp_port_lock(op, port) && is_free(port))
            return port;
    }
    sp_op_fail(op, "found no free port on 127.0.0.1: %s", strerror(errno));
}

int sp_connect(const void *address, socklen_t size, uint32_t patience_ms) {
    int client =
        socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {patience_ms / 1000, (suseconds_t)(patience_ms % 1000) * 1000};
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (client >= 0 && connect(client, address, size) != 0) {
        close(client);
        return -1;
    }
    return client;
}
