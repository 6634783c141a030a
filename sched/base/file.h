/* Whole-file reads and writes. Each returns false with errno set on failure. */
#ifndef SCHED_BASE_FILE_H
#define SCHED_BASE_FILE_H

#include "sched/base/buffer.h"

#include <stdbool.h>

bool sp_write_all(int descriptor, const void *bytes, size_t size);
/* Appends to `contents` up to the end of the file. */
bool sp_read_all(int descriptor, struct buffer *contents);
bool sp_read_file(const char *path, struct buffer *contents);

/* The rest of `path` if it is `directory` ("") or below it ("/a/b"); else NULL. */
const char *sp_path_below(const char *path, const char *directory);

#endif
