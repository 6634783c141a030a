/* The lease table: who holds each resource, and who may join them. A table is an array with one
 * entry for each resource, owned by the caller; a claim's `resource` is an index into it. */
#ifndef CONTRACTS_LEASES_H
#define CONTRACTS_LEASES_H

#include "contracts/claim.h"

/* Zero is a free resource of unbounded capacity. */
struct lease_count {
    uint32_t capacity; /* 0: unbounded */
    uint32_t units;    /* live instances of all holders; each holder has at least one */
    bool exclusive;    /* its one holder has it alone */
};

/* Whether a spec that does not hold the resource may take it now. */
bool sp_lease_admits(const struct lease_count *lease, uint32_t contract);

/* Takes a spec's leases, with one unit of each. Every one of them must admit it. */
void sp_leases_take(struct lease_count *table, const struct claim *claims, uint32_t count);
/* Returns them, with the spec's last unit of each. */
void sp_leases_return(struct lease_count *table, const struct claim *claims, uint32_t count);

/* Whether a holder may have one more unit of each of its resources. */
bool sp_leases_can_widen(const struct lease_count *table, const struct claim *claims,
                         uint32_t count);
void sp_leases_widen(struct lease_count *table, const struct claim *claims, uint32_t count);
void sp_leases_narrow(struct lease_count *table, const struct claim *claims, uint32_t count);

#endif
