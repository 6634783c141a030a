#include "sched/cost/upkeep.h"

#include "sched/base/memory.h"

#include <stdlib.h>

/* One resource's resets, or its namespaces. */
struct upkeep_total {
    uint64_t calls, time, bytes;
    uint64_t uses; /* how often a spec was handed one */
};

struct upkeep {
    const struct plan *plan;
    struct upkeep_total *accounts; /* two for each resource */
    uint64_t **uses;               /* for each claim of each spec */
    uint32_t spec_count;
};

struct upkeep *sp_upkeep_new(const struct plan *plan) {
    struct upkeep *upkeep = sp_alloc(1, sizeof *upkeep);
    *upkeep = (struct upkeep){plan, sp_alloc(plan->resource_count, 2 * sizeof(struct upkeep_total)),
                              sp_alloc(plan->spec_count, sizeof(uint64_t *)), plan->spec_count};
    for (uint32_t i = 0; i < plan->spec_count; i++)
        upkeep->uses[i] = sp_alloc(plan->specs[i].claim_count, sizeof(uint64_t));
    return upkeep;
}

static struct upkeep_total *account_of(const struct upkeep *upkeep, uint32_t resource,
                                       enum cost_scope scope) {
    return &upkeep->accounts[(size_t)resource * 2 + (scope == SCOPE_NAMESPACE)];
}

static enum cost_scope scope_of(const struct claim *claim) {
    return sp_cleanup_of(claim) == CLEANUP_RESET ? SCOPE_RESET : SCOPE_NAMESPACE;
}

/* An in-process provider's calls run in their spec's slot. */
bool sp_upkeep_divides(const struct event *event, enum cost_scope scope) {
    return (scope == SCOPE_RESET || scope == SCOPE_NAMESPACE) && event->slot == NONE;
}

static void count_use(struct upkeep *upkeep, uint32_t spec, uint32_t resource) {
    const struct planned_spec *planned = &upkeep->plan->specs[spec];
    for (uint32_t i = 0; i < planned->claim_count; i++) {
        if (planned->claims[i].resource != resource)
            continue;
        upkeep->uses[spec][i]++;
        account_of(upkeep, resource, scope_of(&planned->claims[i]))->uses++;
    }
}

void sp_upkeep_add(struct upkeep *upkeep, const struct event *event, enum cost_scope scope) {
    const struct step *step = event->step;
    if (scope == SCOPE_CLEANUP_WAIT)
        count_use(upkeep, event->spec, step->resource);
    if (!sp_upkeep_divides(event, scope))
        return;
    struct upkeep_total *account = account_of(upkeep, step->resource, scope);
    account->calls++;
    account->time += step->end - step->start;
    account->bytes += step->allocated;
}

static uint64_t part_of(uint64_t whole, double share) {
    return (uint64_t)((double)whole * share + 0.5);
}

void sp_upkeep_charge(const struct upkeep *upkeep, uint32_t spec, struct cost_sample *sample) {
    const struct planned_spec *planned = &upkeep->plan->specs[spec];
    for (uint32_t i = 0; i < planned->claim_count; i++) {
        if (!upkeep->uses[spec][i])
            continue;
        enum cost_scope scope = scope_of(&planned->claims[i]);
        const struct upkeep_total *account = account_of(upkeep, planned->claims[i].resource, scope);
        double share = (double)upkeep->uses[spec][i] / (double)account->uses;
        sample->values[CALLS + scope] += part_of(account->calls, share);
        sample->values[TIME + scope] += part_of(account->time, share);
        sample->values[BYTES + scope] += part_of(account->bytes, share);
    }
}

void sp_upkeep_free(struct upkeep *upkeep) {
    if (!upkeep)
        return;
    for (uint32_t i = 0; i < upkeep->spec_count; i++)
        free(upkeep->uses[i]);
    free((void *)upkeep->uses);
    free(upkeep->accounts);
    free(upkeep);
}
