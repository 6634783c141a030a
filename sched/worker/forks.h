/* The forks that are made for one test, on the main thread of a spec's own process. The fork writes
 * to its parent's lane, and the parent reports how it ended. */
#ifndef SCHED_WORKER_FORKS_H
#define SCHED_WORKER_FORKS_H

#include "sched/step/lane.h"

/* Calls `run(context)` in a fork, for the test `node`. */
void sp_fork_leaf(struct lane *lane, uint32_t node, void (*run)(const void *context),
                  const void *context);

/* The body of a death test's step. `code` is the test's struct node_code. */
void sp_fork_death_test(void *self, const void *code);

#endif
