/* Puts a plan before the rules in contracts/, and keeps what they say. */
#ifndef SCHED_PLAN_CHECK_H
#define SCHED_PLAN_CHECK_H

#include "contracts/remark.h"
#include "sched/model/plan.h"

struct remark {
    enum remark_kind kind;
    struct place place;
    char *text; /* holds users' names as they are */
};

struct diagnostic {
    const char *code; /* borrowed from the rules or a catalogue */
    bool is_warning;
    uint32_t spec; /* in the plan; NONE if it is about no one planned spec */
    struct remark *remarks;
    uint32_t remark_count;
};

struct diagnostics {
    struct diagnostic *items;
    uint32_t count, error_count;
};

/* Returns whether the plan may run. `parallel`: with several jobs, and without --serialize. The
 * caller frees `diagnostics` either way. */
bool sp_plan_check(const struct plan *plan, bool parallel, struct diagnostics *diagnostics);

void sp_diagnostics_free(struct diagnostics *diagnostics);

#endif
