/* A flag, as a row of a table: its names, its help, and where its value goes. */
#ifndef SCHED_SESSION_FLAG_H
#define SCHED_SESSION_FLAG_H

#include "sched/base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* Each kind names the type of the field that it sets. */
enum flag_kind {
    FLAG_SWITCH,  /* bool */
    FLAG_TEXT,    /* const char *; not empty */
    FLAG_WORDS,   /* struct words; may be repeated; a command frees its own */
    FLAG_COUNT,   /* uint32_t, from `least` to `most` */
    FLAG_DECIMAL, /* double, above 0 and up to `most` */
    FLAG_PARSED   /* whatever `parse` writes */
};

/* A table of flags ends with a zeroed row. */
struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* what the help calls its value; NULL for a switch */
    const char *help;  /* at most 72 characters; NULL hides the flag */
    enum flag_kind kind;
    uint32_t offset; /* of its field */
    uint32_t least, most;
    /* On a mistake returns false, with the words that follow "--name " in `error`. */
    bool (*parse)(const char *text, void *field, struct buffer *error);
    char letter;   /* or 0 */
    bool optional; /* the value, which is then NULL, or given after `=` */
    bool rerun;    /* it changes how a test behaves, so the command that reruns one repeats it */
};

/* Gives `text` to the flag's field in `settings`. On a mistake returns false, with a line in
 * `error`. */
bool sp_flag_set(const struct flag *flag, const char *text, void *settings, struct buffer *error);

/* Reads decimal digits, with spaces round them at most. */
bool sp_parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *number);
/* Reads digits with an optional point, whatever the locale. */
bool sp_parse_decimal(const char *text, double *number);

/* Finds `text` among the names, whatever its case, with `_` for `-`. Returns its index; or -1, with
 * the words that follow "--name " in `error`. */
int sp_parse_choice(const char *text, const char *const *names, size_t count, struct buffer *error);

#endif
