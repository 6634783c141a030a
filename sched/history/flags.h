/* The flags of the last run that failed, for bisect. Trouble with the file is no error. */
#ifndef SCHED_HISTORY_FLAGS_H
#define SCHED_HISTORY_FLAGS_H

#include "sched/base/buffer.h"

#include <stdint.h>

void sp_flags_save(const char *state_dir, const char *const *words, uint32_t count);
/* Calls `take` for each. The words last as long as `text`, which the caller frees. */
void sp_flags_read(const char *state_dir, struct buffer *text,
                   void (*take)(void *context, const char *word), void *context);

#endif
