/* Weak stand-ins for the libc calls that change what every thread of a process sees, or that end it
 * unseen. A definition of the user's own wins over them. */
#ifndef SCHED_WORKER_GUARDS_H
#define SCHED_WORKER_GUARDS_H

/* The libc function itself, for spec-par's own use. Calling it also links the guards in. */
int sp_unguarded_unsetenv(const char *name);

#endif
