/* What a worker or a keeper notes for an audit, as the bytes of a RECORD_OBSERVATION. */
#ifndef SCHED_PROTOCOL_OBSERVATION_H
#define SCHED_PROTOCOL_OBSERVATION_H

#include "contracts/contract.h"
#include "sched/model/event.h"

enum {
    OBSERVED_BLOCK = 64,       /* the bytes that one OBSERVED_WRITE speaks of */
    MAX_OBSERVED_TEXT = 4096,  /* a longer text is cut, and ends in a hash of the whole */
    TRACING_ROUND = 3,         /* the run of a spec in one process that says what it left */
    MAX_OBSERVATION = 9 * 1024 /* encoded */
};

enum observation_kind {
    OBSERVED_ENTRY,  /* of a snapshot: `name` is its group, `detail` its key, `value` its digest */
    OBSERVED_SAFE,   /* `name` is the pattern of an SP_SAFE_GLOBAL or, with `value`, SP_SAFE_SHARING
                      */
    OBSERVED_MODULE, /* the writes that follow are in the file `name`; `value`: the executable? */
    OBSERVED_WRITE,  /* the step changed bytes from the ELF address `subject`; `value` masks them */
    OBSERVED_LEFTOVER, /* the step left `value` bytes, or the descriptor or thread `value`, `name`
                        */
    OBSERVED_BALANCE, /* the run left `value` more than it found; none comes if it cannot be told */
    OBSERVED_UNREADABLE, /* a snapshot could not read the object `name`, for the reason `detail` */
    OBSERVED_STAYING,    /* the group `name` still has all its entries of the last snapshot */
    OBSERVATION_KIND_COUNT
};

/* In a leftover and a balance, `subject` is the promise: PROMISE_MEMORY or one of the next two. */
struct observation {
    enum observation_kind kind;
    enum step_kind step; /* STEP_NONE: unknown, and `node` means nothing */
    uint32_t node;
    uint64_t subject, value;
    const char *name, *detail; /* NULL is written as "" */
};

/* Returns the size. It allocates nothing, since the heap may be what is being watched. */
size_t sp_observation_encode(const struct observation *observation, char bytes[MAX_OBSERVATION]);

/* False unless the bytes are one observation, whose node is below `node_count`. Its texts point
 * into them. */
bool sp_observation_decode(const char *bytes, size_t size, uint32_t node_count,
                           struct observation *observation);

#endif
