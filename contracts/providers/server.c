/* The callbacks of sp_server. */
#include "contracts/providers/call.h"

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

#define SPACE " \t\r\n"

enum {
    FIRST_PORT = 10000,
    PORT_END = 65536,
    MIN_PORTS = 1000,
    MAX_PORT_TRIES = 2000
};

struct server_site {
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

static const char *replace(sp_op *op, const char *text, const char *placeholder,
                           const char *value) {
    const char *found = strstr(text, placeholder);
    if (!found)
        return text;
    if (!value)
        sp_op_fail(op, "the setting \"endpoint\" uses %s, but \"command\" does not", placeholder);
    return sp_call_format(op, "%.*s%s%s", (int)(found - text), text, value,
                          replace(op, found + strlen(placeholder), placeholder, value));
}

static const char *expand(sp_op *op, const struct server_site *site, const char *text) {
    text = replace(op, text, "{port}", site->port ? sp_call_format(op, "%u", site->port) : NULL);
    text = replace(op, text, "{socket}", site->socket);
    return replace(op, text, "{dir}", site->directory);
}

/* Takes the word at `*text`, without its quotes, and moves past it. */
static const char *take_word(sp_op *op, const char **text) {
    const char *next = *text;
    char *word = sp_call_alloc(op, strlen(next) + 1), *end = word;
    char quote = '\0';
    for (; *next && (quote || !strchr(SPACE, *next)); next++) {
        if (*next == quote)
            quote = '\0';
        else if (!quote && strchr("'\"", *next))
            quote = *next;
        else
            *end++ = *next;
    }
    if (quote)
        sp_op_fail(op, "the setting \"command\" has no closing %c after: %s", quote, *text);
    *text = next;
    return word;
}

static const char *const *split_command(sp_op *op, const struct server_site *site,
                                        const char *text) {
    const char **words = sp_call_alloc(op, (strlen(text) + 1) * sizeof *words), **end = words;
    while (*(text += strspn(text, SPACE)))
        *end++ = expand(op, site, take_word(op, &text));
    return words;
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
    struct server_site site = {.directory = sp_op_server_directory(op, user),
                               .ready = sp_op_setting(op, "ready")};
    if (site.ready && !*site.ready)
        site.ready = NULL;
    if (strstr(text, "{socket}"))
        site.socket = sp_call_format(op, "%s/socket", site.directory);
    if (strstr(text, "{port}"))
        site.port = free_port(op);
    if (!endpoint)
        endpoint = site.port ? "127.0.0.1:{port}" : "{socket}";
    sp_op_publish(op, "%s", expand(op, &site, endpoint));
    sp_command command = {.arguments = split_command(op, &site, text), .user = user};
    sp_op_start_server(op, &command, is_ready, &site);
}

const sp_provider sp_server = {
    .name = "server",
    .start = sp_server_start,
    .probe = sp_op_check_servers,
    .settings = "command endpoint ready user",
};
