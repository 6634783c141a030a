#include "sched/worker/endpoints.h"

#include "sched/base/memory.h"
#include "sched/base/random.h"
#include "sched/keeper/calls.h"
#include "sched/step/verdict.h"
#include "sched/worker/class_run.h"

#include <specpar/body.h>
#include <stdlib.h>
#include <string.h>

static void fail_as_broken(void *unused, const void *also_unused) {
    (void)unused, (void)also_unused;
    sp_verdict_fail(NULL, 0, "the resource has already failed in this process");
}

/* `namespace` may be NULL, and so may `text`, which else gets the reply's. */
static bool call(struct lane *lane, const struct provision *provision, enum step_kind kind,
                 const char *namespace, char **text) {
    struct provider_request request = {provision->index, kind, ""};
    if (namespace)
        memcpy(request.namespace, namespace, sizeof request.namespace);
    struct provider_reply reply = sp_provision_call(lane, &request);
    if (text)
        *text = reply.text;
    else
        free(reply.text);
    return reply.status == PROVIDER_DONE;
}

/* Makes the resource ready for this process. `endpoint` is its keeper's. */
static bool attach(struct lane *lane, struct provision *provision, const char *endpoint) {
    pthread_mutex_lock(&provision->use_lock);
    if (provision->broken) {
        sp_step(lane, (struct mark){STEP_ATTACH, provision->index, 0, 0}, NULL, fail_as_broken,
                NULL, NULL);
    } else if (!provision->attached) {
        provision->attached = true;
        if (endpoint)
            provision->holding.endpoint = sp_copy(endpoint);
        provision->broken = (!endpoint && !call(lane, provision, STEP_START, NULL, NULL)) ||
                            !call(lane, provision, STEP_ATTACH, NULL, NULL);
    }
    bool usable = !provision->broken;
    pthread_mutex_unlock(&provision->use_lock);
    return usable;
}

static bool lease_in_process(struct lane *lane, struct tenancy *tenancy, uint32_t index) {
    const struct claim *claim = &tenancy->spec->claims[index];
    struct provision *provision = &lane->worker->provisions[claim->resource];
    enum cleanup cleanup = sp_contract_of(claim->contract)->cleanup;
    bool resets = cleanup == CLEANUP_RESET, leased = true;
    pthread_mutex_lock(&provision->use_lock);
    if (resets || provision->needs_reset)
        leased = call(lane, provision, STEP_RESET, NULL, NULL);
    provision->needs_reset = resets || !leased;
    if (leased && cleanup == CLEANUP_NAMESPACE) {
        sp_random_name(tenancy->namespaces[index] = sp_alloc(RANDOM_NAME_SIZE, 1));
        leased = call(lane, provision, STEP_OPEN_NAMESPACE, tenancy->namespaces[index],
                      &tenancy->endpoints[index]);
    } else {
        tenancy->endpoints[index] = sp_copy(provision->holding.endpoint);
    }
    pthread_mutex_unlock(&provision->use_lock);
    return leased;
}

static bool lease(struct lane *lane, struct tenancy *tenancy, uint32_t index,
                  const char *endpoint) {
    if (!tenancy->endpoints) {
        tenancy->endpoints = sp_alloc(tenancy->spec->claim_count, sizeof(char *));
        tenancy->namespaces = sp_alloc(tenancy->spec->claim_count, sizeof(char *));
    }
    if (!endpoint)
        return lease_in_process(lane, tenancy, index);
    tenancy->endpoints[index] = sp_copy(endpoint);
    return true;
}

static bool start_eager(struct lane *lane) {
    const struct catalogue *catalogue = &lane->worker->registry->catalogue;
    bool started = true;
    for (uint32_t i = 0; started && i < catalogue->resource_count; i++)
        if (catalogue->resources[i].eager && catalogue->resources[i].in_process)
            started = attach(lane, &lane->worker->provisions[i], NULL);
    return started;
}

