#include "sched/runner/resource.h"

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/model/endpoint.h"
#include "sched/model/limits.h"
#include "sched/model/unit.h"
#include "sched/plan/dispatcher.h"
#include "sched/runner/executable.h"

#include <stdlib.h>
#include <string.h>

static uint32_t count_instances(const struct plan *plan, uint32_t index) {
    const struct planned_spec *spec = &plan->specs[index];
    const struct node *nodes = sp_plan_catalogue(plan, index)->nodes;
    uint32_t size = nodes[spec->spec->node].end - spec->spec->node;
    uint8_t *runs = sp_alloc(size, 1);
    for (uint32_t i = 0; i < size; i++)
        runs[i] = spec->choices[i] == CHOICE_RUN;
    sp_units_mark_parents(nodes, spec->spec->node, runs);
    uint32_t count =
        sp_units_count(&(struct units){nodes, spec->spec->node, runs, spec->mode, false});
    free(runs);
    return count;
}

void sp_resources_new(struct runner *runner) {
    const struct plan *plan = runner->plan;
    runner->resources = sp_alloc(plan->resource_count, sizeof *runner->resources);
    for (uint32_t i = 0; i < plan->resource_count; i++)
        runner->resources[i] = (struct resource_state){
            .runner = runner, .index = i, .declared = plan->resources[i].resource};
    for (uint32_t i = 0; i < plan->spec_count; i++)
        for (uint32_t j = 0; j < plan->specs[i].claim_count; j++) {
            const struct claim *claim = &plan->specs[i].claims[j];
            if (sp_cleanup_of(claim) == CLEANUP_NAMESPACE)
                runner->resources[claim->resource].demand +=
                    (uint64_t)plan->repeat *
                    (claim->contract & SP_PER_INSTANCE ? count_instances(plan, i) : 1);
        }
}

static void free_namespaces(struct namespace *namespace) {
    while (namespace) {
        struct namespace *next = namespace->next;
        free(namespace->endpoint);
        free(namespace);
        namespace = next;
    }
}

void sp_resources_free(struct runner *runner) {
    for (uint32_t i = 0; runner->resources && i < runner->plan->resource_count; i++) {
        struct resource_state *resource = &runner->resources[i];
        free_namespaces(resource->ready);
        free_namespaces(resource->closing);
        sp_process_release(resource->keeper);
        free(resource->endpoint);
    }
    free(runner->resources);
    runner->resources = NULL;
}

static void retire(struct resource_state *resource) {
    if (!resource->retired)
        sp_dispatcher_retire(resource->runner->dispatcher, resource->index);
    resource->retired = true;
    for (; resource->waiting; resource->waiting = resource->waiting->next)
        resource->waiting->state = LEASE_FAILED;
}

/* Only the first failure is told: the rest follow from it. */
static void report_failure(struct resource_state *resource, const char *what,
                           struct capture *output) {
    const struct resource *declared = resource->declared;
    char *text = sp_format("resource '%s' (%s, declared at %s:%u) %s", declared->name,
                           declared->provider, declared->place.file, declared->place.line, what);
    if (!resource->reported)
        sp_emit_error(resource->runner, NONE, text, sp_capture_finish(output, MAX_CAPTURE));
    resource->reported = true;
    sp_capture_clear(output);
    free(text);
    retire(resource);
}

void sp_resource_hear(struct runner *runner, uint32_t executable,
                      const struct step_report *report) {
    uint32_t index = sp_planned_resource(runner, executable, report->step.mark.node);
    enum step_kind kind = (enum step_kind)report->step.mark.kind;
    if (report->verdict != VERDICT_FAILED && report->verdict != VERDICT_SKIPPED)
        return;
    char *what = sp_format("failed in %s after %.2f s:\n%s%s", sp_step_name(kind),
                           (double)(report->step.end - report->step.start) / SECOND,
                           report->verdict == VERDICT_SKIPPED ? "a provider cannot skip: " : "",
                           report->message.data);
    if (index == NONE) {
        sp_emit_error(runner, executable, what, NULL);
    } else {
        runner->resources[index].dead |= kind == STEP_PROBE;
        report_failure(&runner->resources[index], what, report->output);
    }
    free(what);
}

