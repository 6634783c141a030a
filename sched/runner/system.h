/* The ways to start a process. Each leaves one that could not be started doomed, with the reason
 * as its fate, for the loop to find. */
#ifndef SCHED_RUNNER_SYSTEM_H
#define SCHED_RUNNER_SYSTEM_H

#include "sched/runner/process.h"

/* Runs its executable afresh. */
void sp_spawn_exec(struct process *process);
/* Forks the runner, which is its own executable and has no other thread. */
void sp_spawn_fork(struct process *process);
/* Asks the spare. False, with nothing changed, if the spare is gone. */
bool sp_spawn_from_spare(struct process *process, int spare_socket);
/* Asks again, if the spare had too many requests waiting. */
void sp_spawn_retry(struct process *process);
/* Under --no-fork: the main thread for the pool, a new thread for a keeper. */
void sp_spawn_embedded(struct process *process);

#endif
