/* The side of a spec executable that runs user code, at a runner's command. */
#ifndef SCHED_WORKER_WORKER_H
#define SCHED_WORKER_WORKER_H

#include <stdbool.h>

/* The socket of the runner that started this executable, or -1 if a user did. Call it once. */
int sp_worker_socket(void);

/* Serves the runner, as a worker or a keeper, until it is dismissed or the runner is gone.
 * `embedded`: the runner is in this process, and `socket` is then closed. Otherwise the caller
 * must end the process, through exit(). */
void sp_worker_serve(int socket, bool embedded);

#endif
