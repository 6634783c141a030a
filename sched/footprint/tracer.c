#include "sched/footprint/tracer.h"

#include "sched/base/clock.h"
#include "sched/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* From Linux 6.6: each side wakes the other on its own CPU, which is several times faster. */
#define SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

void sp_tracer_add(struct tracer *tracer, int listener, uint32_t spec) {
    struct footprint *footprint = &tracer->reader.footprints->specs[spec];
    ioctl(listener, SET_FLAGS, SYNC_WAKE_UP);
    *APPEND(tracer->runs, tracer->run_count) = (struct traced_run){listener, spec};
    footprint->was_traced = true;
    footprint->tracer_count++;
}

static void serve(struct tracer *tracer, struct traced_run run) {
    struct seccomp_notif notice = {0};
    if (ioctl(run.listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0)
        return;
    sp_syscalls_read(&tracer->reader, run.spec, &notice);
    ioctl(run.listener, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){notice.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

static void end_run(struct tracer *tracer, uint32_t index) {
    close(tracer->runs[index].listener);
    tracer->reader.footprints->specs[tracer->runs[index].spec].tracer_count--;
    tracer->runs[index] = tracer->runs[--tracer->run_count];
}

void sp_tracer_wait(struct tracer *tracer, struct pollfd *polled, nfds_t count, uint64_t timeout) {
    struct pollfd *all =
        memcpy(sp_alloc(count + tracer->run_count, sizeof *all), polled, count * sizeof *all);
    uint64_t now = sp_now(), deadline = now + timeout;
    int others = 0;
    do {
        for (uint32_t i = 0; i < tracer->run_count; i++)
            all[count + i] = (struct pollfd){tracer->runs[i].listener, POLLIN, 0};
        others = ppoll(all, count + tracer->run_count,
                       &(struct timespec){.tv_nsec = (long)(deadline - now)}, NULL);
        for (uint32_t i = others > 0 ? tracer->run_count : 0; i-- > 0;) {
            others -= all[count + i].revents != 0;
            if (all[count + i].revents & POLLIN)
                serve(tracer, tracer->runs[i]);
            else if (all[count + i].revents)
                end_run(tracer, i);
        }
    } while (!others && (now = sp_now()) < deadline);
    memcpy(polled, all, count * sizeof *all);
    free(all);
}

void sp_tracer_close(struct tracer *tracer) {
    while (tracer->run_count)
        end_run(tracer, 0);
    free(tracer->runs);
    sp_syscalls_close(&tracer->reader);
}
