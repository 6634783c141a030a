/* Resources that need resources, and the claims that this implies. */
#ifndef SCHED_DECLARE_NEEDS_H
#define SCHED_DECLARE_NEEDS_H

#include "sched/declare/declared.h"

/* Once all resources are in the catalogue. A cycle is a mistake, and is cut. */
void sp_needs_check(struct catalogue *catalogue);
/* Adds to the spec's claims one on all that they need. */
void sp_needs_imply(const struct catalogue *catalogue, struct spec *spec);

#endif
