/* Lets a script, in place of the dispatcher, say what runs next. An audit is one. Each call returns
 * when its work has ended, and the events of that work have reached the reporters. Specs and
 * resources are indexes into the plan, which must be for one job and one round. */
#ifndef SCHED_RUNNER_DRIVER_H
#define SCHED_RUNNER_DRIVER_H

#include "sched/protocol/command.h"
#include "sched/runner/runner.h"

/* Named in the run's options, and borrowed. */
struct script {
    /* Runs after every before_project. Resources are stopped when it returns. */
    void (*play)(void *context, struct runner *runner);
    /* Gets each RECORD_OBSERVATION, whole and in order. The bytes are borrowed, and untrusted. */
    void (*observe)(void *context, const char *bytes, size_t size);
    void *context;
};

/* Runs the spec alone, on the main thread of a new process, starting its resources if need be. That
 * process stays, so a further call for the same spec repeats it there, unless it has crashed. */
void sp_conduct_spec(struct runner *runner, uint32_t spec, enum manner manner);
/* Ends that process, if there is one. Every call but such a repeat does this first. */
void sp_conduct_end_process(struct runner *runner);

enum answer {
    ANSWER_DONE,
    ANSWER_UNABLE, /* the resource has no such call, or is in_process */
    ANSWER_FAILED  /* it is retired, which has been reported, or the run was stopped */
};

/* Each starts the resource if need be, and first makes up for a reset spec that used it last. */
enum answer sp_conduct_reset(struct runner *runner, uint32_t resource);
enum answer sp_conduct_decoys(struct runner *runner, uint32_t resource);
/* Its entries come as observations. With `bystander`, they are of a namespace that no spec is
 * given, which is made on the first such call and kept for the run. */
enum answer sp_conduct_snapshot(struct runner *runner, uint32_t resource, bool bystander);

/* Whether the run was interrupted, or a reporter has failed: the script should return. */
bool sp_conduct_is_stopped(const struct runner *runner);

#endif
