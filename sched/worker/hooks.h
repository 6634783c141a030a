/* Runs one point of the lifecycle: on the way in, each extension's callback and then the spec's
 * own hook; on the way out, the reverse. */
#ifndef SCHED_WORKER_HOOKS_H
#define SCHED_WORKER_HOOKS_H

#include "sched/declare/registry.h"
#include "sched/step/step.h"

struct hook {
    struct mark mark; /* its kind picks the callback */
    struct scope *scope;
    const struct sp_class *class; /* NULL for the project */
    void *instance;
    const void *data; /* results, a test's path, or a test's result */
};

/* Stops at the first that does not pass, and adds to `depth` how many were attempted. */
enum ending sp_hooks_enter(struct lane *lane, const struct hook *hook, sp_body_ own,
                           uint32_t *depth);

/* Runs the scope's deferred calls, then the counterparts of the `depth` that were attempted, then
 * whatever those deferred. One that fails does not stop the others. */
void sp_hooks_leave(struct lane *lane, const struct hook *hook, sp_body_ own, uint32_t depth);

#endif
