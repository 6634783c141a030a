#include "sched/audit/contents.h"

#include "sched/audit/json.h"
#include "sched/base/memory.h"

#include <stdlib.h>

static const struct origin baseline = {SOURCE_BASELINE, NULL};

static const struct resource *resource_of(const struct audit *audit, uint32_t resource) {
    return audit->plan->resources[resource].resource;
}

bool sp_contents_can_be_planted(const struct audit *audit, uint32_t resource) {
    return resource_of(audit, resource)->can_reset && !resource_of(audit, resource)->in_process;
}

/* Half a snapshot says nothing, so one that fails is the resource's last. `changes` may be NULL. */
static bool take_snapshot(struct audit *audit, uint32_t resource, bool bystander,
                          struct origin origin, struct changes *changes) {
    struct resource_contents *contents = &audit->contents[resource];
    if (!contents->has_snapshot)
        return false;
    audit->filling = bystander ? &contents->bystander : &contents->shared;
    enum provider_status answer = sp_driver_snapshot(audit->runner, resource, bystander);
    struct changes found = sp_inventory_settle(audit->filling, origin);
    audit->filling = NULL;
    contents->failed |= answer == PROVIDER_FAILED;
    contents->has_snapshot = answer == PROVIDER_DONE || (bystander && !contents->failed);
    if (answer == PROVIDER_DONE && changes)
        *changes = found;
    else
        free(found.items);
    return answer == PROVIDER_DONE;
}

static void doubt_for_want_of_snapshot(struct audit *audit, uint32_t spec, enum promise promise,
                                       uint32_t index) {
    const struct resource *resource = resource_of(audit, index);
    if (audit->contents[index].failed)
        sp_audit_doubt(audit, spec, promise, "'%s' failed, or the audit was stopped",
                       resource->name);
    else if (resource->in_process)
        sp_audit_doubt(audit, spec, promise,
                       "'%s' lives in the specs' process, where no snapshot is taken",
                       resource->name);
    else
        sp_audit_doubt(audit, spec, promise, "the provider '%s' of '%s' has no snapshot",
                       resource->provider, resource->name);
}

static bool is_all_read(const struct inventory *inventory) {
    struct changes objects = sp_inventory_unreadable(inventory, false);
    free(objects.items);
    return !objects.count;
}

static void doubt_what_is_unreadable(struct audit *audit, uint32_t spec, enum promise promise,
                                     uint32_t resource, const struct inventory *inventory) {
    struct changes objects = sp_inventory_unreadable(inventory, false);
    if (objects.count)
        sp_audit_doubt(audit, spec, promise, "%s in '%s' could not be read%s: %s",
                       objects.items[0].group, audit->resources[resource].name,
                       objects.count > 1 ? ", among others" : "", objects.items[0].unreadable);
    free(objects.items);
}

static struct audited_claim claim_of(const struct audit *audit, const struct audited_spec *spec,
                                     uint32_t resource) {
    const struct claim *claim = spec->claims;
    while (claim->resource != resource)
        claim++;
    return (struct audited_claim){spec, claim, &audit->resources[resource]};
}

static void report_reset(struct audit *audit, uint32_t resource, const struct changes *left) {
    struct resource_contents *contents = &audit->contents[resource];
    const struct audited_spec *spec = left->items[0].origin.spec;
    if (!spec)
        spec = &audit->subjects[contents->blamed].spec;
    sp_audit_rule(audit, spec->index, PROMISE_RESET, STANDING_BROKEN);
    if (contents->reset_reported)
        return;
    contents->reset_reported = true;
    struct audited_claim claimed = claim_of(audit, spec, resource);
    sp_report_incomplete_reset(claimed, left, left->count, &audit->listener);
    sp_audit_attach(audit, sp_evidence_of_changes(claimed, left, left->count, false));
}

/* What the reset left is the baseline from now on, so that no later spec is blamed for it. */
static void judge_reset(struct audit *audit, uint32_t resource, struct origin origin) {
    struct resource_contents *contents = &audit->contents[resource];
    contents->dirty = contents->decoys_offered = contents->knows_bystander = false;
    if (!take_snapshot(audit, resource, false, origin, NULL))
        return;
    struct changes left = sp_inventory_drift(&contents->shared);
    bool set_up_again = resource_of(audit, resource)->setup && !contents->saves_baseline;
    bool differs = left.count;
    sp_keep_unrestored(&left, set_up_again);
    if (left.count && !contents->escaped_into)
        report_reset(audit, resource, &left);
    contents->tainted |= set_up_again ? left.count > 0 : differs;
    if (differs && !left.count) {
        sp_audit_rule(audit, contents->blamed, PROMISE_RESET, STANDING_OPEN);
        sp_audit_doubt(audit, contents->blamed, PROMISE_RESET,
                       set_up_again
                           ? "sp_setup made '%s' differently after a reset, so its entries "
                             "could only be counted"
                           : "a reset of '%s' kept decoys, or what a teardown would have "
                             "removed",
                       resource_of(audit, resource)->name);
    }
    contents->escaped_into = contents->harmed = false;
    free(left.items);
    sp_inventory_adopt(&contents->shared);
}

