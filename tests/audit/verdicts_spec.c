/* The audit's verdicts on what it has seen, without running a spec. */
#include "sched/audit/audit.h"

#include <specpar/specpar.h>
#include <stdlib.h>

#define CHANGES(items) ((struct changes){items, sizeof(items) / sizeof *(items)})

SP_SPEC(verdicts);

/* How many of an addition, an alteration and a removal the contract forbids. */
static size_t count_forbidden(uint32_t contract) {
    struct change items[] = {
        {.kind = CHANGE_ADDED}, {.kind = CHANGE_ALTERED}, {.kind = CHANGE_REMOVED}};
    struct changes changes = CHANGES(items);
    sp_keep_forbidden(contract, &changes);
    return changes.count;
}

SP_TEST(verdicts, each_contract_forbids_its_own_changes) {
    sp_expect_eq(count_forbidden(SP_RESET), 0);
    sp_expect_eq(count_forbidden(SP_NAMESPACE | SP_PER_INSTANCE), 3);
    sp_expect_eq(count_forbidden(SP_OWN_DATA | SP_EXCLUSIVE), 2);
}

static size_t count_unrestored(bool set_up_again) {
    struct change items[] = {
        {CHANGE_ADDED, "decoys", "1", {SOURCE_DECOY, NULL}, NULL},
        {CHANGE_ADDED, "grown", "1", {SOURCE_SPEC, NULL}, NULL},
        {CHANGE_ADDED, "rekeyed", "2", {SOURCE_BASELINE, NULL}, NULL},
        {CHANGE_REMOVED, "rekeyed", "1", {SOURCE_BASELINE, NULL}, NULL},
        {CHANGE_ALTERED, "unknown", "", {SOURCE_BASELINE, NULL}, "permission denied"},
    };
    struct changes changes = CHANGES(items);
    sp_keep_unrestored(&changes, set_up_again);
    sp_expect_str_eq(items[0].group, "grown");
    sp_expect_str_eq(items[changes.count - 1].group, "unknown");
    return changes.count;
}

SP_TEST(verdicts, a_reset_that_sets_up_again_may_change_keys_but_not_counts) {
    sp_expect_eq(count_unrestored(false), 4);
    sp_expect_eq(count_unrestored(true), 2);
}

static uint32_t count_racers(uint32_t one, uint32_t other, uint32_t capacity, bool apart) {
    const struct audited_spec a = {.claims = &(struct claim){.contract = one}, .claim_count = 1},
                              b = {.keeps_apart = apart,
                                   .claims = &(struct claim){.contract = other},
                                   .claim_count = 1};
    struct spec_site writers[] = {{.spec = &a}, {.spec = &b}};
    return sp_keep_racers(writers, 2, &(struct audited_resource){.capacity = capacity});
}

SP_TEST(verdicts, writers_of_a_global_race_only_if_they_may_overlap) {
    sp_expect_eq(count_racers(SP_NAMESPACE, SP_OWN_DATA, 0, false), 2);
    sp_expect_eq(count_racers(SP_NAMESPACE, SP_OWN_DATA, 1, false), 0);
    sp_expect_eq(count_racers(SP_NAMESPACE, SP_OWN_DATA, 0, true), 0);
    sp_expect_eq(count_racers(SP_RESET, SP_OWN_DATA, 0, false), 0);
    sp_expect_eq(count_racers(SP_OWN_DATA, SP_OWN_DATA | SP_EXCLUSIVE, 0, false), 0);
}

SP_TEST(verdicts, a_global_is_excused_by_its_type_its_owner_or_a_mark) {
    const struct variable hits = {"hits", "hits.0", "cache.c", NULL, "int", {"src/cache.h", 1}};
    sp_expect_false(sp_is_exempt(&hits));
    sp_expect(sp_is_exempt(&(struct variable){.symbol = "lock", .type = "pthread_mutex_t"}));
    sp_expect(sp_is_exempt(&(struct variable){.symbol = "__gcov0.main"}));
    sp_expect(sp_is_marked(&hits, "hit*"));
    sp_expect(sp_is_marked(&hits, "lib/cache.c:hits"));
    sp_expect(sp_is_marked(&hits, "cache.h:hits"));
    sp_expect_false(sp_is_marked(&hits, "other.c:hits"));
    sp_expect_false(sp_is_marked(&hits, "hit"));
}

SP_TEST(verdicts, memory_is_put_down_to_leaked_threads_only_up_to_what_they_hold) {
    struct leaks leaks = {.amounts = {[PROMISE_MEMORY] = 1024, [PROMISE_THREADS] = 2}};
    sp_expect(sp_is_threads_memory(&leaks));
    leaks.amounts[PROMISE_THREADS] = 1;
    sp_expect_false(sp_is_threads_memory(&leaks));
    leaks.amounts[PROMISE_THREADS] = 0;
    sp_expect_false(sp_is_threads_memory(&leaks));
}

SP_TEST(verdicts, a_doubted_or_broken_promise_is_never_kept_later) {
    struct audit_subject subject = {0};
    struct audit audit = {.subjects = &subject};
    const struct promise_verdict *verdict = &subject.verdicts[PROMISE_RESET];
    sp_audit_rule(&audit, 0, PROMISE_RESET, STANDING_KEPT);
    sp_expect_eq(verdict->standing, STANDING_NOT_MADE);
    sp_audit_rule(&audit, 0, PROMISE_RESET, STANDING_OPEN);
    sp_audit_rule(&audit, 0, PROMISE_RESET, STANDING_KEPT);
    sp_audit_doubt(&audit, 0, PROMISE_RESET, "first");
    sp_audit_doubt(&audit, 0, PROMISE_RESET, "second");
    sp_audit_rule(&audit, 0, PROMISE_RESET, STANDING_KEPT);
    sp_expect_eq(verdict->standing, STANDING_NOT_PROVEN);
    sp_expect_str_eq(verdict->reason, "first");
    sp_audit_rule(&audit, 0, PROMISE_RESET, STANDING_BROKEN);
    sp_audit_doubt(&audit, 0, PROMISE_RESET, "third");
    sp_expect_eq(verdict->standing, STANDING_BROKEN);
    free(verdict->reason);
}

static size_t count_changes(struct inventory *inventory, enum change_kind kind) {
    struct changes changes = sp_inventory_settle(inventory, (struct origin){SOURCE_SPEC, NULL});
    for (size_t i = 0; i < changes.count; i++)
        sp_expect_eq(changes.items[i].kind, kind, "%s", changes.items[i].key);
    free(changes.items);
    return changes.count;
}

SP_TEST(verdicts, snapshots_differ_by_key_and_digest) {
    struct inventory inventory = {0};
    sp_inventory_add(&inventory, "t", "1", 10);
    sp_inventory_add(&inventory, "t", "2", 20);
    sp_expect_eq(count_changes(&inventory, CHANGE_ADDED), 2);
    sp_inventory_add(&inventory, "t", "2", 21);
    sp_inventory_add(&inventory, "t", "1", 10);
    sp_expect_eq(count_changes(&inventory, CHANGE_ALTERED), 1);
    sp_inventory_add(&inventory, "t", "1", 10);
    sp_expect_eq(count_changes(&inventory, CHANGE_REMOVED), 1);
    sp_inventory_free(&inventory);
}
