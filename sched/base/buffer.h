/* A growing run of bytes. Zero is an empty buffer; it owns its data. */
#ifndef SCHED_BASE_BUFFER_H
#define SCHED_BASE_BUFFER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct buffer {
    char *data; /* NULL, or followed by a NUL that `size` does not count */
    size_t size, capacity;
};

/* Makes room for `extra` more bytes and returns where they go; `size` is unchanged. */
char *sp_buffer_reserve(struct buffer *buffer, size_t extra);

static inline void sp_buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    if (!size)
        return;
    bool fits = buffer->data && buffer->size + size < buffer->capacity;
    char *end = fits ? buffer->data + buffer->size : sp_buffer_reserve(buffer, size);
    memcpy(end, bytes, size);
    end[size] = '\0';
    buffer->size += size;
}

void sp_buffer_puts(struct buffer *buffer, const char *text);
__attribute__((format(printf, 2, 3))) void sp_buffer_printf(struct buffer *buffer,
                                                            const char *format, ...);
__attribute__((format(printf, 2, 0))) void sp_buffer_vprintf(struct buffer *buffer,
                                                             const char *format, va_list arguments);
/* The contents as a string; never NULL. */
const char *sp_buffer_text(const struct buffer *buffer);
/* Hands the contents to the caller, who frees them, and leaves the buffer empty. */
char *sp_buffer_take(struct buffer *buffer);
/* Keeps only the first `size` bytes. */
void sp_buffer_truncate(struct buffer *buffer, size_t size);
/* Removes the first `size` bytes. */
void sp_buffer_consume(struct buffer *buffer, size_t size);
void sp_buffer_free(struct buffer *buffer);

#endif
