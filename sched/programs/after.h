/* The `after` key, which orders specs by their names. */
#ifndef SCHED_PROGRAMS_AFTER_H
#define SCHED_PROGRAMS_AFTER_H

#include "sched/programs/program.h"

/* Adds to each spec's predecessors those that its `after` keys name. A catalogue has each spec
 * after its predecessors, so it also sorts them. */
void sp_after_apply(struct foreign_spec **specs, uint32_t count);

#endif
