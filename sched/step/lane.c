#include "sched/step/lane.h"

#include "sched/base/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct thread sp_thread;
struct worker *_Atomic sp_process_worker;

static struct lane *lane_of_class(struct worker *worker, uint32_t serial) {
    for (uint32_t i = 0; i < worker->setup.lane_count; i++)
        if (worker->lanes[i].has_thread && worker->board->lanes[i].serial == serial)
            return &worker->lanes[i];
    return NULL;
}

static struct lane *only_lane_in_a_step(struct worker *worker) {
    struct lane *found = NULL;
    for (uint32_t i = 0; i < worker->setup.lane_count; i++) {
        if (!worker->lanes[i].has_thread || !worker->board->lanes[i].start)
            continue;
        if (found)
            return NULL;
        found = &worker->lanes[i];
    }
    return found;
}

struct lane *sp_lane_current(void) {
    struct lane *lane = sp_thread.lane;
    if (sp_thread.kind == THREAD_LANE)
        return lane;
    if (lane && sp_thread.serial)
        return lane->shared->serial == sp_thread.serial
                   ? lane
                   : lane_of_class(lane->worker, sp_thread.serial);
    struct worker *worker = lane ? lane->worker : sp_process_worker;
    return worker ? only_lane_in_a_step(worker) : NULL;
}

bool sp_works_for_step(const struct lane *lane) {
    const struct board_lane *shared = lane->shared;
    if (!shared->start || sp_thread.kind == THREAD_LANE)
        return shared->start;
    const struct node *nodes = lane->worker->catalogue->nodes;
    return !sp_thread.lane || sp_thread.origin == NONE ||
           nodes[sp_thread.origin].kind != NODE_TEST || shared->mark.node == sp_thread.origin;
}

/* A spin lock, because forks share it and one of them may die holding it. */
void sp_lane_lock(struct lane *lane) {
    sp_thread.busy++;
    for (unsigned tries = 0; atomic_exchange_explicit(&lane->shared->lock, 1, memory_order_acquire);
         tries++)
        if (tries > 100)
            sp_nap(MILLISECOND / 10);
}

void sp_lane_unlock(struct lane *lane) {
    atomic_store_explicit(&lane->shared->lock, 0, memory_order_release);
    sp_thread.busy--;
}

void sp_worker_notify(struct worker *worker) {
    int saved = errno;
    /* Not send(), where a thread could be cancelled with its lane's lock held. */
    if (syscall(SYS_sendto, worker->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL, NULL, 0) < 0 &&
        (errno == EPIPE || errno == ECONNRESET)) {
        worker->orphaned = true;
        worker->board->stop = true;
    }
    errno = saved;
}

static bool await_room(struct lane *lane, uint32_t head, size_t size) {
    struct board_lane *shared = lane->shared;
    for (uint32_t tail; head - (tail = shared->tail) > RING_SIZE - size;) {
        shared->waiting = true;
        sp_worker_notify(lane->worker);
        if (lane->worker->orphaned)
            return false;
        int saved = errno;
        syscall(SYS_futex, &shared->tail, FUTEX_WAIT, tail,
                &(struct timespec){.tv_nsec = 20 * MILLISECOND}, NULL, 0);
        errno = saved;
    }
    return true;
}

static uint32_t copy_in(char *ring, uint32_t head, const void *bytes, size_t size) {
    size_t offset = head % RING_SIZE, room = RING_SIZE - offset;
    if (size)
        memcpy(ring + offset, bytes, size < room ? size : room);
    if (size > room)
        memcpy(ring, (const char *)bytes + room, size - room);
    return head + (uint32_t)size;
}

void sp_lane_put(struct lane *lane, enum record_kind kind, const void *fixed, size_t fixed_size,
                 const void *text, size_t size) {
    struct board_lane *shared = lane->shared;
    struct record_head record = {kind, (uint32_t)(fixed_size + size)};
    uint32_t before = atomic_load_explicit(&shared->head, memory_order_relaxed);
    if (!await_room(lane, before, sizeof record + record.size))
        return;
    uint32_t head = copy_in(shared->ring, before, &record, sizeof record);
    head = copy_in(shared->ring, head, fixed, fixed_size);
    head = copy_in(shared->ring, head, text, size);
    atomic_store_explicit(&shared->head, head, memory_order_release);
    /* The runner empties one half while the lane fills the other. */
    if ((before ^ head) & RING_SIZE / 2)
        sp_worker_notify(lane->worker);
}

void sp_lane_await_runner(struct lane *lane) {
    await_room(lane, lane->shared->head, RING_SIZE);
}

void sp_lane_write(struct lane *lane, enum record_kind kind, const void *bytes, size_t size) {
    sp_lane_lock(lane);
    sp_lane_put(lane, kind, NULL, 0, bytes, size);
    sp_lane_unlock(lane);
}

void sp_observe(struct lane *lane, const struct mark *mark, struct observation observation) {
    if (mark && !sp_step_is_providers(mark->kind)) {
        observation.step = (enum step_kind)mark->kind;
        observation.node = mark->node;
    }
    char bytes[MAX_OBSERVATION];
    sp_lane_write(lane, RECORD_OBSERVATION, bytes, sp_observation_encode(&observation, bytes));
}
