/* Catches whatever would end a lane's thread or its process: it writes the cause on the board and
 * parks the thread, so that the runner knows whom to blame and the other lanes can finish. */
#ifndef SCHED_WORKER_FAULT_H
#define SCHED_WORKER_FAULT_H

#include "sched/step/lane.h"

/* Once in a process, for its own worker. */
void sp_faults_catch(struct worker *worker);

/* Prepares the calling thread, once `sp_thread` is set: gives it a stack on which to survive an
 * overflow of its own, and watches for its end. */
void sp_faults_watch_thread(void);

/* Before a call that ends the process with no exit handler. Under --no-fork nobody else would see
 * it, so with status 0 this fails the step instead, and does not return. */
void sp_faults_refuse_exit(const char *function, int status);

#endif
