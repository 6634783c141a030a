/* Hears the system calls of specs' processes, by seccomp's user notification. Unlike ptrace, that
 * leaves them to debuggers and LeakSanitizer, and follows their children at no cost. */
#ifndef SCHED_FOOTPRINT_TRACER_H
#define SCHED_FOOTPRINT_TRACER_H

#include "sched/footprint/syscalls.h"

#include <poll.h>

/* Zero at first, but for `reader`. */
struct tracer {
    struct syscall_reader reader;
    struct traced_run {
        int listener;
        uint32_t spec;
    } * runs;
    uint32_t run_count;
};

/* Takes over the listener, and serves it until its last process has ended. */
void sp_tracer_add(struct tracer *tracer, int listener, uint32_t spec);
/* As ppoll, and serves the listeners meanwhile. */
void sp_tracer_wait(struct tracer *tracer, struct pollfd *polled, nfds_t count, uint64_t timeout);
void sp_tracer_close(struct tracer *tracer);

#endif
