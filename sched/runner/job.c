#include "sched/runner/job.h"

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/runner/host.h"

#include <stdlib.h>

static void emit_wait(const struct job *job, enum step_kind kind, uint32_t slot, uint32_t resource,
                      uint64_t since) {
    struct runner *runner = job->runner;
    struct step step = {kind, job->spec->spec->node, resource, sp_run_time(runner, since),
                        .end = sp_run_time(runner, runner->now = sp_now())};
    struct event event = sp_job_event(job, EVENT_STEP);
    event.slot = slot;
    event.step = &step;
    sp_emit(runner, &event);
}

static struct lease *request_leases(const struct job *job, bool per_instance) {
    const struct planned_spec *spec = job->spec;
    struct lease *leases = spec->claim_count ? sp_alloc(spec->claim_count, sizeof *leases) : NULL;
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        const struct claim *claim = &spec->claims[i];
        if (((claim->contract & SP_PER_INSTANCE) != 0) == per_instance)
            sp_lease_request(&leases[i], &job->runner->supplies[claim->resource], claim->contract,
                             job->index);
    }
    return leases;
}

/* LEASE_READY, LEASE_WAITING, or LEASE_FAILED if there is no use in waiting. */
static enum lease_state await_leases(struct job *job, struct lease *leases, uint32_t slot) {
    enum lease_state state = LEASE_READY;
    for (uint32_t i = 0; leases && i < job->spec->claim_count; i++) {
        struct lease *lease = &leases[i];
        job->now.lost_resource |= lease->state == LEASE_FAILED;
        if (lease->state == LEASE_WAITING)
            state = LEASE_WAITING;
        if (lease->state != LEASE_READY || !lease->requested_at)
            continue;
        if (lease->endpoint && !(lease->contract & SP_OWN_DATA))
            emit_wait(job, STEP_AWAIT_CLEANUP, slot, lease->supply->index, lease->requested_at);
        lease->requested_at = 0;
    }
    return job->now.lost_resource || job->runner->stopping ? LEASE_FAILED : state;
}

static void return_leases(const struct job *job, struct lease **leases, bool failed) {
    for (uint32_t i = 0; *leases && i < job->spec->claim_count; i++)
        sp_lease_return(&(*leases)[i], failed);
    free(*leases);
    *leases = NULL;
}

static void hear(void *context, const struct finding *finding) {
    struct hand *hand = context;
    struct job *job = hand->job;
    struct runner *runner = job->runner;
    struct process *process = job->now.process;
    uint32_t kind = finding->step.mark.kind;
    if (!sp_step_is_providers(kind) && !sp_ledger_hear(&job->ledger, finding)) {
        sp_process_doom(process, runner->now, sp_copy("reported a step that it was not given"));
        return;
    }
    struct event event = sp_job_event(job, EVENT_STEP);
    event.slot = hand->slot;
    sp_emit_step(runner, event, finding);
    if (finding->verdict == VERDICT_PASSED)
        return;
    bool failed = finding->verdict == VERDICT_FAILED;
    if (sp_step_is_providers(kind)) {
        sp_supply_hear(runner, job->spec->executable, finding);
        job->now.lost_resource |= failed || finding->verdict == VERDICT_SKIPPED;
    } else if (failed && runner->options->fail_fast && !job->now.has_retries) {
        runner->stopping = true;
    }
    hand->failed |= failed;
    job->now.halted |= kind == STEP_PREPARE;
    if (finding->fatal && finding->step.end <= process->doomed_at)
        sp_job_take_blame(job, finding);
}

static void put_endpoints(const struct job *job, const struct lease *leases, bool with_whole,
                          struct buffer *tail) {
    for (uint32_t i = 0; i < job->spec->claim_count; i++) {
        if (with_whole)
            sp_put_string(tail, job->runner->supplies[job->spec->claims[i].resource].endpoint);
        sp_put_string(tail, leases ? leases[i].endpoint : NULL);
    }
}

