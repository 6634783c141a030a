#include "sched/protocol/wire.h"

#include "sched/model/endpoint.h"

#include <string.h>

void sp_put_u64(struct buffer *bytes, uint64_t value) {
    sp_buffer_add(bytes, &value, sizeof value);
}

void sp_put_string(struct buffer *bytes, const char *text) {
    size_t size = text ? strlen(text) + 1 : 0;
    sp_put_u32(bytes, (uint32_t)size);
    sp_buffer_add(bytes, text, size);
}

const char *sp_get_string(struct reader *reader) {
    uint32_t size = sp_get_u32(reader);
    const char *text = size ? sp_get_bytes(reader, size) : NULL;
    reader->bad |= text && text[size - 1];
    return reader->bad ? NULL : text;
}

const char *sp_get_name(struct reader *reader) {
    const char *text = sp_get_string(reader);
    reader->bad |= !text;
    return text ? text : "";
}

uint64_t sp_get_u64(struct reader *reader) {
    uint64_t value = 0;
    const char *bytes = sp_get_bytes(reader, sizeof value);
    if (bytes)
        memcpy(&value, bytes, sizeof value);
    return value;
}

uint32_t sp_get_up_to(struct reader *reader, uint64_t limit) {
    uint32_t value = sp_get_u32(reader);
    reader->bad |= value > limit;
    return reader->bad ? 0 : value;
}

void sp_put_endpoint(struct buffer *bytes, const char *endpoint) {
    size_t size = endpoint ? sp_endpoint_size(endpoint) : 0;
    sp_put_u32(bytes, (uint32_t)size);
    sp_buffer_add(bytes, endpoint ? endpoint : "", size);
}

/* Only the runner sends one, so it is whole. */
const char *sp_get_endpoint(struct reader *reader) {
    uint32_t size = sp_get_u32(reader);
    return size ? sp_get_bytes(reader, size) : NULL;
}
