#include "sched/runner/executable.h"

#include "sched/base/lineage.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"
#include "sched/plan/dispatcher.h"
#include "sched/runner/orphans.h"
#include "sched/runner/system.h"
#include "sched/runner/resource.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const struct executable *executable_of(const struct host *host) {
    return &host->runner->executables[host->index];
}

uint32_t sp_planned_resource(const struct runner *runner, uint32_t executable, uint32_t resource) {
    const char *name = runner->executables[executable].catalogue->resources[resource].name;
    for (uint32_t i = 0; i < runner->plan->resource_count; i++)
        if (strcmp(runner->plan->resources[i].resource->name, name) == 0)
            return i;
    return NONE;
}

void sp_emit_step(struct runner *runner, struct event *event, const struct finding *finding) {
    const struct mark *mark = &finding->step.mark;
    bool providers = sp_step_is_providers(mark->kind);
    struct step step = {(enum step_kind)mark->kind,
                        providers ? NONE : mark->node,
                        providers ? sp_planned_resource(runner, event->executable, mark->node)
                                  : NONE,
                        sp_run_time(runner, finding->step.start),
                        sp_run_time(runner, finding->step.end),
                        finding->step.allocated,
                        finding->verdict == VERDICT_FAILED};
    event->kind = EVENT_STEP;
    event->step = &step;
    if (!providers || step.resource != NONE)
        sp_emit(runner, event);
    event->step = NULL;
}

/* `what` is taken over. */
static void fail(struct host *host, char *what, struct capture *output) {
    struct runner *runner = host->runner;
    char *text = sp_format("%s: %s", executable_of(host)->path, what);
    if (!host->failed)
        sp_emit_error(runner, host->index, text, sp_capture_finish(output, MAX_CAPTURE));
    for (uint32_t i = 0; !host->failed && i < runner->plan->spec_count; i++)
        if (runner->plan->specs[i].executable == host->index)
            sp_dispatcher_cancel(runner->dispatcher, i);
    host->failed = true;
    sp_capture_clear(output);
    free(text);
    free(what);
}

static struct incident **end_of(struct incident **link) {
    while (*link)
        link = &(*link)->next;
    return link;
}

static void hear(void *context, const struct finding *finding) {
    struct host *host = context;
    struct event event = sp_event(EVENT_STEP);
    event.executable = host->index;
    sp_emit_step(host->runner, &event, finding);
    uint32_t kind = finding->step.mark.kind;
    bool failed = finding->verdict == VERDICT_FAILED;
    host->began_project |= kind == STEP_BEFORE_PROJECT;
    if (sp_step_is_providers(kind)) {
        sp_supply_hear(host->runner, host->index, finding);
    } else if (kind == STEP_BEFORE_PROJECT && (failed || finding->verdict == VERDICT_SKIPPED)) {
        host->project_crashed |= finding->fatal && host->process_count == 1;
        fail(host,
             sp_format("before_project %s: %s", failed ? "failed" : "cannot skip",
                       finding->message.data),
             finding->output);
    } else if (failed) {
        struct incident *incident = *end_of(&host->incidents) = sp_alloc(1, sizeof *incident);
        *incident = (struct incident){sp_step_name((enum step_kind)kind), NONE,
                                      .message = sp_copy(finding->message.data)};
        sp_capture_move(&incident->output, MAX_CAPTURE, finding->output);
    }
    sp_capture_move(&host->printed, MAX_CAPTURE, finding->output);
}

struct listener sp_host_listener(struct host *host) {
    return (struct listener){hear, host};
}

static void adopt(struct host *host, struct process *process) {
    for (struct incident *incident = process->incidents; incident; incident = incident->next)
        if (incident->node == NONE)
            incident->node = process->spec_node;
    *end_of(&host->incidents) = process->incidents;
    process->incidents = NULL;
    sp_capture_move(&host->printed, MAX_CAPTURE, &process->output);
}

static void track(struct host *host, struct process *process) {
    host->processes = sp_resize(host->processes, host->process_count + 1, sizeof(struct process *));
    host->processes[host->process_count++] = sp_process_hold(process);
}

static void boot(struct host *host, struct process *process, uint64_t children_tag) {
    struct command command = {.kind = COMMAND_BEFORE_PROJECT};
    command.tag = children_tag;
    process->booting = true;
    sp_seat_assign(&process->seats[0], command, NULL, sp_host_listener(host));
}

