#include "tests/plan/simulation.h"

#include <stdio.h>

enum {
    SEEDS = 1000
};

static void add_locks_orders_and_widths(struct simulation *sim) {
    sim->plan.lock_count = 2;
    for (uint32_t i = 0; i < sim->plan.spec_count; i++) {
        struct planned_spec *planned = &sim->planned[i];
        sim->specs[i].lock = below(sim, 2);
        planned->locks = &sim->specs[i].lock;
        planned->lock_count = below(sim, 3) == 0;
        sim->specs[i].predecessor.spec = below(sim, i + !i);
        planned->predecessors = &sim->specs[i].predecessor;
        planned->predecessor_count = i && below(sim, 3) == 0;
        if (sim->specs[i].instances == 1 && below(sim, 5) == 0)
            planned->width = 1 + below(sim, sim->plan.jobs);
    }
}

static bool are_related(const struct simulation *sim, uint32_t a, uint32_t b) {
    for (uint32_t i = 0; i < sim->plan.resource_count; i++)
        if (contract_on(sim, a, i) && contract_on(sim, b, i))
            return true;
    return sim->planned[a].isolate || sim->planned[b].isolate;
}

/* The only excuse for an idle slot is a related spec that is kept waiting by a rule. */
static void expect_busy_slots(struct simulation *sim) {
    bool idle = false, blocked = false;
    for (uint32_t i = 0; i < sim->plan.jobs; i++)
        idle |= !sim->slots[i].busy;
    for (uint32_t i = 0; i < sim->plan.resource_count; i++)
        if (sim->resources[i].starting && (sim->resources[i].resource.eager || sim->plan.jobs == 1))
            return;
    if (!idle || sp_dispatcher_deadline(sim->dispatcher))
        return;
    for (uint32_t i = 0; i < sim->plan.spec_count; i++)
        blocked |= is_waiting(sim, i) && !is_safe(sim, i);
    for (uint32_t i = 0; i < sim->plan.spec_count; i++) {
        bool excused = false;
        if (sim->specs[i].unstarted)
            sp_assert(!is_safe(sim, i));
        if (!is_waiting(sim, i) || !is_safe(sim, i))
            continue;
        for (uint32_t j = 0; j < sim->plan.spec_count; j++)
            excused |= j != i && is_waiting(sim, j) && are_related(sim, i, j);
        sp_assert(blocked && excused);
    }
}

static void make_trouble(struct simulation *sim) {
    uint32_t resource = below(sim, sim->plan.resource_count), dice = below(sim, 100);
    if (dice < 3 && sim->resources[resource].ready)
        retire(sim, resource);
    else if (dice < 8)
        sp_dispatcher_cancel(sim->dispatcher, below(sim, sim->plan.spec_count));
    else if (dice == 8)
        sp_dispatcher_stop(sim->dispatcher);
}

SP_STATEFUL_SPEC(dispatcher, struct simulation, sp_isolation(SP_INSTANCE_PER_LEAF));

SP_TEST(dispatcher, runs_random_plans_safely_and_keeps_slots_busy) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        printf("seed %d\n", (int)seed);
        make_random_plan(self, seed);
        simulate(self, expect_busy_slots);
        for (uint32_t i = 0; i < self->plan.spec_count; i++)
            sp_assert_eq(self->specs[i].rounds, self->planned[i].run_count ? self->plan.repeat : 0);
    }
}

SP_TEST(dispatcher, ends_random_plans_whatever_fails_or_is_cancelled) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        printf("seed %d\n", (int)seed);
        make_random_plan(self, seed);
        if (seed % 2)
            add_locks_orders_and_widths(self);
        if (seed % 3 == 0)
            add_chains(self);
        self->plan.shuffled = false;
        self->resources[0].broken = below(self, 3) == 0;
        simulate(self, make_trouble);
    }
}

SP_TEST(dispatcher, runs_random_chains_to_their_end) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        printf("seed %d\n", (int)seed);
        make_random_plan(self, seed);
        add_chains(self);
        simulate(self, NULL);
        for (uint32_t i = 0; i < self->plan.spec_count; i++)
            sp_assert_eq(self->specs[i].rounds, self->planned[i].run_count ? self->plan.repeat : 0);
    }
}

SP_TEST(dispatcher, starts_what_a_resource_needs_side_by_side) {
    self->plan.jobs = 2;
    for (uint32_t i = 0; i < 3; i++)
        add_resource(self)->start_length = SECOND;
    self->planned_resources[2].needs = (uint32_t[]){0, 1};
    self->planned_resources[2].need_count = 2;
    add_spec(self, SECOND);
    for (uint32_t i = 3; i-- > 0;)
        add_claim(self, 0, i, SP_NAMESPACE);
    simulate(self, NULL);
    sp_assert_eq(self->now, 3 * SECOND);
}

