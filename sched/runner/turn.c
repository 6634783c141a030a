#include "sched/runner/run.h"

#include "sched/base/clock.h"
#include "sched/runner/executable.h"
#include "sched/runner/job.h"
#include "sched/runner/loop.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

bool sp_run_advance(struct runner *runner) {
    bool changed = false;
    for (uint32_t i = 0; i < runner->host_count; i++)
        changed |= sp_host_advance(&runner->hosts[i]);
    for (uint32_t i = 0; i < runner->plan->resource_count; i++)
        changed |= sp_supply_advance(&runner->supplies[i]);
    for (struct job *job = runner->active, *next; job; job = next) {
        next = job->next;
        changed |= sp_job_advance(job);
    }
    return changed;
}

static void report_progress(struct runner *runner) {
    if (runner->now < runner->progress_at + PROGRESS_INTERVAL)
        return;
    runner->progress_at = runner->now;
    struct event event = sp_event(EVENT_PROGRESS);
    event.totals = runner->totals;
    for (const struct job *job = runner->active; job; job = job->next)
        sp_ledger_count(&job->ledger, &event.totals);
    sp_emit(runner, &event);
}

void sp_run_turn(struct runner *runner, uint64_t deadline) {
    report_progress(runner);
    sp_loop_turn(runner, deadline);
    while (sp_run_advance(runner))
        continue;
}
