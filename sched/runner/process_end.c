#include "sched/runner/process_end.h"

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"
#include "sched/process/backtrace.h"
#include "sched/runner/orphans.h"
#include "sched/runner/lane_reader.h"
#include "sched/runner/watchdog.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    TSAN_STATUS = 66
};

static bool end_children(const struct process *process) {
    bool in_own_fork = process->board && process->board->lanes[0].forked;
    bool named = process->greeted && process->role != ROLE_KEEPER && !in_own_fork;
    return sp_children_end(process->runner, process->tag, named ? process->executable : NONE,
                           process);
}

/* The one seat that was at work, if it was in a step. */
static struct seat *sole_suspect(struct process *process, struct step_record *step) {
    struct seat *suspect = NULL;
    for (uint32_t i = 0; i < process->seats_used; i++) {
        if (process->seats[i].busy && suspect)
            return NULL;
        if (process->seats[i].busy)
            suspect = &process->seats[i];
    }
    return suspect && !suspect->stuck && sp_seat_current(suspect, step) ? suspect : NULL;
}

static void explain_death(struct process *process, const struct fault *death) {
    struct step_record step;
    struct seat *suspect = sole_suspect(process, &step);
    /* TSan's status only repeats what a test has already been failed for. */
    bool in_good_order =
        process->leaving && death->cause == FAULT_EXIT &&
        (death->value == 0 || (death->value == TSAN_STATUS && process->sanitizer_placed));
    if (process->doomed_at || (in_good_order && !suspect))
        return;
    if (suspect) {
        sp_process_doom(process, step.end, NULL);
        process->blamed = true;
        sp_seat_add_fault(suspect, death);
        sp_seat_conclude(suspect, &(struct finding){step, VERDICT_FAILED, .fatal = true});
        suspect->stuck = true;
        return;
    }
    struct buffer text = {0};
    sp_buffer_puts(&text, death->cause == FAULT_SIGNAL ? "was " : "");
    sp_fault_describe(death, &text);
    sp_process_doom(process, process->runner->now, sp_buffer_take(&text));
}

/* Also lists them in `suspects`. */
static void cut_short(struct process *process, struct buffer *suspects) {
    for (uint32_t i = 0; i < process->seats_used; i++) {
        struct seat *seat = &process->seats[i];
        struct step_record step;
        if (!seat->busy || !sp_seat_current(seat, &step))
            continue;
        if (!sp_step_is_providers(step.mark.kind) && step.mark.node != NONE) {
            sp_buffer_puts(suspects, suspects->size ? ", " : "\nrunning at the time: ");
            sp_catalogue_path(sp_process_catalogue(process), step.mark.node, suspects);
        }
        if (!seat->stuck)
            sp_seat_conclude(seat, &(struct finding){step, .verdict = VERDICT_CUT_SHORT});
    }
}

static void record_what_is_unexplained(struct process *process, const char *suspects) {
    struct incident *incident = NULL;
    const char *label = process->leaving ? "exit" : "worker";
    if (process->doomed_at && !process->blamed) {
        const char *fate = process->fate ? process->fate : "faulted, and could not say why";
        const char *when = process->leaving ? ", after its last test" : "";
        incident = process->mystery = sp_process_add_incident(
            process, label, NONE, sp_format("the process %s%s%s", fate, when, suspects));
        incident->cause_of_death = process->cause_of_death;
    } else if (process->sanitizer_spoke && !process->sanitizer_placed) {
        incident = sp_process_add_incident(
            process, label, NONE,
            sp_copy("a sanitizer made a report, which is in the output; with --processes it is put "
                    "down to one spec"));
    } else if (process->leaving) {
        for (incident = process->incidents; incident && incident->next;)
            incident = incident->next;
    }
    if (incident)
        sp_capture_move(&incident->output, MAX_CAPTURE, &process->output);
}

static void close_channels(struct process *process) {
    if (process->socket >= 0)
        close(process->socket);
    if (process->pipe >= 0)
        close(process->pipe);
    process->socket = process->pipe = -1;
}

/* False if it has not ended. */
static bool await_end(struct process *process, bool child_ended, struct fault *death) {
    if (process->embedded || !process->pid) {
        if (process->socket < 0 && process->has_thread)
            pthread_join(process->thread, NULL);
        if (process->socket < 0 && !process->embedded && !process->killed)
            sp_process_doom(process, process->runner->now, sp_copy("ended as it started"));
        return process->socket < 0;
    }
    siginfo_t info = {0};
    if (!child_ended || waitid(P_PID, (id_t)process->pid, &info, WEXITED | WNOHANG) != 0 ||
        !info.si_pid)
        return false;
    death->cause = info.si_code == CLD_EXITED ? FAULT_EXIT : FAULT_SIGNAL;
    death->value = info.si_status;
    return true;
}

void sp_process_collect(struct process *process, bool child_ended) {
    struct fault *death = &process->death;
    if (!process->ended) {
        death->cause = FAULT_EXIT;
        if (!await_end(process, child_ended, death))
            return;
        process->dismissed_unused = process->killed && !process->doomed_at;
        if (!process->killed || death->cause != FAULT_SIGNAL || death->value != SIGKILL)
            process->failed_at = sp_now();
        process->pid = 0;
        process->killed = process->ended = true;
    }
    if (!process->embedded && !end_children(process))
        return;
    process->resolving = false;
    sp_process_read(process, true);
    sp_watch_faults(process, true);
    if (process->resolving)
        return;
    if (!process->dismissed_unused)
        explain_death(process, death);
    if (!process->cause_of_death)
        process->cause_of_death = sp_fault_code(death);
    struct buffer suspects = {0};
    cut_short(process, &suspects);
    record_what_is_unexplained(process, sp_buffer_text(&suspects));
    sp_buffer_free(&suspects);
    close_channels(process);
    process->gone = true;
}
