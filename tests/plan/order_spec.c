/* The workload of bench/schedule, on a made-up clock. */
#include "tests/plan/simulation.h"

#include <math.h>
#include <stdio.h>

enum {
    SEEDS = 101,
    EXCLUSIVES = 12,
    SHARERS = 20
};

static double uniform(struct simulation *sim) {
    return (below(sim, 1 << 30) + 0.5) / (1 << 30);
}

static void make_workload(struct simulation *sim, uint64_t seed, bool history) {
    *sim = (struct simulation){.random = seed, .plan.jobs = MOST_SLOTS};
    add_resource(sim)->start_length = 3 * MILLISECOND;
    for (uint32_t i = 0, exclusives = EXCLUSIVES, sharers = SHARERS; i < MOST_SPECS; i++) {
        double normal = sqrt(-2 * log(uniform(sim))) * cos(2 * M_PI * uniform(sim));
        add_spec(sim, (uint64_t)(exp(normal) * 76 * MILLISECOND));
        sim->planned[i].expected_ns = history ? sim->specs[i].length : 0;
        uint32_t lot = below(sim, MOST_SPECS - i);
        if (lot < exclusives) {
            add_claim(sim, i, 0, SP_OWN_DATA | SP_EXCLUSIVE);
            exclusives--;
        } else if (lot < exclusives + sharers) {
            add_claim(sim, i, 0, SP_OWN_DATA);
            sharers--;
        }
    }
}

static double lower_bound(const struct simulation *sim) {
    double total = 0, longest = 0, exclusive = 0, shared = 0, longest_sharer = 0;
    for (uint32_t i = 0; i < MOST_SPECS; i++) {
        double length = (double)sim->specs[i].length;
        total += length;
        longest = fmax(longest, length);
        if (contract_on(sim, i, 0) & SP_EXCLUSIVE) {
            exclusive += length;
        } else if (contract_on(sim, i, 0)) {
            shared += length;
            longest_sharer = fmax(longest_sharer, length);
        }
    }
    return fmax(fmax(total / MOST_SLOTS, longest),
                exclusive + fmax(shared / MOST_SLOTS, longest_sharer));
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_ratio(struct simulation *sim, bool history) {
    double ratios[SEEDS];
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        make_workload(sim, seed, history);
        simulate(sim, NULL);
        ratios[seed] = (double)sim->now / lower_bound(sim);
    }
    qsort(ratios, SEEDS, sizeof *ratios, ascending);
    printf("least %.3f, median %.3f, most %.3f\n", ratios[0], ratios[SEEDS / 2], ratios[SEEDS - 1]);
    sp_assert(ratios[0] >= 1);
    return ratios[SEEDS / 2];
}

SP_STATEFUL_SPEC(order, struct simulation);

SP_TEST(order, ends_near_the_lower_bound_without_history) {
    sp_assert(median_ratio(self, false) < 1.06);
}

SP_TEST(order, ends_at_the_lower_bound_with_history) {
    sp_assert(median_ratio(self, true) < 1.01);
}
