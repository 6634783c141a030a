/* Which call a resource's keeper makes next, and what follows from its answer. */
#ifndef SCHED_LEASE_NEXT_CALL_H
#define SCHED_LEASE_NEXT_CALL_H

#include "sched/lease/lease.h"

/* For a free lane, in whose place the caller puts it. Its kind is STEP_NONE if there is nothing to
 * do. With `ahead`, namespaces are made for leases that are still to come. */
struct provider_call sp_call_choose(struct resource_state *resource, bool ahead);
/* Frees the lane. The caller has retired the resource if the call failed, unless it was a lease's.
 */
void sp_call_finish(struct provider_call *call, struct provider_reply reply);
/* With STEP_NONE, those of any kind. */
uint32_t sp_calls_count(const struct resource_state *resource, enum step_kind kind);

static inline bool sp_call_is_a_leases(enum step_kind kind) {
    return kind == STEP_SERVER || kind == STEP_RESTART;
}

#endif
