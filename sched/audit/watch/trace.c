/* Puts a spec's thread, and all that it starts, under the runner's seccomp filter. */
#include "sched/audit/watch/watch.h"
#include "sched/base/memory.h"
#include "sched/protocol/inbox.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <specpar/audit.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 5.19: a signal no longer interrupts a call that the runner has taken up. */
#define WAIT_KILLABLE (1UL << 5)

static struct {
    const char **globs;
    uint32_t count;
    bool is_traced;
} sp_sharing;

void sp_declare_safe_sharing_(const char *glob) {
    *APPEND(sp_sharing.globs, sp_sharing.count) = glob;
}

static int install(const struct sock_fprog *program) {
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | WAIT_KILLABLE, program);
    return (int)(listener < 0 && errno == EINVAL
                     ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program)
                     : listener);
}

void sp_audit_trace(struct lane *lane, const void *filter, size_t size) {
    if (sp_sharing.is_traced)
        return;
    sp_sharing.is_traced = true;
    for (uint32_t i = 0; i < sp_sharing.count; i++)
        sp_observe(lane, NULL,
                   (struct observation){OBSERVED_SAFE, .value = true, .name = sp_sharing.globs[i]});
    struct sock_fprog program = {(unsigned short)(size / sizeof(struct sock_filter)),
                                 memcpy(sp_alloc(size, 1), filter, size)};
    int listener = install(&program);
    if (listener < 0 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        listener = install(&program);
    if (listener >= 0) {
        sp_send_with_descriptors(lane->worker->socket, "", 1, listener, -1);
        close(listener);
    }
    free(program.filter);
}
