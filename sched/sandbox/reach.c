/* Finds the paths and addresses in a lease's endpoint, and makes them work inside the sandbox. */
#include "sched/base/file.h"
#include "sched/base/memory.h"
#include "sched/model/endpoint.h"
#include "sched/reap/record.h"
#include "sched/sandbox/holder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <netdb.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#define DIGITS "0123456789"

/* A resource's own directories go through whole: a reset or a restart replaces what is in them. */
static void share_recorded(struct holder *holder, const char *text) {
    for (; (text = strstr(text, RECORD_PREFIX)); text++) {
        char *name = sp_format("%.*s", RECORD_NAME_LENGTH, text);
        for (int i = 0; sp_record_is_name(name) && i < 4; i++) {
            char *path = sp_format(
                "%s/%s%s", i / 2 && holder->host->temporary ? holder->host->temporary : "/tmp",
                name, i % 2 ? "-s" : "");
            sp_mounts_share(holder, path);
            free(path);
        }
        free(name);
    }
}

/* A file may have companions, as a database has its journal. */
static void share_path(struct holder *holder, const char *text, size_t size) {
    char *given = sp_format("%.*s", (int)size, text), *real = realpath(given, NULL);
    char *path = real ? real : sp_path_join("/", given), *outside = sp_host_path(holder, path),
         *parent = sp_copy(path);
    struct stat status;
    if (stat(outside, &status) == 0 && !sp_is_private_root(holder, path))
        sp_mounts_share(holder, S_ISREG(status.st_mode) &&
                                        !sp_is_private_root(holder, dirname(parent)) &&
                                        !sp_path_below(holder->host->working_directory, parent)
                                    ? parent
                                    : path);
    free(parent);
    free(outside);
    free(path);
    free(given);
}

static void share_paths(struct holder *holder, const char *text) {
    share_recorded(holder, text);
    if (*text == '/')
        share_path(holder, text, strlen(text));
    for (const char *at = text; (at = strchr(at, '/')); at++)
        if (at > text && strchr("=: '\"", at[-1]))
            share_path(holder, at, strcspn(at, " '\"?;,&"));
}

/* A process in a user namespace may not open another's descriptors, so it gets a copy there. */
static void show_descriptor(const char *endpoint, int file) {
    const char *start = strstr(endpoint, "/proc/");
    struct buffer text = {0};
    char *path = sp_format(
        "%.*s", (int)(strlen("/proc/") + strspn(start + strlen("/proc/"), DIGITS "/fd")), start);
    char *process = sp_format("%.*s", (int)(strstr(path, "/fd/") - path), path);
    if (access(path, R_OK) != 0) {
        int copy = mount("tmpfs", process, "tmpfs", 0, NULL) == 0 && sp_make_parents(path)
                       ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)
                       : -1;
        sp_sandbox_require(copy >= 0 && sp_read_all(file, &text) &&
                               sp_write_all(copy, text.data, text.size),
                           "show %s", path);
        close(copy);
    }
    sp_buffer_free(&text);
    free(process);
    free(path);
}

/* The last address that it has found goes in `server`; an IPv4 one is preferred. */
static void forward_name(struct holder *holder, const char *name, const char *port,
                         union socket_address *server) {
    struct addrinfo *all = NULL;
    if (getaddrinfo(name, port,
                    &(struct addrinfo){.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM},
                    &all) != 0)
        return;
    for (const struct addrinfo *each = all; each; each = each->ai_next) {
        union socket_address address = {0};
        memcpy(&address, each->ai_addr, each->ai_addrlen);
        if (server->any.sa_family != AF_INET)
            *server = address;
        if (!holder->has_network)
            continue;
        sp_network_add_address(holder, &address);
        sp_network_add_name(holder, name, &address);
        sp_sandbox_require(sp_forward(holder, address, address) || each->ai_family == AF_INET6,
                           "forward %s:%s", name, port);
    }
    freeaddrinfo(all);
}

