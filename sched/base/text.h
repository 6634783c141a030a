/* Users' bytes as text that a terminal or a shell cannot take for anything else. */
#ifndef SCHED_BASE_TEXT_H
#define SCHED_BASE_TEXT_H

#include "sched/base/buffer.h"

/* Appends bytes as part of one line. Control characters but tab, marks that change the direction
 * of text, and whatever is not UTF-8 become \n, \r or \xHH. */
void sp_text_add(struct buffer *line, const char *bytes, size_t size);
void sp_text_puts(struct buffer *line, const char *text);

/* Appends each line of the bytes in that way, after `prefix` and with a newline. */
void sp_text_add_lines(struct buffer *lines, const char *prefix, const char *bytes, size_t size);

/* Appends a space, unless the command is empty, and `word` as a shell must be given it. */
void sp_text_add_word(struct buffer *command, const char *word);

/* The ending of a noun that follows `count`. */
static inline const char *sp_plural(unsigned long long count) {
    return count == 1 ? "" : "s";
}

#endif
