#include "sched/runner/aftermath.h"

#include "sched/base/clock.h"
#include "sched/base/file.h"
#include "sched/base/lineage.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"
#include "sched/runner/backtrace.h"
#include "sched/runner/seat.h"
#include "sched/runner/watch.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_NAMED_LEFTOVERS = 20,
    TSAN_STATUS = 66
};

struct purge {
    struct runner *runner;
    uint64_t tag;                  /* 0: any of the run */
    uint32_t executable;           /* whose leftovers they are; NONE if they are not to be named */
    const struct process *process; /* that started them, or NULL */
    unsigned named;
    bool found;
};

static void report_leftover(const struct purge *purge, pid_t pid) {
    const struct process *process = purge->process;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)pid);
    struct buffer command = {0}, starter = {0};
    sp_read_file(path, &command);
    sp_buffer_truncate(&command, 200);
    for (size_t i = 0; i + 1 < command.size; i++)
        command.data[i] = (char)(command.data[i] ? command.data[i] : ' ');
    uint32_t node = process ? process->spec_node : NONE;
    for (uint32_t i = 0; process && i < process->offspring_count; i++)
        if (process->offspring[i].pid == pid && process->offspring[i].node != NONE)
            node = process->offspring[i].node;
    if (node != NONE)
        sp_catalogue_path(sp_process_catalogue(process), node, &starter);
    else
        sp_buffer_puts(&starter, purge->runner->executables[purge->executable].path);
    sp_emit_note(purge->runner, purge->executable,
                 "%s left a child process running, which has been ended: %d (%s)", starter.data,
                 (int)pid, sp_buffer_text(&command));
    sp_buffer_free(&command);
    sp_buffer_free(&starter);
}

/* Only the runner's own children: nobody else can wait for them, so their ids cannot be reused. */
static void purge_child(pid_t pid, void *context) {
    struct purge *purge = context;
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return;
    uint64_t tag = sp_lineage_of(pid);
    if (purge->tag ? tag != purge->tag : !sp_lineage_same_run(tag, purge->runner->lineage))
        return;
    if (purge->executable != NONE && !info.si_pid && purge->named++ < MAX_NAMED_LEFTOVERS)
        report_leftover(purge, pid);
    if (kill(pid, SIGKILL) != 0 && !info.si_pid)
        return;
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    purge->found = true;
}

/* The children of each one that is ended fall to the runner in turn. */
static void purge_all(struct purge purge) {
    do {
        purge.found = false;
        if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
            sp_each_child(getpid(), purge_child, &purge);
    } while (purge.found);
}

void sp_end_descendants(struct runner *runner) {
    purge_all((struct purge){runner, .executable = NONE});
}

void sp_end_leftovers(struct runner *runner, uint32_t executable, uint64_t tag) {
    purge_all((struct purge){runner, tag, .executable = executable});
}

static void end_children(const struct process *process) {
    bool in_own_fork = process->board && process->board->lanes[0].forked;
    bool named = process->greeted && process->role != ROLE_KEEPER && !in_own_fork;
    purge_all((struct purge){process->runner, process->tag, named ? process->executable : NONE,
                             .process = process});
}

void sp_collect_orphans(const struct runner *runner) {
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_pid)
            return;
        uint64_t tag = sp_lineage_of(info.si_pid);
        for (const struct process *process = runner->processes; process; process = process->next)
            if (!process->gone &&
                (process->pid == info.si_pid || (!process->pid && process->tag == tag)))
                return;
        if (!sp_lineage_same_run(tag, runner->lineage))
            return;
        waitpid(info.si_pid, NULL, 0);
    }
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
    struct fault death;
    death.cause = FAULT_EXIT;
    death.value = 0;
    death.overflow = false;
    death.trace[0] = '\0';
    if (!await_end(process, child_ended, &death))
        return;
    bool dismissed_unused = process->killed && !process->doomed_at;
    if (!process->killed || death.cause != FAULT_SIGNAL || death.value != SIGKILL)
        process->failed_at = sp_now();
    process->pid = 0;
    process->killed = true;
    if (!process->embedded)
        end_children(process);
    sp_process_read(process, true);
    sp_watch_faults(process, true);
    if (!dismissed_unused)
        explain_death(process, &death);
    if (!process->cause_of_death)
        process->cause_of_death = sp_fault_code(&death);
    struct buffer suspects = {0};
    cut_short(process, &suspects);
    record_what_is_unexplained(process, sp_buffer_text(&suspects));
    sp_buffer_free(&suspects);
    close_channels(process);
    process->gone = true;
}
