/* Whatever has a run's tag may be killed, so no other process may ever seem to have it. */
#include "sched/base/lineage.h"

#include <specpar/specpar.h>
#include <unistd.h>

SP_SPEC(lineage);

SP_TEST(lineage, holds_for_every_role_and_serial) {
    uint64_t run = sp_lineage_new();
    uint64_t tag = sp_lineage_tag(run, LINEAGE_PROJECT, UINT32_MAX);
    sp_assert(sp_lineage_same_run(tag, sp_lineage_tag(run, LINEAGE_WORKER, 0)));
    sp_assert_eq(sp_lineage_role(tag), LINEAGE_PROJECT);
    sp_assert_false(sp_lineage_same_run(tag, sp_lineage_new()));
}

static const uint64_t ordinary_limits[] = {0, 1000, 65536};

SP_TEST_EACH(lineage, is_not_an_ordinary_limit, ordinary_limits) {
    sp_assert_false(sp_lineage_same_run(*row, *row));
    sp_assert_false(sp_lineage_same_run(0, sp_lineage_tag(*row, LINEAGE_FORK_SERVER, 0)));
    sp_assert_false(sp_lineage_same_run(*row, sp_lineage_new()));
}

SP_TEST(lineage, is_not_read_from_the_caller_for_no_process) {
    sp_assert_ne(sp_lineage_of(getpid()), 0);
    sp_assert_eq(sp_lineage_of(0), 0);
}
