/* The runner's children that are none of its processes: the orphans that fall to it, as a
 * subreaper. It never waits for a child that it had before it was opened, nor signals one. */
#ifndef SCHED_RUNNER_ORPHANS_H
#define SCHED_RUNNER_ORPHANS_H

#include "sched/runner/process.h"

/* Call it once the runner is a subreaper, before it starts anything. */
void sp_orphans_open(struct runner *runner);
/* Kills and waits for every descendant that the run has left, with no report. */
void sp_orphans_close(struct runner *runner);

/* Waits for the orphans that have ended. */
void sp_orphans_reap(struct runner *runner);

/* Kills the orphans with that tag; with 0, those that have lost theirs, as through `su`. Each gets
 * a note, unless `executable` is NONE for a tag. `process`, which may be NULL, started them. It
 * does not wait: call it until it returns true, when they and their own children are gone. */
bool sp_orphans_end(struct runner *runner, uint64_t tag, uint32_t executable,
                    const struct process *process);

#endif
