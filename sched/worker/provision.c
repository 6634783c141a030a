#include "sched/worker/provision.h"

#include "sched/base/memory.h"
#include "sched/model/limits.h"
#include "sched/worker/audit.h"
#include "sched/worker/step.h"
#include "sched/worker/verdict.h"

#include <stdlib.h>
#include <string.h>

struct open_namespace {
    char *name, *endpoint;
    struct open_namespace *next;
};

/* One provider call, as the body of a step sees it. */
struct call {
    sp_op op;
    void (*callback)(sp_op *);
    bool must_publish;
};

void sp_provisions_new(struct worker *worker) {
    const struct registry *registry = worker->registry;
    worker->provisions = sp_alloc(registry->catalogue.resource_count, sizeof(struct provision));
    for (uint32_t i = 0; i < registry->catalogue.resource_count; i++) {
        const struct resource *resource = &registry->catalogue.resources[i];
        uint32_t timeout =
            resource->timeout_ms ? resource->timeout_ms : worker->setup.resource_timeout_ms;
        worker->provisions[i] = (struct provision){.holding = {.resource = resource,
                                                               .code = &registry->resources[i],
                                                               .timeout_ms = timeout},
                                                   .index = i,
                                                   .list_lock = PTHREAD_MUTEX_INITIALIZER,
                                                   .use_lock = PTHREAD_MUTEX_INITIALIZER};
    }
}

void sp_provisions_free(struct worker *worker) {
    for (uint32_t i = 0; i < worker->registry->catalogue.resource_count; i++)
        free(worker->provisions[i].holding.endpoint);
    free(worker->provisions);
}

struct explained {
    struct lane *lane;
    struct holding *holding;
    sp_body_ body;
    void *self;
};

static void call_and_explain(void *self, const void *data) {
    const struct explained *call = self;
    if (sp_step_call(call->lane, call->body, call->self, data) == JUMP_CANCELLED)
        siglongjmp(*sp_thread.jump, JUMP_CANCELLED);
    if (call->lane->shared->failed)
        sp_holding_explain(call->holding);
}

static bool run(struct lane *lane, struct provision *provision, enum step_kind kind, sp_body_ body,
                void *self, const void *data) {
    struct mark mark = {kind, provision->index, 0, 0};
    struct scope scope = {.node = NONE};
    enum ending ending = sp_step(lane, mark, &scope, call_and_explain,
                                 &(struct explained){lane, &provision->holding, body, self}, data);
    return ending == ENDING_PASSED;
}

static void call_provider(void *self, const void *unused) {
    (void)unused;
    struct call *call = self;
    if (call->callback)
        call->callback(&call->op);
    if (call->must_publish && !call->op.published)
        sp_verdict_fail(NULL, 0, "the provider gave no endpoint: it must call sp_op_publish");
    else if (call->op.published && strlen(call->op.published) > MAX_ENDPOINT)
        sp_verdict_fail(NULL, 0, "the provider published more than 8 KiB");
}

static void call_start(void *self, const void *unused) {
    sp_holding_open(((struct call *)self)->op.holding);
    call_provider(self, unused);
}

static void call_setup(void *holding, const void *endpoint) {
    ((const struct holding *)holding)->code->setup(endpoint);
}

static void call_close(void *holding, const void *stopped) {
    sp_holding_close(holding, *(const bool *)stopped);
}

static bool run_plain(struct lane *lane, struct provision *provision, enum step_kind kind,
                      void (*callback)(sp_op *)) {
    struct call call = {{.holding = &provision->holding}, callback, false};
    bool passed = !callback || run(lane, provision, kind, call_provider, &call, NULL);
    free(call.op.published);
    return passed;
}

static bool set_up(struct lane *lane, struct provision *provision, const char *endpoint) {
    return !provision->holding.code->setup ||
           run(lane, provision, STEP_SETUP, call_setup, &provision->holding, endpoint);
}

static bool set_up_again(struct lane *lane, struct provision *provision, const char *endpoint) {
    return provision->holding.code->provider->save_baseline || set_up(lane, provision, endpoint);
}

static bool start(struct lane *lane, struct provision *provision, char **published) {
    struct holding *holding = &provision->holding;
    const sp_provider *provider = holding->code->provider;
    struct call call = {{.holding = holding}, provider->start, false};
    provision->started = true;
    bool passed = run(lane, provision, STEP_START, call_start, &call, NULL);
    holding->endpoint = call.op.published ? call.op.published : sp_copy("");
    *published = sp_copy(holding->endpoint);
    return passed && set_up(lane, provision, holding->endpoint) &&
           run_plain(lane, provision, STEP_SAVE_BASELINE, provider->save_baseline);
}

static bool open_namespace(struct lane *lane, struct provision *provision, const char *name,
                           char **published) {
    struct call call = {{.holding = &provision->holding, .namespace_name = name},
                        provision->holding.code->provider->open_namespace,
                        true};
    bool passed = run(lane, provision, STEP_OPEN_NAMESPACE, call_provider, &call, NULL);
    if (!call.op.published)
        return false;
    *published = sp_copy(call.op.published);
    struct open_namespace *entry = sp_alloc(1, sizeof *entry);
    pthread_mutex_lock(&provision->list_lock);
    *entry = (struct open_namespace){sp_copy(name), call.op.published, provision->namespaces};
    provision->namespaces = entry;
    pthread_mutex_unlock(&provision->list_lock);
    return passed && set_up_again(lane, provision, *published);
}

