/* Carries out a plan: before_project everywhere, the specs, the resources' stop, after_project. */
#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/base/stream.h"
#include "sched/reap/sweep.h"
#include "sched/runner/orphans.h"
#include "sched/runner/driver.h"
#include "sched/runner/executable.h"
#include "sched/runner/job.h"
#include "sched/runner/run.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_BACKLOG = 1024 * 1024 /* bytes of reports that wait for their reader */
};

static uint32_t count_hosts(const struct runner *runner, bool (*counts)(const struct host *)) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < runner->host_count; i++)
        count += counts(&runner->hosts[i]);
    return count;
}

static void begin_projects(struct runner *runner) {
    const struct plan *plan = runner->plan;
    for (uint32_t i = 0; i < plan->spec_count; i++)
        runner->hosts[plan->specs[i].executable].needed |= plan->specs[i].run_count > 0;
    for (uint32_t i = 0; i < runner->host_count; i++) {
        struct host *host = &runner->hosts[i];
        while (count_hosts(runner, sp_host_is_beginning) >= plan->jobs)
            sp_run_turn(runner, 0);
        if (host->needed && !runner->stopping)
            sp_host_begin(host);
        else if (host->pool)
            sp_process_kill(host->pool);
    }
    while (count_hosts(runner, sp_host_is_beginning))
        sp_run_turn(runner, 0);
}

static void report_specs_with_nothing_to_run(struct runner *runner) {
    for (uint32_t i = 0; i < runner->plan->spec_count; i++)
        while (!runner->plan->specs[i].run_count && sp_job_close_round(sp_job_of(runner, i), false))
            continue;
}

static bool hand_out_grants(struct runner *runner) {
    bool granted = false;
    for (struct grant grant;; granted = true) {
        if (runner->stopping && !runner->dispatcher_stopped) {
            runner->dispatcher_stopped = true;
            sp_dispatcher_stop(runner->dispatcher);
        }
        if (sp_streams_backlog() > MAX_BACKLOG ||
            !sp_dispatcher_next(runner->dispatcher, runner->now, &grant))
            return granted;
        if (grant.kind == GRANT_START)
            sp_supply_start(&runner->supplies[grant.resource]);
        else
            sp_job_grant(runner, &grant);
    }
}

static void run_specs(struct runner *runner) {
    for (;;) {
        while (hand_out_grants(runner) || sp_run_advance(runner))
            continue;
        if (sp_dispatcher_done(runner->dispatcher))
            return;
        bool may_grant = sp_streams_backlog() <= MAX_BACKLOG;
        sp_run_turn(runner, may_grant ? sp_dispatcher_deadline(runner->dispatcher) : 0);
    }
}

static void stop_resources(struct runner *runner) {
    for (uint32_t i = 0; i < runner->plan->resource_count; i++)
        sp_supply_end(&runner->supplies[i]);
    sp_run_advance(runner);
    for (uint32_t i = 0; i < runner->plan->resource_count; i++)
        while (runner->supplies[i].phase != SUPPLY_DONE)
            sp_run_turn(runner, 0);
}

static bool is_ending(const struct host *host) {
    return host->phase == HOST_CLOSING || host->phase == HOST_LEAVING;
}

static void end_projects(struct runner *runner) {
    for (uint32_t i = 0; i < runner->host_count; i++) {
        while (count_hosts(runner, is_ending) >= runner->plan->jobs)
            sp_run_turn(runner, 0);
        sp_host_end(&runner->hosts[i]);
        sp_host_advance(&runner->hosts[i]);
    }
    while (count_hosts(runner, is_ending))
        sp_run_turn(runner, 0);
}

static bool missed_bytes(const struct host *host) {
    return host->missed_bytes;
}

static void *carry_out(void *argument) {
    struct runner *runner = argument;
    report_specs_with_nothing_to_run(runner);
    sp_streams_begin_queueing();
    begin_projects(runner);
    const struct script *script = runner->options->script;
    if (script) {
        script->play(script->context, runner);
        sp_conduct_end_process(runner);
    } else {
        run_specs(runner);
    }
    stop_resources(runner);
    end_projects(runner);
    while (!runner->options->no_fork && !sp_children_end(runner, 0, NONE, NULL))
        sp_run_turn(runner, 0);
    if (runner->embedded_socket >= 0)
        close(runner->embedded_socket);
    if (runner->left_remains)
        sp_sweep(&(struct sweep){0});
    sp_streams_finish();
    return NULL;
}

/* The tests stay on the main thread, where a debugger expects them. */
static void carry_out_in_one_process(struct runner *runner) {
    int sockets[2];
    pthread_t thread;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0) {
        runner->embedded_socket = sockets[0];
        if (pthread_create(&thread, NULL, carry_out, runner) == 0) {
            runner->own->serve(sockets[1], true);
            pthread_join(thread, NULL);
            return;
        }
    }
    sp_emit_error(runner, NONE, "there is no socket or thread to be had for the runner", NULL);
}

static enum exit_status finish(struct runner *runner) {
    const struct totals *totals = &runner->totals;
    struct event event = sp_event(EVENT_RUN_ENDED);
    event.totals = *totals;
    event.status = runner->environment_failed          ? STATUS_ENVIRONMENT
                   : totals->failed || totals->not_run ? STATUS_FAILED
                                                       : STATUS_PASSED;
    event.signal = sp_runner_interruption();
    event.counted_bytes = runner->options->count_bytes && !count_hosts(runner, missed_bytes);
    sp_emit(runner, &event);
    /* After the reporters, for which any status but 0 is a failure. */
    if (runner->options->exit_skipped && !event.status && totals->skipped && !totals->passed)
        return STATUS_SKIPPED;
    return (enum exit_status)event.status;
}

enum exit_status sp_runner_run(struct runner *runner, const struct plan *plan,
                               struct reporter *const *reporters, size_t reporter_count) {
    runner->plan = plan;
    runner->dispatcher = sp_dispatcher_new(plan);
    runner->jobs = sp_alloc(plan->spec_count, sizeof(struct job *));
    runner->reporters = sp_alloc(reporter_count, sizeof(struct reporter *));
    for (; runner->reporter_count < reporter_count; runner->reporter_count++)
        runner->reporters[runner->reporter_count] = reporters[runner->reporter_count];
    runner->began = runner->progress_at = runner->turned_at = runner->now = sp_now();
    runner->stopping = sp_runner_interruption();
    sp_supplies_new(runner);
    struct event event = sp_event(EVENT_RUN_STARTED);
    sp_emit(runner, &event);
    if (runner->options->no_fork)
        carry_out_in_one_process(runner);
    else
        carry_out(runner);
    enum exit_status status = finish(runner);
    sp_supplies_free(runner);
    sp_dispatcher_free(runner->dispatcher);
    free(runner->jobs);
    free(runner->reporters);
    runner->reporter_count = 0;
    return status;
}