bool sp_tenancy_open_class(struct lane *lane, struct tenancy *tenancy, const struct spec *spec,
                           struct reader *tail) {
    tenancy->spec = spec;
    bool leased = start_eager(lane);
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        const struct claim *claim = &spec->claims[i];
        const char *whole = sp_get_string(tail), *endpoint = sp_get_string(tail);
        leased = leased && attach(lane, &lane->worker->provisions[claim->resource], whole) &&
                 (claim->contract & SP_PER_INSTANCE || lease(lane, tenancy, i, endpoint));
    }
    return leased;
}

bool sp_tenancy_open_instance(struct lane *lane, struct tenancy *tenancy, const struct spec *spec,
                              struct reader *tail) {
    tenancy->spec = spec;
    bool leased = true;
    for (uint32_t i = 0; leased && i < spec->claim_count; i++) {
        const char *endpoint = sp_get_string(tail);
        leased = !(spec->claims[i].contract & SP_PER_INSTANCE) || lease(lane, tenancy, i, endpoint);
    }
    return leased;
}

void sp_tenancy_release(struct lane *lane, const struct tenancy *tenancy) {
    for (uint32_t i = 0; tenancy->namespaces && i < tenancy->spec->claim_count; i++) {
        if (!tenancy->namespaces[i])
            continue;
        struct provision *provision = &lane->worker->provisions[tenancy->spec->claims[i].resource];
        pthread_mutex_lock(&provision->use_lock);
        call(lane, provision, STEP_DROP_NAMESPACE, tenancy->namespaces[i], NULL);
        pthread_mutex_unlock(&provision->use_lock);
    }
}

void sp_tenancy_free(struct tenancy *tenancy) {
    for (uint32_t i = 0; tenancy->endpoints && i < tenancy->spec->claim_count; i++) {
        free(tenancy->endpoints[i]);
        free(tenancy->namespaces[i]);
    }
    free(tenancy->endpoints);
    free(tenancy->namespaces);
}

/* With the lane's lock held. Without an endpoint, it says why. */
static const char *look_up(const struct lane *lane, uint32_t resource, const char *name,
                           struct buffer *why) {
    const struct class_run *run = lane->class_run;
    if (!run) {
        sp_buffer_printf(why, "only a spec's tests and hooks have an endpoint of '%s'", name);
        return NULL;
    }
    const struct spec *spec = run->class->spec;
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        if (spec->claims[i].resource != resource)
            continue;
        char *const *endpoints =
            spec->claims[i].contract & SP_PER_INSTANCE ? lane->endpoints : run->tenancy.endpoints;
        if (endpoints && endpoints[i])
            return endpoints[i];
        sp_buffer_printf(why, "'%s' is claimed SP_PER_INSTANCE, so class hooks have no endpoint",
                         name);
        return NULL;
    }
    sp_buffer_printf(why, "spec '%s' uses '%s' without claiming it: add sp_uses(%s, CONTRACT)",
                     sp_class_name(run->class), name, name);
    return NULL;
}

const char *sp_find_endpoint_(const sp_resource *resource, const char *file, int line) {
    const struct registry *registry = sp_registry();
    uint32_t index = 0, count = registry->catalogue.resource_count;
    while (index < count && registry->resources[index].handle != resource)
        index++;
    const char *name = index < count ? registry->catalogue.resources[index].name : "?";
    struct lane *lane = sp_lane_current();
    struct buffer why = {0};
    const char *endpoint = NULL;
    if (lane) {
        sp_lane_lock(lane);
        endpoint = look_up(lane, index, name, &why);
        sp_lane_unlock(lane);
    } else {
        sp_buffer_printf(&why, "this thread asks for '%s' but works for no running spec: see %s",
                         name, "sp_thread_attach");
    }
    if (!endpoint) {
        sp_buffer_puts(&why, " [undeclared-use]");
        sp_verdict_fail(file, line, why.data);
    }
    sp_buffer_free(&why);
    return endpoint;
}
