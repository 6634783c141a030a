/* What follows the end of a process: the blame, and the end of all that it left running. */
#ifndef SCHED_RUNNER_PROCESS_END_H
#define SCHED_RUNNER_PROCESS_END_H

#include "sched/runner/process.h"

/* If the process has ended, takes it as far towards PROCESS_GONE as it can without waiting. */
void sp_process_collect(struct process *process);

#endif
