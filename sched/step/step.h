/* A step: one call of user code on a lane's thread, shown on the board while it runs. */
#ifndef SCHED_STEP_STEP_H
#define SCHED_STEP_STEP_H

#include "sched/step/lane.h"

enum ending {
    ENDING_PASSED,
    ENDING_SKIPPED,
    ENDING_FAILED,
    ENDING_CANCELLED
};

/* What a jump out of a step says. */
enum {
    JUMP_STOPPED = 1,
    JUMP_CANCELLED
};

/* Runs `body(self, data)` as a step whose deferred calls go to `scope`. A provider's step makes
 * them itself before it ends, so that one call is one step. */
enum ending sp_step(struct lane *lane, struct mark mark, struct scope *scope, sp_body_ body,
                    void *self, const void *data);

/* Calls `body(self, data)` inside the running step, and comes back even if it stops. Returns 0, or
 * what the jump said. */
int sp_step_call(const struct lane *lane, sp_body_ body, void *self, const void *data);

/* Ends the step that a dead fork left open on the lane. */
void sp_step_close(struct lane *lane, bool cancelled);

/* Runs the scope's deferred calls, newest first, each as a step with this mark. */
void sp_scope_unwind(struct lane *lane, struct scope *scope, struct mark mark);

/* The mark of a scope's own deferred calls. */
static inline struct mark sp_deferred_mark(const struct scope *scope) {
    return (struct mark){STEP_DEFERRED, scope->node, 0, 0};
}

#endif