static struct executable_state *executable_of(const struct resource_state *resource) {
    return &resource->runner
                ->executable_states[resource->runner->plan->resources[resource->index].executable];
}

static void hear(void *context, const struct step_report *report) {
    const struct provider_call *call = context;
    struct runner *runner = call->resource->runner;
    struct executable_state *executable = executable_of(call->resource);
    struct event event = sp_event(EVENT_STEP);
    event.executable = executable->index;
    if (call->spec != NONE && runner->jobs[call->spec] && !sp_step_is_teardown(call->kind) &&
        runner->plan->specs[call->spec].executable == executable->index)
        event.spec = call->spec;
    sp_emit_step(runner, &event, report);
    sp_resource_hear(runner, executable->index, report);
    sp_capture_move(&executable->printed, MAX_CAPTURE, report->output);
}

static void send_call(struct resource_state *resource, uint32_t lane, enum step_kind kind,
                      struct namespace *namespace, uint32_t spec) {
    resource->calls[lane] = (struct provider_call){resource, kind, namespace, spec};
    struct command command = {.kind = COMMAND_PROVIDE};
    command.request.resource =
        (uint32_t)(resource->declared - sp_process_catalogue(resource->keeper)->resources);
    command.request.call = kind;
    if (namespace)
        memcpy(command.request.namespace, namespace->name, sizeof namespace->name);
    sp_reader_assign(&resource->keeper->readers[lane], command, NULL,
                     (struct step_listener){hear, &resource->calls[lane]});
}

void sp_resource_start(struct resource_state *resource) {
    if (resource->declared->in_process) {
        sp_dispatcher_ready(resource->runner->dispatcher, resource->index);
        return;
    }
    resource->phase = RESOURCE_RUNNING;
    resource->keeper =
        sp_executable_spawn(executable_of(resource), ROLE_KEEPER, KEEPER_LANES + 1, NULL);
    resource->keeper->user_count = 1;
    send_call(resource, 1, STEP_START, NULL, NONE);
}

void sp_lease_request(struct lease *lease, struct resource_state *resource, enum cleanup cleanup,
                      uint32_t spec) {
    *lease = (struct lease){LEASE_WAITING, resource, cleanup, spec,
                            .requested_at = sp_read_clock(resource->runner)};
    if (resource->retired || resource->declared->in_process) {
        lease->state = resource->retired ? LEASE_FAILED : LEASE_READY;
        return;
    }
    resource->needs_reset |= cleanup == CLEANUP_RESET || resource->dirty;
    resource->dirty = cleanup == CLEANUP_RESET;
    struct lease **link = &resource->waiting;
    while (*link)
        link = &(*link)->next;
    *link = lease;
}

static void push(struct namespace **list, struct namespace *namespace) {
    namespace->next = *list;
    *list = namespace;
}

static struct namespace *pop(struct namespace **list) {
    struct namespace *namespace = *list;
    *list = namespace->next;
    namespace->next = NULL;
    return namespace;
}

void sp_lease_return(struct lease *lease, bool failed) {
    struct resource_state *resource = lease->resource;
    if (lease->state == LEASE_WAITING) {
        struct lease **link = &resource->waiting;
        while (*link != lease)
            link = &(*link)->next;
        *link = lease->next;
    } else if (lease->namespace) {
        lease->namespace->spec = lease->spec;
        lease->namespace->keep = failed && resource->runner->options->keep_failed &&
                                 resource->declared->can_keep && !resource->dead;
        push(&resource->closing, lease->namespace);
    }
    *lease = (struct lease){0};
}

void sp_resource_probe(struct resource_state *resource) {
    resource->probes_asked += resource->declared->can_probe;
}

bool sp_resource_is_probed(const struct resource_state *resource) {
    return resource->probes_answered == resource->probes_asked || resource->dead ||
           !resource->endpoint || resource->keeper->broken.at;
}

