/* Turns what a process writes, on its board and to its pipe, into findings. */
#ifndef SCHED_RUNNER_LANE_READER_H
#define SCHED_RUNNER_LANE_READER_H

#include "sched/runner/process.h"

/* Takes in every lane's records, and then what was in the pipe before them. */
void sp_process_read(struct process *process, bool pipe_too);

/* How long a step may take, in nanoseconds. `mark` may be NULL, for the time between steps. */
uint64_t sp_step_limit(const struct process *process, const struct mark *mark);

/* Copies the running step's mark and start. False if there is none, or it makes no sense. */
bool sp_seat_current(const struct seat *seat, struct step_record *step);

/* Whether the fault's frames have their names. Until they do, call it on each turn. */
bool sp_seat_resolve(struct seat *seat, const struct fault *fault);
/* Appends those frames, if there are any, and forgets them. */
void sp_seat_take_backtrace(struct seat *seat, struct buffer *text);

/* Fails the running step with a fault; one that is FAULT_OVERDUE adds where it was stuck. */
void sp_seat_add_fault(struct seat *seat, const struct fault *fault);
/* Ends the running step with all that has come in for it, and tells the listener. */
void sp_seat_conclude(struct seat *seat, struct finding *finding);

#endif
