/* Random plans, judged by the checker and by a slow, literal reading of docs/diagnostics.md. */
#include "sched/base/memory.h"
#include "sched/plan/check.h"
#include "sched/plan/planner.h"

#include <specpar/specpar.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RESOURCES = 3,
    MOST_CLAIMS = 3,
    PLANS = 20000
};

enum code {
    INVALID,
    UNSUPPORTED,
    NOT_ALLOWED,
    CONCURRENT,
    SHARED,
    CONFLICT,
    CODE_COUNT
};

static const char *const codes[CODE_COUNT] = {
    "invalid-claim",      "unsupported-contract", "contract-not-allowed",
    "concurrent-sharing", "shared-instance",      "reset-conflict",
};

/* Each spec has one test. */
struct suite {
    struct catalogue catalogue;
    struct executable executable;
    char (*names)[16];
};

static void make_suite(struct suite *suite, uint32_t count) {
    static const char *const resources[RESOURCES] = {"a", "b", "c"};
    struct catalogue *catalogue = &suite->catalogue;
    *suite = (struct suite){
        .catalogue = {.nodes = sp_alloc(count, 2 * sizeof(struct node)),
                      .specs = sp_alloc(count, sizeof(struct spec)),
                      .resources = sp_alloc(RESOURCES, sizeof(struct resource)),
                      .node_count = 2 * count,
                      .spec_count = count,
                      .resource_count = RESOURCES},
        .executable = {"suite", catalogue},
        .names = sp_alloc(count, sizeof *suite->names),
    };
    for (uint32_t i = 0; i < RESOURCES; i++)
        catalogue->resources[i] = (struct resource){.name = resources[i],
                                                    .allowed = CONTRACT_BITS,
                                                    .can_reset = true,
                                                    .has_namespaces = true};
    for (uint32_t i = 0, node = 0; i < count; i++, node += 2) {
        snprintf(suite->names[i], sizeof *suite->names, "s%u", i);
        catalogue->nodes[node] =
            (struct node){.name = suite->names[i], .parent = NONE, .end = node + 2};
        catalogue->nodes[node + 1] =
            (struct node){.name = "t", .parent = node, .end = node + 2, .kind = NODE_TEST};
        catalogue->specs[i] = (struct spec){.node = node,
                                            .mode = SP_SINGLE_INSTANCE,
                                            .claims = sp_alloc(MOST_CLAIMS, sizeof(struct claim))};
    }
}

static void free_suite(struct suite *suite) {
    sp_catalogue_free(&suite->catalogue);
    free(suite->names);
}

static bool judge(const struct suite *suite, bool parallel, struct diagnostics *diagnostics) {
    struct plan plan;
    sp_plan_make(&plan, &suite->executable, 1, &(struct plan_options){0});
    bool accepted = sp_plan_check(&plan, parallel, diagnostics);
    sp_plan_free(&plan);
    return accepted;
}

static uint32_t below(unsigned *seed, uint32_t limit) {
    return (uint32_t)rand_r(seed) % limit;
}

static void randomise_spec(struct spec *spec, unsigned *seed) {
    spec->mode = (sp_mode)(1 + below(seed, SP_FORK_PER_LEAF));
    spec->concurrent = !below(seed, 6);
    spec->isolate = !below(seed, 6);
    spec->state_size = below(seed, 2);
    spec->claim_count = below(seed, MOST_CLAIMS);
    for (uint32_t i = 0, first = below(seed, RESOURCES); i < spec->claim_count; i++) {
        uint32_t contract = below(seed, 30) ? 1U << below(seed, 3) : below(seed, 64);
        contract |= (below(seed, 6) ? 0 : SP_PER_INSTANCE) | (below(seed, 4) ? 0 : SP_EXCLUSIVE);
        spec->claims[i] = (struct claim){
            .resource = (first + (below(seed, 20) ? i : 0)) % RESOURCES, .contract = contract};
    }
}

static void randomise(struct catalogue *catalogue, unsigned *seed) {
    for (uint32_t i = 0; i < RESOURCES; i++) {
        catalogue->resources[i].can_reset = below(seed, 10);
        catalogue->resources[i].has_namespaces = below(seed, 10);
        catalogue->resources[i].allowed = below(seed, 10) ? CONTRACT_BITS : 1 + below(seed, 7);
    }
    for (uint32_t i = 0; i < catalogue->spec_count; i++)
        randomise_spec(&catalogue->specs[i], seed);
}

static uint32_t bare(const struct claim *claim) {
    return claim->contract & ~(uint32_t)(SP_PER_INSTANCE | SP_EXCLUSIVE);
}

static bool is_invalid(const struct spec *spec, const struct claim *claim) {
    for (uint32_t i = 0; i < spec->claim_count; i++)
        if (&spec->claims[i] != claim && spec->claims[i].resource == claim->resource)
            return true;
    if (bare(claim) != SP_RESET && bare(claim) != SP_NAMESPACE && bare(claim) != SP_OWN_DATA)
        return true;
    return (claim->contract & SP_PER_INSTANCE) &&
           (bare(claim) == SP_OWN_DATA || spec->mode == SP_FORK_PER_LEAF);
}

