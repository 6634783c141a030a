/* With it, the header would rename freopen, and both names need a guard. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#include "sched/worker/guards.h"

#include "sched/audit/watch/watch.h"
#include "sched/step/output.h"
#include "sched/step/verdict.h"
#include "sched/worker/class_run.h"
#include "sched/worker/fault.h"

#include <dlfcn.h>
#include <specpar/body.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Declares `real`, the function that the guard of that name hides. */
#define REAL(name)                                                                                 \
    __typeof__(name) *real = NULL;                                                                 \
    *(void **)&real = dlsym(RTLD_NEXT, #name)

/* It stops the body, since one that went on in the wrong directory could do harm there. */
static _Noreturn void refuse(const char *function, const char *what) {
    char text[256];
    snprintf(text, sizeof text,
             "%s changes %s for every spec in this process [process-state]\n"
             "give this spec sp_own_process()",
             function, what);
    sp_verdict_fail(NULL, 0, text);
    sp_stop_();
}

static void guard(const char *function, const char *what) {
    struct lane *lane = sp_thread.kind == THREAD_FORKED ? NULL : sp_lane_current();
    if (!lane || lane->worker->pid != getpid()) /* vfork runs no fork handler */
        return;
    sp_lane_lock(lane);
    bool guarded = lane->class_run && lane->class_run->guarded &&
                   !sp_step_is_providers(lane->shared->mark.kind);
    sp_lane_unlock(lane);
    if (guarded)
        refuse(function, what);
}

/* glibc cannot reopen a routed stream at all, so this one is refused at -j1 too. */
static FILE *guard_stream(FILE *stream) {
    if (sp_output_is_routed(stream) && sp_thread.kind != THREAD_FORKED)
        refuse("freopen", "a standard stream");
    return sp_output_unroute(stream);
}

/* Looked up ahead, since _exit must be safe in a signal handler and after vfork. */
static void (*real_exit)(int);

__attribute__((constructor)) static void find_real_exit(void) {
    *(void **)&real_exit = dlsym(RTLD_NEXT, "_exit");
}

/* Not by way of _exit, since lld wraps even a call within the file that defines it. */
static _Noreturn void end_process(int status) {
    if (real_exit)
        real_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

int sp_unguarded_unsetenv(const char *name) {
    REAL(unsetenv);
    return real(name);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
__attribute__((weak)) int setenv(const char *name, const char *value, int overwrite) {
    guard("setenv", "the environment");
    REAL(setenv);
    sp_audit_pause(); /* glibc keeps every value for ever, which is not the spec's leak */
    int result = real(name, value, overwrite);
    sp_audit_resume();
    return result;
}

__attribute__((weak)) int putenv(char *assignment) {
    guard("putenv", "the environment");
    REAL(putenv);
    sp_audit_pause();
    int result = real(assignment);
    sp_audit_resume();
    return result;
}

__attribute__((weak)) int unsetenv(const char *name) {
    guard("unsetenv", "the environment");
    return sp_unguarded_unsetenv(name);
}

__attribute__((weak)) int clearenv(void) {
    guard("clearenv", "the environment");
    REAL(clearenv);
    return real();
}

__attribute__((weak)) int chdir(const char *path) {
    guard("chdir", "the working directory");
    REAL(chdir);
    return real(path);
}

__attribute__((weak)) int fchdir(int descriptor) {
    guard("fchdir", "the working directory");
    REAL(fchdir);
    return real(descriptor);
}

__attribute__((weak)) FILE *freopen(const char *path, const char *mode, FILE *stream) {
    REAL(freopen);
    return real(path, mode, guard_stream(stream));
}

__attribute__((weak)) FILE *freopen64(const char *path, const char *mode, FILE *stream) {
    REAL(freopen64);
    return real(path, mode, guard_stream(stream));
}

__attribute__((weak)) void _exit(int status) {
    sp_faults_refuse_exit("_exit", status);
    end_process(status);
}

__attribute__((weak)) void _Exit(int status) {
    sp_faults_refuse_exit("_Exit", status);
    end_process(status);
}

__attribute__((weak)) void quick_exit(int status) {
    sp_faults_refuse_exit("quick_exit", status);
    REAL(quick_exit);
    real(status);
    end_process(status);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
