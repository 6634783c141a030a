/* Ties the threads and processes that user code starts to the class that started them. */
#ifndef SCHED_WORKER_THREADS_H
#define SCHED_WORKER_THREADS_H

#include <sys/types.h>

/* Once in a process. */
void sp_threads_watch_forks(void);

/* A fork of spec-par's own, in which the calling thread keeps its part. It flushes stdio first. */
pid_t sp_fork(void);

#endif
