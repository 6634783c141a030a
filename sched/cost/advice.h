/* What to change in a suite, judged from its summarized cost. */
#ifndef SCHED_COST_ADVICE_H
#define SCHED_COST_ADVICE_H

#include "sched/cost/cost.h"

struct advice {
    const char *kind;    /* prepare, fork-per-leaf, namespace or critical-path */
    const char *subject; /* the spec or resource; borrowed from the cost, as `place` is */
    struct place place;
    uint64_t saving; /* an estimate */
    char *text;
};

struct advice_list {
    struct advice *items; /* the largest saving first */
    uint32_t count;
};

struct advice_list sp_cost_advise(const struct cost *cost);
void sp_advice_free(struct advice_list *list);

#endif
