/* The selected tests of a plan, as `spec-par list` prints them. */
#ifndef SCHED_REPORT_LISTING_H
#define SCHED_REPORT_LISTING_H

#include "sched/model/plan.h"

#include <stdio.h>

/* The caller checks `stream` for errors. */
void sp_listing_write_json(const struct plan *plan, FILE *stream);
/* False, with the cause in `error`, if it cannot be written. */
bool sp_listing_write_text(const struct plan *plan, bool verbose, FILE *stream,
                           struct buffer *error);

#endif
