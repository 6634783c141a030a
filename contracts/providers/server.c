/* The callbacks of sp_server. */
#include "contracts/providers/call.h"
#include "contracts/providers/words.h"

#include <arpa/inet.h>
#include <errno.h>
#include <specpar/body.h>
#include <specpar/server.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    FIRST_PORT = 10000,
    PORT_END = 65536,
    MIN_PORTS = 1000,
    MAX_PORT_TRIES = 2000
};

struct server_site {
    sp_op *op;
    const char *directory;
    const char *socket; /* NULL if the command does not use it */
    uint16_t port;      /* 0 likewise */
    const char *ready;  /* text still to appear in the log, or NULL */
};

static struct sockaddr_in loopback(uint16_t port) {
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

/* Until the call ends, and so until the server listens, no other run takes this port: an abstract
 * socket's name is a lock that all users of this network share, and that dies with its holder. */
static bool claim_port(sp_op *op, uint16_t port) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "spec-par-port-%u", port);
    int *lock = sp_call_alloc(op, sizeof *lock);
    *lock = bind_new(&name, sizeof name);
    if (*lock < 0)
        return false;
    struct sockaddr_in address = loopback(port);
    int trial = bind_new(&address, sizeof address);
    if (trial < 0) {
        close(*lock);
        return false;
    }
    close(trial);
    sp_defer(close_socket, lock);
    return true;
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

static uint16_t free_port(sp_op *op) {
    unsigned long count = port_end() - FIRST_PORT;
    for (int tries = 0; tries < MAX_PORT_TRIES; tries++) {
        uint32_t chance;
        if (getrandom(&chance, sizeof chance, 0) != sizeof chance)
            break;
        uint16_t port = (uint16_t)(FIRST_PORT + chance % count);
        if (claim_port(op, port))
            return port;
    }
    sp_op_fail(op, "found no free port on 127.0.0.1: %s", strerror(errno));
}

static const char *value_of(void *context, const char *name, const char *part) {
    const struct server_site *site = context;
    const char *port = site->port ? sp_call_format(site->op, "%u", site->port) : NULL;
    if (part || !sp_word_is_listed("port socket dir", name))
        return NULL;
    const char *value = *name == 'p' ? port : *name == 's' ? site->socket : site->directory;
    if (!value)
        sp_op_fail(site->op, "the setting \"endpoint\" uses {%s}, but \"command\" does not", name);
    return value;
}

static const char *expand(struct server_site *site, const char *text) {
    return sp_call_adopt(site->op, sp_placeholders_fill(text, true, value_of, site));
}

static const char *const *split_command(struct server_site *site, const char *text) {
    const char *unclosed = NULL, **words = sp_words_split(text, &unclosed);
    if (!words)
        sp_op_fail(site->op, "the setting \"command\" has no closing %c after: %s",
                   *strpbrk(unclosed, "'\""), unclosed);
    for (const char **word = sp_call_adopt(site->op, words); *word; word++)
        *word = expand(site, *word);
    return words;
}

static void publish(struct server_site *site, const char *endpoint) {
    sp_op *op = site->op;
    sp_op_publish(op, "%s", endpoint);
    sp_op_publish_part(op, "dir", "%s", site->directory);
    if (site->socket)
        sp_op_publish_part(op, "socket", "%s", site->socket);
    if (site->port) {
        sp_op_publish_part(op, "host", "127.0.0.1");
        sp_op_publish_part(op, "port", "%u", site->port);
        sp_op_publish_part(op, "url", "http://127.0.0.1:%u", site->port);
    }
    if (strstr(endpoint, "://"))
        sp_op_publish_part(op, "url", "%s", endpoint);
}

static bool accepts(const void *address, socklen_t size) {
    int client =
        socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (client < 0)
        return false;
    struct timeval patience = {.tv_usec = 100000}; /* a full backlog would block us */
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    bool connected = connect(client, address, size) == 0;
    close(client);
    return connected;
}

static bool log_has(const char *path, const char *text) {
    FILE *log = fopen(path, "re");
    if (!log)
        return false;
    char *part = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getdelim(&part, &capacity, '\0', log) > 0)
        found = strstr(part, text);
    free(part);
    fclose(log);
    return found;
}

static bool is_ready(sp_op *op, void *context) {
    struct server_site *site = context;
    if (site->ready && !log_has(sp_op_server_log(op), site->ready))
        return false;
    site->ready = NULL;
    struct sockaddr_in port = loopback(site->port);
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    snprintf(path.sun_path, sizeof path.sun_path, "%s", site->socket ? site->socket : "");
    return (!site->port || accepts(&port, sizeof port)) &&
           (!site->socket || accepts(&path, sizeof path));
}

void sp_server_start(sp_op *op) {
    const char *text = sp_op_setting(op, "command"), *endpoint = sp_op_setting(op, "endpoint");
    if (!text)
        sp_op_fail(op, "the resource needs sp_setting(\"command\", \"PROGRAM ... {port}\")");
    if (!strstr(text, "{port}") && !strstr(text, "{socket}"))
        sp_op_fail(op, "the command must use {port} or {socket}, to listen there: %s", text);
    const char *user = geteuid() == 0 ? sp_op_setting(op, "user") : NULL;
    struct server_site site = {.op = op,
                               .directory = sp_op_server_directory(op, user),
                               .ready = sp_op_setting(op, "ready")};
    if (site.ready && !*site.ready)
        site.ready = NULL;
    if (strstr(text, "{socket}"))
        site.socket = sp_call_format(op, "%s/socket", site.directory);
    if (strstr(text, "{port}"))
        site.port = free_port(op);
    if (!endpoint)
        endpoint = site.port ? "127.0.0.1:{port}" : "{socket}";
    publish(&site, expand(&site, endpoint));
    sp_command command = {.arguments = split_command(&site, text), .user = user};
    sp_op_start_server(op, &command, is_ready, &site);
}

const sp_provider sp_server = {
    .name = "server",
    .start = sp_server_start,
    .probe = sp_op_check_servers,
    .settings = "command endpoint ready user",
    .parts = "url host port socket dir",
};
