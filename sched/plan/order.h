/* The order in which the dispatcher offers slots to specs. */
#ifndef SCHED_PLAN_ORDER_H
#define SCHED_PLAN_ORDER_H

#include "sched/model/plan.h"

/* Every spec's index, most urgent first; the caller frees the array.
 *
 * It is the plan's order with `keep_order` or one slot. Otherwise a spec's urgency is the least
 * time that must pass from its start until its most contended resource is through with everyone,
 * and isolated specs come last, when the slots have drained anyway. */
uint32_t *sp_order(const struct plan *plan);

#endif
