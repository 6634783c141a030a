/* Keeps the user's own definitions of libc's functions, and a preload that fakes the clock, from
 * spec-par's calls. The build routes those calls through a table: see sched/package/imports.sh. */
#ifndef SCHED_BASE_IMPORTS_H
#define SCHED_BASE_IMPORTS_H

/* The priority of the constructor that fills the table in: the first that is not reserved. */
#define IMPORTS_PRIORITY 101

/* The C library's own definition, whatever hides it; NULL if it has none. It may allocate. */
void *sp_libc_function(const char *name);

#endif
