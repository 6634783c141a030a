/* Runs the contexts and tests of a unit on an instance. */
#ifndef SCHED_WORKER_TREE_H
#define SCHED_WORKER_TREE_H

#include "sched/worker/instance.h"

/* Runs the contexts above `unit`, then the nodes in [unit, end) that are to run. */
void sp_tree_run(struct lane *lane, const struct instance *instance, uint32_t unit, uint32_t end);

#endif
