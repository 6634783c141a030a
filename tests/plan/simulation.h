/* Drives the dispatcher on a made-up plan with a made-up clock, and checks every grant against its
 * own statement of what is safe, which shares no code with the lease table. */
#ifndef TESTS_PLAN_SIMULATION_H
#define TESTS_PLAN_SIMULATION_H

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/plan/dispatcher.h"

#include <specpar/specpar.h>
#include <stdlib.h>

enum {
    MOST_SPECS = 64,
    MOST_RESOURCES = 5,
    MOST_SLOTS = 8
};

struct mock_spec {
    struct claim claims[MOST_RESOURCES];
    uint32_t lock;
    struct predecessor predecessor;
    uint64_t length;    /* of each instance */
    uint32_t instances; /* that may run at once, in each round */
    uint32_t slots, unstarted, rounds;
    bool abandoned;
};

struct mock_resource {
    struct resource resource;
    uint64_t start_length, ready_at;
    bool broken, starting, ready, retired;
};

/* Zero, and then add_spec and the like, make a plan. It must not be moved. */
struct simulation {
    struct plan plan;
    struct planned_spec planned[MOST_SPECS];
    struct planned_resource planned_resources[MOST_RESOURCES];
    struct mock_spec specs[MOST_SPECS];
    struct mock_resource resources[MOST_RESOURCES];
    struct {
        bool busy;
        uint32_t spec;
        uint64_t free_at;
    } slots[MOST_SLOTS];
    struct dispatcher *dispatcher;
    uint64_t now, random;
};

static inline uint32_t below(struct simulation *sim, uint32_t bound) {
    sim->random = sim->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(sim->random >> 33) % bound;
}

static inline struct mock_resource *add_resource(struct simulation *sim) {
    uint32_t index = sim->plan.resource_count++;
    sim->plan.resources = sim->planned_resources;
    sim->planned_resources[index].resource = &sim->resources[index].resource;
    return &sim->resources[index];
}

static inline uint32_t add_spec(struct simulation *sim, uint64_t length) {
    uint32_t index = sim->plan.spec_count++;
    sim->plan.specs = sim->planned;
    sim->planned[index] = (struct planned_spec){.run_count = 1, .claims = sim->specs[index].claims};
    sim->specs[index].length = length;
    sim->specs[index].instances = 1;
    return index;
}

static inline void add_claim(struct simulation *sim, uint32_t spec, uint32_t resource,
                             uint32_t contract) {
    sim->specs[spec].claims[sim->planned[spec].claim_count++] =
        (struct claim){.resource = resource, .contract = contract};
}

/* The spec's contract on the resource, or 0. */
static inline uint32_t contract_on(const struct simulation *sim, uint32_t spec, uint32_t resource) {
    for (uint32_t i = 0; i < sim->planned[spec].claim_count; i++)
        if (sim->specs[spec].claims[i].resource == resource)
            return sim->specs[spec].claims[i].contract;
    return 0;
}

static inline bool may_overlap(const struct simulation *sim, uint32_t a, uint32_t b) {
    for (uint32_t i = 0; i < sim->plan.resource_count; i++) {
        uint32_t first = contract_on(sim, a, i), second = contract_on(sim, b, i);
        if (first && second && (first | second) & (SP_RESET | SP_EXCLUSIVE))
            return false;
    }
    if (sim->planned[a].lock_count && sim->planned[b].lock_count &&
        sim->specs[a].lock == sim->specs[b].lock)
        return false;
    return !sim->planned[a].isolate && !sim->planned[b].isolate;
}

/* Whether one more instance of the spec would break no rule. */
static inline bool is_safe(const struct simulation *sim, uint32_t spec) {
    for (uint32_t i = 0; i < sim->plan.spec_count; i++)
        if (i != spec && sim->specs[i].slots && !may_overlap(sim, spec, i))
            return false;
    for (uint32_t i = 0; i < sim->plan.resource_count; i++) {
        uint32_t live = 0, capacity = sim->resources[i].resource.capacity;
        for (uint32_t j = 0; j < sim->plan.spec_count; j++)
            live += contract_on(sim, j, i) ? sim->specs[j].slots : 0;
        bool full = capacity && live >= capacity;
        if (contract_on(sim, spec, i) && (!sim->resources[i].ready || full))
            return false;
    }
    return true;
}

static inline bool is_waiting(const struct simulation *sim, uint32_t index) {
    const struct mock_spec *spec = &sim->specs[index];
    return sim->planned[index].run_count && !spec->slots && !spec->abandoned &&
           spec->rounds < sim->plan.repeat;
}

static inline void occupy(struct simulation *sim, const struct grant *grant) {
    struct mock_spec *spec = &sim->specs[grant->spec];
    sp_assert(grant->slot < sim->plan.jobs && !sim->slots[grant->slot].busy);
    sp_assert(is_safe(sim, grant->spec));
    sp_assert(spec->unstarted > 0);
    spec->unstarted--;
    spec->slots++;
    uint32_t used = 0;
    for (uint32_t i = 0; i < sim->plan.spec_count; i++)
        used += sim->specs[i].slots && sim->planned[i].width ? sim->planned[i].width
                                                             : sim->specs[i].slots;
    sp_assert(used <= sim->plan.jobs);
    sim->slots[grant->slot].busy = true;
    sim->slots[grant->slot].spec = grant->spec;
    sim->slots[grant->slot].free_at = sim->now + spec->length;
}

