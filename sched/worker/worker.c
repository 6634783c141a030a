#include "sched/worker/worker.h"

#include "sched/audit/watch/watch.h"
#include "sched/base/file.h"
#include "sched/base/lineage.h"
#include "sched/base/memory.h"
#include "sched/keeper/calls.h"
#include "sched/process/fork_server.h"
#include "sched/protocol/catalogue_wire.h"
#include "sched/sandbox/sandbox.h"
#include "sched/step/output.h"
#include "sched/step/tools.h"
#include "sched/step/verdict.h"
#include "sched/worker/class_run.h"
#include "sched/worker/fault.h"
#include "sched/worker/guards.h"
#include "sched/worker/pool.h"
#include "sched/worker/results.h"
#include "sched/worker/threads.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The runner has not yet seen what this executable holds. */
static bool owes_catalogue;

int sp_worker_socket(void) {
    const char *number = getenv(SOCKET_VARIABLE);
    if (!number)
        return -1;
    int socket = (int)strtol(number, NULL, 10);
    sp_unguarded_unsetenv(SOCKET_VARIABLE); /* a test may run another spec executable */
    owes_catalogue = true;
    return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? socket : -1;
}

static bool greet(int socket) {
    struct buffer catalogue = {0};
    if (owes_catalogue) {
        owes_catalogue = false;
        sp_catalogue_encode(&sp_registry()->catalogue, &catalogue);
    }
    struct greeting greeting = {.version = PROTOCOL_VERSION, getpid(), catalogue.size};
    memcpy(greeting.magic, GREETING_MAGIC, sizeof greeting.magic);
    bool sent = sp_write_all(socket, &greeting, sizeof greeting) &&
                sp_write_all(socket, catalogue.data, catalogue.size);
    sp_buffer_free(&catalogue);
    return sent;
}

static void free_worker(struct worker *worker) {
    for (uint32_t i = 0; i < worker->setup.lane_count; i++) {
        sp_buffer_free(&worker->lanes[i].tail);
        sp_buffer_free(&worker->lanes[i].message);
    }
    sp_local_resources_free(worker);
    munmap(worker->board, sp_board_size(worker->setup.lane_count));
    free(worker->lanes);
    free(worker);
}

/* NULL if the runner wanted only the catalogue. */
static struct worker *new_worker(int socket, bool embedded) {
    struct inbox inbox = {0};
    if (!greet(socket) || !sp_inbox_receive(&inbox, socket))
        return NULL;
    struct worker_setup setup = inbox.command.setup;
    struct board *board = mmap(NULL, sp_board_size(setup.lane_count), PROT_READ | PROT_WRITE,
                               MAP_SHARED, inbox.descriptors[0], 0);
    close(inbox.descriptors[0]);
    if (board == MAP_FAILED)
        _exit(STATUS_ENVIRONMENT);
    if (setup.host_view)
        sp_sandbox_redirect_coverage(setup.host_view);
    struct worker *worker = sp_alloc(1, sizeof *worker);
    const struct registry *registry = sp_registry();
    *worker = (struct worker){.registry = registry,
                              .catalogue = &registry->catalogue,
                              .cxx_guard = registry->cxx_guard,
                              .cxx_route_streams = registry->cxx_route_streams,
                              .audit_step = sp_audit_step,
                              .pid = getpid(),
                              .socket = socket,
                              .fork_server_socket = inbox.descriptors[1],
                              .pipe = -1,
                              .embedded = embedded,
                              .setup = setup,
                              .board = board,
                              .lanes = sp_alloc(setup.lane_count, sizeof(struct lane)),
                              .class_lock = PTHREAD_MUTEX_INITIALIZER,
                              .project_scope = {.node = NONE}};
    for (uint32_t i = 0; i < setup.lane_count; i++) {
        worker->lanes[i].worker = worker;
        worker->lanes[i].shared = &board->lanes[i];
    }
    worker->lanes[0].has_thread = true;
    sp_local_resources_new(worker);
    return worker;
}

static void settle_in(struct worker *worker) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, sp_threads_watch_forks);
    /* Under --no-fork the keepers come later, as threads, and leave the process to the first. */
    if (!sp_process_worker)
        sp_faults_catch(worker);
    if (!worker->embedded)
        sp_output_open(worker);
    sp_pool_enter(&worker->lanes[0]);
    worker->board->counts_bytes = worker->setup.count_bytes && sp_bytes_counter();
    worker->board->sanitized = sp_has_sanitizer();
}

/* Returns the socket of a process that the fork server made, in that process; else -1. */
static int start_fork_server(struct worker *worker, uint64_t run) {
    int socket = worker->fork_server_socket;
    worker->fork_server_socket = -1;
    worker->board->left_threads = !sp_single_threaded();
    if (!sp_fork_server_start(run)) {
        close(socket);
        return -1;
    }
    sp_process_worker = NULL;
    sp_thread = (struct thread){0};
    close(worker->socket);
    close(worker->pipe);
    return sp_fork_server_serve(socket, run);
}

