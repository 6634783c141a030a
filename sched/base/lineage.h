/* Tells which processes descend from one that spec-par started, whatever became of their parents,
 * sessions and environments. The tag is the soft RLIMIT_LOCKS, which Linux no longer enforces but
 * still passes on through fork and exec. */
#ifndef SCHED_BASE_LINEAGE_H
#define SCHED_BASE_LINEAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum lineage_role {
    LINEAGE_WORKER,
    LINEAGE_KEEPER,
    LINEAGE_FORK_SERVER,
    LINEAGE_PROJECT /* what before_project starts */
};

/* A random tag for a run, from which those of its processes are made. */
uint64_t sp_lineage_new(void);
uint64_t sp_lineage_tag(uint64_t run, enum lineage_role role, uint32_t serial);
/* False if either is no run's tag, as with a process that has none. */
bool sp_lineage_same_run(uint64_t tag, uint64_t other);
enum lineage_role sp_lineage_role(uint64_t tag);

/* Whether this process and its children can be tagged. */
bool sp_lineage_is_usable(void);
/* Tags the calling process. Safe between fork and exec. */
void sp_lineage_join(uint64_t tag);
/* A process's tag; 0 if it has none or is gone. */
uint64_t sp_lineage_of(pid_t pid);

/* Whether it has ended, and only waits for its parent. */
bool sp_is_zombie(pid_t pid);

/* Calls `visit` for every process of the machine. */
void sp_each_process(void (*visit)(pid_t pid, void *context), void *context);
/* The same for the children of one of this process's threads; orphans fall to the first. A kernel
 * that does not list them gives every process, so `visit` must still check. */
void sp_each_child(pid_t thread, void (*visit)(pid_t pid, void *context), void *context);

bool sp_under_tsan(void);

/* Whether that thread of this process is one of jemalloc's background threads. */
bool sp_is_allocator_thread(pid_t thread);
/* Whether the caller is this process's only thread, apart from a sanitizer's and jemalloc's. */
bool sp_single_threaded(void);

/* Returns `call(argument)`, which the kernel refuses to a process with several threads. It first
 * stops the one that ThreadSanitizer starts in every fork. */
int sp_as_only_thread(int (*call)(int), int argument);

#endif
