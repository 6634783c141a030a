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

static inline enum cleanup sp_cleanup_of(const struct claim *claim) {
    return sp_contract_of(claim->contract)->cleanup;
}

#endif
