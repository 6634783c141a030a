/* The spare: a fork of the first worker, made after before_project and before any pool thread. It
 * is the clean parent of every later process of the executable, and ends them if the runner dies.
 */
#ifndef SCHED_PROCESS_FORK_SERVER_H
#define SCHED_PROCESS_FORK_SERVER_H

#include "sched/worker/lane.h"

/* Forks the spare, and publishes the reason if it is no fit parent. `run` is any tag of the run. It
 * returns -1 in the caller, and again in each process that the spare makes, with its socket. */
int sp_spare_start(struct lane *lane, uint64_t run);

#endif
