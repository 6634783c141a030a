/* One of the runner's processes, a worker or a keeper, and its seats: the runner's view of its
 * lanes. Whoever gives a seat a task hears of each step, and polls for the rest. */
#ifndef SCHED_RUNNER_PROCESS_H
#define SCHED_RUNNER_PROCESS_H

#include "sched/base/capture.h"
#include "sched/protocol/board.h"
#include "sched/protocol/command.h"
#include "sched/runner/state.h"

#include <pthread.h>

enum verdict {
    VERDICT_PASSED,
    VERDICT_SKIPPED,
    VERDICT_FAILED,
    VERDICT_CANCELLED, /* by an interruption */
    VERDICT_CUT_SHORT  /* its process was ended for another's fault */
};

/* How a step ended. It is borrowed for the call, but the listener may move the output away. */
struct finding {
    struct step_record step;
    enum verdict verdict;
    bool fatal;   /* its thread is lost */
    bool crashed; /* or a sanitizer objected: no retry can excuse it */
    struct place place;
    struct text message;
    struct capture *output;
};

struct listener {
    void (*hear)(void *context, const struct finding *finding);
    void *context;
};

struct seat {
    struct process *process;
    struct board_lane *lane;
    struct listener listener;
    bool taken;      /* by a job, also between its tasks */
    bool busy;       /* with a task */
    bool has_thread; /* of its own, since it has finished a task */
    bool stuck;      /* it will never finish that task */
    char *published; /* by the last task, or NULL */

    uint32_t tail;
    uint64_t active_at;          /* when it was last heard from */
    uint64_t overdue, probed_at; /* the start of a step that is out of time, and since when */
    uint64_t faulted_at;         /* when a fault was first seen, while its trace is awaited */
    bool fault_taken;
    struct backtrace *backtrace; /* of a fault that is reported once its frames have names */

    /* What has come in for the running step. */
    struct capture message, output;
    struct buffer file;
    uint32_t line;
    bool failed, skipped, crashed, sanitizer_spoke, output_shared;
};

/* A failure that belongs to no step. It owns its texts. */
struct incident {
    const char *label;
    uint32_t node;
    char *message;
    struct capture output;
    uint32_t cause_of_death; /* of a mystery */
    bool solved;             /* a rerun found the culprit, so it need not be reported */
    struct incident *next;
};

/* A process that a step started. */
struct offspring {
    pid_t pid;
    uint32_t node;
    bool placed;
};

enum role {
    ROLE_POOL,
    ROLE_OWN, /* runs one spec */
    ROLE_KEEPER
};

struct process {
    struct runner *runner;
    struct process *next;
    uint32_t references;
    enum role role;
    uint32_t executable;
    uint32_t spec_node; /* ROLE_OWN; else NONE */
    uint64_t tag, born_at;
    pthread_t thread;
    pid_t pid;        /* 0 until it is known */
    int socket, pipe; /* -1 once closed */
    int unsent[3]; /* the spare's socket and the new process's two ends, until it can take them */
    bool embedded, has_thread, greeted;
    bool has_spare; /* to end it if the runner dies */
    bool booting;   /* it cannot take work yet */
    struct buffer in, out;
    size_t sent;                /* of `out` */
    struct catalogue catalogue; /* if it sent one, until that is taken */

    struct board *board;
    struct seat *seats;
    uint32_t seat_count, seats_used;
    uint32_t tenants; /* those who could still finish their work in it */
    uint32_t offspring_count;
    struct offspring *offspring;

    uint64_t doomed_at;         /* when it was found broken, or 0 */
    uint64_t failed_at;         /* when something last went wrong in it, or 0 */
    uint64_t kill_at;           /* or 0 */
    char *fate;                 /* why it is doomed, if no step has been blamed */
    struct incident *incidents; /* its owner takes them when it is gone */
    struct incident *mystery;   /* among them: it died, and no step could be blamed */
    struct capture output;      /* printed outside any step, or since a sanitizer spoke */
    char recent[32];            /* the end of what the pipe last gave */
    uint32_t cause_of_death;    /* the first, as sp_fault_code gives it; or 0 */
    struct fault death;
    bool leaving, killed, dismissed_unused, ended, gone;
    bool resolving;      /* a fault of its has waited for its backtrace */
    uint32_t *witnesses; /* the specs that left it between its doom and the blame */
    uint32_t witness_count;
    bool blamed; /* a step has been found at fault for its doom */
    bool sanitizer_spoke, sanitizer_placed;
};

/* A process that has not been started. The caller holds one reference, and the loop another. */
struct process *sp_process_new(struct runner *runner, enum role role, uint32_t executable);
struct process *sp_process_hold(struct process *process);
/* NULL is allowed. */
void sp_process_release(struct process *process);

const struct catalogue *sp_process_catalogue(const struct process *process);

/* Makes its board and sends COMMAND_SETUP, with `spare_socket` unless that is -1. */
void sp_process_set_up(struct process *process, uint32_t lane_count, int spare_socket);
/* Gives the seat a task. `tail` may be NULL. */
void sp_seat_assign(struct seat *seat, struct command command, const struct buffer *tail,
                    struct listener listener);
/* A free seat, which the caller marks as no longer taken when it is done. */
struct seat *sp_process_take_seat(struct process *process);

/* Moves what can be moved over the socket without waiting. */
void sp_process_receive(struct process *process);
void sp_process_send(struct process *process);

/* Has it leave in good order, if it still can. */
void sp_process_dismiss(struct process *process, struct listener listener);
/* From `time` on nothing in it is trusted. `fate`, which may be NULL, is taken over. */
void sp_process_doom(struct process *process, uint64_t time, char *fate);
void sp_process_kill(struct process *process);

/* `message` is taken over. */
struct incident *sp_process_add_incident(struct process *process, const char *label, uint32_t node,
                                         char *message);
void sp_incidents_free(struct incident *incidents);

/* Sends a command with up to two descriptors. False, with errno set, if it cannot go at once. */
bool sp_send_with_descriptors(int socket, const struct command *command, int first, int second);

#endif
