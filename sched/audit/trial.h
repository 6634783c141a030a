/* Runs one spec for an audit, and takes in what the runner hears meanwhile. */
#ifndef SCHED_AUDIT_TRIAL_H
#define SCHED_AUDIT_TRIAL_H

#include "sched/audit/audit.h"
#include "sched/runner/driver.h"

enum trial_ending {
    TRIAL_SKIPPED, /* all its tests were */
    TRIAL_PASSED,
    TRIAL_FAILED,
    TRIAL_NOT_RUN /* a resource failed, or the audit was stopped */
};

/* Runs it in a process of its own, which has ended when this returns. AUDIT_OBSERVE also judges
 * what the spec does to that process, if it passes, and may repeat it for that. The first failure
 * replaces `failure`, unless that is NULL. */
enum trial_ending sp_trial(struct audit *audit, uint32_t spec, enum audit_mode audit_mode,
                           struct audited_failure *failure);

/* It is zero afterwards. */
void sp_failure_free(struct audited_failure *failure);

/* Tells of a failure that is no finding. `spec` may be NONE. */
void sp_trial_report_failure(struct audit *audit, uint32_t spec,
                             const struct audited_failure *failure, bool flaky);

/* The driver's `observe`, whose context is the audit. */
void sp_trial_observe(void *context, const char *bytes, size_t size);
/* Must hear the run's events. */
struct reporter *sp_trial_reporter(struct audit *audit);

#endif
