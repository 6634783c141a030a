/* The tests that a program reports as it runs, which no catalogue lists. */
#ifndef SCHED_RUNNER_INNER_TESTS_H
#define SCHED_RUNNER_INNER_TESTS_H

#include "sched/base/capture.h"
#include "sched/protocol/board.h"

struct inner_test {
    char *name, *file;
    uint32_t line;
    sp_outcome outcome;
    uint64_t duration;
    struct buffer message;
    struct capture output;
};

/* Zero is empty. It owns all that it holds. */
struct inner_tests {
    struct inner_test *items;
    uint32_t count, failures;
};

/* Takes a RECORD_INNER, and what `output` holds. */
void sp_inner_tests_add(struct inner_tests *tests, const struct lane_record *record,
                        struct capture *output);
/* For an attempt that is retried: keeps only the failures, and adds a line for each. */
void sp_inner_tests_set_aside(struct inner_tests *tests, struct inner_tests *earlier,
                              struct capture *message);
/* Those that had failed earlier become flaky if they have passed. True if there is one. */
bool sp_inner_tests_mark_flaky(struct inner_tests *tests, const struct inner_tests *earlier);
void sp_inner_tests_free(struct inner_tests *tests);

#endif
