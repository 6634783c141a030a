/* The results that finalize and after_project are handed. */
#ifndef SCHED_WORKER_RESULTS_H
#define SCHED_WORKER_RESULTS_H

#include "sched/model/catalogue.h"
#include "sched/protocol/wire.h"

/* Zero is empty. It owns `entries` and `paths`; messages stay in the reader's bytes. */
struct sp_results {
    sp_result *entries;
    size_t count;
    struct buffer paths;
};

/* Takes all that the reader has left. */
void sp_results_read(sp_results *results, struct reader *reader, const struct catalogue *catalogue);
void sp_results_free(sp_results *results);

#endif
