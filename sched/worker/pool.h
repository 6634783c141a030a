/* The pthread pool. The runner picks the lane for each task; a lane's thread starts with its first.
 * The worker's main thread, which is lane 0, calls all of these. */
#ifndef SCHED_WORKER_POOL_H
#define SCHED_WORKER_POOL_H

#include "sched/protocol/inbox.h"
#include "sched/step/lane.h"

/* Makes the calling thread the lane's. */
void sp_pool_enter(struct lane *lane);

/* Runs a COMMAND_WORK or a COMMAND_PROVIDE: on lane 0 before it returns, on any other meanwhile. */
void sp_pool_assign(struct worker *worker, struct inbox *inbox);

/* Tells the runner that the lane's task has ended. */
void sp_pool_report_done(struct lane *lane);

/* With the runner gone: cancels the running tasks and waits a while. False if one is stuck. */
bool sp_pool_cancel(struct worker *worker);

/* Ends the threads, which must be idle. */
void sp_pool_join(struct worker *worker);

/* At the start and the end of a task. The runner's order is invisible to TSan, and so is an atomic
 * in a library that was built without it. */
void sp_pool_order_tasks(struct worker *worker);

#endif
