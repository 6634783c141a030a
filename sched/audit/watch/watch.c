#include "sched/audit/watch/watch.h"

#include "sched/audit/watch/watchers.h"
#include "sched/base/memory.h"

#include <specpar/audit.h>

/* A process under audit runs one spec, up to TRACING_ROUND times. */
static struct {
    atomic_uint round;
    struct globals_watch globals;
    struct memory_watch memory;
    struct handles_watch descriptors, threads;
} sp_watch;

static struct {
    const char **patterns;
    uint32_t count;
} sp_safe_globals;

void sp_declare_safe_global_(const char *pattern) {
    *APPEND(sp_safe_globals.patterns, sp_safe_globals.count) = pattern;
}

void sp_audit_begin(struct lane *lane) {
    if (++sp_watch.round == 1) {
        for (uint32_t i = 0; i < sp_safe_globals.count; i++)
            sp_observe(lane, NULL,
                       (struct observation){OBSERVED_SAFE, .name = sp_safe_globals.patterns[i]});
        sp_globals_compare(&sp_watch.globals, lane, NULL);
    }
    sp_handles_begin(&sp_watch.descriptors, PROMISE_DESCRIPTORS);
    sp_handles_begin(&sp_watch.threads, PROMISE_THREADS);
    sp_memory_begin(&sp_watch.memory);
    sp_memory_enter(&sp_watch.memory);
}

void sp_audit_step(struct lane *lane) {
    if (sp_watch.round != 1 && sp_watch.round != TRACING_ROUND)
        return;
    struct mark mark = lane->shared->mark;
    sp_thread.busy++;
    sp_memory_leave(&sp_watch.memory);
    if (sp_watch.round == 1) {
        /* What an in-process provider writes is not the spec's doing. */
        sp_globals_compare(&sp_watch.globals, lane, sp_step_is_providers(mark.kind) ? NULL : &mark);
    } else {
        sp_handles_trace(&sp_watch.descriptors, &mark);
        sp_handles_trace(&sp_watch.threads, &mark);
        sp_memory_trace(&sp_watch.memory, &mark);
    }
    sp_memory_enter(&sp_watch.memory);
    sp_thread.busy--;
}

/* Threads come first: one that is just ending may yet close and free what it has. */
void sp_audit_end(struct lane *lane) {
    sp_memory_leave(&sp_watch.memory);
    /* Our note of why tests were skipped is no leak of the spec's. */
    sp_lane_lock(lane);
    sp_buffer_free(&lane->message);
    sp_lane_unlock(lane);
    sp_handles_end(&sp_watch.threads, lane);
    sp_handles_end(&sp_watch.descriptors, lane);
    sp_memory_end(&sp_watch.memory, lane);
}

void sp_audit_thread(void) {
    sp_memory_enter(&sp_watch.memory);
}

void sp_audit_pause(void) {
    sp_memory_leave(&sp_watch.memory);
}

void sp_audit_resume(void) {
    sp_memory_enter(&sp_watch.memory);
}
