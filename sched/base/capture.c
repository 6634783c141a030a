#include "sched/base/capture.h"

#include <inttypes.h>
#include <string.h>

static void trim(struct capture *capture, size_t limit) {
    struct buffer *bytes = &capture->bytes;
    if (bytes->size <= limit)
        return;
    size_t half = limit / 2;
    memmove(bytes->data + half, bytes->data + bytes->size - half, half);
    capture->cut += bytes->size - 2 * half;
    sp_buffer_truncate(bytes, 2 * half);
}

void sp_capture_add(struct capture *capture, size_t limit, const void *bytes, size_t size) {
    sp_buffer_add(&capture->bytes, bytes, size);
    if (capture->bytes.size > 2 * limit)
        trim(capture, limit);
}

const struct buffer *sp_capture_finish(struct capture *capture, size_t limit) {
    trim(capture, limit);
    if (!capture->cut)
        return &capture->bytes;
    struct buffer marked = {0};
    size_t half = limit / 2;
    sp_buffer_add(&marked, capture->bytes.data, half);
    sp_buffer_printf(&marked, "\n[... %" PRIu64 " bytes cut ...]\n", capture->cut);
    sp_buffer_add(&marked, capture->bytes.data + half, half);
    sp_capture_clear(capture);
    capture->bytes = marked;
    return &capture->bytes;
}

void sp_capture_move(struct capture *to, size_t limit, struct capture *from) {
    if (!from->bytes.size)
        return;
    /* If `from` was cut, so is the whole, and what lies between the two cuts goes too. */
    sp_capture_add(to, limit, from->bytes.data, from->bytes.size);
    to->cut += from->cut;
    sp_capture_clear(from);
}

void sp_capture_clear(struct capture *capture) {
    sp_buffer_free(&capture->bytes);
    capture->cut = 0;
}