SP_TEST(dispatcher, abandons_only_the_users_of_a_broken_resource) {
    self->plan.jobs = 2;
    add_resource(self)->broken = true;
    add_resource(self);
    add_resource(self);
    add_claim(self, add_spec(self, SECOND), 0, SP_NAMESPACE);
    add_claim(self, add_spec(self, SECOND), 1, SP_NAMESPACE);
    simulate(self, NULL);
    sp_assert(self->specs[0].abandoned);
    sp_assert_eq(self->specs[1].rounds, 1);
    sp_assert(!self->resources[2].ready); /* nobody needed it */
}

SP_TEST(dispatcher, overlaps_sharers) {
    self->plan.jobs = 4;
    add_resource(self);
    for (uint32_t i = 0; i < 4; i++)
        add_claim(self, add_spec(self, SECOND), 0, i % 2 ? SP_NAMESPACE : SP_OWN_DATA);
    simulate(self, NULL);
    sp_assert_eq(self->now, SECOND);
}

SP_TEST(dispatcher, fills_the_slots_beside_a_chain_of_exclusives) {
    self->plan.jobs = 4;
    add_resource(self);
    for (uint32_t i = 0; i < 15; i++)
        add_spec(self, SECOND);
    for (uint32_t i = 0; i < 5; i++)
        add_claim(self, add_spec(self, SECOND), 0, SP_RESET);
    simulate(self, NULL);
    sp_assert_eq(self->now, 5 * SECOND);
}

static void expect_rounds_in_step(struct simulation *sim) {
    for (uint32_t i = 1; i < sim->plan.spec_count; i++)
        sp_assert(sim->specs[i].rounds <= sim->specs[0].rounds + 2);
}

/* Sharers of unequal lengths would never all be out at once, if they were let back in. */
SP_TEST(dispatcher, lets_no_stream_of_sharers_starve_an_exclusive) {
    self->plan = (struct plan){.jobs = 4, .repeat = 50};
    add_resource(self);
    add_claim(self, add_spec(self, SECOND), 0, SP_RESET);
    for (uint32_t i = 0; i < 3; i++)
        add_claim(self, add_spec(self, (101 + 36 * i) * MILLISECOND), 0, SP_OWN_DATA);
    simulate(self, expect_rounds_in_step);
}

SP_TEST(dispatcher, lets_no_two_streams_starve_a_spec_that_needs_both) {
    self->plan = (struct plan){.jobs = 4, .repeat = 50};
    add_spec(self, SECOND);
    for (uint32_t i = 0; i < 2; i++) {
        add_resource(self);
        add_claim(self, 0, i, SP_RESET);
        add_claim(self, add_spec(self, (101 + 36 * i) * MILLISECOND), i, SP_RESET);
    }
    simulate(self, expect_rounds_in_step);
}

SP_TEST(dispatcher, lets_no_stream_starve_an_isolated_spec) {
    self->plan = (struct plan){.jobs = 4, .repeat = 50};
    for (uint32_t i = 0; i < 4; i++)
        add_spec(self, (101 + 36 * i) * MILLISECOND);
    self->planned[0].isolate = true;
    simulate(self, expect_rounds_in_step);
}

SP_TEST(dispatcher, runs_other_specs_while_a_slow_resource_starts) {
    self->plan.jobs = 2;
    add_resource(self)->start_length = 10 * SECOND;
    for (uint32_t i = 0; i < 2; i++)
        add_claim(self, add_spec(self, SECOND), 0, SP_NAMESPACE);
    for (uint32_t i = 0; i < 18; i++)
        add_spec(self, SECOND);
    simulate(self, NULL);
    sp_assert_eq(self->now, 11 * SECOND);
}

static void expect_plan_order(struct simulation *sim) {
    for (uint32_t i = 1; i < sim->plan.spec_count; i++)
        sp_assert(is_waiting(sim, i) || !is_waiting(sim, i - 1));
}

SP_TEST(dispatcher, keeps_a_given_order_even_while_a_resource_starts) {
    self->plan = (struct plan){.jobs = 2, .keep_order = true};
    add_resource(self)->start_length = 10 * SECOND;
    for (uint32_t i = 0; i < 6; i++)
        self->planned[add_spec(self, SECOND)].expected_ns = (i + 1) * SECOND;
    add_claim(self, 1, 0, SP_NAMESPACE);
    simulate(self, expect_plan_order);
}