static void finish_call(struct resource_state *resource, struct provider_call *call,
                        struct provider_reply reply) {
    bool was_asked = call->kind == resource->asked.kind;
    struct namespace *namespace = was_asked ? NULL : call->namespace;
    if (reply.status == PROVIDER_FAILED) {
        retire(resource);
    } else if (was_asked) {
        resource->asked.kind = STEP_NONE;
        resource->answer = reply.status;
    } else if (call->kind == STEP_START) {
        resource->endpoint = sp_endpoint_copy(reply.text);
        sp_dispatcher_ready(resource->runner->dispatcher, resource->index);
    } else if (call->kind == STEP_RESET) {
        resource->needs_reset = false;
    } else if (call->kind == STEP_OPEN_NAMESPACE) {
        namespace->endpoint = sp_endpoint_copy(reply.text);
        push(&resource->ready, namespace);
        namespace = NULL;
    } else if (call->kind == STEP_KEEP_NAMESPACE) {
        sp_emit_note(resource->runner, NONE, "kept the namespace of %s in '%s':\n%s",
                     resource->runner->plan->specs[call->spec].name, resource->declared->name,
                     reply.text);
    }
    if (call->kind == STEP_PROBE)
        resource->probes_answered = resource->probes_sent;
    resource->alive -= namespace != NULL;
    free_namespaces(namespace);
    *call = (struct provider_call){.resource = resource};
}

static bool finish_calls(struct resource_state *resource) {
    bool changed = false;
    for (uint32_t i = 0; i <= KEEPER_LANES; i++) {
        const struct lane_reader *reader = &resource->keeper->readers[i];
        if (!resource->calls[i].kind ||
            (reader->busy && !reader->stuck && resource->keeper->state != PROCESS_GONE))
            continue;
        finish_call(resource, &resource->calls[i],
                    reader->busy ? (struct provider_reply){0} : reader->reply);
        changed = true;
    }
    return changed;
}

static bool hand_out(struct resource_state *resource) {
    bool changed = false;
    for (struct lease **link = &resource->waiting; *link && !resource->needs_reset;) {
        struct lease *lease = *link;
        if (lease->cleanup == CLEANUP_NAMESPACE && !resource->ready) {
            link = &lease->next;
            continue;
        }
        if (lease->cleanup == CLEANUP_NAMESPACE) {
            lease->namespace = pop(&resource->ready);
            resource->demand -= resource->demand > 0;
        }
        lease->endpoint = lease->namespace ? lease->namespace->endpoint : resource->endpoint;
        lease->state = LEASE_READY;
        *link = lease->next;
        changed = true;
    }
    return changed;
}

/* With STEP_NONE, those of any kind. */
static uint32_t count_calls(const struct resource_state *resource, enum step_kind kind) {
    uint32_t count = 0;
    for (uint32_t i = 0; i <= KEEPER_LANES; i++)
        count += kind ? resource->calls[i].kind == kind : resource->calls[i].kind != STEP_NONE;
    return count;
}

/* Whether to make another namespace, for a lease that waits or, with `ahead`, for one to come. */
static bool wants_namespace(const struct resource_state *resource, bool ahead) {
    const struct resource *declared = resource->declared;
    uint64_t jobs = resource->runner->plan->jobs, wanted = 0;
    uint64_t coming = count_calls(resource, STEP_OPEN_NAMESPACE);
    for (const struct namespace *ready = resource->ready; ready; ready = ready->next)
        coming++;
    for (const struct lease *lease = resource->waiting; lease; lease = lease->next)
        wanted += lease->cleanup == CLEANUP_NAMESPACE;
    /* A spec that runs again asks for more than the plan foresaw. */
    if (ahead && declared->reset_spares_namespaces && !resource->runner->stopping &&
        resource->demand > wanted)
        wanted = wanted + jobs < resource->demand ? wanted + jobs : resource->demand;
    return resource->phase == RESOURCE_RUNNING && !resource->retired && coming < wanted &&
           (declared->reset_spares_namespaces || !resource->needs_reset) &&
           resource->alive < (declared->capacity ? declared->capacity : 3 * jobs + KEEPER_LANES);
}

static void open_namespace(struct resource_state *resource, uint32_t lane) {
    struct namespace *namespace = sp_alloc(1, sizeof *namespace);
    sp_random_name(namespace->name);
    namespace->spec = NONE;
    resource->alive++;
    send_call(resource, lane, STEP_OPEN_NAMESPACE, namespace, NONE);
}

static bool may_reset(const struct resource_state *resource) {
    return resource->needs_reset && resource->waiting && !count_calls(resource, STEP_RESET) &&
           (resource->declared->reset_spares_namespaces ||
            (!resource->closing && !count_calls(resource, STEP_NONE)));
}

