/* Calls a resource's provider, as steps: in its keeper or, if it is in_process, in a worker. */
#ifndef SCHED_KEEPER_CALLS_H
#define SCHED_KEEPER_CALLS_H

#include "sched/keeper/op.h"
#include "sched/step/lane.h"

struct local_resource {
    struct live_resource live;
    uint32_t index; /* in the catalogue */
    bool started;   /* attempted, and not yet stopped */
    pthread_mutex_t list_lock;
    struct open_namespace *namespaces;

    /* For a process that runs specs. The lock is held round provider calls. */
    pthread_mutex_t use_lock;
    bool attached, broken;
    bool needs_reset; /* a reset spec was the last to use an in_process resource */
};

/* Makes and frees `worker->resources`. */
void sp_local_resources_new(struct worker *worker);
void sp_local_resources_free(struct worker *worker);

/* Before a stop, it drops every namespace that is left. The caller frees the reply's text. */
struct provider_reply sp_provider_call(struct lane *lane, const struct provider_request *request);

/* Stops every resource that this process started. */
void sp_local_resources_stop(struct lane *lane);

/* Carries out a COMMAND_PROVIDE. */
void sp_provider_serve(struct lane *lane, const struct provider_request *request);

#endif
