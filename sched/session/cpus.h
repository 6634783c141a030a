/* How many CPUs this process may use. */
#ifndef SCHED_SESSION_CPUS_H
#define SCHED_SESSION_CPUS_H

#include <stdint.h>

/* The lesser of its affinity and its quota; from 1 to MAX_JOBS. */
uint32_t sp_usable_cpus(void);

/* The tightest quota, rounded up, of the control groups named in the file `membership` and of those
 * above them under `mount`; UINT32_MAX if there is none. */
uint32_t sp_cpu_quota(const char *membership, const char *mount);

#endif
