#include "sched/base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static bool is_shown(uint32_t code) {
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code >= 0xa0 && code <= 0x10ffff && !surrogate && !layout && (code | 1) != 0xffff;
}

/* The length of the first character, or 0 if it must be escaped. mbrtowc will not do: it follows
 * the locale, which belongs to the code under test. */
static size_t shown_length(const unsigned char *bytes, size_t size) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0x80)
        return (bytes[0] >= ' ' && bytes[0] != 0x7f) || bytes[0] == '\t';
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code >= least[length] && is_shown(code) ? length : 0;
}

static size_t shown_span(const char *bytes, size_t size) {
    size_t span = 0;
    for (size_t length = 1; span < size && length; span += length)
        length = shown_length((const unsigned char *)bytes + span, size - span);
    return span;
}

static void add_escape(struct buffer *line, unsigned char byte) {
    static const char digits[] = "0123456789abcdef";
    if (byte == '\n' || byte == '\r')
        sp_buffer_puts(line, byte == '\n' ? "\\n" : "\\r");
    else
        sp_buffer_add(line, (char[]){'\\', 'x', digits[byte >> 4], digits[byte & 15]}, 4);
}

void sp_text_add(struct buffer *line, const char *bytes, size_t size) {
    for (size_t at = 0; at < size; at++) {
        size_t span = shown_span(bytes + at, size - at);
        sp_buffer_add(line, bytes + at, span);
        at += span;
        if (at < size)
            add_escape(line, (unsigned char)bytes[at]);
    }
}

void sp_text_puts(struct buffer *line, const char *text) {
    sp_text_add(line, text, strlen(text));
}

void sp_text_add_lines(struct buffer *lines, const char *prefix, const char *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        const char *end = memchr(bytes + at, '\n', size - at);
        size_t length = end ? (size_t)(end - bytes) - at : size - at;
        bool crlf = end && length && end[-1] == '\r';
        sp_buffer_puts(lines, prefix);
        sp_text_add(lines, bytes + at, length - crlf);
        sp_buffer_add(lines, "\n", 1);
        at += length + 1;
    }
}

/* $'...', the one form of quoting in which a control character needs no raw byte. */
static void add_escaped_word(struct buffer *command, const char *word, size_t size) {
    sp_buffer_puts(command, "$'");
    for (size_t at = 0; at < size;) {
        size_t length = shown_length((const unsigned char *)word + at, size - at);
        if (word[at] == '\'' || word[at] == '\\')
            sp_buffer_puts(command, "\\");
        if (length)
            sp_buffer_add(command, word + at, length);
        else
            sp_buffer_printf(command, "\\%03o", (unsigned char)word[at]);
        at += length ? length : 1;
    }
    sp_buffer_puts(command, "'");
}

static void add_quoted_word(struct buffer *command, const char *word) {
    sp_buffer_puts(command, "'");
    for (; *word; word++)
        sp_buffer_add(command, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    sp_buffer_puts(command, "'");
}

void sp_text_add_word(struct buffer *command, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%=";
    size_t size = strlen(word);
    bool is_assignment = word[0] == '=' || (!command->size && strchr(word, '='));
    if (command->size)
        sp_buffer_puts(command, " ");
    if (size && strspn(word, plain) == size && !is_assignment)
        sp_buffer_puts(command, word);
    else if (shown_span(word, size) == size && !strchr(word, '\t'))
        add_quoted_word(command, word);
    else
        add_escaped_word(command, word, size);
}
