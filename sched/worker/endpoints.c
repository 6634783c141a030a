#include "sched/worker/endpoints.h"

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/base/random.h"
#include "sched/keeper/calls.h"
#include "sched/model/endpoint.h"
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
static bool call(struct lane *lane, const struct local_resource *local, enum step_kind kind,
                 const char *namespace, char **text) {
    struct provider_request request = {local->index, kind, "", 0};
    if (namespace)
        memcpy(request.namespace, namespace, sizeof request.namespace);
    struct provider_reply reply = sp_provider_call(lane, &request);
    if (text)
        *text = reply.text;
    else
        free(reply.text);
    return reply.status == PROVIDER_DONE;
}

/* Makes the resource ready for this process. `endpoint` is its keeper's. */
static bool attach(struct lane *lane, struct local_resource *local, const char *endpoint) {
    pthread_mutex_lock(&local->use_lock);
    if (local->broken) {
        sp_step(lane, (struct mark){STEP_ATTACH, local->index, 0, 0}, NULL, fail_as_broken, NULL,
                NULL);
    } else if (!local->attached) {
        local->attached = true;
        if (endpoint)
            local->live.endpoint = sp_endpoint_copy(endpoint);
        local->broken = (!endpoint && !call(lane, local, STEP_START, NULL, NULL)) ||
                        !call(lane, local, STEP_ATTACH, NULL, NULL);
    }
    bool usable = !local->broken;
    pthread_mutex_unlock(&local->use_lock);
    return usable;
}

static bool lease_in_process(struct lane *lane, struct lease_endpoints *leased, uint32_t index) {
    const struct claim *claim = &leased->spec->claims[index];
    struct local_resource *local = &lane->worker->resources[claim->resource];
    enum cleanup cleanup = sp_cleanup_of(claim);
    bool resets = cleanup == CLEANUP_RESET, granted = true;
    pthread_mutex_lock(&local->use_lock);
    if (resets || local->needs_reset)
        granted = call(lane, local, STEP_RESET, NULL, NULL);
    local->needs_reset = resets || !granted;
    if (granted && cleanup == CLEANUP_NAMESPACE) {
        sp_random_name(leased->namespaces[index] = sp_alloc(RANDOM_NAME_SIZE, 1));
        granted = call(lane, local, STEP_OPEN_NAMESPACE, leased->namespaces[index],
                       &leased->endpoints[index]);
    } else {
        leased->endpoints[index] = sp_endpoint_copy(local->live.endpoint);
    }
    pthread_mutex_unlock(&local->use_lock);
    return granted;
}

static bool lease(struct lane *lane, struct lease_endpoints *leased, uint32_t index,
                  const char *endpoint) {
    if (!leased->endpoints) {
        leased->endpoints = sp_alloc(leased->spec->claim_count, sizeof(char *));
        leased->namespaces = sp_alloc(leased->spec->claim_count, sizeof(char *));
    }
    if (!endpoint)
        return lease_in_process(lane, leased, index);
    leased->endpoints[index] = sp_endpoint_copy(endpoint);
    return true;
}

static bool start_eager(struct lane *lane) {
    const struct catalogue *catalogue = lane->worker->catalogue;
    bool started = true;
    for (uint32_t i = 0; started && i < catalogue->resource_count; i++)
        if (catalogue->resources[i].eager && catalogue->resources[i].in_process)
            started = attach(lane, &lane->worker->resources[i], NULL);
    return started;
}

bool sp_endpoints_open_class(struct lane *lane, struct lease_endpoints *leased,
                             const struct spec *spec, struct reader *tail) {
    leased->spec = spec;
    bool granted = start_eager(lane);
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        const struct claim *claim = &spec->claims[i];
        const char *whole = sp_get_endpoint(tail), *endpoint = sp_get_endpoint(tail);
        granted = granted && attach(lane, &lane->worker->resources[claim->resource], whole) &&
                  (claim->contract & SP_PER_INSTANCE || lease(lane, leased, i, endpoint));
    }
    return granted;
}