void sp_contents_restore(struct audit *audit, uint32_t resource) {
    if (audit->contents[resource].dirty &&
        sp_driver_reset(audit->runner, resource) == PROVIDER_DONE)
        judge_reset(audit, resource, baseline);
}

static void open_contents(struct audit *audit, uint32_t resource) {
    struct resource_contents *contents = &audit->contents[resource];
    if (contents->opened)
        return;
    contents->opened = contents->has_snapshot = true;
    take_snapshot(audit, resource, false, baseline, NULL);
    sp_inventory_adopt(&contents->shared);
}

static void offer_decoys(struct audit *audit, uint32_t resource) {
    struct resource_contents *contents = &audit->contents[resource];
    if (contents->decoys_offered)
        return;
    contents->decoys_offered = true;
    contents->has_decoys = sp_driver_decoys(audit->runner, resource) == PROVIDER_DONE;
    contents->dirty |= contents->has_decoys;
    if (contents->has_decoys)
        take_snapshot(audit, resource, false, (struct origin){SOURCE_DECOY, NULL}, NULL);
}

void sp_contents_prepare(struct audit *audit, uint32_t spec, enum audit_mode audit_mode,
                         bool populated) {
    const struct audit_subject *subject = &audit->subjects[spec];
    for (uint32_t i = 0; i < subject->spec.claim_count; i++) {
        const struct claim *claim = &subject->spec.claims[i];
        struct resource_contents *contents = &audit->contents[claim->resource];
        open_contents(audit, claim->resource);
        bool among_others = populated && sp_cleanup_of(claim) == CLEANUP_NONE;
        if (!populated)
            sp_contents_restore(audit, claim->resource);
        if (among_others)
            offer_decoys(audit, claim->resource);
        if (among_others && audit_mode != AUDIT_NO_TEARDOWN) {
            struct change_sample *met = &subject->evidence[i].met;
            free(met->changes.items);
            /* Only a spec that has failed is run again, and only then is a sample worth a pass over
             * all. */
            met->changes =
                sp_inventory_extras(&contents->shared, &subject->spec,
                                    audit_mode == AUDIT_OBSERVE ? 0 : KEPT_CHANGES, &met->total);
        }
        if (sp_cleanup_of(claim) == CLEANUP_NAMESPACE && !contents->knows_bystander)
            contents->knows_bystander = take_snapshot(audit, claim->resource, true, baseline, NULL);
        if (!contents->harmed)
            contents->blamed = spec;
    }
}

/* Takes over the changes. Harm to others is better evidence than harm to its own remains. */
static void keep_evidence(const struct audit_subject *subject, struct claim_evidence *evidence,
                          struct changes changes) {
    bool only_own = sp_are_own_remains(&changes, &subject->spec);
    if (!changes.count ||
        (evidence->forbidden.total && (only_own || !evidence->only_own_remains))) {
        free(changes.items);
        return;
    }
    free(evidence->forbidden.changes.items);
    size_t kept = changes.count < KEPT_CHANGES ? changes.count : KEPT_CHANGES;
    evidence->forbidden = (struct change_sample){
        {sp_resize(changes.items, kept, sizeof *changes.items), kept}, changes.count};
    evidence->only_own_remains = only_own;
}

static bool inspect_claim(struct audit *audit, const struct audit_subject *subject, uint32_t index,
                          struct origin origin) {
    const struct claim *claim = &subject->spec.claims[index];
    struct claim_evidence *evidence = &subject->evidence[index];
    struct resource_contents *contents = &audit->contents[claim->resource];
    if (sp_cleanup_of(claim) == CLEANUP_RESET) {
        bool was_dirty = contents->dirty;
        judge_reset(audit, claim->resource, origin);
        return was_dirty;
    }
    struct changes changes = {0};
    bool seen = take_snapshot(audit, claim->resource, false, origin, &changes);
    bool seen_whole = seen && is_all_read(&contents->shared);
    contents->dirty |= changes.count || (!seen_whole && sp_cleanup_of(claim) == CLEANUP_NONE);
    /* A namespace's snapshot may hold things of the whole resource, such as a server's roles. */
    contents->knows_bystander &= !changes.count;
    if (sp_cleanup_of(claim) == CLEANUP_NAMESPACE) {
        contents->escaped_into |= changes.count > 0;
        if (contents->knows_bystander)
            take_snapshot(audit, claim->resource, true, origin, &changes);
        if (!evidence->forbidden.total)
            evidence->in_other_namespace = contents->knows_bystander;
    }
    sp_keep_forbidden(claim->contract, &changes);
    bool harmed = changes.count;
    contents->harmed |= harmed;
    keep_evidence(subject, evidence, changes);
    return harmed;
}

