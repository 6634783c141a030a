/* Runs some tests of one GoogleTest suite, in as few processes as their crashes allow. */
#ifndef SCHED_PROGRAMS_GOOGLETEST_RUN_H
#define SCHED_PROGRAMS_GOOGLETEST_RUN_H

#include "sched/base/capture.h"
#include "sched/programs/program.h"

/* A test, or what comes before or after them all. It owns its buffers. */
struct gtest_result {
    const char *name;
    sp_outcome outcome; /* SP_NOT_RUN until it is known */
    uint64_t start, end;
    struct buffer message;
    struct capture output;
};

struct gtest_batch {
    const struct foreign_spec *spec;
    struct gtest_result *tests, setup, teardown;
    uint32_t count;
};

/* Afterwards every test has an outcome, unless the setup failed or the step was cancelled. */
void sp_gtest_run(struct gtest_batch *batch);

#endif
