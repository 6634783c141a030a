/* A hand: what a job does with one of its slots. It sends tasks to a seat, and hears their steps.
 */
#ifndef SCHED_RUNNER_TASK_H
#define SCHED_RUNNER_TASK_H

#include "sched/runner/job.h"

struct hand {
    struct job *job;
    uint32_t slot;
    struct seat *seat;    /* NULL until its first task */
    struct lease *leases; /* an instance's, by claim */
    struct work work;     /* `parts` is 0 when it has no task */
    bool sent;            /* else the task waits for its leases */
    bool failed;          /* a step of the task did */
    struct event event;   /* for each of its steps */
    struct hand *next;
};

/* The job owns its hands, and has at least one while it is active. */
void sp_hand_add(struct job *job, uint32_t slot);
/* Unlinks and frees it. Returns its slot. */
uint32_t sp_hand_remove(struct hand **link);

/* The task is sent at once, or when its instance has its leases. */
void sp_hand_give(struct hand *hand, uint32_t parts, uint32_t from, uint32_t to);
/* True if anything changed. */
bool sp_hand_advance(struct hand *hand);
/* Whether its task will never come back. */
bool sp_hand_is_lost(const struct hand *hand);

#endif
