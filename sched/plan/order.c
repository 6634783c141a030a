#include "sched/plan/order.h"

#include "contracts/leases.h"
#include "sched/base/memory.h"

#include <stdlib.h>

/* The time for which a resource will be held. */
struct load {
    double exclusive, shared;
};

struct urgency {
    uint32_t spec;
    bool isolate;
    double path, length;
};

/* What one test takes in the specs that have run before; any unit will do if none has. */
static double usual_test_length(const struct plan *plan) {
    double time = 0, tests = 0;
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        time += (double)plan->specs[i].expected_ns;
        tests += plan->specs[i].expected_ns ? plan->specs[i].run_count : 0;
    }
    return tests > 0 ? time / tests : 1;
}

static void add_load(struct load *loads, const struct planned_spec *spec, double length) {
    for (uint32_t i = 0; i < spec->claim_count && !spec->isolate; i++) {
        struct load *load = &loads[spec->claims[i].resource];
        if (sp_claim_is_exclusive(spec->claims[i].contract))
            load->exclusive += length;
        else
            load->shared += length;
    }
}

static double longer(double a, double b) {
    return a > b ? a : b;
}

/* Sharers go before a resource's exclusives: they then run as one batch, and the slots that its
 * ragged end frees go to unrelated specs, as do those beside the chain of exclusives. */
static double path_through(const struct plan *plan, const struct load *loads,
                           const struct claim *claim, double length) {
    const struct load *load = &loads[claim->resource];
    if (sp_claim_is_exclusive(claim->contract))
        return load->exclusive;
    uint32_t capacity = plan->resources[claim->resource].resource->capacity;
    if (capacity && capacity < plan->jobs)
        length = longer(length, load->shared / capacity);
    return length + load->exclusive;
}

static int more_urgent_first(const void *left, const void *right) {
    const struct urgency *a = left, *b = right;
    if (a->isolate != b->isolate)
        return a->isolate ? 1 : -1;
    if (a->path != b->path)
        return a->path < b->path ? 1 : -1;
    if (a->length != b->length)
        return a->length < b->length ? 1 : -1;
    return (a->spec > b->spec) - (a->spec < b->spec);
}

static void sort_by_critical_path(const struct plan *plan, struct urgency *urgencies) {
    struct load *loads = sp_alloc(plan->resource_count, sizeof *loads);
    double *locked = sp_alloc(plan->lock_count, sizeof *locked);
    double test_length = usual_test_length(plan);
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        const struct planned_spec *spec = &plan->specs[i];
        double length =
            spec->expected_ns ? (double)spec->expected_ns : spec->run_count * test_length;
        urgencies[i] = (struct urgency){i, spec->isolate, length, length};
        add_load(loads, spec, length);
        for (uint32_t j = 0; j < spec->lock_count; j++)
            locked[spec->locks[j]] += length;
    }
    for (uint32_t i = 0; i < plan->spec_count; i++)
        for (uint32_t j = 0; j < plan->specs[i].claim_count; j++) {
            double path = path_through(plan, loads, &plan->specs[i].claims[j], urgencies[i].length);
            urgencies[i].path = longer(urgencies[i].path, path);
        }
    /* Predecessors stand before their successors. */
    for (uint32_t i = plan->spec_count; i-- > 0;) {
        const struct planned_spec *spec = &plan->specs[i];
        for (uint32_t j = 0; j < spec->lock_count; j++)
            urgencies[i].path = longer(urgencies[i].path, locked[spec->locks[j]]);
        for (uint32_t j = 0; j < spec->predecessor_count; j++) {
            struct urgency *earlier = &urgencies[spec->predecessors[j].spec];
            earlier->path = longer(earlier->path, earlier->length + urgencies[i].path);
        }
    }
    free(locked);
    qsort(urgencies, plan->spec_count, sizeof *urgencies, more_urgent_first);
    free(loads);
}

uint32_t *sp_order(const struct plan *plan) {
    struct urgency *urgencies = sp_alloc(plan->spec_count, sizeof *urgencies);
    bool as_planned = plan->keep_order || plan->jobs == 1;
    if (!as_planned)
        sort_by_critical_path(plan, urgencies);
    uint32_t *order = sp_alloc(plan->spec_count, sizeof *order);
    for (uint32_t i = 0; i < plan->spec_count; i++)
        order[i] = as_planned ? i : urgencies[i].spec;
    free(urgencies);
    return order;
}
