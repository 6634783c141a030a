/* A class's or an instance's leases, as its worker sees them: what sp_endpoint answers. A keeper's
 * endpoints come with the task; an in_process resource is started, reset and divided here. */
#ifndef SCHED_WORKER_ENDPOINTS_H
#define SCHED_WORKER_ENDPOINTS_H

#include "sched/step/lane.h"

/* Zero holds nothing. It owns both arrays, which go by claim, and their strings. */
struct lease_endpoints {
    const struct spec *spec;
    char **endpoints;
    char **namespaces; /* of in_process resources, to drop */
};

/* Both return false if a provider failed. `leased` is to be released and freed either way. */
bool sp_endpoints_open_class(struct lane *lane, struct lease_endpoints *leased,
                             const struct spec *spec, struct reader *tail);
bool sp_endpoints_open_instance(struct lane *lane, struct lease_endpoints *leased,
                                const struct spec *spec, struct reader *tail);
void sp_endpoints_release(struct lane *lane, const struct lease_endpoints *leased);
void sp_endpoints_free(struct lease_endpoints *leased);

#endif