/* Returns likewise. */
static int before_project(struct worker *worker, uint64_t children_tag) {
    struct lane *lane = &worker->lanes[0];
    struct hook hook = {{STEP_BEFORE_PROJECT, NONE, 0, 0}, .scope = &worker->project_scope};
    uint64_t own_tag = sp_lineage_of(getpid());
    if (!worker->embedded)
        sp_lineage_join(children_tag);
    sp_hooks_enter(lane, &hook, NULL, &worker->project_depth);
    if (!worker->embedded)
        sp_lineage_join(own_tag);
    int socket = worker->fork_server_socket >= 0 ? start_fork_server(worker, children_tag) : -1;
    if (socket >= 0)
        return socket;
    if (worker->setup.has_fork_server)
        prctl(PR_SET_PDEATHSIG,
              0); /* the fork server now sees to it, and leaves time for teardown */
    sp_pool_report_done(lane);
    return -1;
}

static void after_project(struct worker *worker, const struct buffer *tail) {
    struct lane *lane = &worker->lanes[0];
    sp_pool_order_tasks(worker);
    sp_local_resources_stop(lane);
    sp_results results = {0};
    sp_results_read(&results, &(struct reader){sp_buffer_text(tail), tail->size, false},
                    worker->catalogue);
    struct hook hook = {{STEP_AFTER_PROJECT, NONE, 0, 0}, &worker->project_scope, .data = &results};
    sp_hooks_leave(lane, &hook, NULL, worker->project_depth);
    worker->project_depth = 0;
    sp_results_free(&results);
}

static void clean_up_alone(struct worker *worker) {
    worker->orphaned = true;
    worker->board->stop = true;
    bool idle = sp_pool_cancel(worker);
    sp_pool_order_tasks(worker);
    if (idle)
        sp_class_runs_abandon(&worker->lanes[0]);
    sp_local_resources_stop(&worker->lanes[0]);
    if (!idle)
        _exit(EXIT_FAILURE);
    if (worker->setup.is_pool)
        after_project(worker, &(struct buffer){0});
}

/* Returns as before_project does. */
static int serve_commands(struct worker *worker, struct inbox *inbox) {
    while (sp_inbox_receive(inbox, worker->socket)) {
        if (inbox->command.kind == COMMAND_LEAVE)
            return -1;
        if (inbox->command.kind == COMMAND_BEFORE_PROJECT) {
            int socket = before_project(worker, inbox->command.tag);
            if (socket >= 0)
                return socket;
        } else if (inbox->command.kind == COMMAND_AFTER_PROJECT) {
            after_project(worker, &inbox->tail);
            sp_pool_report_done(&worker->lanes[0]);
        } else {
            sp_pool_assign(worker, inbox);
        }
    }
    if (fcntl(worker->socket, F_GETFD) < 0)
        sp_verdict_fail(NULL, 0,
                        "a test closed descriptors that it had not opened, and so cut this process "
                        "off from its runner: do that in a child");
    clean_up_alone(worker);
    return -1;
}

/* A process that has run before_project for itself alone still owes what that deferred. */
static void leave(struct worker *worker, bool owns_project) {
    struct lane *lane = &worker->lanes[0];
    sp_pool_order_tasks(worker);
    /* The fork server is leaving too. */
    if (worker->setup.is_pool && !worker->embedded && !worker->orphaned)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    sp_local_resources_stop(lane);
    if (owns_project)
        sp_scope_unwind(lane, &worker->project_scope, sp_deferred_mark(&worker->project_scope));
    sp_pool_join(worker);
    if (worker == sp_process_worker)
        sp_tools_check_at_exit(lane);
    worker->leaving = true;
    /* A process keeps its worker to the end, for threads and exit handlers that may yet fail. */
    if (!worker->embedded)
        return;
    close(worker->socket);
    if (worker == sp_process_worker)
        sp_process_worker = NULL;
    sp_thread = (struct thread){0};
    free_worker(worker);
}

/* In a process that the fork server made, `parent` is the worker whose memory it has. */
static struct worker *take_over(struct worker *parent, int socket) {
    struct worker *worker = new_worker(socket, false);
    if (!worker)
        _exit(EXIT_SUCCESS);
    worker->project_depth = parent->project_depth;
    worker->project_scope = parent->project_scope;
    free_worker(parent);
    return worker;
}

void sp_worker_serve(int socket, bool embedded) {
    struct worker *worker = new_worker(socket, embedded);
    if (!worker) {
        close(socket);
        return;
    }
    settle_in(worker);
    struct inbox inbox = {0};
    socket = serve_commands(worker, &inbox);
    if (socket >= 0) {
        worker = take_over(worker, socket);
        settle_in(worker);
        serve_commands(worker, &inbox);
    }
    sp_buffer_free(&inbox.tail);
    leave(worker, socket < 0);
}
