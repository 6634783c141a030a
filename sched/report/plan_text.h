/* A plan as `spec-par check` prints it. */
#ifndef SCHED_REPORT_PLAN_TEXT_H
#define SCHED_REPORT_PLAN_TEXT_H

#include "sched/model/plan.h"
#include "sched/report/sheet.h"

void sp_plan_write(const struct plan *plan, struct sheet *sheet);
/* For a plan that the checker has accepted. */
void sp_plan_write_verdict(const struct plan *plan, bool is_shard, struct sheet *sheet);

#endif
