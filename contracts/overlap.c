/* The rule that judges specs together: a reset may overlap no other use of its resource. */
#include "contracts/rules.h"

#include <string.h>

enum {
    NAMED_PARTIES = 3
};

/* The uses that may overlap each other. The first few stand for all, so that the work does not
 * grow with the number of pairs. */
struct sharers {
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
                         const struct sharers *sharers, struct listener *listener) {
    uint32_t named = 0;
    for (uint32_t i = 0; i < sharers->count && named < NAMED_PARTIES; i++) {
        const struct use *other = sharers->first[i];
        if (other == reset)
            continue;
        listener->say(listener, REMARK_NOTE, other->claim->place, "spec '%s' uses '%s' with %s",
                      other->spec->name, resource->name,
                      sp_contract_of(contract_of(other))->symbol);
        sp_note_chain(other->spec, other->claim, listener);
        named++;
    }
    if (sharers->count - 1 > named)
        listener->say(listener, REMARK_NOTE, NOWHERE, "and %u more; `spec-par check` lists them",
                      sharers->count - 1 - named);
}

static void offer_fixes(const struct resource_facts *resource, const struct use *reset,
                        struct listener *listener) {
    const char *each = reset->claim->contract & SP_PER_INSTANCE ? " | SP_PER_INSTANCE" : "";
    const char *name = reset->claim->chain ? reset->claim->chain : resource->name;
    int size = (int)strcspn(name, " "); /* of the one that the spec names */
    uint32_t usable = sp_usable_contracts(resource);
    if (usable & SP_NAMESPACE)
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "give it a clean copy of its own: sp_uses(%.*s, SP_NAMESPACE%s)", size, name,
                      each);
    else if (usable & SP_OWN_DATA)
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "if it touches only what it created: sp_uses(%.*s, SP_OWN_DATA)", size, name);
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "make the others wait for it: sp_uses(%.*s, SP_RESET%s | SP_EXCLUSIVE)", size,
                  name, each);
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "run with --serialize, which does that for every reset, or with -j1");
}

static void reject_reset(const struct resource_facts *resource, const struct use *reset,
                         const struct sharers *sharers, struct listener *listener) {
    listener->begin(listener, "reset-conflict", reset->spec->index);
    if (sharers->count == 2)
        listener->say(listener, REMARK_ERROR, reset->claim->place,
                      "spec '%s' resets '%s' while spec '%s' may be using it", reset->spec->name,
                      resource->name, sharers->first[sharers->first[0] == reset]->spec->name);
    else
        listener->say(listener, REMARK_ERROR, reset->claim->place,
                      "spec '%s' resets '%s' while %u other specs may be using it",
                      reset->spec->name, resource->name, sharers->count - 1);
    sp_note_chain(reset->spec, reset->claim, listener);
    name_parties(resource, reset, sharers, listener);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "specs run in parallel, and a reset wipes the data of any that is under way");
    offer_fixes(resource, reset, listener);
}

/* Then the conflict is on the resource that they all name, and is told there. */
static bool are_all_through_one(const struct use *uses, uint32_t count) {
    const char *first = count ? uses[0].claim->chain : NULL;
    for (uint32_t i = 0; i < count; i++)
        if (!first || !uses[i].claim->chain ||
            strncmp(uses[i].claim->chain, first, strcspn(first, " ") + 1) != 0)
            return false;
    return true;
}

void sp_check_overlap(const struct resource_facts *resource, const struct use *uses, uint32_t count,
                      struct listener *listener) {
    struct sharers sharers = {0};
    if (are_all_through_one(uses, count))
        return;
    for (uint32_t i = 0; i < count; i++) {
        if (!may_overlap(uses, i))
            continue;
        if (sharers.count <= NAMED_PARTIES)
            sharers.first[sharers.count] = &uses[i];
        sharers.count++;
        sharers.resets += sp_claim_is_exclusive(contract_of(&uses[i]));
    }
    /* Two resets and nobody else are one problem, not two. */
    uint32_t left = sharers.count < 2                      ? 0
                    : sharers.count == 2 && sharers.resets ? 1
                                                           : sharers.resets;
    for (uint32_t i = 0; i < count && left; i++) {
        if (may_overlap(uses, i) && sp_claim_is_exclusive(contract_of(&uses[i]))) {
            reject_reset(resource, &uses[i], &sharers, listener);
            left--;
        }
    }
}
