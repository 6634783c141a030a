#ifndef SCHED_PLAN_FORECAST_H
#define SCHED_PLAN_FORECAST_H

#include "sched/model/plan.h"

/* How long the dispatcher takes over one round if each spec lasts its `expected_ns` in one slot,
 * however many run at once, and resources start at once. */
uint64_t sp_plan_forecast(const struct plan *plan);

#endif
