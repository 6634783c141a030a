#include "sched/cost/predict.h"

#include "sched/base/memory.h"
#include "sched/model/unit.h"

#include <stdlib.h>

static uint64_t mean(const struct calls *calls) {
    return calls->count ? calls->time / calls->count : 0;
}

/* The time of the contexts above the unit's node, and of those in its range. */
static uint64_t context_time(const struct units *units, uint32_t unit,
                             const struct calls *measured) {
    uint64_t time = 0;
    for (uint32_t i = units->nodes[unit].parent; i != NONE && i != units->spec;
         i = units->nodes[i].parent)
        time += mean(&measured[i - units->spec]);
    for (uint32_t i = unit, end = sp_units_end(units, unit); i < end; i++)
        if (units->nodes[i].kind == NODE_CONTEXT)
            time += mean(&measured[i - units->spec]);
    return time;
}

struct prediction sp_cost_predict(const struct plan *plan, uint32_t spec, sp_mode mode,
                                  const struct calls *measured) {
    const struct node *nodes = sp_plan_catalogue(plan, spec)->nodes;
    uint32_t first = plan->specs[spec].spec->node, count = nodes[first].end - first;
    uint8_t *runs = sp_alloc(count, 1);
    for (uint32_t i = 0; i < count; i++)
        runs[i] = plan->specs[spec].choices[i] == CHOICE_RUN;
    sp_units_mark_parents(nodes, first, runs);

    /* Forks run the bodies that per-leaf does, on copies of one instance. */
    bool forks = mode == SP_FORK_PER_LEAF;
    struct units units = {nodes, first, runs, forks ? SP_INSTANCE_PER_LEAF : mode, false};
    struct prediction prediction = {0};
    for (uint32_t unit = sp_units_next(&units, first); unit != NONE;
         unit = sp_units_next(&units, sp_units_end(&units, unit))) {
        prediction.instances = forks ? 1 : prediction.instances + 1;
        prediction.setup += context_time(&units, unit, measured);
    }
    prediction.setup += prediction.instances * mean(&measured[0]);
    free(runs);
    return prediction;
}
