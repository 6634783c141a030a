/* The rules that judge one spec by itself. */
#include "contracts/rules.h"

/* A claim, with all that its diagnostics name. */
struct checked_claim {
    struct listener *listener;
    const struct spec_facts *spec;
    const struct claim *claim;
    const struct resource_facts *resource;
};

uint32_t sp_usable_contracts(const struct resource_facts *resource) {
    return sp_supported_contracts(resource->can_reset, resource->has_namespaces) &
           resource->allowed;
}

const char *sp_contract_names(uint32_t contracts) {
    static const char *const names[] = {
        [0] = "no contract",
        [SP_RESET] = "SP_RESET",
        [SP_NAMESPACE] = "SP_NAMESPACE",
        [SP_OWN_DATA] = "SP_OWN_DATA",
        [SP_RESET | SP_NAMESPACE] = "SP_RESET or SP_NAMESPACE",
        [SP_RESET | SP_OWN_DATA] = "SP_RESET or SP_OWN_DATA",
        [SP_NAMESPACE | SP_OWN_DATA] = "SP_NAMESPACE or SP_OWN_DATA",
        [CONTRACT_BITS] = "SP_RESET, SP_NAMESPACE or SP_OWN_DATA",
    };
    return names[contracts & CONTRACT_BITS];
}

void sp_note_chain(const struct spec_facts *spec, const struct claim *claim,
                   struct listener *listener) {
    if (claim->chain)
        listener->say(listener, REMARK_NOTE, claim->place,
                      "spec '%s' holds it with %s through the chain %s", spec->name,
                      sp_contract_names(claim->contract), claim->chain);
}

static void reject_claim(const struct checked_claim *checked, const char *code, const char *how,
                         const char *contracts) {
    struct listener *listener = checked->listener;
    listener->begin(listener, code, checked->spec->index);
    listener->say(listener, REMARK_ERROR, checked->claim->place, "spec '%s' claims '%s' %s%s",
                  checked->spec->name, checked->resource->name, how, contracts);
    sp_note_chain(checked->spec, checked->claim, listener);
}

static void advise(struct listener *listener, const char *why, const char *fix) {
    listener->say(listener, REMARK_WHY, NOWHERE, "%s", why);
    listener->say(listener, REMARK_FIX, NOWHERE, "%s", fix);
}

static bool check_once(const struct checked_claim *checked) {
    struct listener *listener = checked->listener;
    for (const struct claim *first = checked->spec->claims; first < checked->claim; first++) {
        if (first->resource != checked->claim->resource)
            continue;
        reject_claim(checked, "invalid-claim", "twice", "");
        listener->say(listener, REMARK_NOTE, first->place, "the first claim is here");
        sp_note_chain(checked->spec, first, listener);
        advise(listener, "a spec holds one lease of a resource, under one contract",
               checked->claim->chain
                   ? "give both claims the same contract, or split the spec in two"
                   : "keep one sp_uses, or split the spec in two");
        return false;
    }
    return true;
}

static bool check_one_contract(const struct checked_claim *checked) {
    static const char why[] = "a claim makes one promise, which decides who may run beside it";
    uint32_t bits = checked->claim->contract, contracts = bits & CONTRACT_BITS;
    if (bits & ~(uint32_t)(CONTRACT_BITS | SP_PER_INSTANCE | SP_EXCLUSIVE))
        reject_claim(checked, "invalid-claim", "with a value that is not a contract", "");
    else if (!contracts)
        reject_claim(checked, "invalid-claim", "with no contract", "");
    else if (contracts & (contracts - 1))
        reject_claim(checked, "invalid-claim", "with more than one contract", "");
    else
        return true;
    checked->listener->say(checked->listener, REMARK_WHY, NOWHERE, why);
    checked->listener->say(checked->listener, REMARK_FIX, NOWHERE,
                           "name one of %s; SP_PER_INSTANCE and SP_EXCLUSIVE only add to it",
                           sp_contract_names(contracts & (contracts - 1) ? bits : CONTRACT_BITS));
    return false;
}

static bool check_per_instance(const struct checked_claim *checked) {
    if (!(checked->claim->contract & SP_PER_INSTANCE))
        return true;
    if (sp_contract_of(checked->claim->contract)->cleanup == CLEANUP_NONE) {
        reject_claim(checked, "invalid-claim", "with SP_OWN_DATA | SP_PER_INSTANCE", "");
        advise(checked->listener,
               "SP_PER_INSTANCE repeats a reset or a namespace, and own-data has neither",
               "drop SP_PER_INSTANCE, or claim SP_NAMESPACE | SP_PER_INSTANCE");
        return false;
    }
    if (checked->spec->mode == SP_FORK_PER_LEAF) {
        reject_claim(checked, "invalid-claim", "with SP_PER_INSTANCE, but runs fork-per-leaf", "");
        advise(checked->listener,
               "that mode has one instance; a fork copies its memory, not the resource",
               "give the spec sp_isolation(SP_INSTANCE_PER_LEAF), or drop SP_PER_INSTANCE");
        return false;
    }
    return true;
}

