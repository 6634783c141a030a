/* One run of the failing test with some of the suspects, and the command that does the same. */
#ifndef SCHED_BISECT_TRIAL_H
#define SCHED_BISECT_TRIAL_H

#include "sched/bisect/suspects.h"

enum arrangement {
    ARRANGE_SERIAL,  /* one slot; the test's spec comes last */
    ARRANGE_OVERLAP, /* a slot for each that ran beside the test; those that ran before go first */
    ARRANGE_REPLAY   /* the order and the slots of the failed run */
};

/* Who runs, in the order of their start, the failing test included. */
struct bisect_trial {
    const struct bisected_test *failure;
    const struct options *options;
    const struct suspect **members;
    uint32_t member_count, jobs;
    bool serialize;
};

/* `present` has an entry for each suspect; NULL leaves the test alone. */
struct bisect_trial sp_bisect_trial_make(const struct bisected_test *failure,
                                         const struct options *options,
                                         enum arrangement arrangement, const bool *present);
void sp_bisect_trial_free(struct bisect_trial *trial);

/* Returns STATUS_PASSED or STATUS_FAILED for the test alone, whatever the others did, and puts a
 * failure's text in `message`. Any other status means that it got no answer, and has said why. */
enum exit_status sp_bisect_trial_run(const struct bisect_trial *trial, struct buffer *message);

/* Appends the shell command for the same run. */
void sp_bisect_trial_command(const struct bisect_trial *trial, struct buffer *command);

#endif
