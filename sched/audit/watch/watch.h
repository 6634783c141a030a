/* What a worker notes for `spec-par audit`. It writes each thing as a RECORD_OBSERVATION. */
#ifndef SCHED_AUDIT_WATCH_WATCH_H
#define SCHED_AUDIT_WATCH_WATCH_H

#include "sched/step/lane.h"

/* For a class run in AUDIT_OBSERVE, which is alone in its process, on the main thread: before its
 * prepare, at the end of each of its steps (also in a fork), and after its finalize. */
void sp_audit_begin(struct lane *lane);
void sp_audit_step(struct lane *lane);
void sp_audit_end(struct lane *lane);

/* In any class run that comes with a filter, before its prepare. It lasts as long as the process.
 */
void sp_audit_trace(struct lane *lane, const void *filter, size_t size);

/* On each new thread of user code, in any run. */
void sp_audit_thread(void);

/* Round a call whose memory is the C library's for ever, such as setenv, in any run. */
void sp_audit_pause(void);
void sp_audit_resume(void);

#endif