static void send_task(struct hand *hand) {
    struct job *job = hand->job;
    uint32_t parts = hand->work.parts;
    struct buffer tail = {0};
    if (parts & PART_PREPARE) {
        sp_buffer_add(&tail, job->now.units.runs, job->ledger.end - job->ledger.first);
        put_endpoints(job, job->now.leases, true, &tail);
    }
    if (parts & PART_RETRY)
        sp_ledger_retry(&job->ledger, hand->work.from);
    if (parts & (PART_UNITS | PART_RETRY))
        put_endpoints(job, hand->leases, false, &tail);
    if (parts & PART_FINALIZE && job->spec->spec->reads_results)
        sp_ledger_encode(&job->ledger, &tail);
    if (!hand->seat)
        hand->seat = sp_process_take_seat(job->now.process);
    struct command command = {.kind = COMMAND_WORK};
    command.work = hand->work;
    sp_seat_assign(hand->seat, command, &tail, (struct listener){hear, hand});
    hand->sent = true;
    sp_buffer_free(&tail);
}

static bool has_instance_leases(const struct job *job) {
    for (uint32_t i = 0; i < job->spec->claim_count; i++)
        if (job->spec->claims[i].contract & SP_PER_INSTANCE)
            return true;
    return false;
}

static void give_task(struct hand *hand, uint32_t parts, uint32_t from, uint32_t to) {
    const struct job *job = hand->job;
    const struct runner *runner = job->runner;
    hand->work = (struct work){
        .serial = job->now.serial,
        .spec = (uint32_t)(job->spec->spec - sp_plan_catalogue(runner->plan, job->index)->specs),
        .parts = parts,
        .from = from,
        .to = to,
        .mode = job->spec->mode,
        .manner = runner->manner,
        .concurrent = job->spec->concurrent,
        .guarded =
            job->now.process->role == ROLE_POOL && runner->plan->jobs > 1 && !job->spec->isolate,
        .fail_fast = runner->options->fail_fast && !job->now.has_retries};
    hand->sent = hand->failed = false;
    if (parts & (PART_UNITS | PART_RETRY) && has_instance_leases(job))
        hand->leases = request_leases(job, true);
    else
        send_task(hand);
}

static bool is_lost(const struct hand *hand) {
    return hand->sent && hand->seat->busy && (hand->seat->stuck || hand->seat->process->gone);
}

static bool advance_hand(struct hand *hand) {
    struct job *job = hand->job;
    if (!hand->work.parts || (hand->sent && hand->seat->busy))
        return false;
    if (!hand->sent) {
        enum lease_state state = await_leases(job, hand->leases, hand->slot);
        if (state == LEASE_WAITING && !job->now.stranded)
            return false;
        if (state == LEASE_READY && !job->now.stranded) {
            send_task(hand);
            return true;
        }
        job->now.halted = true;
    }
    job->now.finalized = hand->work.parts & PART_FINALIZE;
    return_leases(job, &hand->leases, hand->failed);
    hand->work.parts = 0;
    hand->sent = false;
    return true;
}

static void add_hand(struct job *job, uint32_t slot) {
    struct hand *hand = sp_alloc(1, sizeof *hand);
    *hand = (struct hand){.job = job, .slot = slot, .next = job->now.hands};
    job->now.hands = hand;
}

/* Returns its slot. */
static uint32_t remove_hand(struct hand **link) {
    struct hand *hand = *link;
    uint32_t slot = hand->slot;
    *link = hand->next;
    if (hand->seat)
        hand->seat->taken = false;
    return_leases(hand->job, &hand->leases, hand->failed);
    free(hand);
    return slot;
}

static void admit(struct job *job, const struct grant *grant) {
    struct runner *runner = job->runner;
    if (grant->resource != NONE)
        emit_wait(job, STEP_AWAIT_LEASE, NONE, grant->resource, grant->waiting_since);
    struct event event = sp_job_event(job, EVENT_SPEC_STARTED);
    event.slot = grant->slot;
    sp_emit(runner, &event);
    uint8_t *runs = sp_alloc(job->ledger.end - job->ledger.first, 1);
    sp_ledger_pending(&job->ledger, runs);
    job->now = (struct attempt_state){.serial = ++runner->serial,
                                      .admitted_at = runner->now,
                                      .progress = job->ledger.progress,
                                      .leases = request_leases(job, false),
                                      .units = {job->ledger.nodes, job->ledger.first, runs,
                                                job->spec->mode, job->spec->concurrent},
                                      .cursor = job->ledger.first,
                                      .has_retries = sp_ledger_has_retries(&job->ledger)};
    add_hand(job, grant->slot);
    struct job **link = &runner->active;
    while (*link)
        link = &(*link)->next;
    *link = job;
}

