/* What follows the end of a process: the blame, and the end of all that it left running. */
#ifndef SCHED_RUNNER_AFTERMATH_H
#define SCHED_RUNNER_AFTERMATH_H

#include "sched/runner/process.h"

/* Makes the process `gone` if it has ended. `child_ended`: some child of the runner has. */
void sp_process_collect(struct process *process, bool child_ended);

/* Waits for the ended processes of this run that fell to the runner when their parents ended. */
void sp_collect_orphans(const struct runner *runner);

/* Kills and waits for every descendant that the run has left, with no report. */
void sp_end_descendants(struct runner *runner);
/* The same for the orphans with that tag, each with a note that names the executable. */
void sp_end_leftovers(struct runner *runner, uint32_t executable, uint64_t tag);

#endif
