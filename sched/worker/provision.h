/* Calls a resource's provider, as steps: in its keeper or, if it is in_process, in a worker. */
#ifndef SCHED_WORKER_PROVISION_H
#define SCHED_WORKER_PROVISION_H

#include "sched/worker/lane.h"
#include "sched/worker/op.h"

struct provision {
    struct holding holding;
    uint32_t index; /* in the catalogue */
    bool started;   /* attempted, and not yet stopped */
    pthread_mutex_t list_lock;
    struct open_namespace *namespaces;

    /* For a process that runs specs. The lock is held round provider calls. */
    pthread_mutex_t use_lock;
    bool attached, broken;
    bool needs_reset; /* a reset spec was the last to use an in_process resource */
};

/* Makes and frees `worker->provisions`. */
void sp_provisions_new(struct worker *worker);
void sp_provisions_free(struct worker *worker);

/* Makes a call and whatever goes with it: sp_setup after a start, say, and before a stop the drop
 * of every namespace that is left. `name` is a namespace's, or NULL. If `published` is not NULL,
 * it gets what the provider published, which the caller frees. False if a step failed. */
bool sp_provision_call(struct lane *lane, struct provision *provision, enum step_kind call,
                       const char *name, char **published);

/* Stops every resource that this process started. */
void sp_provisions_stop(struct lane *lane);

/* Carries out a COMMAND_PROVIDE. */
void sp_provision_serve(struct lane *lane, const struct provide *provide, struct reader *tail);

#endif
