/* The latest runs that had a failure: when each spec ran, and so which ran before and beside a
 * test that failed. Times are microseconds since the run began. */
#ifndef SCHED_HISTORY_RUNS_H
#define SCHED_HISTORY_RUNS_H

#include "sched/history/history.h"

/* A spec from its first start to its last end, or a test that failed. */
struct run_span {
    const char *executable; /* its key in the history */
    const char *name;       /* the spec's name, or the test's path */
    uint64_t start, end;
};

struct failed_run {
    uint32_t jobs;
    struct run_span *specs, *failures;
    size_t spec_count, failure_count;
};

/* Zero is empty. It owns the runs, newest first, and their strings. */
struct failed_runs {
    struct failed_run *runs;
    size_t count;
    struct buffer text;
};

/* A file that cannot be used leaves `runs` empty, with a note. */
void sp_failed_runs_read(const struct history *history, struct failed_runs *runs);
void sp_failed_runs_free(struct failed_runs *runs);

/* Adds the newest run, with the state directory locked. Returns false, with errno set, if the file
 * cannot be written. */
bool sp_failed_runs_add(const struct history *history, int directory, const struct failed_run *run);

/* The name under which the history knows one of its executables. */
const char *sp_history_key(const struct history *history, uint32_t executable);

#endif
