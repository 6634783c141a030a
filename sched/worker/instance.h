/* One instance of a class, from its instantiation to its release. */
#ifndef SCHED_WORKER_INSTANCE_H
#define SCHED_WORKER_INSTANCE_H

#include "sched/worker/endpoints.h"
#include "sched/worker/hooks.h"

/* Zero but for the first three fields at first. */
struct instance {
    const struct class_run *run;
    uint32_t first, last; /* the nodes that it is for */
    void *self;
    const sp_extension *maker; /* NULL: `self` is ours */
    struct lease_endpoints leased;
    struct scope scope;
    uint32_t depth; /* before_spec hooks attempted */
    bool ready;     /* its tests may run */
};

/* `endpoints` has its per-instance endpoints. It is to be closed even if it is not ready. */
void sp_instance_open(struct lane *lane, struct instance *instance, struct reader *endpoints);
void sp_instance_close(struct lane *lane, struct instance *instance);

#endif
