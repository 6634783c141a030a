/* Writes the checker's diagnostics in a compiler's style. */
#ifndef SCHED_SESSION_DIAGNOSTICS_H
#define SCHED_SESSION_DIAGNOSTICS_H

#include "sched/plan/check.h"
#include "sched/report/sheet.h"

void sp_diagnostics_write(const struct diagnostics *diagnostics, struct sheet *sheet);

#endif
