#include "sched/report/text.h"

#include "sched/base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* The length of the printable character that starts `bytes`, or 0. */
static size_t printable_length(const char *bytes, size_t size) {
    static const uint32_t lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    uint8_t first = (uint8_t)bytes[0];
    if (first < 0x80)
        return first >= ' ' && first != 0x7f;
    size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
    if (first < 0xc2 || first > 0xf4 || length > size)
        return 0;
    uint32_t code = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!is_continuation(bytes[i]))
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool legal = code >= lowest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) &&
                 code != 0xfffe && code != 0xffff;
    return legal ? length : 0;
}

/* The length of the colour code, or of the CR of a CRLF, that starts `bytes`; or 0. */
static size_t droppable_length(const char *bytes, size_t size) {
    if (size >= 2 && bytes[0] == '\r' && bytes[1] == '\n')
        return 1;
    if (size < 3 || bytes[0] != '\033' || bytes[1] != '[')
        return 0;
    size_t last = 2;
    while (last < size - 1 && bytes[last] >= '0' && bytes[last] <= ';')
        last++;
    return bytes[last] == 'm' || bytes[last] == 'K' ? last + 1 : 0;
}

static void add_bytes(struct buffer *out, const char *bytes, size_t size, bool is_name) {
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        bool layout = !is_name && (bytes[at] == '\n' || bytes[at] == '\t');
        size_t length = layout ? 1 : printable_length(bytes + at, size - at);
        if (length) {
            at += length;
            continue;
        }
        sp_buffer_add(out, bytes + copied, at - copied);
        size_t dropped = is_name ? 0 : droppable_length(bytes + at, size - at);
        if (!dropped) {
            static const char digits[] = "0123456789abcdef";
            uint8_t byte = (uint8_t)bytes[at];
            sp_buffer_add(out, (char[]){'\\', 'x', digits[byte >> 4], digits[byte & 15]}, 4);
        }
        copied = at += dropped ? dropped : 1;
    }
    sp_buffer_add(out, bytes + copied, size - copied);
}

void sp_text_add(struct buffer *out, struct text text) {
    if (text.size)
        add_bytes(out, text.data, text.size, false);
}

void sp_text_add_name(struct buffer *out, const char *name) {
    add_bytes(out, name, strlen(name), true);
}

/* Moves `at` back to the start of the character that it points into. */
static size_t character_start(const char *bytes, size_t at) {
    for (int i = 0; i < 3 && at > 0 && is_continuation(bytes[at]); i++)
        at--;
    return at;
}

void sp_text_add_clipped(struct buffer *out, struct text text, size_t limit) {
    if (text.size <= limit) {
        sp_text_add(out, text);
        return;
    }
    size_t head = character_start(text.data, limit / 2);
    size_t tail = limit < 2 ? text.size : character_start(text.data, text.size - limit / 2);
    add_bytes(out, text.data, head, false);
    sp_buffer_printf(out, "%s[... %zu bytes cut ...]%s", head ? "\n" : "", tail - head,
                     tail < text.size ? "\n" : "");
    add_bytes(out, text.data + tail, text.size - tail, false);
}

static size_t text_budget(size_t spent, bool essential) {
    size_t megabytes = spent / 1000000;
    if (!essential)
        return megabytes < 6 ? 256000 : 0;
    return megabytes < 14 ? 256000 : megabytes < 20 ? 2000 : megabytes < 24 ? 200 : 0;
}

void sp_text_add_within_budget(struct buffer *out, struct text text, bool essential,
                               size_t *spent) {
    size_t start = out->size;
    sp_text_add_clipped(out, text, text_budget(*spent, essential));
    for (size_t i = start; i < out->size; i++)
        *spent += strchr("<>&\"", out->data[i]) ? sizeof "quot;" + 1 : 1;
}

struct text sp_text_first_line(struct text text) {
    const char *end = text.size ? memchr(text.data, '\n', text.size) : NULL;
    return (struct text){text.data, end ? (size_t)(end - text.data) : text.size};
}

bool sp_text_equal(struct text a, struct text b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Three significant digits, in the largest of `units` that leaves a whole part. */
static struct figure scaled(uint64_t value, uint64_t step, const char *const *units, size_t count) {
    uint64_t unit = 1;
    size_t index = 0;
    for (; index + 1 < count && value / unit >= step; index++)
        unit *= step;
    uint64_t whole = value / unit, hundredths = value % unit * 100 / unit;
    struct figure figure;
    if (index == 0 || whole >= 100)
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 " %s", whole, units[index]);
    else
        snprintf(figure.text, sizeof figure.text, "%u.%0*u %s", (unsigned)whole, whole < 10 ? 2 : 1,
                 (unsigned)(whole < 10 ? hundredths : hundredths / 10), units[index]);
    return figure;
}

struct figure sp_duration(uint64_t nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(nanoseconds, 1000, units, COUNT_OF(units));
}

struct figure sp_size(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    return scaled(bytes, 1024, units, COUNT_OF(units));
}