static void offer_usable(const struct checked_claim *checked) {
    uint32_t usable = sp_usable_contracts(checked->resource);
    if (usable)
        checked->listener->say(checked->listener, REMARK_FIX, NOWHERE,
                               "claim %s, if the spec can keep that promise",
                               sp_contract_names(usable));
}

static void check_supported(const struct checked_claim *checked) {
    struct listener *listener = checked->listener;
    const struct resource_facts *resource = checked->resource;
    const struct contract *contract = sp_contract_of(checked->claim->contract);
    if (contract->bit & sp_supported_contracts(resource->can_reset, resource->has_namespaces))
        return;
    listener->begin(listener, "unsupported-contract", checked->spec->index);
    listener->say(listener, REMARK_ERROR, checked->claim->place,
                  "spec '%s' claims '%s' with %s, but its provider %s", checked->spec->name,
                  resource->name, contract->symbol, contract->lack);
    sp_note_chain(checked->spec, checked->claim, listener);
    listener->say(listener, REMARK_NOTE, resource->place, "'%s' has the provider '%s'",
                  resource->name, resource->provider);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "the spec would count on a clean resource, and find other specs' data");
    offer_usable(checked);
    listener->say(listener, REMARK_FIX, NOWHERE, "give the provider %s", contract->callbacks);
}

static void check_allowed(const struct checked_claim *checked) {
    struct listener *listener = checked->listener;
    const struct resource_facts *resource = checked->resource;
    uint32_t contract = checked->claim->contract & CONTRACT_BITS;
    if (contract & resource->allowed)
        return;
    reject_claim(checked, "contract-not-allowed",
                 "with a contract that it does not allow: ", sp_contract_names(contract));
    listener->say(listener, REMARK_NOTE, resource->place, "'%s' allows %s", resource->name,
                  sp_contract_names(resource->allowed));
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "sp_allow is the project's rule for how specs share this resource");
    offer_usable(checked);
    listener->say(listener, REMARK_FIX, NOWHERE, "add %s to the resource's sp_allow",
                  sp_contract_names(contract));
}

static void check_concurrent_claim(const struct checked_claim *checked) {
    struct listener *listener = checked->listener;
    uint32_t bits = checked->claim->contract, usable = sp_usable_contracts(checked->resource);
    sp_mode mode = checked->spec->mode;
    bool has_instances = mode != SP_SINGLE_INSTANCE && mode != SP_FORK_PER_LEAF;
    enum cleanup cleanup = sp_contract_of(bits)->cleanup;
    bool private_each = cleanup == CLEANUP_NAMESPACE && (bits & SP_PER_INSTANCE);
    if (!checked->spec->concurrent || cleanup == CLEANUP_NONE || (private_each && has_instances))
        return;
    const char *name = checked->resource->name;
    listener->begin(listener, "concurrent-sharing", checked->spec->index);
    listener->say(listener, REMARK_ERROR, checked->claim->place,
                  "the tests of spec '%s' run at once, and would share %s '%s'",
                  checked->spec->name, cleanup == CLEANUP_RESET ? "all of" : "one namespace of",
                  name);
    listener->say(listener, REMARK_NOTE, checked->spec->place, "the spec has sp_concurrent()%s",
                  has_instances ? "" : ", and only one instance");
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "each test counts on having the data to itself, while the others change it");
    if (usable & SP_NAMESPACE)
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "give each its own copy: sp_uses(%s, SP_NAMESPACE | SP_PER_INSTANCE)%s", name,
                      has_instances ? "" : ", sp_isolation(SP_INSTANCE_PER_LEAF)");
    if (usable & SP_OWN_DATA)
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "if each touches only what it created: sp_uses(%s, SP_OWN_DATA)", name);
    listener->say(listener, REMARK_FIX, NOWHERE, "drop sp_concurrent(), to run them in turn");
}

static void check_instance(const struct spec_facts *spec, struct listener *listener) {
    if (!spec->concurrent || !spec->has_state || spec->mode != SP_SINGLE_INSTANCE)
        return;
    listener->begin(listener, "shared-instance", spec->index);
    listener->say(listener, REMARK_ERROR, spec->place,
                  "the tests of spec '%s' run at once, and would share one instance of its state",
                  spec->name);
    advise(listener, "with sp_concurrent() and a single instance, several threads use one `self`",
           "give each its own: sp_isolation(SP_INSTANCE_PER_LEAF), or SP_INSTANCE_PER_ROOT");
    listener->say(listener, REMARK_FIX, NOWHERE, "drop sp_concurrent(), to run them in turn");
}

void sp_check_spec(const struct spec_facts *spec, const struct resource_facts *resources,
                   struct listener *listener) {
    check_instance(spec, listener);
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        const struct claim *claim = &spec->claims[i];
        struct checked_claim checked = {listener, spec, claim, &resources[claim->resource]};
        bool is_first = check_once(&checked);
        /* What is wrong with an implied claim's bits has been said of the claim that implies it. */
        if ((!claim->chain && !check_one_contract(&checked)) || !is_first ||
            !(claim->contract & CONTRACT_BITS))
            continue;
        bool is_valid = !claim->chain && check_per_instance(&checked);
        check_supported(&checked);
        check_allowed(&checked);
        if (is_valid)
            check_concurrent_claim(&checked);
    }
}
