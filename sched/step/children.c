#include "sched/step/children.h"

#include "sched/base/lineage.h"

#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_LOOKED_AT = 256,
    PEEK = WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD
};

/* Tests that never wait for their children would make each look longer than the last. */
static _Thread_local unsigned seen;

static void report_if_running(pid_t pid, void *lane) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, PEEK) != 0)
        return;
    seen++;
    if (!info.si_pid)
        sp_lane_write(lane, RECORD_CHILD, &(int32_t){pid}, sizeof(int32_t));
}

void sp_children_report(struct lane *lane) {
    siginfo_t info = {0};
    if (lane->worker->embedded || seen > MAX_LOOKED_AT || waitid(P_ALL, 0, &info, PEEK) != 0)
        return;
    seen = 0;
    sp_each_child(gettid(), report_if_running, lane);
}
