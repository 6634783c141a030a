/* The rule that judges specs together: a reset may overlap no other use of its resource. */
#include "contracts/rules.h"

enum {
    NAMED_PARTIES = 3
};

/* The uses that may overlap each other. The first few stand for all, so that the work does not
 * grow with the number of pairs. */
struct crowd {
    const struct use *first[NAMED_PARTIES + 1];
    uint32_t count, resets;
};

static uint32_t contract_of(const struct use *use) {
    return use->claim->contract & CONTRACT_BITS;
}

/* A claim that is invalid in itself has its own diagnostic, and no part in this one. */
static bool may_overlap(const struct use *uses, uint32_t index) {
    const struct use *use = &uses[index];
    uint32_t contract = contract_of(use);
    bool is_repeated = index && uses[index - 1].spec == use->spec;
    return contract && !(contract & (contract - 1)) && !is_repeated && !use->spec->isolate &&
           !(use->claim->contract & SP_EXCLUSIVE);
}

static void name_parties(const struct resource_facts *resource, const struct use *reset,
                         const struct crowd *crowd, struct listener *listener) {
    uint32_t named = 0;
    for (uint32_t i = 0; i < crowd->count && named < NAMED_PARTIES; i++) {
        const struct use *other = crowd->first[i];
        if (other == reset)
            continue;
        listener->say(listener, REMARK_NOTE, other->claim->place, "spec '%s' uses '%s' with %s",
                      other->spec->name, resource->name, sp_contract_names(contract_of(other)));
        named++;
    }
    if (crowd->count - 1 > named)
        listener->say(listener, REMARK_NOTE, NOWHERE, "and %u more; `spec-par check` lists them",
                      crowd->count - 1 - named);
}

static void offer_fixes(const struct resource_facts *resource, const struct use *reset,
                        struct listener *listener) {
    const char *each = reset->claim->contract & SP_PER_INSTANCE ? " | SP_PER_INSTANCE" : "";
    uint32_t usable = sp_usable_contracts(resource);
    if (usable & SP_NAMESPACE)
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "give it a clean copy of its own: sp_uses(%s, SP_NAMESPACE%s)",
                      resource->name, each);
    else if (usable & SP_OWN_DATA)
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "if it touches only what it created: sp_uses(%s, SP_OWN_DATA)",
                      resource->name);
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "make the others wait for it: sp_uses(%s, SP_RESET%s | SP_EXCLUSIVE)",
                  resource->name, each);
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "run with --serialize, which does that for every reset, or with -j1");
}

static void reject_reset(const struct resource_facts *resource, const struct use *reset,
                         const struct crowd *crowd, struct listener *listener) {
    listener->begin(listener, "reset-conflict", reset->spec->index);
    if (crowd->count == 2)
        listener->say(listener, REMARK_ERROR, reset->claim->place,
                      "spec '%s' resets '%s' while spec '%s' may be using it", reset->spec->name,
                      resource->name, crowd->first[crowd->first[0] == reset]->spec->name);
    else
        listener->say(listener, REMARK_ERROR, reset->claim->place,
                      "spec '%s' resets '%s' while %u other specs may be using it",
                      reset->spec->name, resource->name, crowd->count - 1);
    name_parties(resource, reset, crowd, listener);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "specs run in parallel, and a reset wipes the data of any that is under way");
    offer_fixes(resource, reset, listener);
}

void sp_check_overlap(const struct resource_facts *resource, const struct use *uses, uint32_t count,
                      struct listener *listener) {
    struct crowd crowd = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (!may_overlap(uses, i))
            continue;
        if (crowd.count <= NAMED_PARTIES)
            crowd.first[crowd.count] = &uses[i];
        crowd.count++;
        crowd.resets += contract_of(&uses[i]) == SP_RESET;
    }
    /* Two resets and nobody else are one problem, not two. */
    uint32_t left = crowd.count < 2 ? 0 : crowd.count == 2 && crowd.resets ? 1 : crowd.resets;
    for (uint32_t i = 0; i < count && left; i++) {
        if (may_overlap(uses, i) && contract_of(&uses[i]) == SP_RESET) {
            reject_reset(resource, &uses[i], &crowd, listener);
            left--;
        }
    }
}
