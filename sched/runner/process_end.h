/* What follows the end of a process: the blame, and the end of all that it left running. */
#ifndef SCHED_RUNNER_PROCESS_END_H
#define SCHED_RUNNER_PROCESS_END_H

#include "sched/runner/process.h"

/* Makes the process `gone` if it has ended. `child_ended`: some child of the runner has. */
void sp_process_collect(struct process *process, bool child_ended);

#endif
