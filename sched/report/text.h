/* Turns users' bytes and our figures into text that every report can hold. */
#ifndef SCHED_REPORT_TEXT_H
#define SCHED_REPORT_TEXT_H

#include "sched/model/event.h"

/* Appends the bytes as UTF-8 that is legal in XML 1.0 and harmless on a terminal. Colour codes are
 * dropped and CRLF becomes a newline; any other control but a tab or a newline, and any byte that
 * is not part of a character, is spelt \xNN. */
void sp_text_add(struct buffer *out, struct text text);

/* The same on one line, dropping nothing, so that different names stay different. */
void sp_text_add_name(struct buffer *out, const char *name);

/* As sp_text_add, but of more than `limit` bytes keeps the head and the tail, and marks the cut. */
void sp_text_add_clipped(struct buffer *out, struct text text, size_t limit);

/* As sp_text_add_clipped, with a limit that shrinks as a report grows, so that all its messages and
 * output stay under 25 MB once escaped. `*spent` starts at 0. What is `essential` is cut last. */
void sp_text_add_within_budget(struct buffer *out, struct text text, bool essential, size_t *spent);

struct text sp_text_first_line(struct text text);
bool sp_text_equal(struct text a, struct text b);

/* A figure with its unit, with a point whatever the locale. */
struct figure {
    char text[32];
};

struct figure sp_duration(uint64_t nanoseconds);
struct figure sp_size(uint64_t bytes);

/* The ending of a noun that follows `count`. */
static inline const char *sp_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

#endif