/* True once they are gone. */
static bool end_project_children(struct host *host) {
    if (host->runner->options->no_fork ||
        (host->project_tag && sp_children_end(host->runner, host->project_tag, host->index, NULL)))
        host->project_tag = 0;
    return !host->project_tag;
}

static uint32_t pool_lanes(const struct host *host) {
    return host->runner->options->no_fork ? 1 : host->runner->plan->jobs + 1;
}

/* In a fork TSan believes that the main thread still holds jemalloc's locks, and so it would object
 * to a test that forks on another. */
static bool may_fork(void) {
    return !sp_under_tsan() && sp_single_threaded();
}

void sp_host_begin(struct host *host) {
    struct runner *runner = host->runner;
    if (!host->pool) {
        host->pool = sp_process_new(runner, ROLE_POOL, host->index);
        if (runner->options->no_fork)
            sp_spawn_embedded(host->pool);
        else if (may_fork())
            sp_spawn_fork(host->pool);
        else
            sp_spawn_exec(host->pool);
    }
    int sockets[2] = {-1, -1};
    if (!runner->options->no_fork)
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets);
    host->pool->has_spare = host->spare_forks = sockets[0] >= 0;
    sp_process_set_up(host->pool, pool_lanes(host), sockets[1]);
    if (sockets[1] >= 0)
        close(sockets[1]);
    host->spare_socket = sockets[0];
    host->phase = HOST_RUNNING;
    track(host, host->pool);
    host->project_tag = sp_lineage_tag(runner->lineage, LINEAGE_PROJECT, host->index);
    boot(host, host->pool, host->project_tag);
}

bool sp_host_is_beginning(const struct host *host) {
    return host->phase == HOST_RUNNING && host->pool && host->pool->booting;
}

static void lose_spare(struct host *host, const char *why) {
    host->spare_forks = false;
    free(host->why_no_spare);
    host->why_no_spare = sp_copy(why);
}

static void start_again(struct host *host, struct process *process) {
    if (host->why_no_spare && process->role != ROLE_KEEPER) {
        sp_emit_note(host->runner, host->index,
                     "%s: %s, so a fork won't do: the executable is started again for each new "
                     "process, and runs before_project there too",
                     executable_of(host)->path, host->why_no_spare);
        free(host->why_no_spare);
        host->why_no_spare = NULL;
    }
    sp_spawn_exec(process);
}

/* It never writes, so any news on its socket is its death. */
static bool has_spare(const struct host *host) {
    return host->spare_socket >= 0 &&
           poll(&(struct pollfd){host->spare_socket, POLLIN, 0}, 1, 0) == 0;
}

struct process *sp_host_spawn(struct host *host, enum role role, uint32_t lane_count) {
    struct process *process = sp_process_new(host->runner, role, host->index);
    /* A keeper must see the values that the tests see, and cannot run a before_project again that
     * listens on a fixed port. But a sanitizer does not survive a fork from threads. */
    bool forks = host->spare_forks || (role == ROLE_KEEPER && host->spare_forks_keepers);
    if (host->runner->options->no_fork) {
        sp_spawn_embedded(process);
    } else if (forks && !sp_spawn_from_spare(process, host->spare_socket)) {
        forks = host->spare_forks_keepers = false;
        lose_spare(host, "its spare process has died");
    }
    bool afresh = !process->embedded && !forks;
    if (afresh)
        start_again(host, process);
    process->has_spare = has_spare(host);
    sp_process_set_up(process, lane_count, -1);
    if (role == ROLE_KEEPER) {
        if (afresh)
            boot(host, process, process->tag);
        return process;
    }
    track(host, process);
    if (afresh)
        boot(host, process, process->tag);
    return process;
}

struct process *sp_host_pool(struct host *host) {
    if (!host->pool || host->pool->doomed_at) {
        sp_process_release(host->pool);
        host->pool = sp_host_spawn(host, ROLE_POOL, pool_lanes(host));
    }
    return sp_process_hold(host->pool);
}

static bool finish_boot(struct host *host, struct process *process) {
    const struct seat *seat = &process->seats[0];
    if (!process->booting || (!process->gone && (seat->busy || !process->greeted)))
        return false;
    process->booting = false;
    if (seat->published && host->spare_forks) {
        host->spare_forks_keepers = !process->board->sanitized;
        lose_spare(host, seat->published);
    }
    if (process->gone && process->mystery) {
        process->mystery->solved = host->project_crashed = true;
        fail(host, sp_copy(process->mystery->message), &process->mystery->output);
    }
    return true;
}

