/* Finds what a misspelt name may have meant. Set `wanted`, offer every name, and read `names`. */
#ifndef SCHED_BASE_NEAREST_H
#define SCHED_BASE_NEAREST_H

#include "sched/base/buffer.h"

enum {
    MAX_NEAREST = 3
};

struct nearest {
    const char *wanted;
    char *names[MAX_NEAREST]; /* owned; all equally near, in the order offered */
    size_t count, distance;
};

/* Keeps a copy of `name` if `likeness` is near enough, and no nearer one has been offered. */
void sp_nearest_offer_as(struct nearest *nearest, const char *likeness, const char *name);
void sp_nearest_offer(struct nearest *nearest, const char *name);

/* Appends "; did you mean 'a' or 'b'?" if anything was near, and frees the names. */
void sp_nearest_finish(struct nearest *nearest, struct buffer *message);

#endif
