/* Predicts a spec's setup under any mode from one run, since its tree fixes every count. */
#ifndef SCHED_COST_PREDICT_H
#define SCHED_COST_PREDICT_H

#include "sched/model/plan.h"

/* How often something ran, and for how long in all. */
struct calls {
    uint64_t count, time;
};

struct prediction {
    uint64_t instances, setup;
};

/* `measured` has an entry for each node from the spec's own on: the first is for its instances,
 * and each context's is for its body. */
struct prediction sp_cost_predict(const struct plan *plan, uint32_t spec, sp_mode mode,
                                  const struct calls *measured);

#endif
