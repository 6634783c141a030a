#ifndef SCHED_PROGRAMS_INIT_H
#define SCHED_PROGRAMS_INIT_H

#include "sched/model/plan.h"

/* Writes spec-par.yaml for the paths, which end with NULL. */
enum exit_status sp_config_write(char *const *paths);

#endif
