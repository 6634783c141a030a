/* Takes snapshots of a spec's resources round its runs, and judges what changed. */
#ifndef SCHED_AUDIT_CONTENTS_H
#define SCHED_AUDIT_CONTENTS_H

#include "sched/audit/audit.h"
#include "sched/runner/driver.h"

/* Whether the audit can clean up what it plants in the resource. */
bool sp_contents_can_be_planted(const struct audit *audit, uint32_t resource);

/* Resets the resource, if it may have changed and can be reset, and judges that reset. */
void sp_contents_restore(struct audit *audit, uint32_t resource);

/* Before a run of the spec. With `populated`, its own-data resources keep what they hold, and get
 * their decoys; without, they are restored. */
void sp_contents_prepare(struct audit *audit, uint32_t spec, enum audit_mode audit_mode,
                         bool populated);

/* After that run. Returns whether it changed or removed data that was there before. */
bool sp_contents_inspect(struct audit *audit, uint32_t spec, enum audit_mode audit_mode);

/* After a run in namespaces that it does not claim: whether snapshots show its resources as they
 * were. */
bool sp_contents_are_untouched(struct audit *audit, uint32_t spec);

/* After a run that passed: rules on what that has put to the test. */
void sp_contents_credit(struct audit *audit, uint32_t spec, bool populated);

/* Reports what the spec's runs changed and should not have. */
void sp_contents_judge(struct audit *audit, uint32_t spec);

#endif
