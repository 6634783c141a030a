/* Moves the hosts, supplies and jobs of a run on, as far as what has happened allows. */
#ifndef SCHED_RUNNER_RUN_H
#define SCHED_RUNNER_RUN_H

#include "sched/runner/state.h"

/* Waits for nothing. True if anything changed, and more may then follow from it. */
bool sp_run_advance(struct runner *runner);

/* Waits for news, until `deadline` at the latest unless that is 0, and acts on it. */
void sp_run_turn(struct runner *runner, uint64_t deadline);

#endif
