#include "contracts/contract.h"

enum {
    RESET,
    NAMESPACE,
    OWN_DATA,
    NO_CONTRACT
};

// clang-format off
/* What each contract needs of a provider, and what it promises. */
static const struct contract contracts[] = {
    [RESET]       = {"SP_RESET",     "reset",     SP_RESET,     CLEANUP_RESET,     WRITES_ANYTHING,
                     1 << PROMISE_RESET,
                     "cannot reset", "a reset callback"},
    [NAMESPACE]   = {"SP_NAMESPACE", "namespace", SP_NAMESPACE, CLEANUP_NAMESPACE, WRITES_NOTHING,
                     1 << PROMISE_NAMESPACE,
                     "has no namespaces", "open_namespace and drop_namespace callbacks"},
    [OWN_DATA]    = {"SP_OWN_DATA",  "own-data",  SP_OWN_DATA,  CLEANUP_NONE,      WRITES_ADDITIONS,
                     1 << PROMISE_OWN_WRITES | 1 << PROMISE_OWN_READS,
                     "", ""},
    [NO_CONTRACT] = {"no contract",  "invalid",   0,            CLEANUP_NONE,      WRITES_ANYTHING,
                     0, "", ""},
};

/* Which pairs may overlap. A reset wipes the data of whoever else is there. A contract that may
 * not overlap itself must overlap nothing: the lease table knows only shared and exclusive. */
static const bool may_overlap[NO_CONTRACT + 1][NO_CONTRACT + 1] = {
    /*               RESET  NAMESPACE OWN_DATA NO_CONTRACT */
    [RESET]       = {false, false,    false,   false},
    [NAMESPACE]   = {false, true,     true,    true},
    [OWN_DATA]    = {false, true,     true,    true},
    [NO_CONTRACT] = {false, true,     true,    true},
};
// clang-format on

static unsigned row_of(uint32_t bits) {
    unsigned row = 0;
    while (row < NO_CONTRACT && !(bits & contracts[row].bit))
        row++;
    return row;
}

const struct contract *sp_contract_of(uint32_t bits) {
    return &contracts[row_of(bits)];
}

bool sp_claims_may_overlap(uint32_t one, uint32_t other) {
    return !((one | other) & SP_EXCLUSIVE) && may_overlap[row_of(one)][row_of(other)];
}

uint32_t sp_supported_contracts(bool can_reset, bool has_namespaces) {
    const bool able[] = {
        [CLEANUP_NONE] = true, [CLEANUP_RESET] = can_reset, [CLEANUP_NAMESPACE] = has_namespaces};
    uint32_t bits = 0;
    for (unsigned row = 0; row < NO_CONTRACT; row++)
        bits |= able[contracts[row].cleanup] ? contracts[row].bit : 0;
    return bits;
}
