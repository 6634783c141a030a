/* Takes the specs' footprints, and reports what they share without saying so. */
#ifndef SCHED_AUDIT_SHARING_H
#define SCHED_AUDIT_SHARING_H

#include "sched/audit/audit.h"
#include "sched/footprint/conflicts.h"
#include "sched/footprint/tracer.h"
#include "sched/runner/driver.h"

struct sharing {
    struct footprints footprints;
    struct tracer tracer;
    struct overlap_judge judge;
    struct buffer filter;
    bool *talks_outside; /* by spec, once judged: to a server that is no resource and no spec's */
};

/* Makes `audit->sharing`, and has the driver trace. */
void sp_sharing_open(struct audit *audit, struct driver *driver);
/* It copies the glob. */
void sp_sharing_allow(struct audit *audit, const char *glob);
/* After the last run. */
void sp_sharing_judge(struct audit *audit);
void sp_sharing_close(struct audit *audit);

/* Appends what people call it, such as "TCP port 80". */
void sp_thing_describe(const char *name, struct buffer *text);
/* Appends a name for a lock on it, which needs no quoting. */
void sp_thing_lock_name(const char *name, struct buffer *text);

/* sharing_report.c: one finding, about conflicts that belong together. */
void sp_sharing_report(struct audit *audit, const struct conflict *conflicts, uint32_t count);

#endif
