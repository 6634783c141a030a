#include "sched/runner/watchdog.h"

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/process/backtrace.h"
#include "sched/runner/lane_reader.h"

#include <string.h>

#define TRACE_PATIENCE SECOND
#define INTERRUPT_GRACE SECOND
#define CANCEL_PATIENCE (4 * SECOND)      /* for a step that ignores being cancelled */
#define TEARDOWN_PATIENCE (30 * SECOND)   /* for each teardown, after an interruption */
#define SHORTEST_IDLE_LIMIT (10 * SECOND) /* a leak check at exit takes a while */

static uint64_t later(uint64_t one, uint64_t other) {
    return one > other ? one : other;
}

static void signal_lane(const struct seat *seat, int number) {
    /* Whatever the board says, tgkill reaches no thread outside that process. */
    if (seat->process->pid && seat->lane->thread > 0)
        tgkill(seat->process->pid, seat->lane->thread, number);
}

static void blame(struct seat *seat, struct step_record step, uint64_t time) {
    struct process *process = seat->process;
    sp_process_doom(process, time, NULL);
    step.end = later(time, step.start);
    process->blamed |= step.end <= process->doomed_at;
    sp_seat_conclude(seat, &(struct finding){step, VERDICT_FAILED, .fatal = true});
    seat->stuck = true;
}

static void take_fault(struct seat *seat) {
    struct process *process = seat->process;
    sp_process_read(process, true);
    struct fault fault = seat->lane->fault;
    struct step_record step;
    bool sound = sp_fault_fits(&fault);
    if (!sp_seat_resolve(seat, &fault))
        return;
    seat->fault_taken = true;
    if (!process->cause_of_death)
        process->cause_of_death = sp_fault_code(&fault);
    uint64_t time = fault.time && fault.time < sp_now() ? fault.time : process->runner->now;
    if (sound && !fault.stray && seat->busy && !seat->stuck && sp_seat_current(seat, &step) &&
        step.start == fault.start) {
        sp_seat_add_fault(seat, &fault);
        blame(seat, step, seat->overdue && fault.cause == FAULT_OVERDUE ? seat->probed_at : time);
        return;
    }
    struct buffer text = {0};
    sp_buffer_puts(&text, "had a thread, outside any test or hook, that ");
    sp_buffer_puts(&text,
                   fault.cause == FAULT_SIGNAL || fault.cause == FAULT_SANITIZER ? "was " : "");
    sp_fault_describe(&fault, &text);
    sp_seat_take_backtrace(seat, &text);
    sp_process_doom(process, time, sp_buffer_take(&text));
}

void sp_watch_faults(struct process *process, bool dead) {
    uint64_t now = process->runner->now;
    if (!process->board || !process->board->fault_at)
        return;
    uint64_t fault_at = process->board->fault_at;
    sp_process_doom(process, fault_at < sp_now() ? fault_at : now, NULL);
    for (uint32_t i = 0; i < process->seats_used; i++) {
        struct seat *seat = &process->seats[i];
        unsigned state = seat->lane->fault_state;
        if (state < FAULT_TRACING || seat->lane->forked || seat->stuck || seat->fault_taken)
            continue;
        if (!seat->faulted_at)
            seat->faulted_at = now;
        if (state == FAULT_TRACING && !dead && now - seat->faulted_at < TRACE_PATIENCE)
            continue;
        take_fault(seat);
    }
}

static bool is_in_provider(const struct process *process) {
    struct step_record step;
    for (uint32_t i = 0; i < process->seats_used; i++)
        if (sp_seat_current(&process->seats[i], &step) && sp_step_is_providers(step.mark.kind))
            return true;
    return false;
}

/* Between steps a lane may wait for another to start an in_process resource, and nothing else. */
static void watch_idle(struct seat *seat) {
    struct process *process = seat->process;
    const struct runner *runner = process->runner;
    uint64_t limit = later(sp_step_limit(process, NULL), SHORTEST_IDLE_LIMIT);
    if (runner->now < later(seat->active_at, runner->resumed_at) + limit || is_in_provider(process))
        return;
    seat->stuck = true;
    sp_process_doom(process, runner->now,
                    sp_format("hung %s for %g s",
                              process->leaving ? "as it exited" : "outside any test or hook",
                              (double)limit / SECOND));
}

static void watch_deadline(struct seat *seat, const struct step_record *step) {
    const struct runner *runner = seat->process->runner;
    if (seat->overdue == step->start) {
        /* A thread that blocks signals cannot say where it is. */
        if (runner->now - seat->probed_at > TRACE_PATIENCE)
            blame(seat, *step, seat->probed_at);
    } else if (runner->now >
               later(step->start, runner->resumed_at) + sp_step_limit(seat->process, &step->mark)) {
        seat->lane->overdue = seat->overdue = step->start;
        seat->probed_at = runner->now;
        signal_lane(seat, SIGNAL_PROBE);
    }
}

static void watch_interruption(struct seat *seat, const struct step_record *step) {
    struct process *process = seat->process;
    const struct runner *runner = process->runner;
    uint64_t since = later(runner->interrupted_at + INTERRUPT_GRACE, step->start);
    if (runner->now < since)
        return;
    bool teardown = sp_step_is_teardown(step->mark.kind);
    if (!teardown)
        signal_lane(seat, SIGNAL_CANCEL);
    if (runner->now - since < (teardown ? TEARDOWN_PATIENCE : CANCEL_PATIENCE) || process->embedded)
        return;
    sp_process_doom(process, runner->now, NULL);
    process->blamed = true;
    sp_seat_conclude(seat, &(struct finding){*step, VERDICT_CANCELLED, .fatal = true});
    seat->stuck = true;
}

static void watch_seat(struct seat *seat) {
    const struct process *process = seat->process;
    struct step_record step;
    if (!seat->busy || seat->stuck || seat->backtrace || (seat->faulted_at && !seat->fault_taken))
        return;
    if (!sp_seat_current(seat, &step)) {
        if (!process->embedded)
            watch_idle(seat);
        return;
    }
    seat->active_at = process->runner->now;
    if (!process->embedded)
        watch_deadline(seat, &step);
    if (process->runner->interrupted_at && !seat->stuck)
        watch_interruption(seat, &step);
}

void sp_watch(struct process *process) {
    const struct runner *runner = process->runner;
    if (process->killed)
        return;
    sp_watch_faults(process, false);
    for (uint32_t i = 0; i < process->seats_used; i++)
        watch_seat(&process->seats[i]);
    uint64_t limit = later(sp_step_limit(process, NULL), SHORTEST_IDLE_LIMIT);
    if (!process->greeted && !process->embedded &&
        runner->now > later(process->born_at, runner->resumed_at) + limit)
        sp_process_doom(process, runner->now,
                        sp_format("did not reach sp_main in %g s", (double)limit / SECOND));
}

void sp_watch_end(struct process *process) {
    if (process->board && process->runner->stopping)
        process->board->stop = true;
    bool explained = process->blamed || process->fate;
    if ((process->doomed_at && explained && !process->tenants) ||
        (process->kill_at && process->runner->now > process->kill_at))
        sp_process_kill(process);
}
