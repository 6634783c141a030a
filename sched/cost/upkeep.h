/* Divides a keeper's resets and namespaces among the specs that used them. No call says whose it
 * is: a namespace is made ahead, and a reset may be for the mess of an earlier spec. */
#ifndef SCHED_COST_UPKEEP_H
#define SCHED_COST_UPKEEP_H

#include "sched/cost/cost.h"

/* For one run. Free it with sp_upkeep_free. */
struct upkeep *sp_upkeep_new(const struct plan *plan);

/* `event` is a step, which counts in `scope`. */
void sp_upkeep_add(struct upkeep *upkeep, const struct event *event, enum cost_scope scope);

/* Whether the step is divided here, and so is no one spec's. */
bool sp_upkeep_divides(const struct event *event, enum cost_scope scope);

/* Adds the spec's part to its sample, once the run has ended. */
void sp_upkeep_charge(const struct upkeep *upkeep, uint32_t spec, struct cost_sample *sample);

/* NULL is allowed. */
void sp_upkeep_free(struct upkeep *upkeep);

#endif