bool sp_endpoints_open_instance(struct lane *lane, struct lease_endpoints *leased,
                                const struct spec *spec, struct reader *tail) {
    leased->spec = spec;
    bool granted = true;
    for (uint32_t i = 0; granted && i < spec->claim_count; i++) {
        const char *endpoint = sp_get_endpoint(tail);
        granted = !(spec->claims[i].contract & SP_PER_INSTANCE) || lease(lane, leased, i, endpoint);
    }
    return granted;
}

void sp_endpoints_release(struct lane *lane, const struct lease_endpoints *leased) {
    for (uint32_t i = 0; leased->namespaces && i < leased->spec->claim_count; i++) {
        if (!leased->namespaces[i])
            continue;
        struct local_resource *local = &lane->worker->resources[leased->spec->claims[i].resource];
        pthread_mutex_lock(&local->use_lock);
        call(lane, local, STEP_DROP_NAMESPACE, leased->namespaces[i], NULL);
        pthread_mutex_unlock(&local->use_lock);
    }
}

void sp_endpoints_free(struct lease_endpoints *leased) {
    for (uint32_t i = 0; leased->endpoints && i < leased->spec->claim_count; i++) {
        free(leased->endpoints[i]);
        free(leased->namespaces[i]);
    }
    free(leased->endpoints);
    free(leased->namespaces);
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
            spec->claims[i].contract & SP_PER_INSTANCE ? lane->endpoints : run->leased.endpoints;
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

const char *sp_find_endpoint_part_(const sp_resource *resource, const char *name, const char *part,
                                   const char *file, int line) {
    const char *endpoint = sp_find_endpoint_(resource, file, line);
    const char *value = endpoint && part ? sp_endpoint_find(endpoint, part) : NULL;
    if (value || !endpoint)
        return value;
    struct buffer why = {0};
    sp_endpoint_explain(endpoint, name, part ? part : "NULL", &why);
    sp_verdict_fail(file, line, why.data);
    sp_buffer_free(&why);
    return NULL;
}

/* Why the spec may not restart that claim's server, or NULL. */
static const char *why_no_restart(const struct class_run *run, const struct claim *claim,
                                  int signal) {
    bool is_own = sp_cleanup_of(claim) == CLEANUP_NAMESPACE ||
                  sp_claim_is_exclusive(claim->contract) || run->class->spec->isolate;
    if (!run->class->catalogue->resources[claim->resource].has_servers)
        return "only sp_server and sp_redis can be restarted";
    if (!is_own || (run->units.concurrent && !(claim->contract & SP_PER_INSTANCE)))
        return "others may be using the server; claim it with SP_NAMESPACE, SP_RESET or "
               "SP_EXCLUSIVE";
    return signal > 0 && signal < NSIG ? NULL : "that is no signal";
}

/* The runner has the keeper do it, and answers on the lane. */
const char *sp_restart_(const sp_resource *resource, int signal, const char *file, int line) {
    const char *endpoint = sp_find_endpoint_(resource, file, line);
    struct lane *lane = sp_lane_current();
    if (!endpoint)
        return NULL;
    const struct claim *claims = lane->class_run->class->spec->claims;
    struct restart_record record = {0, signal};
    while (sp_registry()->resources[claims[record.claim].resource].handle != resource)
        record.claim++;
    const char *why = why_no_restart(lane->class_run, &claims[record.claim], signal);
    if (!why) {
        lane->shared->answered = false;
        sp_lane_write(lane, RECORD_RESTART, &record, sizeof record);
        for (uint64_t pause = MILLISECOND / 10; !lane->shared->answered && !lane->worker->orphaned;
             pause += pause < MILLISECOND * 5 ? pause / 4 : 0) {
            sp_worker_notify(lane->worker);
            sp_nap(pause);
        }
        why = lane->shared->answered ? lane->shared->mail_tail : "the runner is gone";
    }
    if (!*why)
        return endpoint;
    char *text = sp_format("sp_restart of '%s' failed: %.*s",
                           lane->worker->catalogue->resources[claims[record.claim].resource].name,
                           MAIL_SIZE, why);
    sp_verdict_fail(file, line, text);
    free(text);
    return NULL;
}
