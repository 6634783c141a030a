#include "sched/runner/resource.h"

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"
#include "sched/model/unit.h"
#include "sched/plan/dispatcher.h"
#include "sched/runner/executable.h"

#include <stdlib.h>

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

void sp_supplies_new(struct runner *runner) {
    const struct plan *plan = runner->plan;
    runner->supplies = sp_alloc(plan->resource_count, sizeof *runner->supplies);
    for (uint32_t i = 0; i < plan->resource_count; i++)
        runner->supplies[i] =
            (struct supply){.runner = runner, .index = i, .resource = plan->resources[i].resource};
    for (uint32_t i = 0; i < plan->spec_count; i++)
        for (uint32_t j = 0; j < plan->specs[i].claim_count; j++) {
            const struct claim *claim = &plan->specs[i].claims[j];
            if (claim->contract & SP_NAMESPACE)
                runner->supplies[claim->resource].demand +=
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

void sp_supplies_free(struct runner *runner) {
    for (uint32_t i = 0; runner->supplies && i < runner->plan->resource_count; i++) {
        struct supply *supply = &runner->supplies[i];
        free_namespaces(supply->ready);
        free_namespaces(supply->closing);
        sp_process_release(supply->keeper);
        free(supply->endpoint);
    }
    free(runner->supplies);
    runner->supplies = NULL;
}

static void retire(struct supply *supply) {
    if (!supply->retired)
        sp_dispatcher_retire(supply->runner->dispatcher, supply->index);
    supply->retired = true;
    for (; supply->waiting; supply->waiting = supply->waiting->next)
        supply->waiting->state = LEASE_FAILED;
}

/* Only the first failure is told: the rest follow from it. */
static void report(struct supply *supply, const char *what, struct capture *output) {
    const struct resource *resource = supply->resource;
    char *text = sp_format("resource '%s' (%s, declared at %s:%u) %s", resource->name,
                           resource->provider, resource->place.file, resource->place.line, what);
    if (!supply->reported)
        sp_emit_error(supply->runner, NONE, text, sp_capture_finish(output, MAX_CAPTURE));
    supply->reported = true;
    sp_capture_clear(output);
    free(text);
    retire(supply);
}

void sp_supply_hear(struct runner *runner, uint32_t executable, const struct finding *finding) {
    uint32_t index = sp_planned_resource(runner, executable, finding->step.mark.node);
    enum step_kind kind = (enum step_kind)finding->step.mark.kind;
    if (finding->verdict != VERDICT_FAILED && finding->verdict != VERDICT_SKIPPED)
        return;
    char *what = sp_format("failed in %s after %.2f s:\n%s%s", sp_step_name(kind),
                           (double)(finding->step.end - finding->step.start) / SECOND,
                           finding->verdict == VERDICT_SKIPPED ? "a provider cannot skip: " : "",
                           finding->message.data);
    if (index == NONE) {
        sp_emit_error(runner, executable, what, NULL);
    } else {
        runner->supplies[index].dead |= kind == STEP_PROBE;
        report(&runner->supplies[index], what, finding->output);
    }
    free(what);
}

static struct host *host_of(const struct supply *supply) {
    return &supply->runner->hosts[supply->runner->plan->resources[supply->index].executable];
}

static void hear(void *context, const struct finding *finding) {
    const struct call *call = context;
    struct runner *runner = call->supply->runner;
    struct host *host = host_of(call->supply);
    struct event event = sp_event(EVENT_STEP);
    event.executable = host->index;
    if (call->spec != NONE && runner->jobs[call->spec] && !sp_step_is_teardown(call->kind) &&
        runner->plan->specs[call->spec].executable == host->index)
        event.spec = call->spec;
    sp_emit_step(runner, &event, finding);
    sp_supply_hear(runner, host->index, finding);
    sp_capture_move(&host->printed, MAX_CAPTURE, finding->output);
}

static void send_call(struct supply *supply, uint32_t lane, enum step_kind kind,
                      struct namespace *namespace, uint32_t spec) {
    supply->calls[lane] = (struct call){supply, kind, namespace, spec};
    struct command command = {.kind = COMMAND_PROVIDE};
    command.provide = (struct provide){
        (uint32_t)(supply->resource - sp_process_catalogue(supply->keeper)->resources), kind};
    struct buffer tail = {0};
    sp_put_string(&tail, namespace ? namespace->name : NULL);
    sp_seat_assign(&supply->keeper->seats[lane], command, &tail,
                   (struct listener){hear, &supply->calls[lane]});
    sp_buffer_free(&tail);
}

void sp_supply_start(struct supply *supply) {
    if (supply->resource->in_process) {
        sp_dispatcher_ready(supply->runner->dispatcher, supply->index);
        return;
    }
    supply->phase = SUPPLY_RUNNING;
    supply->keeper = sp_host_spawn(host_of(supply), ROLE_KEEPER, KEEPER_LANES + 1);
    supply->keeper->tenants = 1;
    send_call(supply, 1, STEP_START, NULL, NONE);
}

void sp_lease_request(struct lease *lease, struct supply *supply, uint32_t contract,
                      uint32_t spec) {
    *lease = (struct lease){LEASE_WAITING, supply, contract, spec, .requested_at = sp_now()};
    if (supply->retired || supply->resource->in_process) {
        lease->state = supply->retired ? LEASE_FAILED : LEASE_READY;
        return;
    }
    supply->needs_reset |= contract & SP_RESET || supply->spoiled;
    supply->spoiled = contract & SP_RESET;
    struct lease **link = &supply->waiting;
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
    struct supply *supply = lease->supply;
    if (lease->state == LEASE_WAITING) {
        struct lease **link = &supply->waiting;
        while (*link != lease)
            link = &(*link)->next;
        *link = lease->next;
    } else if (lease->namespace) {
        lease->namespace->spec = lease->spec;
        lease->namespace->keep = failed && supply->runner->options->keep_failed &&
                                 supply->resource->can_keep && !supply->dead;
        push(&supply->closing, lease->namespace);
    }
    *lease = (struct lease){0};
}

void sp_supply_probe(struct supply *supply) {
    supply->probes_asked += supply->resource->can_probe;
}

bool sp_supply_is_probed(const struct supply *supply) {
    return supply->probes_answered == supply->probes_asked || supply->dead || !supply->endpoint ||
           supply->keeper->doomed_at;
}

static void finish_call(struct supply *supply, struct call *call, const char *published) {
    bool is_errand = call->kind == supply->errand.kind;
    struct namespace *namespace = is_errand ? NULL : call->namespace;
    if (!published) {
        retire(supply);
    } else if (is_errand) {
        supply->errand = (struct errand){.able = *published};
    } else if (call->kind == STEP_START) {
        supply->endpoint = sp_copy(published);
        sp_dispatcher_ready(supply->runner->dispatcher, supply->index);
    } else if (call->kind == STEP_RESET) {
        supply->needs_reset = false;
    } else if (call->kind == STEP_OPEN_NAMESPACE) {
        namespace->endpoint = sp_copy(published);
        push(&supply->ready, namespace);
        namespace = NULL;
    } else if (call->kind == STEP_KEEP_NAMESPACE) {
        sp_emit_note(supply->runner, NONE, "kept the namespace of %s in '%s':\n%s",
                     supply->runner->plan->specs[call->spec].name, supply->resource->name,
                     published);
    }
    if (call->kind == STEP_PROBE)
        supply->probes_answered = supply->probes_sent;
    supply->alive -= namespace != NULL;
    free_namespaces(namespace);
    *call = (struct call){.supply = supply};
}

static bool finish_calls(struct supply *supply) {
    bool changed = false;
    for (uint32_t i = 0; i <= KEEPER_LANES; i++) {
        const struct seat *seat = &supply->keeper->seats[i];
        if (!supply->calls[i].kind || (seat->busy && !seat->stuck && !supply->keeper->gone))
            continue;
        finish_call(supply, &supply->calls[i], seat->busy ? NULL : seat->published);
        changed = true;
    }
    return changed;
}

static bool hand_out(struct supply *supply) {
    bool changed = false;
    for (struct lease **link = &supply->waiting; *link && !supply->needs_reset;) {
        struct lease *lease = *link;
        if (lease->contract & SP_NAMESPACE && !supply->ready) {
            link = &lease->next;
            continue;
        }
        if (lease->contract & SP_NAMESPACE) {
            lease->namespace = pop(&supply->ready);
            supply->demand -= supply->demand > 0;
        }
        lease->endpoint = lease->namespace ? lease->namespace->endpoint : supply->endpoint;
        lease->state = LEASE_READY;
        *link = lease->next;
        changed = true;
    }
    return changed;
}

/* With STEP_NONE, those of any kind. */
static uint32_t count_calls(const struct supply *supply, enum step_kind kind) {
    uint32_t count = 0;
    for (uint32_t i = 0; i <= KEEPER_LANES; i++)
        count += kind ? supply->calls[i].kind == kind : supply->calls[i].kind != STEP_NONE;
    return count;
}

/* Whether to make another namespace, for a lease that waits or, with `ahead`, for one to come. */
static bool wants_namespace(const struct supply *supply, bool ahead) {
    const struct resource *resource = supply->resource;
    uint64_t jobs = supply->runner->plan->jobs, wanted = 0;
    uint64_t coming = count_calls(supply, STEP_OPEN_NAMESPACE);
    for (const struct namespace *ready = supply->ready; ready; ready = ready->next)
        coming++;
    for (const struct lease *lease = supply->waiting; lease; lease = lease->next)
        wanted += (lease->contract & SP_NAMESPACE) != 0;
    /* A spec that runs again asks for more than the plan foresaw. */
    if (ahead && resource->reset_spares_namespaces && !supply->runner->stopping &&
        supply->demand > wanted)
        wanted = wanted + jobs < supply->demand ? wanted + jobs : supply->demand;
    return supply->phase == SUPPLY_RUNNING && !supply->retired && coming < wanted &&
           (resource->reset_spares_namespaces || !supply->needs_reset) &&
           supply->alive < (resource->capacity ? resource->capacity : 3 * jobs + KEEPER_LANES);
}

static void open_namespace(struct supply *supply, uint32_t lane) {
    struct namespace *namespace = sp_alloc(1, sizeof *namespace);
    sp_random_name(namespace->name);
    namespace->spec = NONE;
    supply->alive++;
    send_call(supply, lane, STEP_OPEN_NAMESPACE, namespace, NONE);
}

static bool may_reset(const struct supply *supply) {
    return supply->needs_reset && supply->waiting && !count_calls(supply, STEP_RESET) &&
           (supply->resource->reset_spares_namespaces ||
            (!supply->closing && !count_calls(supply, STEP_NONE)));
}

/* What a spec waits for comes first. Nothing else takes the last of several lanes. */
static bool start_call(struct supply *supply, uint32_t lane) {
    bool has_spare_lane = count_calls(supply, STEP_NONE) < KEEPER_LANES - 1;
    if (may_reset(supply)) {
        send_call(supply, lane, STEP_RESET, NULL, supply->waiting->spec);
    } else if (!sp_supply_is_probed(supply) && !count_calls(supply, STEP_PROBE)) {
        supply->probes_sent = supply->probes_asked;
        send_call(supply, lane, STEP_PROBE, NULL, NONE);
    } else if (supply->errand.kind && !supply->retired &&
               !count_calls(supply, supply->errand.kind)) {
        send_call(supply, lane, supply->errand.kind, supply->errand.namespace, NONE);
    } else if (wants_namespace(supply, !supply->closing && has_spare_lane)) {
        open_namespace(supply, lane);
    } else if (supply->closing && has_spare_lane && !supply->dead) {
        struct namespace *namespace = pop(&supply->closing);
        send_call(supply, lane, namespace->keep ? STEP_KEEP_NAMESPACE : STEP_DROP_NAMESPACE,
                  namespace, namespace->spec);
    } else {
        return false;
    }
    return true;
}

static void start_calls(struct supply *supply) {
    uint32_t lanes = supply->resource->concurrent_calls ? KEEPER_LANES : 1;
    for (uint32_t lane = 1; lane <= lanes && supply->endpoint && !supply->keeper->doomed_at; lane++)
        if (!supply->calls[lane].kind && !start_call(supply, lane))
            return;
}

void sp_supply_end(struct supply *supply) {
    sp_lease_return(&supply->bystander, false);
    while (supply->ready)
        push(&supply->closing, pop(&supply->ready));
    supply->phase = supply->phase == SUPPLY_RUNNING ? SUPPLY_DRAINING : SUPPLY_DONE;
}

static void bury_keeper(struct supply *supply) {
    struct process *keeper = supply->keeper;
    for (struct incident *incident = keeper->incidents; incident; incident = incident->next) {
        char *what = sp_format("lost its keeper: %s", incident->message);
        report(supply, what, &incident->output);
        free(what);
    }
    sp_capture_move(&host_of(supply)->printed, MAX_CAPTURE, &keeper->output);
    supply->runner->left_remains |= keeper->doomed_at != 0;
    supply->dead |= supply->phase == SUPPLY_RUNNING;
    supply->phase = SUPPLY_DONE;
    if (supply->dead)
        retire(supply);
}

bool sp_supply_advance(struct supply *supply) {
    if (supply->phase == SUPPLY_IDLE || supply->phase == SUPPLY_DONE)
        return false;
    struct process *keeper = supply->keeper;
    bool changed = finish_calls(supply);
    if (keeper->gone) {
        bury_keeper(supply);
        return true;
    }
    if (keeper->doomed_at && keeper->fate && !keeper->leaving) {
        char *what = sp_format("lost its keeper: the process %s", keeper->fate);
        changed |= !supply->reported;
        report(supply, what, &keeper->output);
        free(what);
    }
    /* One that was made for a lease since given up would not survive the reset. */
    while (supply->ready && supply->needs_reset && !supply->resource->reset_spares_namespaces)
        push(&supply->closing, pop(&supply->ready));
    changed |= hand_out(supply);
    if (supply->phase != SUPPLY_STOPPING)
        start_calls(supply);
    if (supply->phase == SUPPLY_RUNNING || count_calls(supply, STEP_NONE))
        return changed;
    if (supply->phase == SUPPLY_DRAINING) {
        /* On the thread that started it, unless that one is lost. */
        send_call(supply, keeper->seats[1].stuck ? 0 : 1, STEP_STOP, NULL, NONE);
        supply->phase = SUPPLY_STOPPING;
    } else {
        keeper->tenants = 0;
        sp_process_dismiss(keeper, sp_host_listener(host_of(supply)));
    }
    return changed;
}
