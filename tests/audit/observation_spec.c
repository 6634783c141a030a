#include "sched/protocol/observation.h"

#include <specpar/specpar.h>
#include <stdlib.h>
#include <string.h>

struct record {
    char bytes[MAX_OBSERVATION];
    struct observation read;
};

static const struct observation leftover = {OBSERVED_LEFTOVER, STEP_TEST, 4,  PROMISE_THREADS,
                                            UINT64_MAX,        "name",    "x"};

static bool survives(struct record *record, const struct observation *observation) {
    return sp_observation_decode(record->bytes, sp_observation_encode(observation, record->bytes),
                                 5, &record->read);
}

SP_STATEFUL_SPEC(observation, struct record);

SP_TEST(observation, comes_back_whole) {
    sp_assert(survives(self, &leftover));
    sp_expect_eq(self->read.node, 4U);
    sp_expect_eq(self->read.value, UINT64_MAX);
    sp_expect_str_eq(self->read.name, "name");
    sp_expect_str_eq(self->read.detail, "x");
}

static const struct observation unfit[] = {
    {.kind = OBSERVATION_KIND_COUNT},
    {.kind = OBSERVED_WRITE, .step = STEP_TEST, .node = 5},
    {.kind = OBSERVED_WRITE, .step = STEP_RESET},
    {.kind = OBSERVED_BALANCE, .subject = PROMISE_COUNT},
    {.kind = OBSERVED_LEFTOVER, .subject = PROMISE_GLOBALS},
};

SP_TEST_EACH(observation, is_refused_if_an_index_is_out_of_range, unfit) {
    sp_assert(!survives(self, row));
}

/* Each length has memory of just its size, so that ASan sees a read beyond it. */
SP_TEST(observation, is_refused_at_any_other_length) {
    size_t whole = sp_observation_encode(&leftover, self->bytes);
    for (size_t size = 1; size < whole + 3; size++) {
        char *bytes = malloc(size);
        sp_assert(bytes != NULL);
        sp_defer(free, memcpy(bytes, self->bytes, size));
        sp_expect_eq(sp_observation_decode(bytes, size, 5, &self->read), size == whole);
    }
}
