/* The monotonic clock, which all processes of a run share. */
#ifndef SCHED_BASE_CLOCK_H
#define SCHED_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

static inline uint64_t sp_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* Sleeps for at most `duration` nanoseconds; a signal cuts it short. */
static inline void sp_nap(uint64_t duration) {
    struct timespec span = {(time_t)(duration / SECOND), (long)(duration % SECOND)};
    nanosleep(&span, NULL);
}

#endif
