/* Values as bytes between the processes of one machine, and a reader that trusts none of them. */
#ifndef SCHED_PROTOCOL_WIRE_H
#define SCHED_PROTOCOL_WIRE_H

#include "sched/base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* Raise it with any change to a greeting, a catalogue, a command or the board. */
enum {
    PROTOCOL_VERSION = 2
};

/* Once a read has failed, `bad` stays set and every read gives zero or NULL. */
struct reader {
    const char *next;
    size_t left;
    bool bad;
};

void sp_put_u32(struct buffer *bytes, uint32_t value);
void sp_put_u64(struct buffer *bytes, uint64_t value);
/* `text` may be NULL. */
void sp_put_string(struct buffer *bytes, const char *text);

/* `endpoint` has its parts, and may be NULL. */
void sp_put_endpoint(struct buffer *bytes, const char *endpoint);

/* What these return points into the reader's bytes. */
const char *sp_get_bytes(struct reader *reader, size_t size);
const char *sp_get_string(struct reader *reader);
const char *sp_get_endpoint(struct reader *reader);
/* As sp_get_string, but NULL is bad. It never returns NULL. */
const char *sp_get_name(struct reader *reader);
uint32_t sp_get_u32(struct reader *reader);
uint64_t sp_get_u64(struct reader *reader);
/* A value of at most `limit`. */
uint32_t sp_get_up_to(struct reader *reader, uint64_t limit);

#endif
