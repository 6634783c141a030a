/* Removes what dead runs left. A provider's things on a server that is not ours take its client
 * library, so those are left to its reaper, a program that stands beside spec-par. */
#ifndef SCHED_SESSION_REAPING_H
#define SCHED_SESSION_REAPING_H

#include "sched/model/event.h"

/* Prints what it removes, and its errors. */
enum exit_status sp_reap(bool dry_run);

#endif
