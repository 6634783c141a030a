/* An executable as the runner holds it: its project hooks, its pool, its spare, and the failures
 * that belong to none of its specs. */
#ifndef SCHED_RUNNER_EXECUTABLE_H
#define SCHED_RUNNER_EXECUTABLE_H

#include "sched/runner/process.h"

enum host_phase {
    HOST_IDLE,
    HOST_RUNNING,
    HOST_CLOSING, /* waits for a pool in which to run after_project */
    HOST_LEAVING,
    HOST_DONE
};

struct host {
    struct runner *runner;
    uint32_t index;
    struct catalogue catalogue; /* owned, unless the executable is the runner itself */
    enum host_phase phase;
    struct process *pool;       /* NULL if the next spec needs a new one */
    struct process **processes; /* workers that it must still hear the end of */
    uint32_t process_count;
    int spare_socket;         /* or -1 */
    uint64_t project_tag;     /* of what before_project started, which outlives a pool; or 0 */
    char *why_no_spare;       /* until the user has been told */
    bool spare_forks;         /* else the spare only ends the run if the runner dies */
    bool spare_forks_keepers; /* though before_project left threads */
    bool began_project;       /* it has a before_project, which may have deferred calls */
    bool needed;              /* it has a test to run, or a resource to keep */
    bool failed;              /* none of its specs can run */
    bool project_crashed;     /* so there is nothing for after_project to undo */
    bool missed_bytes;        /* a process was asked to count bytes, and could not */
    struct incident *incidents;
    struct capture printed;
    struct buffer *results; /* for after_project, by the catalogue's spec; or NULL */
};

/* Sets up the first worker, and runs before_project in it. */
void sp_host_begin(struct host *host);
/* Whether before_project is still running in the first worker. */
bool sp_host_is_beginning(const struct host *host);
/* Runs after_project, and dismisses the pool. */
void sp_host_end(struct host *host);
/* True if anything changed. */
bool sp_host_advance(struct host *host);

/* Each returns a reference that the caller releases. The process may be `booting`. */
struct process *sp_host_pool(struct host *host);
struct process *sp_host_spawn(struct host *host, enum role role, uint32_t lane_count);

/* Hears the steps that belong to the project, such as those of a process that is leaving. */
struct listener sp_host_listener(struct host *host);

/* Emits a finding's step, on `event`, which names the executable and perhaps a spec and a slot. */
void sp_emit_step(struct runner *runner, struct event *event, const struct finding *finding);
/* The plan's resource for one of an executable's catalogue; NONE if the plan has none. */
uint32_t sp_planned_resource(const struct runner *runner, uint32_t executable, uint32_t resource);

void sp_host_free(struct host *host);

#endif
