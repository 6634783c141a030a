#include "sched/runner/task.h"

#include "sched/base/memory.h"
#include "sched/runner/executable.h"
#include "sched/runner/job_leases.h"

#include <stdlib.h>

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
    sp_emit_step(runner, &hand->event, finding);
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

void sp_hand_give(struct hand *hand, uint32_t parts, uint32_t from, uint32_t to) {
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
    if (parts & (PART_UNITS | PART_RETRY) && sp_job_has_instance_leases(job))
        hand->leases = sp_job_request_leases(job, true);
    else
        send_task(hand);
}

bool sp_hand_is_lost(const struct hand *hand) {
    return hand->sent && hand->seat->busy && (hand->seat->stuck || hand->seat->process->gone);
}

bool sp_hand_advance(struct hand *hand) {
    struct job *job = hand->job;
    if (!hand->work.parts || (hand->sent && hand->seat->busy))
        return false;
    if (!hand->sent) {
        enum lease_state state = sp_job_await_leases(job, hand->leases, hand->slot);
        if (state == LEASE_WAITING && !job->now.stranded)
            return false;
        if (state == LEASE_READY && !job->now.stranded) {
            send_task(hand);
            return true;
        }
        job->now.halted = true;
    }
    job->now.finalized = hand->work.parts & PART_FINALIZE;
    sp_job_return_leases(job, &hand->leases, hand->failed);
    hand->work.parts = 0;
    hand->sent = false;
    return true;
}

void sp_hand_add(struct job *job, uint32_t slot) {
    struct hand *hand = sp_alloc(1, sizeof *hand);
    *hand = (struct hand){.job = job, .slot = slot, .next = job->now.hands};
    hand->event = sp_job_event(job, EVENT_STEP);
    hand->event.slot = slot;
    job->now.hands = hand;
}

uint32_t sp_hand_remove(struct hand **link) {
    struct hand *hand = *link;
    uint32_t slot = hand->slot;
    *link = hand->next;
    if (hand->seat)
        hand->seat->taken = false;
    sp_job_return_leases(hand->job, &hand->leases, hand->failed);
    free(hand);
    return slot;
}
