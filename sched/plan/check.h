/* Puts a plan before the rules in contracts/, and keeps what they say. */
#ifndef SCHED_PLAN_CHECK_H
#define SCHED_PLAN_CHECK_H

#include "sched/model/plan.h"

struct check_options {
    bool parallel; /* specs may overlap, and resets are not serialized */
    bool color;
};

struct diagnostic {
    const char *code; /* borrowed from the rules or a catalogue */
    bool is_warning;
    uint32_t spec; /* in the plan; NONE if it is about no one planned spec */
};

struct diagnostics {
    struct diagnostic *items;
    uint32_t count, error_count;
    struct buffer text; /* all of them, in compiler style, safe to print */
};

/* Returns whether the plan may run. The caller frees `diagnostics` either way. */
bool sp_plan_check(const struct plan *plan, const struct check_options *options,
                   struct diagnostics *diagnostics);

void sp_diagnostics_free(struct diagnostics *diagnostics);

#endif
