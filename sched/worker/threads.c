#include "sched/worker/threads.h"

#include "sched/audit/watch/watch.h"
#include "sched/base/memory.h"
#include "sched/worker/fault.h"

#include <dlfcn.h>
#include <specpar/body.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct launch {
    void *(*routine)(void *);
    void *argument;
    struct thread thread;
};

/* What a thread or process that the caller starts should know of itself. */
static struct thread child_state(enum thread_kind kind) {
    struct thread thread = {kind, sp_thread.lane, sp_thread.serial, .origin = sp_thread.origin};
    if (sp_thread.kind == THREAD_LANE) {
        const struct board_lane *shared = sp_thread.lane->shared;
        thread.serial = shared->serial;
        thread.origin = sp_step_is_providers(shared->mark.kind) ? NONE : shared->mark.node;
    }
    return thread;
}

static void *start_attached(void *argument) {
    struct launch launch = *(struct launch *)argument;
    free(argument);
    sp_thread = launch.thread;
    sp_faults_watch_thread();
    sp_audit_thread();
    return launch.routine(launch.argument);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((weak)) int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                         void *(*routine)(void *), void *argument) {
    __typeof__(pthread_create) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_create");
    if (!sp_thread.lane || (sp_thread.kind == THREAD_LANE && !sp_thread.jump))
        return real(thread, attributes, routine, argument);
    struct launch *launch = sp_alloc(1, sizeof *launch);
    *launch = (struct launch){
        routine, argument,
        child_state(sp_thread.kind == THREAD_FORKED ? THREAD_FORKED : THREAD_ATTACHED)};
    int error = real(thread, attributes, start_attached, launch);
    if (error)
        free(launch);
    return error;
}

sp_owner sp_thread_owner(void) {
    const struct lane *lane = sp_lane_current();
    if (!lane)
        return (sp_owner){0};
    return (sp_owner){(uint64_t)(lane - lane->worker->lanes) << 32 | lane->shared->serial};
}

void sp_thread_attach(sp_owner owner) {
    struct worker *worker = sp_process_worker;
    if (!worker || sp_thread.kind == THREAD_LANE || owner.id >> 32 >= worker->setup.lane_count)
        return;
    if (sp_thread.kind == THREAD_UNKNOWN)
        sp_thread.kind = THREAD_ATTACHED;
    sp_thread.lane = &worker->lanes[owner.id >> 32];
    sp_thread.serial = (uint32_t)owner.id;
    sp_thread.origin = NONE;
}

/* Taken before the fork: by the time that the child runs, the lane may be in its next test. */
static _Thread_local struct thread state_for_fork;

static _Thread_local bool forked_off_main;

/* In a fork of another thread than the first, LeakSanitizer cannot find the stack, and so takes
 * all that it points to for a leak. */
__attribute__((weak)) int __lsan_is_turned_off(void) {
    return sp_thread.kind == THREAD_FORKED && forked_off_main;
}

static void before_fork(void) {
    forked_off_main |= gettid() != getpid();
    state_for_fork = child_state(THREAD_FORKED);
}

static void in_forked_child(void) {
    sp_thread.kind = state_for_fork.kind;
    sp_thread.serial = state_for_fork.serial;
    sp_thread.origin = state_for_fork.origin;
}

void sp_threads_watch_forks(void) {
    pthread_atfork(before_fork, NULL, in_forked_child);
}

pid_t sp_fork(void) {
    enum thread_kind kind = sp_thread.kind;
    fflush(NULL);
    pid_t pid = fork();
    sp_thread.kind = kind;
    return pid;
}
