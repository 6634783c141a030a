/* An open history, as the files of this folder see it. */
#ifndef SCHED_HISTORY_STATE_H
#define SCHED_HISTORY_STATE_H

#include "sched/history/history.h"
#include "sched/history/table.h"

struct history {
    char *state_dir; /* absolute: under --no-fork a test may leave the working directory */
    char *base;      /* the directory above it, with a slash at the end */
    const struct executable *executables;
    char **keys; /* for each executable, its path from `base` if it is below, else from the root */
    bool *known; /* for each executable: it has a history, or --failed has said that it has none */
    uint32_t executable_count;
    struct history_table table;
    struct buffer path; /* scratch */
    FILE *notes;
};

/* The path of a file of the state directory; the caller frees it. */
char *sp_history_path(const struct history *history, const char *name);

#endif
