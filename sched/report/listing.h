/* `list --json`: the selected tests of a plan, as one JSON document. */
#ifndef SCHED_REPORT_LISTING_H
#define SCHED_REPORT_LISTING_H

#include "sched/model/plan.h"

#include <stdio.h>

/* The caller checks `stream` for errors. */
void sp_listing_write(const struct plan *plan, FILE *stream);

#endif