void sp_job_grant(struct runner *runner, const struct grant *grant) {
    if (grant->kind == GRANT_ABANDON)
        sp_job_abandon(runner, grant->spec, grant->resource);
    else if (grant->kind == GRANT_WIDEN)
        add_hand(runner->jobs[grant->spec], grant->slot);
    else
        admit(sp_job_of(runner, grant->spec), grant);
}

static struct process *take_stage(const struct job *job) {
    struct runner *runner = job->runner;
    if (!runner->stage || runner->stage->doomed_at) {
        sp_process_release(runner->stage);
        runner->stage = sp_host_spawn(job->host, ROLE_OWN, 1);
    }
    return sp_process_hold(runner->stage);
}

/* True once it has one that can take work. */
static bool find_process(struct job *job) {
    struct attempt_state *now = &job->now;
    bool scripted = job->runner->options->script;
    if (job->spec->own_process || job->alone || scripted) {
        if (!now->process && scripted)
            now->process = take_stage(job);
        else if (!now->process)
            now->process = sp_host_spawn(job->host, ROLE_OWN,
                                         job->spec->concurrent ? job->runner->plan->jobs + 1 : 1);
        now->process->spec_node = job->ledger.first;
    } else {
        sp_process_release(now->process);
        now->process = sp_host_pool(job->host);
    }
    return !now->process->booting;
}

/* A plain class goes as one task, so that it costs one round trip. */
static void begin(struct job *job) {
    struct attempt_state *now = &job->now;
    uint32_t parts = PART_PREPARE;
    now->process->tenants++;
    now->is_tenant = true;
    now->phase = JOB_PREPARING;
    if (job->spec->concurrent || has_instance_leases(job)) {
        now->units_left = sp_units_count(&now->units);
        parts |= sp_units_share_instance(&now->units) ? PART_OPEN_SHARED : 0;
    } else if (job->spec->spec->reads_results || now->has_retries) {
        parts |= PART_UNITS;
    } else {
        parts |= PART_UNITS | PART_FINALIZE;
        now->phase = JOB_FINALIZING;
    }
    give_task(now->hands, parts, job->ledger.first, job->ledger.end);
}

static bool advance_leasing(struct job *job) {
    enum lease_state state = await_leases(job, job->now.leases, job->now.hands->slot);
    if (state == LEASE_FAILED || job->host->failed) {
        if (job->now.process && job->now.process->booting && job->now.process->role == ROLE_OWN)
            return false;
        job->now.phase = JOB_ENDING;
    } else if (state == LEASE_READY && find_process(job)) {
        begin(job);
    }
    return job->now.phase != JOB_LEASING;
}

static bool may_go_on(const struct job *job) {
    return !job->now.halted && !job->now.lost_resource && !job->runner->stopping;
}

/* Gives each idle hand a unit, or else gives its slot back. */
static bool advance_units(struct job *job) {
    struct attempt_state *now = &job->now;
    bool changed = false;
    if (!may_go_on(job))
        now->units_left = 0;
    for (struct hand **link = &now->hands; *link;) {
        struct hand *hand = *link;
        bool idle = !hand->work.parts, is_last = link == &now->hands && !hand->next;
        changed |= idle && (now->units_left || !is_last);
        if (idle && now->units_left) {
            uint32_t unit = sp_units_next(&now->units, now->cursor);
            now->cursor = sp_units_end(&now->units, unit);
            now->units_left--;
            give_task(hand, PART_UNITS, unit, unit + 1);
        } else if (idle && !is_last) {
            sp_dispatcher_narrow(job->runner->dispatcher, job->index, remove_hand(link));
            continue;
        }
        link = &hand->next;
    }
    if (job->spec->concurrent && !job->one_at_a_time)
        sp_dispatcher_want(job->runner->dispatcher, job->index, now->units_left);
    if (now->hands->next || now->hands->work.parts)
        return changed;
    now->phase = JOB_RETRYING;
    now->cursor = job->ledger.first;
    if (sp_units_share_instance(&now->units))
        give_task(now->hands, PART_CLOSE_SHARED, 0, 0);
    return true;
}

