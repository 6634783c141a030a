/* A Redis or Valkey server as a resource. */
#ifndef SPECPAR_REDIS_H
#define SPECPAR_REDIS_H

#include <specpar/provider.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Starts a private server, of version 7 or later. The endpoint is redis://127.0.0.1:PORT, with the
 * parts url, host, port and dir. A namespace is another server, and a reset is a restart; both
 * begin with the keys that sp_setup left. Settings:
 *
 *   "program"  by default redis-server, or else valkey-server, from PATH
 *   "args"     further options for it, such as "--maxmemory 10mb" */
extern const sp_provider sp_redis;

#ifdef __cplusplus
}
#endif
#endif
