/* What a resource's server logged while a spec had its lease. */
#ifndef SCHED_LEASE_EVIDENCE_H
#define SCHED_LEASE_EVIDENCE_H

#include "sched/base/buffer.h"
#include "sched/lease/lease.h"

/* The size of the log that the endpoint names, or 0. */
uint64_t sp_log_size(const char *endpoint);
/* Appends it under a heading, if there is any. */
void sp_evidence_read(const struct lease *lease, struct buffer *text);

#endif
