#include "sched/base/buffer.h"

#include "sched/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *sp_buffer_reserve(struct buffer *buffer, size_t extra) {
    size_t needed = buffer->size + extra + 1;
    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = needed > buffer->capacity * 2 ? needed : buffer->capacity * 2;
        buffer->data = sp_resize(buffer->data, buffer->capacity, 1);
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void sp_buffer_puts(struct buffer *buffer, const char *text) {
    sp_buffer_add(buffer, text, strlen(text));
}

void sp_buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sp_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void sp_buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length <= 0)
        return;
    vsnprintf(sp_buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, arguments);
    buffer->size += (size_t)length;
}

const char *sp_buffer_text(const struct buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

char *sp_buffer_take(struct buffer *buffer) {
    char *text = buffer->data ? buffer->data : sp_copy("");
    *buffer = (struct buffer){0};
    return text;
}

void sp_buffer_truncate(struct buffer *buffer, size_t size) {
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void sp_buffer_consume(struct buffer *buffer, size_t size) {
    if (!size)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

void sp_buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}
