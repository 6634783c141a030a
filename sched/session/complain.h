/* A command's own errors and warnings. */
#ifndef SCHED_SESSION_COMPLAIN_H
#define SCHED_SESSION_COMPLAIN_H

#include "sched/model/event.h"

/* Prints "spec-par: error: " and the message, as one line of plain text, on the standard error.
 * Returns `status`. */
__attribute__((format(printf, 2, 3))) enum exit_status sp_complain(enum exit_status status,
                                                                   const char *format, ...);
/* The same, with "warning" and with "hint". */
__attribute__((format(printf, 1, 2))) void sp_warn(const char *format, ...);
__attribute__((format(printf, 1, 2))) void sp_advise(const char *format, ...);

#endif
