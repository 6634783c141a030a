/* The fork server: a copy of an executable's first worker, made after before_project and before any
 * pool thread. It forks every later process of the executable, and ends the run's processes if the
 * runner dies. Its children are orphans, so they fall to the runner, which can wait for them. */
#ifndef SCHED_PROCESS_FORK_SERVER_H
#define SCHED_PROCESS_FORK_SERVER_H

#include <stdbool.h>
#include <stdint.h>

/* Forks the server, and is true in it. `run` is any tag of the run. */
bool sp_fork_server_start(uint64_t run);

/* Takes requests from the runner's `socket`. It returns only in each process that it has made,
 * with that process's own socket. */
int sp_fork_server_serve(int socket, uint64_t run);

#endif
