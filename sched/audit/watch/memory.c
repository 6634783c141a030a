/* Counts the bytes that a spec leaves allocated. An arena's figures, unlike a thread's, stay right
 * when another thread frees. */
#include "sched/audit/watch/watchers.h"
#include "sched/step/tools.h"

#include <stdio.h>

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t size)
    __attribute__((weak));

static bool get(const char *name, void *value, size_t size) {
    return mallctl(name, value, &size, NULL, 0) == 0;
}

static bool set(const char *name, void *value, size_t size) {
    return mallctl(name, NULL, NULL, value, size) == 0;
}

static void refresh(void) {
    set("epoch", &(uint64_t){1}, sizeof(uint64_t));
}

/* As of the last refresh. */
static uint64_t bytes_in(const struct arena *arena) {
    uint64_t total = 0;
    for (int large = 0; large < 2; large++) {
        char name[64];
        size_t bytes = 0;
        snprintf(name, sizeof name, "stats.arenas.%u.%s.allocated", arena->index,
                 large ? "large" : "small");
        get(name, &bytes, sizeof bytes);
        total += bytes;
    }
    return total;
}

static uint64_t bytes_in_all(const struct memory_watch *watch) {
    refresh();
    uint64_t total = 0;
    for (uint32_t i = 0; i < watch->count; i++)
        total += bytes_in(&watch->arenas[i]);
    return total;
}

/* Turns to an arena that is empty, if there can be one. */
static bool take_turn(struct memory_watch *watch) {
    uint32_t turn = 0;
    while (turn < watch->count && bytes_in(&watch->arenas[turn]))
        turn++;
    if (turn == watch->count) {
        if (turn == MAX_ARENAS ||
            !get("arenas.create", &watch->arenas[turn].index, sizeof(unsigned)))
            return false;
        watch->count++;
    }
    watch->turn = turn;
    watch->arenas[turn].filler = (struct mark){0};
    watch->current = watch->arenas[turn].index;
    return true;
}

void sp_memory_begin(struct memory_watch *watch) {
    if (!watch->count &&
        !(sp_bytes_counter() && get("thread.arena", &watch->home, sizeof watch->home)))
        return;
    watch->before = watch->count ? bytes_in_all(watch) : 0;
    take_turn(watch);
}

/* The first arena that is made for a caller never has the index 0. */
void sp_memory_enter(struct memory_watch *watch) {
    unsigned arena = watch->current;
    if (!arena)
        return;
    set("thread.tcache.enabled", &(bool){false}, sizeof(bool));
    set("thread.arena", &arena, sizeof arena);
}

void sp_memory_leave(const struct memory_watch *watch) {
    if (watch->current)
        set("thread.arena", &(unsigned){watch->home}, sizeof watch->home);
}

void sp_memory_trace(struct memory_watch *watch, const struct mark *mark) {
    if (!watch->count || watch->out_of_arenas)
        return;
    struct arena *arena = &watch->arenas[watch->turn];
    refresh();
    if (!bytes_in(arena))
        return;
    if (take_turn(watch))
        arena->filler = *mark;
    else
        watch->out_of_arenas = true;
}

void sp_memory_end(struct memory_watch *watch, struct lane *lane) {
    if (!watch->count)
        return;
    uint64_t after = bytes_in_all(watch);
    for (uint32_t i = 0; i < watch->count; i++) {
        const struct arena *arena = &watch->arenas[i];
        if (arena->filler.kind && bytes_in(arena))
            sp_observe(lane, &arena->filler,
                       (struct observation){OBSERVED_LEFTOVER, .subject = PROMISE_MEMORY,
                                            .value = bytes_in(arena)});
    }
    sp_observe(lane, NULL,
               (struct observation){OBSERVED_BALANCE, .subject = PROMISE_MEMORY,
                                    .value = after > watch->before ? after - watch->before : 0});
}
