/* Stands between jemalloc and three of libc's functions. Every other caller is passed on.
 *
 * jemalloc reads the clock and makes condition variables with its locks held, from its first call
 * on. libfaketime replaces both functions with ones that allocate, so together they would deadlock
 * before main. It also takes all its locks round a fork, which is a third of the fork's time, and
 * needless in a process that has never had a second thread.
 *
 * Alone in its object file, so that the linker leaves it out if a sanitizer has the clock. */
#include "sched/base/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <time.h>

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t size)
    __attribute__((weak));

/* Libraries call before any constructor of the executable has run, and perhaps from threads. The
 * last may be set by a test's call, so it has the prefix by which an audit knows what is ours. */
static void *_Atomic next_clock, *_Atomic libc_clock, *_Atomic sp_next_cond_init;
static _Atomic uintptr_t jemalloc_start, jemalloc_end;
static atomic_bool is_own_library; /* so that all in that segment is jemalloc's */
static struct { void (*prepare)(void), (*parent)(void), (*child)(void); } fork_handlers;

static int find_jemalloc(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)mallctl - start < segment->p_memsz) {
            jemalloc_start = start;
            jemalloc_end = start + segment->p_memsz;
            is_own_library = strstr(library->dlpi_name, "/libjemalloc.so");
        }
    }
    return 0;
}

/* Allocates nothing. */
static void look_up(void) {
    if (mallctl)
        dl_iterate_phdr(find_jemalloc, NULL);
    next_clock = dlsym(RTLD_NEXT, "clock_gettime");
}

__attribute__((constructor(IMPORTS_PRIORITY + 1))) static void find_clocks(void) {
    look_up();
    libc_clock = sp_libc_function("clock_gettime");
}

static bool is_jemalloc(const void *caller) {
    if (!next_clock)
        look_up();
    return (uintptr_t)caller >= jemalloc_start && (uintptr_t)caller < jemalloc_end;
}

#define STAND_IN __attribute__((weak, visibility("default")))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
STAND_IN int clock_gettime(clockid_t clock, struct timespec *time) {
    /* By the clock too: a jemalloc that is linked statically shares its segment with the specs. */
    bool for_jemalloc = is_jemalloc(__builtin_return_address(0)) && clock == CLOCK_MONOTONIC_COARSE;
    __typeof__(clock_gettime) *real = NULL;
    *(void **)&real = for_jemalloc ? libc_clock : next_clock;
    if (real)
        return real(clock, time);
    *time = (struct timespec){0}; /* until libc's is known; it only paces the return of pages */
    return 0;
}

STAND_IN int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes) {
    if (!attributes && is_jemalloc(__builtin_return_address(0))) {
        memset(condition, 0, sizeof(pthread_cond_t)); /* as PTHREAD_COND_INITIALIZER is */
        return 0;
    }
    /* Where there are two versions, dlsym gives the obsolete one before glibc 2.36. */
    if (!sp_next_cond_init)
        sp_next_cond_init = dlvsym(RTLD_NEXT, "pthread_cond_init", "GLIBC_2.3.2");
    if (!sp_next_cond_init)
        sp_next_cond_init = dlsym(RTLD_NEXT, "pthread_cond_init");
    __typeof__(pthread_cond_init) *real = NULL;
    *(void **)&real = sp_next_cond_init;
    return real(condition, attributes);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/* A fork may change what libc says, so the first handler decides for the others. */
static _Thread_local bool is_locked;

static void before_fork(void) {
    is_locked = !__libc_single_threaded;
    if (is_locked)
        fork_handlers.prepare();
}

static void in_parent(void) {
    if (is_locked)
        fork_handlers.parent();
}

static void in_child(void) {
    if (is_locked)
        fork_handlers.child();
}

/* What pthread_atfork calls. */
STAND_IN int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                               void *library) {
    __typeof__(__register_atfork) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "__register_atfork");
    if (!is_jemalloc(*(void **)&prepare) || !is_own_library || fork_handlers.prepare || !parent ||
        !child)
        return real(prepare, parent, child, library);
    fork_handlers = (__typeof__(fork_handlers)){prepare, parent, child};
    return real(before_fork, in_parent, in_child, library);
}
