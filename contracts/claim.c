#include "contracts/claim.h"

bool sp_holdings_may_overlap(struct holdings one, struct holdings other, const void *resources,
                             uint32_t (*capacity_of)(const void *resources, uint32_t index)) {
    for (uint32_t i = 0; i < one.lock_count; i++)
        for (uint32_t j = 0; j < other.lock_count; j++)
            if (one.locks[i] == other.locks[j])
                return false;
    for (uint32_t i = 0; i < one.claim_count; i++)
        for (uint32_t j = 0; j < other.claim_count; j++)
            if (one.claims[i].resource == other.claims[j].resource &&
                (!sp_claims_may_overlap(one.claims[i].contract, other.claims[j].contract) ||
                 capacity_of(resources, one.claims[i].resource) == 1))
                return false;
    return true;
}
