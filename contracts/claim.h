/* A spec's claim on a resource: the plain data that the rules and the lease table judge. */
#ifndef CONTRACTS_CLAIM_H
#define CONTRACTS_CLAIM_H

#include "contracts/contract.h"

/* No index. */
#define NONE UINT32_MAX

struct place {
    const char *file; /* NULL: nowhere */
    uint32_t line;
};

struct claim {
    uint32_t resource; /* an index into the resources of whatever holds the claim */
    uint32_t contract; /* SP_RESET and the like, with modifiers */
    struct place place;
    const char *chain; /* "api -> db", if a claim on the first implies this one; else NULL */
};

/* All that a spec holds while it runs. */
struct holdings {
    const struct claim *claims;
    const uint32_t *locks;
    uint32_t claim_count, lock_count;
};

/* `capacity_of` tells that of the resource at an index of `resources`. */
bool sp_holdings_may_overlap(struct holdings one, struct holdings other, const void *resources,
                             uint32_t (*capacity_of)(const void *resources, uint32_t index));

static inline enum cleanup sp_cleanup_of(const struct claim *claim) {
    return sp_contract_of(claim->contract)->cleanup;
}

#endif
