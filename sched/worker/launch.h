/* Starts a provider's command in a session of its own. */
#ifndef SCHED_WORKER_LAUNCH_H
#define SCHED_WORKER_LAUNCH_H

#include "sched/worker/estate.h"

/* Fills in `group`, and records it before the program runs. Its output goes to the new file `log`.
 * Returns NULL; or, with errno set and no process left, what could not be done. */
const char *sp_launch(const sp_command *command, struct account account, const char *log,
                      const struct record *record, struct process_group *group);

#endif