static void retry_or_finalize(struct job *job) {
    struct attempt_state *now = &job->now;
    bool retries = now->has_retries && may_go_on(job) && !now->process->doomed_at;
    uint32_t node = retries ? sp_ledger_next_retry(&job->ledger, now->cursor) : NONE;
    if (node != NONE) {
        now->cursor = node;
        give_task(now->hands, PART_RETRY, node, node + 1);
    } else {
        now->phase = JOB_FINALIZING;
        give_task(now->hands, PART_FINALIZE, 0, 0);
    }
}

/* Its other hands may still finish what they have. */
static bool advance_stranded(struct job *job) {
    sp_dispatcher_want(job->runner->dispatcher, job->index, 0);
    for (const struct hand *hand = job->now.hands; hand; hand = hand->next)
        if (hand->work.parts && !is_lost(hand))
            return false;
    job->now.phase = JOB_ENDING;
    return true;
}

static bool advance_work(struct job *job) {
    struct attempt_state *now = &job->now;
    bool changed = false;
    for (struct hand *hand = now->hands; hand; hand = hand->next) {
        changed |= advance_hand(hand);
        now->stranded |= is_lost(hand);
    }
    now->stranded |= now->process->gone && !now->finalized;
    if (now->stranded)
        return advance_stranded(job) || changed;
    if (now->phase == JOB_RUNNING)
        return advance_units(job) || changed;
    if (now->hands->work.parts)
        return changed;
    if (now->phase == JOB_RETRYING)
        retry_or_finalize(job);
    else
        now->phase = now->phase == JOB_PREPARING ? JOB_RUNNING : JOB_ENDING;
    return true;
}

static bool has_failed(const struct job *job) {
    return job->ledger.failed_at >= job->now.admitted_at;
}

/* The leases of a dead spec go back only when nothing of it is left to use them. */
static bool advance_ending(struct job *job) {
    struct attempt_state *now = &job->now;
    struct process *process = now->process;
    if (now->is_tenant)
        process->tenants--;
    now->is_tenant = false;
    bool own = process && process->role == ROLE_OWN && process != job->runner->stage;
    if (own && !now->stranded)
        sp_process_dismiss(process, sp_host_listener(job->host));
    if (process && (own || now->stranded) && !process->gone)
        return false;
    for (uint32_t i = 0; has_failed(job) && i < job->spec->claim_count; i++)
        sp_supply_probe(&job->runner->supplies[job->spec->claims[i].resource]);
    now->phase = JOB_PROBING;
    return true;
}

/* Returns its last slot. */
static uint32_t clear_attempt(struct job *job) {
    struct attempt_state *now = &job->now;
    struct runner *runner = job->runner;
    struct totals totals = {0};
    if (has_failed(job))
        sp_ledger_count(&job->ledger, &totals);
    while (now->hands->next)
        sp_dispatcher_narrow(runner->dispatcher, job->index, remove_hand(&now->hands));
    uint32_t slot = remove_hand(&now->hands);
    return_leases(job, &now->leases, has_failed(job) && (totals.failed || job->ledger.extra_count));
    sp_process_release(now->process);
    free((void *)now->units.runs);
    struct job **link = &runner->active;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    job->next = NULL;
    return slot;
}

static bool advance_probing(struct job *job) {
    struct runner *runner = job->runner;
    uint32_t index = job->index;
    for (uint32_t i = 0; has_failed(job) && i < job->spec->claim_count; i++)
        if (!sp_supply_is_probed(&runner->supplies[job->spec->claims[i].resource]))
            return false;
    bool again = sp_job_judge(job);
    struct event event = sp_job_event(job, EVENT_SPEC_ENDED);
    event.slot = clear_attempt(job);
    event.duration = sp_now() - job->now.admitted_at;
    job->held += event.duration;
    sp_emit(runner, &event);
    again = again || sp_job_close_round(job, false);
    if (!runner->options->script)
        sp_dispatcher_finish(runner->dispatcher, index, event.slot, again);
    return true;
}

bool sp_job_advance(struct job *job) {
    switch (job->now.phase) {
    case JOB_LEASING:
        return advance_leasing(job);
    case JOB_ENDING:
        return advance_ending(job);
    case JOB_PROBING:
        return advance_probing(job);
    default:
        return advance_work(job);
    }
}
