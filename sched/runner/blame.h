/* Who is blamed when a process dies, and what runs again. Both are pure functions. */
#ifndef SCHED_RUNNER_BLAME_H
#define SCHED_RUNNER_BLAME_H

#include "sched/protocol/board.h"

struct death_facts {
    enum fault_cause cause; /* FAULT_SIGNAL or FAULT_EXIT */
    int value;
    bool expected; /* the runner killed it, or had already found it broken */
    bool leaving;
    bool sanitizer_placed; /* a step has been failed for a sanitizer's report */
    uint32_t busy_lanes;
    bool in_step; /* a busy lane was in a test or hook */
};

enum blame {
    BLAME_NOBODY,
    BLAME_STEP,   /* the one that was running */
    BLAME_PROCESS /* the death fails the run, unless a rerun finds its cause */
};

enum blame sp_blame_death(const struct death_facts *death);

/* An attempt at a spec, in a process that broke. */
struct attempt_facts {
    bool own_process;
    bool culprit;      /* one of its steps broke the process */
    bool crashed;      /* and did not just run out of time */
    bool lost_process; /* before the spec had finished */
    bool failed_after_break;
    bool process_failed_after_break; /* in this spec or another */
    bool retry_due;
};

/* Whatever runs again has a process to itself. */
enum rerun {
    RERUN_NOTHING,
    RERUN_RETRIES, /* only those that were due anyway */
    RERUN_REST,    /* also the tests with no result, or that failed after the break */
    RERUN_ALL      /* also those that passed; a failure before the break always stands */
};

struct recovery {
    enum rerun rerun;
    bool forbid_retries; /* of the tests that broke the process */
    bool one_at_a_time;  /* its instances, so that the next death has one suspect */
};

struct recovery sp_plan_recovery(const struct attempt_facts *attempt);

#endif
