/* Gets what user code prints to the runner. Descriptors 1 and 2 are a pipe that the runner reads.
 * Where several lanes may print at once, stdout and stderr write to the caller's lane instead. */
#ifndef SCHED_STEP_OUTPUT_H
#define SCHED_STEP_OUTPUT_H

#include "sched/step/lane.h"

#include <stdio.h>

/* Makes stdio unbuffered, so that the last lines before a crash survive. */
void sp_output_open(struct worker *worker);
/* From now on, routes stdio by thread. No other lane may be running. */
void sp_output_route(struct worker *worker);
/* Whether this is one of the streams that stand in for stdout and stderr. */
bool sp_output_is_routed(const FILE *stream);
/* Puts the real stream back in the place of such a one, and returns it; any other as it is. */
FILE *sp_output_unroute(FILE *stream);
/* Writes out what user code had stdout buffer after all. */
void sp_output_flush(void);
/* Waits until the runner has read what is in the pipe, so that it goes to the running step. */
void sp_output_settle(struct worker *worker);

#endif
