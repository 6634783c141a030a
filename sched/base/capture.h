/* Bytes kept up to a limit: the head and the tail, with the cut marked. Zero is empty. */
#ifndef SCHED_BASE_CAPTURE_H
#define SCHED_BASE_CAPTURE_H

#include "sched/base/buffer.h"

#include <stdint.h>

struct capture {
    struct buffer bytes;
    uint64_t cut; /* bytes dropped after the head */
};

void sp_capture_add(struct capture *capture, size_t limit, const void *bytes, size_t size);
/* Leaves at most `limit` bytes and the mark in `bytes`. Clear it before adding more. */
const struct buffer *sp_capture_finish(struct capture *capture, size_t limit);
/* Moves what `from` holds to the end of `to`. */
void sp_capture_move(struct capture *to, size_t limit, struct capture *from);
void sp_capture_clear(struct capture *capture);

#endif
