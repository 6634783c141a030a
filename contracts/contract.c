#include "contracts/contract.h"

enum {
    RESET,
    NAMESPACE,
    OWN_DATA,
    NO_CONTRACT
};

/* What each contract needs of a provider. */
static const struct contract contracts[] = {
    [RESET] = {SP_RESET, "SP_RESET", "reset", CLEANUP_RESET, "cannot reset", "a reset callback"},
    [NAMESPACE] = {SP_NAMESPACE, "SP_NAMESPACE", "namespace", CLEANUP_NAMESPACE,
                   "has no namespaces", "open_namespace and drop_namespace callbacks"},
    [OWN_DATA] = {SP_OWN_DATA, "SP_OWN_DATA", "own-data", CLEANUP_NONE, "", ""},
    [NO_CONTRACT] = {0, "no contract", "invalid", CLEANUP_NONE, "", ""},
};

/* Which pairs may overlap. A reset wipes the data of whoever else is there. */
// clang-format off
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
