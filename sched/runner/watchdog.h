/* Keeps watch over a living process: its faults, its deadlines, and an interruption. */
#ifndef SCHED_RUNNER_WATCHDOG_H
#define SCHED_RUNNER_WATCHDOG_H

#include "sched/runner/process.h"

/* Blames the steps whose threads have faulted. With `dead`, it waits for no trace. */
void sp_watchdog_take_faults(struct process *process, bool dead);

/* Does whatever is due for its steps. */
void sp_watchdog_check(struct process *process);

/* Passes a stop on to it, and kills it if it is broken and nobody needs it any more. */
void sp_watchdog_stop_or_kill(struct process *process);

#endif
