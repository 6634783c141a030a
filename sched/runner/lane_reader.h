/* Turns what a process writes, on its board and to its pipe, into step reports. */
#ifndef SCHED_RUNNER_LANE_READER_H
#define SCHED_RUNNER_LANE_READER_H

#include "sched/runner/process.h"

/* Takes in every lane's records, and then what was in the pipe before them. */
void sp_process_read(struct process *process, bool pipe_too);

/* Longer than any run, yet safe to add to a time. */
#define NO_LIMIT (UINT64_MAX / 4)

/* How long a step may take, in nanoseconds. `mark` may be NULL, for the time between steps. */
uint64_t sp_step_limit(const struct process *process, const struct mark *mark);

/* Copies the running step's mark and start. False if there is none, or it makes no sense. */
bool sp_reader_current(const struct lane_reader *reader, struct step_record *step);

/* Whether the fault's frames have their names. Until they do, call it on each turn. */
bool sp_reader_resolve(struct lane_reader *reader, const struct fault *fault);
/* Appends those frames, if there are any, and forgets them. */
void sp_reader_take_backtrace(struct lane_reader *reader, struct buffer *text);

/* Fails the running step with a fault; one that is FAULT_OVERDUE adds where it was stuck. */
void sp_reader_add_fault(struct lane_reader *reader, const struct fault *fault);
/* Ends the running step with all that has come in for it, and tells the listener. */
void sp_reader_conclude(struct lane_reader *reader, struct step_report *report);

/* Concludes a step whose thread is lost. That breaks the process at `time`, by the step's fault
 * unless the process had broken earlier. */
void sp_reader_blame(struct lane_reader *reader, struct step_record step, enum verdict verdict,
                     uint64_t time);

#endif
