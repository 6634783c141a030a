/* Finds the specs that make a test fail. */
#ifndef SCHED_BISECT_BISECT_H
#define SCHED_BISECT_BISECT_H

#include "sched/session/options.h"

/* Prints its progress and its verdict. STATUS_PASSED if it names culprits. */
enum exit_status sp_bisect(const struct options *options);

#endif