/* What a spec waits for comes first. Nothing else takes the last of several lanes. */
static bool start_call(struct resource_state *resource, uint32_t lane) {
    bool leaves_a_lane = count_calls(resource, STEP_NONE) < KEEPER_LANES - 1;
    if (may_reset(resource)) {
        send_call(resource, lane, STEP_RESET, NULL, resource->waiting->spec);
    } else if (!sp_resource_is_probed(resource) && !count_calls(resource, STEP_PROBE)) {
        resource->probes_sent = resource->probes_asked;
        send_call(resource, lane, STEP_PROBE, NULL, NONE);
    } else if (resource->asked.kind && !resource->retired &&
               !count_calls(resource, resource->asked.kind)) {
        send_call(resource, lane, resource->asked.kind, resource->asked.namespace, NONE);
    } else if (wants_namespace(resource, !resource->closing && leaves_a_lane)) {
        open_namespace(resource, lane);
    } else if (resource->closing && leaves_a_lane && !resource->dead) {
        struct namespace *namespace = pop(&resource->closing);
        send_call(resource, lane, namespace->keep ? STEP_KEEP_NAMESPACE : STEP_DROP_NAMESPACE,
                  namespace, namespace->spec);
    } else {
        return false;
    }
    return true;
}

static void start_calls(struct resource_state *resource) {
    uint32_t lanes = resource->declared->concurrent_calls ? KEEPER_LANES : 1;
    for (uint32_t lane = 1; lane <= lanes && resource->endpoint && !resource->keeper->broken.at;
         lane++)
        if (!resource->calls[lane].kind && !start_call(resource, lane))
            return;
}

void sp_resource_end(struct resource_state *resource) {
    sp_lease_return(&resource->bystander, false);
    while (resource->ready)
        push(&resource->closing, pop(&resource->ready));
    resource->phase = resource->phase == RESOURCE_RUNNING ? RESOURCE_DRAINING : RESOURCE_DONE;
}

static void take_keepers_end(struct resource_state *resource) {
    struct process *keeper = resource->keeper;
    for (struct incident *incident = keeper->incidents; incident; incident = incident->next) {
        char *what = sp_format("lost its keeper: %s", incident->message);
        report_failure(resource, what, &incident->output);
        free(what);
    }
    sp_capture_move(&executable_of(resource)->printed, MAX_CAPTURE, &keeper->output);
    resource->runner->needs_reaping |= keeper->broken.at != 0;
    resource->dead |= resource->phase == RESOURCE_RUNNING;
    resource->phase = RESOURCE_DONE;
    if (resource->dead)
        retire(resource);
}

bool sp_resource_advance(struct resource_state *resource) {
    if (resource->phase == RESOURCE_IDLE || resource->phase == RESOURCE_DONE)
        return false;
    struct process *keeper = resource->keeper;
    bool changed = finish_calls(resource);
    if (keeper->state == PROCESS_GONE) {
        take_keepers_end(resource);
        return true;
    }
    if (keeper->broken.at && keeper->broken.why && keeper->duty != DUTY_LEAVING) {
        char *what = sp_format("lost its keeper: the process %s", keeper->broken.why);
        changed |= !resource->reported;
        report_failure(resource, what, &keeper->output);
        free(what);
    }
    /* One that was made for a lease since given up would not survive the reset. */
    while (resource->ready && resource->needs_reset && !resource->declared->reset_spares_namespaces)
        push(&resource->closing, pop(&resource->ready));
    changed |= hand_out(resource);
    if (resource->phase != RESOURCE_STOPPING)
        start_calls(resource);
    if (resource->phase == RESOURCE_RUNNING || count_calls(resource, STEP_NONE))
        return changed;
    if (resource->phase == RESOURCE_DRAINING) {
        /* On the thread that started it, unless that one is lost. */
        send_call(resource, keeper->readers[1].stuck ? 0 : 1, STEP_STOP, NULL, NONE);
        resource->phase = RESOURCE_STOPPING;
    } else {
        keeper->user_count = 0;
        sp_process_dismiss(keeper, sp_executable_listener(executable_of(resource)));
    }
    return changed;
}
