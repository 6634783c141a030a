/* Compares the declarations that a plan has merged into one resource. */
#ifndef SCHED_PLAN_MISMATCH_H
#define SCHED_PLAN_MISMATCH_H

#include "contracts/remark.h"
#include "sched/model/plan.h"

/* Only declarations that the plan needs are compared, each once. */
void sp_find_mismatches(const struct plan *plan, struct listener *listener);

#endif
