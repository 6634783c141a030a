/* What ties specs together beside their resources: predecessors and locks. */
#ifndef SCHED_PLAN_LINKS_H
#define SCHED_PLAN_LINKS_H

#include "sched/model/plan.h"

/* Adds to `chosen`, which has an entry for each of the catalogue's specs, those that set up and
 * clean up for them. */
void sp_choose_fixtures(const struct catalogue *catalogue, bool *chosen);
/* The same, with an entry for each of the plan's. */
void sp_keep_fixtures(const struct plan *plan, bool *keep);

/* Fills in each spec's locks, predecessors and group, anew. */
void sp_link_specs(struct plan *plan);

#endif
