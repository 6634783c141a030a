#include "sched/runner/orphans.h"

#include "sched/base/clock.h"
#include "sched/base/file.h"
#include "sched/base/lineage.h"
#include "sched/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_NAMED_LEFTOVERS = 20,
    MAX_SHOWN_COMMAND = 200,
    PEEK = WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD
};

struct pids {
    pid_t *items;
    size_t count;
};

struct orphans {
    struct pids inherited;
    struct pids killed;     /* and not yet waited for */
    bool has_other_sources; /* an inherited child was alive, so not every orphan is the run's */
};

struct purge {
    struct runner *runner;
    uint64_t tag;
    bool whole_run;
    uint32_t executable;
    const struct process *process;
    unsigned named;
    bool reaped, waiting;
};

static pid_t *find(const struct pids *pids, pid_t pid) {
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return &pids->items[i];
    return NULL;
}

/* Whether `pid`, or with 0 any process, is a child. `ended` is then one that has ended, or 0. */
static bool peek(pid_t pid, pid_t *ended) {
    siginfo_t info = {0};
    bool is_child = waitid(pid ? P_PID : P_ALL, (id_t)pid, &info, PEEK) == 0;
    *ended = info.si_pid;
    return is_child;
}

static void inherit(pid_t pid, void *context) {
    struct orphans *orphans = context;
    pid_t ended;
    if (!peek(pid, &ended))
        return;
    *APPEND(orphans->inherited.items, orphans->inherited.count) = pid;
    orphans->has_other_sources |= !ended;
}

void sp_orphans_open(struct runner *runner) {
    runner->orphans = sp_alloc(1, sizeof *runner->orphans);
    if (peek(0, &(pid_t){0}))
        sp_each_child(getpid(), inherit, runner->orphans);
}

static void reap(struct orphans *orphans, pid_t pid) {
    waitpid(pid, NULL, WNOHANG);
    pid_t *killed = find(&orphans->killed, pid);
    if (killed)
        *killed = orphans->killed.items[--orphans->killed.count];
}

/* One that has not yet greeted is known only by its tag. */
static bool is_a_process(const struct runner *runner, pid_t pid) {
    uint64_t tag = sp_lineage_of(pid);
    for (const struct process *process = runner->processes; process; process = process->next)
        if (process->state < PROCESS_ENDED &&
            (process->pid == pid || (!process->pid && process->tag == tag)))
            return true;
    return false;
}

static void reap_if_orphan(pid_t pid, void *context) {
    struct runner *runner = context;
    pid_t ended;
    if (peek(pid, &ended) && ended && !find(&runner->orphans->inherited, pid) &&
        !is_a_process(runner, pid))
        reap(runner->orphans, pid);
}

void sp_orphans_reap(struct runner *runner) {
    pid_t ended;
    if (peek(0, &ended) && ended)
        sp_each_child(getpid(), reap_if_orphan, runner);
}

static void report_leftover(const struct purge *purge, pid_t pid) {
    const struct process *process = purge->process;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", (int)pid);
    struct buffer command = {0}, starter = {0};
    sp_read_file(path, &command);
    sp_buffer_truncate(&command, MAX_SHOWN_COMMAND);
    for (size_t i = 0; i + 1 < command.size; i++)
        command.data[i] = (char)(command.data[i] ? command.data[i] : ' ');
    uint32_t node = process ? process->spec_node : NONE;
    for (uint32_t i = 0; process && i < process->child_count; i++)
        if (process->children[i].pid == pid && process->children[i].node != NONE)
            node = process->children[i].node;
    if (node != NONE)
        sp_catalogue_path(sp_process_catalogue(process), node, &starter);
    else if (purge->executable != NONE)
        sp_buffer_puts(&starter, purge->runner->executables[purge->executable].path);
    else
        sp_buffer_puts(&starter, "a test or hook");
    sp_emit_note(purge->runner, purge->executable,
                 "%s left a child process running, which has been ended: %d (%s)", starter.data,
                 (int)pid, sp_buffer_text(&command));
    sp_buffer_free(&command);
    sp_buffer_free(&starter);
}

/* An orphan with no tag is the run's only if it can have come from nowhere else: not from an
 * inherited child, nor from a thread of the user's `main`. */
static bool is_meant(const struct purge *purge, pid_t pid) {
    const struct runner *runner = purge->runner;
    uint64_t tag = sp_lineage_of(pid);
    if (purge->tag || sp_lineage_same_run(tag, tag))
        return purge->whole_run ? sp_lineage_same_run(tag, runner->lineage) : tag == purge->tag;
    return !runner->orphans->has_other_sources && (!runner->own || sp_single_threaded());
}

/* Only the runner's own children: nobody else can wait for them, so their ids cannot be reused. */
static void purge_child(pid_t pid, void *context) {
    struct purge *purge = context;
    struct orphans *orphans = purge->runner->orphans;
    pid_t ended;
    if (!peek(pid, &ended) || find(&orphans->inherited, pid) || !is_meant(purge, pid))
        return;
    if (ended) {
        reap(orphans, pid);
        purge->reaped = true;
        return;
    }
    if (!find(&orphans->killed, pid)) {
        if (kill(pid, 0) != 0)
            return;
        bool is_named = !purge->whole_run && (purge->executable != NONE || !purge->tag);
        if (is_named && purge->named++ < MAX_NAMED_LEFTOVERS)
            report_leftover(purge, pid);
        kill(pid, SIGKILL);
        *APPEND(orphans->killed.items, orphans->killed.count) = pid;
    }
    purge->waiting = true;
}

/* The children of one that has ended fell to the runner, perhaps after the list was read. */
static bool purge_all(struct purge purge) {
    do {
        purge.reaped = purge.waiting = false;
        if (peek(0, &(pid_t){0}))
            sp_each_child(getpid(), purge_child, &purge);
    } while (purge.reaped);
    return !purge.waiting;
}

bool sp_orphans_end(struct runner *runner, uint64_t tag, uint32_t executable,
                    const struct process *process) {
    return purge_all((struct purge){runner, tag, .executable = executable, .process = process});
}

void sp_orphans_close(struct runner *runner) {
    for (uint64_t pause = MILLISECOND / 50; !purge_all((struct purge){runner, .whole_run = true});)
        sp_nap(pause += pause < 10 * MILLISECOND ? pause / 4 : 0);
    free(runner->orphans->inherited.items);
    free(runner->orphans->killed.items);
    free(runner->orphans);
}