/* HOST:PORT, where that is in a URL, is loopback, or starts the text and has a dot. */
static void forward_addresses(struct holder *holder, const char *text,
                              union socket_address *server) {
    regex_t pattern;
    regcomp(&pattern, "(://|@)?(\\[([0-9a-fA-F:]+)]|([A-Za-z0-9._-]+))(:| +port=)([0-9]{1,5})\\b",
            REG_EXTENDED);
    regmatch_t all[7];
    for (const char *at = text; regexec(&pattern, at, COUNT_OF(all), all, 0) == 0;
         at += all[0].rm_eo) {
        regmatch_t host = all[all[3].rm_so < 0 ? 4 : 3];
        char *name = sp_format("%.*s", (int)(host.rm_eo - host.rm_so), at + host.rm_so);
        char *port = sp_format("%.*s", (int)(all[6].rm_eo - all[6].rm_so), at + all[6].rm_so);
        bool is_in_path =
            at + all[0].rm_so > text && at[all[0].rm_so - 1] == '/' && all[1].rm_so < 0;
        if (at[all[0].rm_eo] != '@' && !is_in_path &&
            (all[1].rm_so >= 0 || strpbrk(name, ".:") || !strcmp(name, "localhost")))
            forward_name(holder, name, port, server);
        free(name);
        free(port);
    }
    regfree(&pattern);
}

static void set_socket(union socket_address *server, const char *path) {
    server->local.sun_family = AF_UNIX;
    snprintf(server->local.sun_path, sizeof server->local.sun_path, "%s", path);
}

/* Returns where the resource listens, or zero. */
static union socket_address reach_server(struct holder *holder, const char *endpoint) {
    const char *host = sp_endpoint_find(endpoint, "host"),
               *port = sp_endpoint_find(endpoint, "port");
    const char *socket = sp_endpoint_find(endpoint, "socket");
    union socket_address server = {0};
    struct stat status;
    if (socket || (*endpoint == '/' && stat(endpoint, &status) == 0 && S_ISSOCK(status.st_mode)))
        set_socket(&server, socket ? socket : endpoint);
    if (host && port && *host == '/') { /* as libpq has it */
        char *path = sp_format("%s/.s.PGSQL.%s", host, port);
        set_socket(&server, path);
        share_path(holder, path, strlen(path));
        free(path);
    } else if (port || (*endpoint && !endpoint[strspn(endpoint, DIGITS)])) {
        forward_name(holder, host ? host : "localhost", port ? port : endpoint, &server);
    } else {
        forward_addresses(holder, endpoint, &server);
    }
    return server;
}

/* Returns why it cannot, or NULL. */
static const char *place_at_port(struct holder *holder, const char *at,
                                 union socket_address server) {
    uint16_t port = htons((uint16_t)strtoul(at, NULL, 10));
    if (!server.any.sa_family)
        return "its endpoint names no port or socket";
    if (!sp_forward(
            holder,
            (union socket_address){.v4 = {AF_INET, port, .sin_addr = {htonl(INADDR_LOOPBACK)}}},
            server))
        return strerror(errno);
    sp_forward(holder,
               (union socket_address){.v6 = {AF_INET6, port, .sin6_addr = IN6ADDR_LOOPBACK_INIT}},
               server);
    return NULL;
}

static const char *place_at_path(struct holder *holder, const struct placement *placement,
                                 const char *endpoint, union socket_address server) {
    if (*endpoint != '/' && server.any.sa_family != AF_UNIX)
        return "its endpoint is no path or socket";
    char *target =
        sp_format("%s%s", *endpoint == '/' ? endpoint : server.local.sun_path, placement->below);
    /* libpq is given the socket's directory. */
    if (strstr(target, "/.s.PGSQL.") && !strstr(placement->at, "/.s.PGSQL."))
        dirname(target);
    const char *why = sp_mounts_place(holder, placement->at, target) ? NULL : strerror(errno);
    free(target);
    return why;
}

bool sp_reach(struct holder *holder, struct sandbox_request request, const char *endpoint,
              int file) {
    const struct plan *plan = holder->host->plan;
    const struct spec *spec = plan->specs[request.spec].spec;
    share_paths(holder, endpoint);
    for (const char *part = NULL; *(part = sp_endpoint_next(endpoint, part));)
        if (*part != '.')
            share_paths(holder, sp_endpoint_find(endpoint, part));
    if (file >= 0)
        show_descriptor(endpoint, file);
    union socket_address server = reach_server(holder, endpoint);
    for (const struct placement *each = spec->placements;
         each < spec->placements + spec->placement_count; each++) {
        if (each->resource != spec->claims[request.claim].resource)
            continue;
        const char *why = *each->at == '/' ? place_at_path(holder, each, endpoint, server)
                                           : place_at_port(holder, each->at, server);
        if (why) {
            sp_reply_text(SANDBOX_FAILED, "cannot put '%s' at %s for %s: %s",
                          sp_plan_catalogue(plan, request.spec)->resources[each->resource].name,
                          each->at, plan->specs[request.spec].name, why);
            return false;
        }
    }
    return true;
}
