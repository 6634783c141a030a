/* All that the runner asks of the machine. A run has real processes; one under --no-fork has
 * threads in their place; a unit test has a fake, whose clock it sets. */
#ifndef SCHED_RUNNER_SYSTEM_H
#define SCHED_RUNNER_SYSTEM_H

#include "sched/protocol/board.h"

#include <poll.h>

struct process;
struct runner;

struct system {
    /* A process can be killed, and another started. Else nothing times out or runs again. */
    bool contains_faults;
    uint64_t (*now)(void);

    /* False, with the cause in `error`, if it cannot be used. */
    bool (*open)(struct runner *runner, struct buffer *error);
    /* Ends all that is left of the runner's processes. */
    void (*close)(struct runner *runner);
    /* Calls `loop(runner)`, on whichever thread the runner is to have, and waits for it. */
    void (*run)(struct runner *runner, void *(*loop)(void *runner));
    /* As ppoll, for less than a second. */
    void (*wait)(struct runner *runner, struct pollfd *polled, nfds_t count, uint64_t timeout);

    /* Both give the process its socket, and leave one that could not be started broken. The first
     * runs its executable afresh. The second copies it as before_project left it, and is false,
     * with nothing changed, if the fork server at that socket is gone. */
    void (*start)(struct process *process);
    bool (*fork)(struct process *process, int fork_server);
    void (*signal_thread)(const struct process *process, pid_t thread, int number);
    void (*kill)(struct process *process);
    /* It does not wait. `death` comes as an exit with status 0. */
    bool (*has_ended)(struct process *process, struct fault *death);
    /* As sp_orphans_end. */
    bool (*end_orphans)(struct runner *runner, uint64_t tag, uint32_t executable,
                        const struct process *process);
};

extern const struct system sp_process_system;
/* It needs a `struct own_executable`. */
extern const struct system sp_thread_system;

#endif