static unsigned faults_of(const struct catalogue *catalogue, const struct spec *spec) {
    unsigned faults = 0;
    if (spec->concurrent && spec->state_size && spec->mode == SP_SINGLE_INSTANCE)
        faults |= 1U << SHARED;
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        const struct claim *claim = &spec->claims[i];
        const struct resource *resource = &catalogue->resources[claim->resource];
        if (is_invalid(spec, claim))
            faults |= 1U << INVALID;
        if ((bare(claim) == SP_RESET && !resource->can_reset) ||
            (bare(claim) == SP_NAMESPACE && !resource->has_namespaces))
            faults |= 1U << UNSUPPORTED;
        if (!(bare(claim) & resource->allowed))
            faults |= 1U << NOT_ALLOWED;
        bool own_copy = (claim->contract & ~SP_EXCLUSIVE) == (SP_NAMESPACE | SP_PER_INSTANCE) &&
                        spec->mode != SP_SINGLE_INSTANCE;
        if (spec->concurrent && bare(claim) != SP_OWN_DATA && !own_copy)
            faults |= 1U << CONCURRENT;
    }
    return faults;
}

static bool resets_under(const struct spec *one, const struct spec *other) {
    for (uint32_t i = 0; i < one->claim_count; i++) {
        for (uint32_t j = 0; j < other->claim_count; j++) {
            const struct claim *a = &one->claims[i], *b = &other->claims[j];
            if (a->resource == b->resource && bare(a) == SP_RESET && !one->isolate &&
                !other->isolate && !((a->contract | b->contract) & SP_EXCLUSIVE))
                return true;
        }
    }
    return false;
}

static unsigned reported_of(const struct diagnostics *diagnostics, uint32_t spec) {
    unsigned reported = 0;
    for (uint32_t i = 0; i < diagnostics->count; i++)
        for (unsigned code = 0; code < CODE_COUNT; code++)
            if (diagnostics->items[i].spec == spec &&
                strcmp(diagnostics->items[i].code, codes[code]) == 0)
                reported |= 1U << code;
    return reported;
}

/* Returns whether the spec resets a resource under another. Of two resets, one may take the blame.
 */
static bool expect_conflicts(const struct catalogue *catalogue, uint32_t spec,
                             const struct diagnostics *diagnostics) {
    const struct spec *one = &catalogue->specs[spec];
    bool conflicts = false, blamed = reported_of(diagnostics, spec) >> CONFLICT;
    for (uint32_t i = 0; i < catalogue->spec_count; i++) {
        const struct spec *other = &catalogue->specs[i];
        if (i == spec || !resets_under(one, other))
            continue;
        conflicts = true;
        sp_expect(blamed || (resets_under(other, one) && reported_of(diagnostics, i) >> CONFLICT));
    }
    sp_expect(conflicts || !blamed);
    return conflicts;
}

/* Returns the faults of the plan. What else is said of an invalid claim is left open. */
static unsigned expect_agreement(const struct suite *suite, bool parallel, unsigned seed) {
    const struct catalogue *catalogue = &suite->catalogue;
    struct diagnostics diagnostics;
    bool accepted = judge(suite, parallel, &diagnostics);
    unsigned all = 0;
    for (uint32_t i = 0; i < catalogue->spec_count; i++) {
        unsigned faults = faults_of(catalogue, &catalogue->specs[i]);
        unsigned settled = faults & 1U << INVALID ? 1U << INVALID : ~(1U << CONFLICT);
        sp_expect_eq(reported_of(&diagnostics, i) & settled, faults & settled, "seed %u", seed);
        all |= faults;
    }
    for (uint32_t i = 0; i < catalogue->spec_count && parallel && !(all & 1U << INVALID); i++)
        all |= (unsigned)expect_conflicts(catalogue, i, &diagnostics) << CONFLICT;
    sp_expect_eq(accepted, all == 0, "seed %u", seed);
    sp_diagnostics_free(&diagnostics);
    return all;
}

SP_SPEC(rules);

SP_TEST(rules, agree_with_the_manual_on_random_plans) {
    unsigned accepted = 0, only[CODE_COUNT] = {0};
    for (unsigned first = 1; first <= PLANS; first++) {
        unsigned seed = first;
        struct suite suite;
        make_suite(&suite, 1 + below(&seed, 7));
        randomise(&suite.catalogue, &seed);
        unsigned faults = expect_agreement(&suite, below(&seed, 4), first);
        accepted += !faults;
        for (unsigned code = 0; code < CODE_COUNT; code++)
            only[code] += faults == 1U << code;
        free_suite(&suite);
    }
    sp_expect_gt(accepted, PLANS / 10);
    for (unsigned code = 0; code < CODE_COUNT; code++)
        sp_expect_gt(only[code], 50, "plans rejected for %s alone", codes[code]);
}

static const struct {
    uint32_t specs, resets, diagnostics;
} crowds[] = {{1, 1, 0}, {2, 2, 1}, {501, 1, 1}, {10000, 0, 0}, {10000, 10000, 10000}};

SP_TEST_EACH(rules, give_a_reset_one_short_diagnostic, crowds) {
    struct suite suite;
    make_suite(&suite, row->specs);
    for (uint32_t i = 0; i < row->specs; i++) {
        suite.catalogue.specs[i].claims[0].contract = i < row->resets ? SP_RESET : SP_NAMESPACE;
        suite.catalogue.specs[i].claim_count = 1;
    }
    struct diagnostics diagnostics;
    judge(&suite, true, &diagnostics);
    sp_expect_eq(diagnostics.count, row->diagnostics);
    for (uint32_t i = 0; i < diagnostics.count; i++)
        sp_expect_le(diagnostics.items[i].remark_count, 9);
    sp_diagnostics_free(&diagnostics);
    free_suite(&suite);
}
