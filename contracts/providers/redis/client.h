/* As much of Redis's protocol as the provider needs, which spares every spec executable a library.
 */
#ifndef CONTRACTS_PROVIDERS_REDIS_CLIENT_H
#define CONTRACTS_PROVIDERS_REDIS_CLIENT_H

#include "contracts/providers/server/site.h"

#include <stdio.h>

struct redis_client {
    sp_op *op;
    FILE *replies;
    char *text; /* of the value that was read last, with a NUL after it */
    size_t size, capacity;
};

/* NULL if the server takes no connection. It is closed when the call ends. */
struct redis_client *sp_redis_connect(const struct server_site *site);
/* Sends the words, which spaces separate, and then `key` unless that is NULL. */
void sp_redis_send(struct redis_client *client, const char *words, const char *key, size_t size);
/* Reads one value, and returns its type: + - : $ or *, whose text is the number of values that
 * follow in it. 0 if the connection is lost. */
char sp_redis_read(struct redis_client *client);
/* Sends and reads; fails the call unless the type is that one. */
const char *sp_redis_ask(struct redis_client *client, const char *words, char type);

/* snapshot.c. The resource's state is theirs. */
void sp_redis_snapshot(sp_op *op);
/* After a reset; with `all`, at the stop. */
void sp_redis_forget_expiries(sp_op *op, bool all);

#endif
