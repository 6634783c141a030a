/* Which touches of a thing are unsafe under a plan. The plan may be a changed copy of the one that
 * the footprints were taken under. */
#ifndef SCHED_FOOTPRINT_CONFLICTS_H
#define SCHED_FOOTPRINT_CONFLICTS_H

#include "sched/footprint/footprints.h"
#include "sched/plan/selection.h"

/* Zero at first, but for its first three fields, which it borrows. */
struct overlap_judge {
    const struct plan *plan, *traced;
    struct words safe; /* globs of what is shared safely */
    struct words
        places;       /* where unrelated programs keep files, and which a sandbox makes private */
    bool *is_earlier; /* than `known`, by spec */
    uint32_t known;
};

struct conflict {
    const struct shared_thing *thing;
    struct touch *parties; /* owned; by spec */
    uint32_t party_count;
    bool is_dependence; /* one needs what only another creates, and has that as its `source` */
};

void sp_judge_open(struct overlap_judge *judge);
/* After the plan's orders have changed. */
void sp_judge_forget(struct overlap_judge *judge);
void sp_judge_close(struct overlap_judge *judge);

bool sp_is_ordered(struct overlap_judge *judge, uint32_t earlier, uint32_t later);
bool sp_may_overlap(struct overlap_judge *judge, uint32_t one, uint32_t other);
bool sp_is_safely_shared(const struct overlap_judge *judge, const char *name);
/* Whether a sandbox of this kind gives the spec its own. */
bool sp_sandbox_covers(const struct overlap_judge *judge, uint32_t spec, enum sandbox_kind kind,
                       const char *name);

/* Whether the touch can spoil the thing for every other. */
bool sp_touch_changes(const struct touch *touch);
/* It has no parties if there is none. */
struct conflict sp_conflict_over(struct overlap_judge *judge, const struct shared_thing *thing);

#endif
