/* Where one server of a resource listens and keeps its data: the shared one, or a namespace's. A
 * site is all in its endpoint's parts, so a provider needs no state. Strings last until the call
 * ends. */
#ifndef CONTRACTS_PROVIDERS_SERVER_SITE_H
#define CONTRACTS_PROVIDERS_SERVER_SITE_H

#include "contracts/providers/call.h"

#include <netinet/in.h>

struct server_site {
    sp_op *op;
    const char *directory;
    const char *socket; /* or NULL */
    uint16_t port;      /* or 0 */
};

/* site.c */
/* A new, empty directory for the op's namespace, or for the shared server. */
const char *sp_site_directory(sp_op *op, const char *user);
void sp_site_publish(const struct server_site *site, const char *endpoint);
/* That of sp_op_endpoint(op). */
struct server_site sp_site_of(sp_op *op);
/* Stops its server and removes its directory: a `drop_namespace`. */
void sp_site_remove(sp_op *op);
/* A `stop`: the shared site's data is not what --keep-failed keeps. */
void sp_site_stop(sp_op *op);

/* port.c */
struct sockaddr_in sp_loopback(uint16_t port);
uint16_t sp_port_find(sp_op *op);
/* No other run takes the port until the call ends, and so until a server listens there. */
bool sp_port_lock(sp_op *op, uint16_t port);
/* A socket on which no wait is longer than that; or -1. */
int sp_connect(const void *address, socklen_t size, uint32_t patience_ms);

#endif
