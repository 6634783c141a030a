#ifndef REDIS_H
#define REDIS_H

#include <specpar/specpar.h>

/* A Redis server. An endpoint is redis://127.0.0.1:PORT/DATABASE. */
extern const sp_provider redis_provider;

/* Sends a command whose answer is a number or OK (which gives 0), on a connection of its own. Any
 * other answer fails the caller. */
__attribute__((format(printf, 2, 3))) long redis(const char *endpoint, const char *format, ...);

/* The number of the endpoint's database. */
int redis_database(const char *endpoint);

#endif
