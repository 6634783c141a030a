/* Namespaces that belong together: a server's, and those of the resources that it needs. A chain is
 * made in the order of its needs, ahead of the spec that takes it, and at most -j of them are. */
#ifndef SCHED_LEASE_CHAIN_H
#define SCHED_LEASE_CHAIN_H

#include "sched/lease/lease.h"

/* It borrows both. */
struct chains *sp_chains_new(const struct plan *plan, struct resource_state *resources);
void sp_chains_free(struct chains *chains);

/* Whether the claim is for a namespace that is, or is needed by, a dependant's. */
bool sp_claim_is_chained(const struct plan *plan, const struct planned_spec *spec,
                         const struct claim *claim);
/* Foresees that the spec will take `count` chains. */
void sp_chains_expect(struct chains *chains, uint32_t spec, bool per_instance, uint64_t count);
/* Fills in those of `leases`, which are by claim. Each is then returned as any other is. */
void sp_chain_request(struct chains *chains, uint32_t spec, bool per_instance,
                      struct lease *leases);

/* With `ahead`, spare ones are made. True if anything changed. */
bool sp_chains_advance(struct chains *chains, bool ahead);
/* When no spec is left. */
void sp_chains_end(struct chains *chains);

#endif
