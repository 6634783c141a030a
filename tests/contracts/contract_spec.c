/* The two tables of contracts, and what their readers count on. */
#include "contracts/leases.h"

#include <specpar/specpar.h>

enum {
    CLAIM_VALUES = 2 * (CONTRACT_BITS | SP_PER_INSTANCE | SP_EXCLUSIVE)
};

SP_SPEC(contracts);

SP_TEST(contracts, the_lease_table_admits_exactly_the_safe_pairs) {
    for (uint32_t holder = 0; holder < CLAIM_VALUES; holder++)
        for (uint32_t other = 0; other < CLAIM_VALUES; other++) {
            struct lease_count lease = {0};
            sp_leases_take(&lease, &(struct claim){.contract = holder}, 1);
            sp_assert_eq(sp_lease_admits(&lease, other), sp_claims_may_overlap(holder, other));
            sp_assert_eq(sp_claims_may_overlap(other, holder),
                         sp_claims_may_overlap(holder, other));
        }
}

SP_TEST(contracts, one_that_may_change_anything_runs_alone) {
    for (uint32_t bit = 1; bit & CONTRACT_BITS; bit <<= 1) {
        sp_expect_eq(sp_contract_of(bit)->bit, bit);
        sp_expect_eq(sp_claim_is_exclusive(bit), sp_contract_of(bit)->writes == WRITES_ANYTHING);
        sp_expect_ne(sp_contract_of(bit)->promises, 0);
    }
}
