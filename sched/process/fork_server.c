#include "sched/process/fork_server.h"

#include "sched/base/clock.h"
#include "sched/base/lineage.h"
#include "sched/protocol/inbox.h"
#include "sched/worker/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Seconds after the runner's death. A keeper gets longer, since it has a server to stop. */
enum {
    CANCEL_AFTER = 1,
    KILL_WORKERS_AFTER = 4,
    KILL_KEEPERS_AFTER = 30
};

struct burial {
    uint64_t run, age;
    bool found;
};

static void bury(pid_t pid, void *context) {
    struct burial *burial = context;
    uint64_t tag = sp_lineage_of(pid);
    enum lineage_role role = sp_lineage_role(tag);
    if (!sp_lineage_same_run(tag, burial->run) || role == LINEAGE_SPARE || sp_is_zombie(pid))
        return;
    burial->found = true;
    if (burial->age >= (role == LINEAGE_KEEPER ? KILL_KEEPERS_AFTER : KILL_WORKERS_AFTER) * SECOND)
        kill(pid, SIGKILL);
    else if (role == LINEAGE_WORKER && burial->age >= CANCEL_AFTER * SECOND)
        kill(pid, SIGNAL_CANCEL);
}

/* Each process tears itself down when it finds the runner gone. This is for those that cannot. */
static void bury_the_run(uint64_t run) {
    struct burial burial = {.run = run, .found = true};
    uint64_t start = sp_now();
    while (burial.found && burial.age < (KILL_KEEPERS_AFTER + 1) * SECOND) {
        sp_nap(100 * MILLISECOND);
        burial.found = false;
        burial.age = sp_now() - start;
        sp_each_process(bury, &burial);
    }
}

/* Through a short-lived parent, so that the child falls to the runner, which can then wait for it.
 * That parent borrows the memory of this process, since a second copy
 * would double the cost. Only the child gets true. */
static bool fork_orphan(uint64_t tag) {
    fflush(NULL);
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t parent = vfork();
    if (parent == 0) {
        sp_lineage_join(tag);
        pid_t go_between = getpid();
        if (sp_fork() != 0)
            _exit(EXIT_SUCCESS);
        while (getppid() == go_between)
            sp_nap(MILLISECOND / 50); /* or the runner might never hear of this one's end */
        setsid();
        return true;
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (parent > 0)
        waitpid(parent, NULL, 0);
    return false;
}

static int serve_as_spare(int socket, uint64_t run) {
    struct inbox inbox = {0};
    while (sp_inbox_receive(&inbox, socket)) {
        if (inbox.command.kind == COMMAND_LEAVE)
            _exit(EXIT_SUCCESS);
        if (fork_orphan(inbox.command.tag)) {
            close(socket);
            dup2(inbox.descriptors[1], STDOUT_FILENO);
            dup2(inbox.descriptors[1], STDERR_FILENO);
            close(inbox.descriptors[1]);
            return inbox.descriptors[0];
        }
        close(inbox.descriptors[0]);
        close(inbox.descriptors[1]);
    }
    bury_the_run(run);
    _exit(EXIT_SUCCESS);
}

int sp_spare_start(struct lane *lane, uint64_t run) {
    static const char threaded[] = "before_project left threads running";
    struct worker *worker = lane->worker;
    int socket = worker->spare_socket;
    worker->spare_socket = -1;
    if (!sp_single_threaded())
        sp_lane_write(lane, RECORD_PUBLISH, threaded, strlen(threaded));
    if (fork_orphan(sp_lineage_tag(run, LINEAGE_SPARE, 0))) {
        sp_process_worker = NULL;
        sp_thread = (struct thread){0};
        close(worker->socket);
        close(worker->pipe);
        return serve_as_spare(socket, run);
    }
    close(socket);
    return -1;
}
