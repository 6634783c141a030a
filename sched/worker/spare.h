/* The spare: a fork of the first worker, made after before_project and before any pool thread. It
 * is the clean parent of every later process of the executable, and ends them if the runner dies.
 */
#ifndef SCHED_WORKER_SPARE_H
#define SCHED_WORKER_SPARE_H

#include "sched/worker/lane.h"

/* Forks the spare, or publishes why it cannot. It returns -1 in the caller, and again in each
 * process that the spare makes, with that process's socket. */
int sp_spare_start(struct lane *lane);

#endif
