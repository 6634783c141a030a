/* Finds out which step started a process, so that one that is left behind can be put down to it. */
#ifndef SCHED_STEP_CHILDREN_H
#define SCHED_STEP_CHILDREN_H

#include "sched/step/lane.h"

/* Writes a RECORD_CHILD for each running child of the calling thread. It reaps none. */
void sp_children_report(struct lane *lane);

#endif
