/* A class's or an instance's leases, as its worker sees them: what sp_endpoint answers. A keeper's
 * endpoints come with the task; an in_process resource is started, reset and divided here. */
#ifndef SCHED_WORKER_ENDPOINTS_H
#define SCHED_WORKER_ENDPOINTS_H

#include "sched/step/lane.h"

/* Zero holds nothing. It owns both arrays, which go by claim, and their strings. */
struct tenancy {
    const struct spec *spec;
    char **endpoints;
    char **namespaces; /* of in_process resources, to drop */
};

/* Both return false if a provider failed. The tenancy is to be released and freed either way. */
bool sp_tenancy_open_class(struct lane *lane, struct tenancy *tenancy, const struct spec *spec,
                           struct reader *tail);
bool sp_tenancy_open_instance(struct lane *lane, struct tenancy *tenancy, const struct spec *spec,
                              struct reader *tail);
void sp_tenancy_release(struct lane *lane, const struct tenancy *tenancy);
void sp_tenancy_free(struct tenancy *tenancy);

#endif
