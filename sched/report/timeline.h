/* Who held which slot and which leases when, and the chain of them that set the run's length. */
#ifndef SCHED_REPORT_TIMELINE_H
#define SCHED_REPORT_TIMELINE_H

#include "sched/model/event.h"

enum span_kind {
    SPAN_LEASES,  /* a spec, from its admission until it gave back its leases */
    SPAN_SLOT,    /* a spec in one slot; a concurrent one has several */
    SPAN_STARTUP, /* a resource's start and setup */
    SPAN_PROJECT  /* an executable's before_project */
};

struct span {
    enum span_kind kind;
    uint32_t owner; /* the spec, resource or executable */
    uint32_t slot, round;
    uint32_t awaited; /* SPAN_LEASES: the resource whose lease it had to wait for, or NONE */
    uint64_t start, end;
};

/* Zero is an empty timeline. It owns its arrays. */
struct timeline {
    struct span *spans;
    size_t span_count;
    struct open_spec *specs;
    size_t *slots, *startups; /* 1 + the index of each one's growing span, or 0 */
};

/* Why a span on the critical path did not start before the one ahead of it had ended. */
enum cause {
    CAUSE_NONE,  /* it is the first */
    CAUSE_SLOT,  /* every slot was taken */
    CAUSE_LEASE, /* that one held the lease on `awaited` */
    CAUSE_ALONE, /* one of the two is isolated */
    CAUSE_AGAIN, /* they are one spec, in another round or after a crash */
    CAUSE_READY  /* it needed that resource or project */
};

struct link {
    struct span span;
    enum cause cause;
};

void sp_timeline_add(struct timeline *timeline, const struct event *event);

/* Follows the spec that ended last back through what each span waited for. Returns the links in
 * order of time; the caller frees them. */
struct link *sp_timeline_critical_path(const struct timeline *timeline, const struct plan *plan,
                                       size_t *count);

void sp_timeline_free(struct timeline *timeline);

#endif
