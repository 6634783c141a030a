/* Removes what records name: servers first, then directories, then the record itself. */
#ifndef SCHED_REAP_SWEEP_H
#define SCHED_REAP_SWEEP_H

#include "sched/reap/record.h"

/* Zero sweeps in silence, and keeps the records that name a remote. */
struct sweep {
    bool dry_run;
    /* One line for each thing that was removed, or would be, or (`failed`) could not be. */
    void (*report)(void *context, bool failed, const char *line);
    /* Whether the remote needs its record no longer, which was last written `age` seconds ago. */
    bool (*settle)(void *context, const struct thing *remote, int64_t age);
    void *context;
};

/* Sweeps the record `name` in `folder`, which the caller has open as `file`, and locked. */
void sp_sweep_record(const struct sweep *sweep, int folder, int file, const char *name);

/* Sweeps every record of this user that no live run holds. */
void sp_sweep(const struct sweep *sweep);

#endif
