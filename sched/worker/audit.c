#include "sched/worker/audit.h"

void sp_audit_begin(struct lane *lane) {
    (void)lane;
}

void sp_audit_step(struct lane *lane) {
    (void)lane;
}

void sp_audit_end(struct lane *lane) {
    (void)lane;
}

void sp_audit_thread(void) {}

void sp_audit_entry(void *lane, const char *group, const char *key, uint64_t digest) {
    (void)lane, (void)group, (void)key, (void)digest;
}
