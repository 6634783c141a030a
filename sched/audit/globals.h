/* Gathers which specs write which variables, and judges that when all have run. */
#ifndef SCHED_AUDIT_GLOBALS_H
#define SCHED_AUDIT_GLOBALS_H

#include "sched/audit/audit.h"

/* Takes an OBSERVED_SAFE, OBSERVED_MODULE or OBSERVED_WRITE from a run of the spec. */
void sp_globals_note(struct audit *audit, uint32_t spec, const struct observation *observation);

/* Reports the shared ones, and frees all that was gathered. */
void sp_globals_judge(struct audit *audit);

#endif
