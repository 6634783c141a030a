/* An audit as a person reads it. */
#ifndef SCHED_AUDIT_TEXT_H
#define SCHED_AUDIT_TEXT_H

#include "sched/audit/audit.h"
#include "sched/report/sheet.h"

/* For a concluded audit. `quiet` leaves out the table of promises; `verbose` names every spec that
 * is not proven. */
void sp_audit_write_text(const struct audit *audit, bool quiet, bool verbose, struct sheet *sheet);

#endif