static inline void admit(struct simulation *sim, const struct grant *grant) {
    struct mock_spec *spec = &sim->specs[grant->spec];
    sp_assert(is_waiting(sim, grant->spec));
    sp_assert(grant->resource == NONE || contract_on(sim, grant->spec, grant->resource));
    sp_assert(grant->waiting_since <= sim->now);
    if (sim->planned[grant->spec].predecessor_count)
        sp_assert(!is_waiting(sim, spec->predecessor.spec) &&
                  !sim->specs[spec->predecessor.spec].slots);
    for (uint32_t i = 0; i < sim->plan.resource_count; i++) {
        sp_assert(!sim->resources[i].retired || !contract_on(sim, grant->spec, i));
        sp_assert(!sim->resources[i].resource.eager || !sim->resources[i].starting);
    }
    spec->unstarted = spec->instances;
    occupy(sim, grant);
    sp_dispatcher_want(sim->dispatcher, grant->spec, spec->unstarted);
}

static inline void obey(struct simulation *sim, const struct grant *grant) {
    if (grant->kind == GRANT_START) {
        struct mock_resource *resource = &sim->resources[grant->resource];
        sp_assert(!resource->starting && !resource->ready && !resource->retired);
        resource->starting = true;
        resource->ready_at = sim->now + resource->start_length;
    } else if (grant->kind == GRANT_ADMIT) {
        admit(sim, grant);
    } else if (grant->kind == GRANT_WIDEN) {
        sp_assert(sim->specs[grant->spec].slots > 0);
        occupy(sim, grant);
    } else {
        sp_assert(is_waiting(sim, grant->spec));
        sp_assert(grant->resource == NONE || (sim->resources[grant->resource].retired &&
                                              contract_on(sim, grant->spec, grant->resource)));
        sim->specs[grant->spec].abandoned = true;
    }
}

static inline void dispatch(struct simulation *sim) {
    struct grant grant;
    while (sp_dispatcher_next(sim->dispatcher, sim->now, &grant))
        obey(sim, &grant);
}

static inline void retire(struct simulation *sim, uint32_t resource) {
    sim->resources[resource].retired = true;
    sp_dispatcher_retire(sim->dispatcher, resource);
}

static inline void end_start(struct simulation *sim, uint32_t resource) {
    sim->resources[resource].starting = false;
    sim->resources[resource].ready = !sim->resources[resource].broken;
    if (sim->resources[resource].broken)
        retire(sim, resource);
    else
        sp_dispatcher_ready(sim->dispatcher, resource);
}

static inline void end_instance(struct simulation *sim, uint32_t slot) {
    uint32_t index = sim->slots[slot].spec;
    struct mock_spec *spec = &sim->specs[index];
    if (spec->unstarted) {
        sim->slots[slot].free_at = sim->now + spec->length;
        sp_dispatcher_want(sim->dispatcher, index, --spec->unstarted);
        return;
    }
    sim->slots[slot].busy = false;
    if (--spec->slots)
        sp_dispatcher_narrow(sim->dispatcher, index, slot);
    else
        sp_dispatcher_finish(sim->dispatcher, index, slot, ++spec->rounds < sim->plan.repeat);
}

/* Moves the clock to the next thing that ends. If there is none, the run would hang. */
static inline void advance(struct simulation *sim) {
    uint64_t next = sp_dispatcher_deadline(sim->dispatcher);
    sp_assert(!next || next > sim->now);
    next = next ? next : UINT64_MAX;
    for (uint32_t i = 0; i < sim->plan.jobs; i++)
        if (sim->slots[i].busy && sim->slots[i].free_at < next)
            next = sim->slots[i].free_at;
    for (uint32_t i = 0; i < sim->plan.resource_count; i++)
        if (sim->resources[i].starting && sim->resources[i].ready_at < next)
            next = sim->resources[i].ready_at;
    sp_assert(next != UINT64_MAX);
    sim->now = next;
    for (uint32_t i = 0; i < sim->plan.resource_count; i++)
        if (sim->resources[i].starting && sim->resources[i].ready_at == next)
            end_start(sim, i);
    for (uint32_t i = 0; i < sim->plan.jobs; i++)
        if (sim->slots[i].busy && sim->slots[i].free_at == next)
            end_instance(sim, i);
}

/* Runs the plan to its end, calling `observe`, if any, whenever all grants have been obeyed. */
static inline void simulate(struct simulation *sim, void (*observe)(struct simulation *)) {
    sim->plan.repeat += !sim->plan.repeat;
    sim->dispatcher = sp_dispatcher_new(&sim->plan);
    for (dispatch(sim); !sp_dispatcher_done(sim->dispatcher); dispatch(sim)) {
        if (observe)
            observe(sim);
        dispatch(sim);
        if (!sp_dispatcher_done(sim->dispatcher))
            advance(sim);
    }
    sp_dispatcher_free(sim->dispatcher);
    for (uint32_t i = 0; i < sim->plan.spec_count; i++)
        sp_assert(!is_waiting(sim, i) && !sim->specs[i].slots);
}

#endif
