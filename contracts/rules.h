/* The contract checker: which specs may be run, and together. Every function is pure, takes time in
 * proportion to its input, and tells the listener what it finds. docs/diagnostics.md has each code.
 */
#ifndef CONTRACTS_RULES_H
#define CONTRACTS_RULES_H

#include "contracts/remark.h"

/* A spec with a test to run. */
struct spec_facts {
    const char *name;
    uint32_t index; /* for the listener */
    struct place place;
    sp_mode mode;
    bool concurrent, isolate, has_state;
    const struct claim *claims;
    uint32_t claim_count;
};

struct resource_facts {
    const char *name, *provider;
    struct place place;
    uint32_t allowed; /* contracts */
    bool can_reset, has_namespaces;
};

/* One spec's claim on a given resource. */
struct use {
    const struct spec_facts *spec;
    const struct claim *claim;
};

/* The contracts that both the provider and sp_allow permit. */
uint32_t sp_usable_contracts(const struct resource_facts *resource);

/* "SP_RESET", "SP_NAMESPACE or SP_OWN_DATA" and so on, for the contracts among these bits. */
const char *sp_contract_names(uint32_t contracts);

/* Adds a note on how the spec came by the claim, if it is an implied one. */
void sp_note_chain(const struct spec_facts *spec, const struct claim *claim,
                   struct listener *listener);

/* invalid-claim, unsupported-contract, contract-not-allowed, concurrent-sharing and
 * shared-instance. Claims index `resources`. */
void sp_check_spec(const struct spec_facts *spec, const struct resource_facts *resources,
                   struct listener *listener);

/* reset-conflict, among all the uses of one resource in a parallel run. Those of one spec must
 * stand together. */
void sp_check_overlap(const struct resource_facts *resource, const struct use *uses, uint32_t count,
                      struct listener *listener);

#endif
