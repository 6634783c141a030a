/* The cleanup contracts, as data. contract.c has the two tables, which are the whole rule. */
#ifndef CONTRACTS_CONTRACT_H
#define CONTRACTS_CONTRACT_H

#include <specpar/types.h>

enum {
    CONTRACT_BITS = SP_RESET | SP_NAMESPACE | SP_OWN_DATA
};

/* What a provider does so that a lease begins clean. */
enum cleanup {
    CLEANUP_NONE,
    CLEANUP_RESET,    /* wipes the resource as a whole */
    CLEANUP_NAMESPACE /* makes a private copy */
};

/* What a spec may do to the resource as a whole, which others see. */
enum writes {
    WRITES_NOTHING,
    WRITES_ADDITIONS,
    WRITES_ANYTHING
};

/* What an audit puts to the test. Every spec makes those from PROMISE_SHARING on. */
enum promise {
    PROMISE_NAMESPACE,
    PROMISE_OWN_WRITES,
    PROMISE_OWN_READS,
    PROMISE_RESET,
    PROMISE_SHARING,
    PROMISE_ORDER,
    PROMISE_GLOBALS,
    PROMISE_MEMORY,
    PROMISE_DESCRIPTORS,
    PROMISE_THREADS,
    PROMISE_COUNT
};

struct contract {
    const char *symbol, *name; /* in C, and in reports */
    uint32_t bit;
    enum cleanup cleanup;
    enum writes writes;
    uint32_t promises;            /* a bit for each */
    const char *lack, *callbacks; /* of a provider that cannot do that, and what it must be given */
};

/* The contract among a claim's bits; modifiers are ignored. Without one, a row whose bit is 0. */
const struct contract *sp_contract_of(uint32_t bits);

/* Whether two specs whose claims have these bits may hold one resource at the same time. */
bool sp_claims_may_overlap(uint32_t one, uint32_t other);

/* Whether such a spec must have the resource alone. */
static inline bool sp_claim_is_exclusive(uint32_t bits) {
    return !sp_claims_may_overlap(bits, bits);
}

/* The contracts that a provider with these callbacks can keep. */
uint32_t sp_supported_contracts(bool can_reset, bool has_namespaces);

#endif
