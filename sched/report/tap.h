/* A run as TAP version 13, the last that Debian's prove accepts. */
#ifndef SCHED_REPORT_TAP_H
#define SCHED_REPORT_TAP_H

#include "sched/model/event.h"

#include <stdio.h>

/* `verbose` adds the output of tests that passed, and of project hooks. */
struct reporter *sp_tap_reporter(FILE *stream, bool verbose);

#endif
