/* The order of an audit's runs. */
#ifndef SCHED_AUDIT_SCHEDULE_H
#define SCHED_AUDIT_SCHEDULE_H

#include "sched/audit/audit.h"
#include "sched/session/session.h"

/* For the run's options; the caller frees it. The audit need not be open yet. */
struct driver *sp_audit_script(struct audit *audit);

/* Runs the session, whose options name that script, and concludes the audit. */
enum exit_status sp_audit_carry_out(struct audit *audit, struct session *session);

#endif