bool sp_contents_inspect(struct audit *audit, uint32_t spec, enum audit_mode audit_mode) {
    const struct audit_subject *subject = &audit->subjects[spec];
    struct origin origin = {audit_mode == AUDIT_NO_TEARDOWN ? SOURCE_PLANTED : SOURCE_SPEC,
                            &subject->spec};
    bool harmed = false;
    for (uint32_t i = 0; i < subject->spec.claim_count; i++)
        harmed |= inspect_claim(audit, subject, i, origin);
    return harmed;
}

bool sp_contents_are_untouched(struct audit *audit, uint32_t spec) {
    const struct audited_spec *facts = &audit->subjects[spec].spec;
    size_t count = 0;
    for (const struct claim *claim = facts->claims; claim < facts->claims + facts->claim_count;
         claim++) {
        struct changes changes = {0};
        if (claim->contract & SP_RESET)
            take_snapshot(audit, claim->resource, false, baseline, &changes);
        count += changes.count;
        free(changes.items);
    }
    return !count;
}

static void credit_own_data(struct audit *audit, uint32_t spec, uint32_t resource, size_t met,
                            enum promise promise) {
    const struct resource_contents *contents = &audit->contents[resource];
    if (contents->has_snapshot && (promise == PROMISE_OWN_WRITES || !met))
        doubt_what_is_unreadable(audit, spec, promise, resource, &contents->shared);
    if (contents->has_snapshot ? met > 0 : promise == PROMISE_OWN_READS && contents->has_decoys)
        sp_audit_rule(audit, spec, promise, STANDING_KEPT);
    else if (!contents->has_snapshot)
        doubt_for_want_of_snapshot(audit, spec, promise, resource);
    else if (!sp_contents_can_be_planted(audit, resource))
        sp_audit_doubt(audit, spec, promise,
                       "'%s' cannot be reset, so no foreign data is planted in it",
                       audit->resources[resource].name);
    else
        sp_audit_doubt(audit, spec, promise,
                       "there was no foreign data in '%s' to meet; sp_decoys can plant some",
                       audit->resources[resource].name);
}

void sp_contents_credit(struct audit *audit, uint32_t spec, bool populated) {
    const struct audit_subject *subject = &audit->subjects[spec];
    for (uint32_t i = 0; i < subject->spec.claim_count; i++) {
        const struct claim *claim = &subject->spec.claims[i];
        const struct resource_contents *contents = &audit->contents[claim->resource];
        enum promise promise =
            sp_cleanup_of(claim) == CLEANUP_RESET ? PROMISE_RESET : PROMISE_NAMESPACE;
        if (sp_cleanup_of(claim) == CLEANUP_NONE) {
            if (!populated && sp_contents_can_be_planted(audit, claim->resource))
                continue;
            size_t met = subject->evidence[i].met.total;
            credit_own_data(audit, spec, claim->resource, met, PROMISE_OWN_WRITES);
            credit_own_data(audit, spec, claim->resource, met, PROMISE_OWN_READS);
        } else if (!contents->has_snapshot) {
            doubt_for_want_of_snapshot(audit, spec, promise, claim->resource);
        } else if (promise == PROMISE_RESET && contents->tainted) {
            sp_audit_doubt(audit, spec, promise, "an earlier reset had left something in '%s'",
                           audit->resources[claim->resource].name);
        } else {
            doubt_what_is_unreadable(audit, spec, promise, claim->resource, &contents->shared);
            if (promise == PROMISE_NAMESPACE && contents->knows_bystander)
                doubt_what_is_unreadable(audit, spec, promise, claim->resource,
                                         &contents->bystander);
            sp_audit_rule(audit, spec, promise, STANDING_KEPT);
        }
    }
}

void sp_contents_judge(struct audit *audit, uint32_t spec) {
    const struct audit_subject *subject = &audit->subjects[spec];
    /* A fixed key both fails among the spec's own remains and removes them: that is one fault. */
    bool assumes = subject->verdicts[PROMISE_OWN_READS].standing == STANDING_BROKEN;
    for (uint32_t i = 0; i < subject->spec.claim_count; i++) {
        const struct claim_evidence *evidence = &subject->evidence[i];
        const struct change_sample *sample = &evidence->forbidden;
        struct audited_claim claimed =
            claim_of(audit, &subject->spec, subject->spec.claims[i].resource);
        bool escaped = sp_cleanup_of(claimed.claim) == CLEANUP_NAMESPACE;
        if (!sample->total || (!escaped && assumes && evidence->only_own_remains))
            continue;
        if (escaped)
            sp_report_escape(claimed, &sample->changes, sample->total, evidence->in_other_namespace,
                             &audit->listener);
        else
            sp_report_foreign_write(claimed, &sample->changes, sample->total, &audit->listener);
        sp_audit_attach(audit,
                        sp_evidence_of_changes(claimed, &sample->changes, sample->total, !escaped));
        sp_audit_rule(audit, spec, escaped ? PROMISE_NAMESPACE : PROMISE_OWN_WRITES,
                      STANDING_BROKEN);
    }
}
