/* Bytes written as in a C literal, so that a difference that cannot be seen can be read. */
#ifndef SCHED_BASE_LITERAL_H
#define SCHED_BASE_LITERAL_H

#include "sched/base/buffer.h"

#include <stdbool.h>

/* Escapes control characters and what is not UTF-8; if `quoted`, also \ and ". */
void sp_add_escaped(struct buffer *out, const char *text, size_t size, bool quoted);

/* Steps back from `offset` to the first byte of its UTF-8 character. */
size_t sp_character_start(const char *text, size_t offset);

#endif
