/* How each test fared over the rounds of --repeat, so that one failure is not told a hundred times.
 */
#ifndef SCHED_REPORT_SUMMARY_ROUNDS_H
#define SCHED_REPORT_SUMMARY_ROUNDS_H

#include "sched/report/sheet.h"

/* Zero is empty, and stays so in a run of one round. */
struct rounds {
    struct test_rounds **tests; /* for each executable and node */
    struct failed_test *failed;
    uint32_t executable_count, failed_count;
};

/* Counts an EVENT_RESULT. Returns whether the test failed just as it did when it last failed. */
bool sp_rounds_count(struct rounds *rounds, const struct event *event);

/* A line for each test that failed: in how many of its rounds. */
void sp_rounds_write(const struct rounds *rounds, const struct plan *plan, struct sheet *sheet);

void sp_rounds_free(struct rounds *rounds);

#endif
