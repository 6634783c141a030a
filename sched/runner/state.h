/* The state of a run, which the parts of the runner share, and its one stream of events. */
#ifndef SCHED_RUNNER_STATE_H
#define SCHED_RUNNER_STATE_H

#include "sched/protocol/command.h"
#include "sched/runner/runner.h"

struct runner {
    const struct run_options *options;
    const struct own_executable *own; /* or NULL */
    struct executable *executables;
    struct host *hosts; /* one for each executable */
    uint32_t host_count;
    uint64_t lineage;
    uint32_t serial;           /* the last one given to a process or to an attempt at a class */
    struct process *processes; /* a list of those that are not yet gone */
    struct children *children; /* the others; NULL under --no-fork */
    uint64_t now;              /* a recent reading of the clock */
    uint64_t turned_at;        /* when the loop last woke */
    uint64_t resumed_at;       /* when the runner last came back from being stopped or blocked */
    uint64_t interrupted_at;   /* or 0 */
    int embedded_socket;       /* under --no-fork, to the main thread; else -1 */

    /* From sp_runner_run on. */
    const struct plan *plan;
    struct dispatcher *dispatcher;
    struct reporter **reporters; /* NULL where one has failed */
    size_t reporter_count;
    struct supply *supplies; /* one for each resource */
    struct job **jobs;       /* by spec; NULL unless it has begun and has more to do */
    struct job *active;      /* a list of those that hold leases */
    uint64_t began, progress_at;
    struct totals totals;
    bool stopping; /* nothing new starts */
    bool dispatcher_stopped;
    bool environment_failed;
    bool left_remains; /* a process died that may have held a resource */

    /* Under a script. */
    struct process *stage; /* where its last spec ran, or NULL */
    enum manner manner;
};

/* An event with no executable, spec or slot. */
struct event sp_event(enum event_kind kind);
void sp_emit(struct runner *runner, struct event *event);
/* Also counts it. The event names the executable, and the spec if there is one. */
void sp_emit_result(struct runner *runner, struct event *event, const struct result *result);
__attribute__((format(printf, 3, 4))) void sp_emit_note(struct runner *runner, uint32_t executable,
                                                        const char *format, ...);
/* The environment has failed. `output` may be NULL; else its end is added to the text. */
void sp_emit_error(struct runner *runner, uint32_t executable, const char *text,
                   const struct buffer *output);

/* A time of the monotonic clock, as events give it. */
static inline uint64_t sp_run_time(const struct runner *runner, uint64_t time) {
    return time > runner->began ? time - runner->began : 0;
}

#endif
