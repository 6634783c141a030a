#include "sched/bisect/culprits.h"

#include <specpar/specpar.h>

enum {
    SUSPECTS = 200
};

/* Suspects act in order on a mess, and the test fails if the mess reaches `threshold`. */
struct scene {
    int effects[SUSPECTS]; /* 1 adds to the mess, -1 clears it */
    int threshold, questions;
    bool present[SUSPECTS];
};

static bool fails(void *context, const bool *present) {
    struct scene *scene = context;
    int mess = 0;
    scene->questions++;
    for (int i = 0; i < SUSPECTS; i++)
        if (present[i])
            mess = scene->effects[i] < 0 ? 0 : mess + scene->effects[i];
    return mess >= scene->threshold;
}

/* Returns the number of culprits. */
static int search(struct scene *scene) {
    int count = 0;
    for (int i = 0; i < SUSPECTS; i++)
        scene->present[i] = true;
    sp_find_culprits(scene->present, SUSPECTS, fails, scene);
    for (int i = 0; i < SUSPECTS; i++)
        count += scene->present[i];
    return count;
}

SP_STATEFUL_SPEC(culprits, struct scene, sp_isolation(SP_INSTANCE_PER_LEAF));

SP_TEST(culprits, one_is_found_anywhere_in_log_n_questions) {
    for (int i = 0; i < SUSPECTS; i++) {
        *self = (struct scene){.threshold = 1};
        self->effects[i] = 1;
        sp_assert_eq(search(self), 1);
        sp_assert(self->present[i]);
        sp_assert_le(self->questions, 9);
    }
}

SP_TEST(culprits, any_two_that_need_each_other_are_found) {
    for (int i = 0; i < SUSPECTS; i += 7)
        for (int j = SUSPECTS - 1; j > i; j -= 3) {
            *self = (struct scene){.threshold = 2};
            self->effects[i] = self->effects[j] = 1;
            sp_assert_eq(search(self), 2);
            sp_assert(self->present[i] && self->present[j]);
            sp_assert_le(self->questions, 20);
        }
}

SP_TEST(culprits, no_more_are_named_than_it_takes) {
    self->threshold = 3;
    for (int i = 0; i < SUSPECTS; i += 10)
        self->effects[i] = 1;
    sp_assert_eq(search(self), 3);
    sp_assert(fails(self, self->present));
}

SP_TEST(culprits, one_who_was_cleaned_up_after_is_not_named) {
    self->threshold = 1;
    self->effects[20] = self->effects[150] = 1;
    self->effects[90] = -1;
    sp_assert_eq(search(self), 1);
    sp_assert(self->present[150]);
}
