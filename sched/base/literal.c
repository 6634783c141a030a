#include "sched/base/literal.h"

#include <string.h>

static bool continues(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* 0 if no printable character starts here. */
static size_t character_size(const char *text, size_t left) {
    unsigned char first = (unsigned char)*text;
    if (first < 0x80)
        return first >= ' ' && first != 0x7f;
    size_t size = first < 0xc2 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : first < 0xf5 ? 4 : 0;
    for (size_t i = 1; i < size; i++)
        if (i == left || !continues(text[i]))
            return 0;
    bool control_or_blank = first == 0xc2 && (unsigned char)text[1] <= 0xa0;
    return control_or_blank ? 0 : size;
}

void sp_add_escaped(struct buffer *out, const char *text, size_t size, bool quoted) {
    static const char bytes[] = "\0\t\n\r\\\"", letters[] = "0tnr\\\"";
    for (size_t at = 0, step; at < size; at += step ? step : 1) {
        const char *known = memchr(bytes, text[at], quoted ? 6 : 4);
        step = character_size(text + at, size - at);
        if (known)
            sp_buffer_printf(out, "\\%c", letters[known - bytes]);
        else if (step)
            sp_buffer_add(out, text + at, step);
        else
            sp_buffer_printf(out, "\\x%02x", (unsigned char)text[at]);
    }
}

size_t sp_character_start(const char *text, size_t offset) {
    for (int steps = 0; steps < 3 && offset && continues(text[offset]); steps++)
        offset--;
    return offset;
}
