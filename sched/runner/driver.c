#include "sched/runner/driver.h"

#include "sched/runner/executable.h"
#include "sched/runner/job.h"
#include "sched/runner/run.h"

static void wait_a_turn(struct runner *runner) {
    if (!sp_run_advance(runner))
        sp_run_turn(runner, 0);
}

static bool start(struct supply *supply) {
    struct runner *runner = supply->runner;
    if (runner->stopping || runner->hosts[runner->plan->resources[supply->index].executable].failed)
        return false;
    if (supply->phase == SUPPLY_IDLE)
        sp_supply_start(supply);
    while (!supply->resource->in_process && !supply->endpoint && !supply->retired)
        wait_a_turn(runner);
    return !supply->retired;
}

void sp_conduct_end_process(struct runner *runner) {
    struct process *process = runner->stage;
    if (!process)
        return;
    /* What was left without teardown is no leak for a sanitizer to report. */
    if (runner->manner == MANNER_NO_TEARDOWN) {
        runner->left_remains = true;
        sp_process_kill(process);
    } else {
        sp_process_dismiss(process, sp_host_listener(&runner->hosts[process->executable]));
    }
    while (!process->gone)
        wait_a_turn(runner);
    sp_process_release(process);
    runner->stage = NULL;
}

void sp_conduct_spec(struct runner *runner, uint32_t spec, enum manner manner) {
    const struct plan *plan = runner->plan;
    const struct planned_spec *planned = &plan->specs[spec];
    const struct process *stage = runner->stage;
    if (stage && (stage->executable != planned->executable || runner->manner != manner ||
                  stage->spec_node != planned->spec->node))
        sp_conduct_end_process(runner);
    runner->manner = manner;
    for (uint32_t i = 0; i < plan->resource_count; i++)
        if (plan->resources[i].resource->eager)
            start(&runner->supplies[i]);
    uint32_t lost = NONE;
    for (uint32_t i = 0; i < planned->claim_count; i++)
        if (!start(&runner->supplies[planned->claims[i].resource]))
            lost = planned->claims[i].resource;
    do {
        if (lost != NONE || runner->stopping || runner->hosts[planned->executable].failed)
            sp_job_abandon(runner, spec, lost);
        else
            sp_job_grant(runner, &(struct grant){GRANT_ADMIT, spec, 0, NONE, 0});
        while (runner->active)
            wait_a_turn(runner);
    } while (runner->jobs[spec]);
}

static enum answer await_lease(struct lease *lease, struct supply *supply, uint32_t contract) {
    sp_lease_request(lease, supply, contract, NONE);
    while (lease->state == LEASE_WAITING)
        wait_a_turn(supply->runner);
    return lease->state == LEASE_READY ? ANSWER_DONE : ANSWER_FAILED;
}

/* An own-data lease is ready once any reset that is owed has been made. */
static enum answer make_ready(struct supply *supply, bool reset) {
    sp_conduct_end_process(supply->runner);
    if (supply->resource->in_process || (reset && !supply->resource->can_reset))
        return ANSWER_UNABLE;
    if (!start(supply))
        return ANSWER_FAILED;
    supply->spoiled |= reset;
    struct lease lease;
    enum answer answer = await_lease(&lease, supply, SP_OWN_DATA);
    sp_lease_return(&lease, false);
    return answer;
}

static enum answer ask(struct supply *supply, enum step_kind kind, struct namespace *namespace) {
    supply->errand = (struct errand){kind, namespace, false};
    while (supply->errand.kind && !supply->retired)
        wait_a_turn(supply->runner);
    return supply->retired ? ANSWER_FAILED : supply->errand.able ? ANSWER_DONE : ANSWER_UNABLE;
}

enum answer sp_conduct_reset(struct runner *runner, uint32_t resource) {
    return make_ready(&runner->supplies[resource], true);
}

enum answer sp_conduct_decoys(struct runner *runner, uint32_t resource) {
    enum answer answer = make_ready(&runner->supplies[resource], false);
    return answer == ANSWER_DONE ? ask(&runner->supplies[resource], STEP_DECOYS, NULL) : answer;
}

/* A bystander must leave room for a spec's namespace, and outlast a reset. */
static enum answer find_bystander(struct supply *supply) {
    const struct resource *resource = supply->resource;
    if (!resource->has_namespaces || !resource->reset_spares_namespaces || resource->capacity == 1)
        return ANSWER_UNABLE;
    if (supply->bystander.state == LEASE_READY)
        return ANSWER_DONE;
    supply->demand++;
    return await_lease(&supply->bystander, supply, SP_NAMESPACE);
}

enum answer sp_conduct_snapshot(struct runner *runner, uint32_t resource, bool bystander) {
    struct supply *supply = &runner->supplies[resource];
    enum answer answer = make_ready(supply, false);
    if (answer == ANSWER_DONE && bystander)
        answer = find_bystander(supply);
    if (answer != ANSWER_DONE)
        return answer;
    return ask(supply, STEP_SNAPSHOT, bystander ? supply->bystander.namespace : NULL);
}

bool sp_conduct_is_stopped(const struct runner *runner) {
    return runner->stopping;
}
