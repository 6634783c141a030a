/* The test that `bisect` is asked about, and who may have made it fail. */
#ifndef SCHED_BISECT_SUSPECTS_H
#define SCHED_BISECT_SUSPECTS_H

#include "sched/session/options.h"

/* A spec, or a test of the failing test's own spec. */
struct suspect {
    char *path, *file;
    uint32_t line;
    uint32_t executable, node;
    uint64_t start; /* of its spec, in the failed run */
    bool own_spec;  /* it is a test of the failing test's spec */
    bool beside;    /* it overlapped the failing test's spec, rather than ended before it */
    bool resets;    /* its spec has a claim that needs --serialize in a parallel run */
};

/* Zero is empty; it owns all it points to. */
struct bisected_test {
    struct suspect test;
    struct suspect *suspects; /* in order of their start */
    uint32_t suspect_count;
    uint32_t *node_counts; /* of each executable, by which to notice that one was rebuilt */
    bool recorded;         /* else no failed run is known, and every other spec is a suspect */
    uint32_t jobs;         /* of the failed run */
};

/* Orders two `struct suspect` by their start, for qsort. */
int sp_suspect_compare(const void *left, const void *right);

/* Prints its own errors. Free `failure` whatever it returns. */
enum exit_status sp_bisected_test_open(struct bisected_test *failure,
                                       const struct options *options);
void sp_bisected_test_free(struct bisected_test *failure);

#endif
