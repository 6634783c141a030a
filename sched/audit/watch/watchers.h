/* The three things that are watched in a spec's process. Each starts zeroed, lasts as long as the
 * process, and is used by the lane's thread. */
#ifndef SCHED_AUDIT_WATCH_WATCHERS_H
#define SCHED_AUDIT_WATCH_WATCHERS_H

#include "sched/step/lane.h"

/* The writable segments of the executable and of the user's own libraries. */
struct globals_watch {
    struct segment *segments;
    uint32_t count;
};

/* Brings the copy up to date. Unless `mark` is NULL, tells of the bytes that have changed for the
 * first time. */
void sp_globals_compare(struct globals_watch *watch, struct lane *lane, const struct mark *mark);

enum {
    MAX_ARENAS = 64
};

/* The spec allocates from jemalloc arenas that nothing else uses, and with no thread cache. */
struct memory_watch {
    unsigned home; /* the arena of the lane's thread outside the spec */
    struct arena {
        unsigned index;
        struct mark filler; /* in this round, the one step that allocated from it; else zero */
    } arenas[MAX_ARENAS];
    uint32_t count;      /* 0: memory cannot be watched */
    uint32_t turn;       /* which of them is in use */
    atomic_uint current; /* its index, for other threads */
    bool out_of_arenas;
    uint64_t before;
};

void sp_memory_begin(struct memory_watch *watch);
/* The calling thread allocates as the spec from now on, or no longer does. */
void sp_memory_enter(struct memory_watch *watch);
void sp_memory_leave(const struct memory_watch *watch);
/* Sets aside what the step has allocated, so that whatever is left of it can be told apart. */
void sp_memory_trace(struct memory_watch *watch, const struct mark *mark);
void sp_memory_end(struct memory_watch *watch, struct lane *lane);

/* The process's descriptors or its threads. */
struct handles_watch {
    enum promise promise;
    struct handle *handles; /* by number */
    uint32_t count, before;
};

void sp_handles_begin(struct handles_watch *watch, enum promise promise);
/* Puts the new ones down to the step. */
void sp_handles_trace(struct handles_watch *watch, const struct mark *mark);
void sp_handles_end(struct handles_watch *watch, struct lane *lane);

#endif