/* Any of them, if `name` is NULL. */
static struct open_namespace *unlist(struct provision *provision, const char *name) {
    pthread_mutex_lock(&provision->list_lock);
    struct open_namespace **link = &provision->namespaces;
    while (*link && name && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    struct open_namespace *entry = *link;
    if (entry)
        *link = entry->next;
    pthread_mutex_unlock(&provision->list_lock);
    return entry;
}

static bool close_namespace(struct lane *lane, struct provision *provision, enum step_kind kind,
                            struct open_namespace *entry, char **published) {
    if (!entry)
        return true;
    const sp_provider *provider = provision->holding.code->provider;
    struct call call = {{.holding = &provision->holding,
                         .namespace_name = entry->name,
                         .namespace_endpoint = entry->endpoint},
                        kind == STEP_KEEP_NAMESPACE ? provider->keep_namespace
                                                    : provider->drop_namespace,
                        false};
    bool passed = run(lane, provision, kind, call_provider, &call, NULL);
    free(*published);
    *published = call.op.published;
    free(entry->name);
    free(entry->endpoint);
    free(entry);
    return passed;
}

static bool stop(struct lane *lane, struct provision *provision, char **published) {
    if (!provision->started)
        return true;
    provision->started = false;
    bool passed = true;
    for (struct open_namespace *entry; (entry = unlist(provision, NULL));)
        passed &= close_namespace(lane, provision, STEP_DROP_NAMESPACE, entry, published);
    bool stopped = run_plain(lane, provision, STEP_STOP, provision->holding.code->provider->stop);
    passed &= run(lane, provision, STEP_STOP, call_close, &provision->holding, &stopped);
    return passed && stopped;
}

static void call_decoys(void *self, const void *unused) {
    (void)unused;
    const struct holding *holding = self;
    holding->code->decoys(holding->endpoint);
}

/* This and the next publish something only if the resource has the call. */
static bool plant_decoys(struct lane *lane, struct provision *provision, char **published) {
    if (!provision->holding.code->decoys)
        return true;
    *published = sp_copy("planted");
    return run(lane, provision, STEP_DECOYS, call_decoys, &provision->holding, NULL);
}

static bool take_snapshot(struct lane *lane, struct provision *provision, const char *name,
                          char **published) {
    struct call call = {{.holding = &provision->holding,
                         .entry = sp_audit_entry,
                         .unreadable = sp_audit_unreadable,
                         .sink = lane},
                        provision->holding.code->provider->snapshot,
                        false};
    if (!call.callback)
        return true;
    pthread_mutex_lock(&provision->list_lock);
    for (const struct open_namespace *entry = provision->namespaces; entry; entry = entry->next)
        if (name && strcmp(entry->name, name) == 0)
            call.op.namespace_endpoint = entry->endpoint;
    pthread_mutex_unlock(&provision->list_lock);
    bool passed = run(lane, provision, STEP_SNAPSHOT, call_provider, &call, NULL);
    free(call.op.published);
    *published = sp_copy("taken");
    return passed;
}

static bool dispatch(struct lane *lane, struct provision *provision, enum step_kind call,
                     const char *name, char **published) {
    const sp_provider *provider = provision->holding.code->provider;
    switch (call) {
    case STEP_START:
        return start(lane, provision, published);
    case STEP_ATTACH:
        return run_plain(lane, provision, call, provider->attach);
    case STEP_RESET:
        return run_plain(lane, provision, call, provider->reset) &&
               set_up_again(lane, provision, provision->holding.endpoint);
    case STEP_OPEN_NAMESPACE:
        return open_namespace(lane, provision, name, published);
    case STEP_DROP_NAMESPACE:
    case STEP_KEEP_NAMESPACE:
        return close_namespace(lane, provision, call, unlist(provision, name), published);
    case STEP_PROBE:
        return run_plain(lane, provision, call, provider->probe);
    case STEP_DECOYS:
        return plant_decoys(lane, provision, published);
    case STEP_SNAPSHOT:
        return take_snapshot(lane, provision, name, published);
    default:
        return stop(lane, provision, published);
    }
}

bool sp_provision_call(struct lane *lane, struct provision *provision, enum step_kind call,
                       const char *name, char **published) {
    char *text = NULL;
    bool passed = dispatch(lane, provision, call, name, &text);
    if (published)
        *published = text;
    else
        free(text);
    return passed;
}

void sp_provisions_stop(struct lane *lane) {
    for (uint32_t i = lane->worker->registry->catalogue.resource_count; i-- > 0;)
        sp_provision_call(lane, &lane->worker->provisions[i], STEP_STOP, NULL, NULL);
}

void sp_provision_serve(struct lane *lane, const struct provide *provide, struct reader *tail) {
    char *published = NULL;
    /* If before_project ignores SIGCHLD, or reaps in a handler, a server's status would be lost. */
    if (provide->call == STEP_START && !lane->worker->embedded)
        signal(SIGCHLD, SIG_DFL);
    if (sp_provision_call(lane, &lane->worker->provisions[provide->resource], provide->call,
                          sp_get_string(tail), &published))
        sp_lane_write(lane, RECORD_PUBLISH, published, published ? strlen(published) : 0);
    free(published);
}