static bool advance_processes(struct host *host) {
    bool changed = false;
    for (uint32_t i = 0; i < host->process_count; i++) {
        struct process *process = host->processes[i];
        changed |= finish_boot(host, process);
        /* With no spare, the next pool runs before_project for itself. */
        if (!process->gone ||
            (process->role == ROLE_POOL && !host->spare_forks && !end_project_children(host)))
            continue;
        host->missed_bytes |= !process->board || !process->board->counts_bytes;
        host->runner->left_remains |= process->doomed_at && host->runner->plan->resource_count;
        adopt(host, process);
        sp_process_release(process);
        host->processes[i--] = host->processes[--host->process_count];
        changed = true;
    }
    return changed;
}

void sp_host_end(struct host *host) {
    host->phase = host->phase == HOST_RUNNING ? HOST_CLOSING : HOST_DONE;
}

static bool run_after_project(struct host *host) {
    bool usable = host->pool && !host->pool->doomed_at;
    bool owed =
        executable_of(host)->catalogue->reads_results || (host->began_project && host->spare_forks);
    if (!usable && (!owed || host->project_crashed || host->runner->options->no_fork)) {
        host->phase = HOST_LEAVING;
        return true;
    }
    sp_process_release(sp_host_pool(host));
    if (host->pool->booting)
        return !usable;
    struct buffer results = {0};
    for (uint32_t i = 0; host->results && i < executable_of(host)->catalogue->spec_count; i++)
        sp_buffer_add(&results, host->results[i].data, host->results[i].size);
    sp_seat_assign(&host->pool->seats[0], (struct command){.kind = COMMAND_AFTER_PROJECT}, &results,
                   sp_host_listener(host));
    sp_buffer_free(&results);
    host->phase = HOST_LEAVING;
    return true;
}

static void report(struct host *host) {
    struct runner *runner = host->runner;
    struct event event = sp_event(EVENT_NOTE);
    event.executable = host->index;
    for (struct incident *incident = host->incidents; incident; incident = incident->next) {
        if (incident->solved)
            continue;
        struct result result = {.node = incident->node,
                                .label = incident->label,
                                .outcome = SP_FAILED,
                                .start = sp_run_time(runner, runner->now),
                                .message = {incident->message, strlen(incident->message)},
                                .output =
                                    sp_text_of(sp_capture_finish(&incident->output, MAX_CAPTURE))};
        if (result.node != NONE) {
            const struct node *node = &executable_of(host)->catalogue->nodes[result.node];
            result.place = (struct place){node->file, node->line};
        }
        sp_emit_result(runner, &event, &result);
    }
    event.kind = EVENT_NOTE;
    event.printed = true;
    event.text = sp_text_of(sp_capture_finish(&host->printed, MAX_CAPTURE));
    if (event.text.size)
        sp_emit(runner, &event);
}

/* It would be killed at the end anyway, but this way it exits while the pool does. */
static void dismiss_spare(struct host *host) {
    static const struct command leave = {.kind = COMMAND_LEAVE};
    if (host->spare_socket < 0)
        return;
    send(host->spare_socket, &leave, sizeof leave, MSG_DONTWAIT | MSG_NOSIGNAL);
    close(host->spare_socket);
    host->spare_socket = -1;
}

bool sp_host_advance(struct host *host) {
    bool changed = advance_processes(host);
    if (host->phase == HOST_CLOSING)
        changed |= run_after_project(host);
    if (host->phase != HOST_LEAVING)
        return changed;
    if (host->pool && !host->pool->seats[0].busy) {
        sp_process_dismiss(host->pool, sp_host_listener(host));
        dismiss_spare(host);
    }
    if (host->process_count || !end_project_children(host))
        return changed;
    report(host);
    host->phase = HOST_DONE;
    return true;
}

void sp_host_free(struct host *host) {
    for (uint32_t i = 0; host->results && i < executable_of(host)->catalogue->spec_count; i++)
        sp_buffer_free(&host->results[i]);
    for (uint32_t i = 0; i < host->process_count; i++)
        sp_process_release(host->processes[i]);
    if (host->spare_socket >= 0)
        close(host->spare_socket);
    sp_process_release(host->pool);
    sp_incidents_free(host->incidents);
    sp_capture_clear(&host->printed);
    sp_catalogue_free(&host->catalogue);
    free(host->results);
    free(host->processes);
    free(host->why_no_spare);
}
