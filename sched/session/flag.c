#include "sched/session/flag.h"

#include "sched/base/memory.h"
#include "sched/base/nearest.h"
#include "sched/plan/selection.h"

#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static bool is_blank(const char *text) {
    return !text[strspn(text, SPACES)];
}

bool sp_parse_whole(const char *text, uint64_t least, uint64_t most, uint64_t *number) {
    text += strspn(text, SPACES);
    if (!is_digit(*text))
        return false;
    uint64_t value = 0;
    for (; is_digit(*text); text++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value))
            return false;
    *number = value;
    return is_blank(text) && value >= least && value <= most;
}

bool sp_parse_decimal(const char *text, double *number) {
    double digits = 0, scale = 1;
    bool has_digit = false, has_point = false;
    for (text += strspn(text, SPACES); is_digit(*text) || (*text == '.' && !has_point); text++) {
        if (*text == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        digits = digits * 10 + (*text - '0');
        scale *= has_point ? 10 : 1;
    }
    *number = digits / scale;
    return has_digit && is_blank(text);
}

static char *normalised(const char *text) {
    char *word = sp_copy(text + strspn(text, SPACES));
    for (size_t size = strlen(word); size && is_blank(word + size - 1); size--)
        word[size - 1] = '\0';
    for (char *at = word; *at; at++)
        *at = (char)(*at == '_' ? '-' : *at >= 'A' && *at <= 'Z' ? *at | 32 : *at);
    return word;
}

int sp_parse_choice(const char *text, const char *const *names, size_t count,
                    struct buffer *error) {
    char *word = normalised(text);
    size_t found = 0;
    while (found < count && strcmp(word, names[found]) != 0)
        found++;
    if (found == count) {
        struct nearest nearest = {.wanted = word};
        for (size_t i = 0; i < count; i++) {
            sp_buffer_printf(error, "%s%s",
                             !i              ? "takes "
                             : i + 1 < count ? ", "
                                             : " or ",
                             names[i]);
            sp_nearest_offer(&nearest, names[i]);
        }
        sp_buffer_printf(error, ", not '%s'", text);
        sp_nearest_finish(&nearest, error);
    }
    free(word);
    return found == count ? -1 : (int)found;
}

static bool set_count(const struct flag *flag, const char *text, uint32_t *field,
                      struct buffer *error) {
    uint64_t number;
    if (!sp_parse_whole(text, flag->least, flag->most, &number)) {
        sp_buffer_printf(error, "takes a whole number from %u to %u, not '%s'", flag->least,
                         flag->most, text);
        return false;
    }
    *field = (uint32_t)number;
    return true;
}

static bool set_decimal(const struct flag *flag, const char *text, double *field,
                        struct buffer *error) {
    if (sp_parse_decimal(text, field) && *field > 0 && *field <= flag->most)
        return true;
    sp_buffer_printf(error, "takes a number above 0 and up to %u, such as 2.5, not '%s'",
                     flag->most, text);
    return false;
}

static bool set_field(const struct flag *flag, const char *text, void *field,
                      struct buffer *error) {
    struct words *words = field;
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)field = true;
        return true;
    case FLAG_TEXT:
        *(const char **)field = text;
        return true;
    case FLAG_WORDS:
        *APPEND(words->items, words->count) = text;
        return true;
    case FLAG_COUNT:
        return set_count(flag, text, field, error);
    case FLAG_DECIMAL:
        return set_decimal(flag, text, field, error);
    default:
        return flag->parse(text, field, error);
    }
}

bool sp_flag_set(const struct flag *flag, const char *text, void *settings, struct buffer *error) {
    size_t size = error->size;
    sp_buffer_printf(error, "--%s ", flag->name);
    if (text ? !*text : flag->kind != FLAG_SWITCH && flag->kind != FLAG_PARSED) {
        sp_buffer_printf(error, "needs a value, %s, and was given an empty one", flag->value);
        return false;
    }
    if (!set_field(flag, text, (char *)settings + flag->offset, error))
        return false;
    sp_buffer_truncate(error, size);
    return true;
}
