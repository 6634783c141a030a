/* The keys `sandbox`, `network`, `keep` and `at`, and the directories that a program may write in.
 */
#ifndef SCHED_PROGRAMS_SANDBOX_H
#define SCHED_PROGRAMS_SANDBOX_H

#include "sched/programs/program.h"
#include "sched/programs/yaml/layers.h"

/* Checks them, and keeps them in the spec, which claims those resources. */
void sp_sandbox_read(struct foreign_spec *spec, struct spec_layers outer, struct words claimed);
/* Once the resources have their numbers. */
void sp_sandbox_describe(const struct foreign_spec *spec, struct spec *described);

#endif
