/* The comparisons, of numbers and of addresses. */
#include "sched/assert/assertion.h"
#include "sched/assert/numbers.h"
#include "sched/base/literal.h"

#include <inttypes.h>

struct value {
    unsigned type;
    bool negative;
    uint64_t bits; /* of an integer or an address */
    sp_real_ real;
};

static const unsigned char accepted[] = {
    [SP_EQ_] = EQUAL,      [SP_NE_] = LESS | GREATER | UNORDERED,
    [SP_LT_] = LESS,       [SP_LE_] = LESS | EQUAL,
    [SP_GT_] = GREATER,    [SP_GE_] = GREATER | EQUAL,
    [SP_PTR_EQ_] = EQUAL,  [SP_PTR_NE_] = LESS | GREATER,
    [SP_IS_NULL_] = EQUAL,
};

static bool is_real(const struct value *value) {
    return value->type == SP_DOUBLE_ || value->type == SP_LONG_DOUBLE_;
}

static bool is_address(const struct value *value) {
    return value->type == SP_ADDRESS_ || value->type == SP_TEXT_;
}

/* False for a type that cannot be read, which code built with an older header may pass. */
static inline bool take(struct value *value, uint64_t type, va_list *arguments) {
    value->type = type & SP_TYPE_BITS_;
    if (value->type == SP_SIGNED_ || value->type == SP_BOOL_ || value->type == SP_CHAR_) {
        long long number = va_arg(*arguments, long long);
        value->negative = number < 0;
        value->bits = (uint64_t)number;
    } else if (value->type == SP_UNSIGNED_) {
        value->bits = va_arg(*arguments, unsigned long long);
    } else if (is_address(value)) {
        value->bits = (uintptr_t)va_arg(*arguments, const void *);
    } else if (value->type == SP_DOUBLE_) { // NOLINT(bugprone-branch-clone): the types differ
        value->real = (sp_real_)va_arg(*arguments, double);
    } else if (value->type == SP_LONG_DOUBLE_) {
        value->real = (sp_real_)va_arg(*arguments, long double);
    } else {
        return false;
    }
    return true;
}

static sp_number_ number_of(const struct value *value) {
    return (sp_number_){.real = value->real,
                        .magnitude = value->negative ? ~value->bits + 1 : value->bits,
                        .negative = value->negative};
}

static enum ordering order_of(unsigned assertion, const struct value *left,
                              const struct value *right) {
    if (is_real(left) || is_real(right))
        return sp_order_of(number_of(left), number_of(right));
    /* The (void *)-1 that mmap and shmat fail with must not pass as different from -1. */
    bool by_bits =
        (is_address(left) || is_address(right)) && (assertion < SP_LT_ || assertion > SP_GE_);
    if (by_bits && (uintptr_t)left->bits == (uintptr_t)right->bits &&
        (left->negative || right->negative))
        return EQUAL;
    if (left->negative != right->negative)
        return left->negative ? LESS : GREATER;
    return left->bits < right->bits ? LESS : left->bits > right->bits ? GREATER : EQUAL;
}

static void add_value(struct buffer *out, const char *label, const struct value *value) {
    sp_buffer_puts(out, label);
    if (is_address(value))
        sp_buffer_printf(out, value->bits ? "%#" PRIx64 : "NULL", value->bits);
    else if (value->type == SP_BOOL_)
        sp_buffer_puts(out, value->bits ? "true" : "false");
    else
        sp_add_number(out, "", number_of(value));
}

static void add_character(struct buffer *out, const struct value *value) {
    if (is_real(value) || is_address(value) || (int64_t)value->bits < INT8_MIN ||
        (!value->negative && value->bits > UINT8_MAX))
        return;
    sp_buffer_puts(out, " ('");
    sp_add_escaped(out, &(char){(char)value->bits}, 1, false);
    sp_buffer_puts(out, "')");
}

/* Whether different addresses of two strings would pass where their text might not. Neither is
 * read: a `char *` need not point at a string. */
static bool may_mean_text(struct site site, const struct value *left, const struct value *right) {
    unsigned assertion = sp_assertion_of(site.code);
    if (left->type != SP_TEXT_ || right->type != SP_TEXT_ || assertion > SP_GE_ || !left->bits ||
        !right->bits || left->bits == right->bits)
        return false;
    return assertion <= SP_NE_ || sp_has_literal_operand(site.text);
}

static bool fail(struct site site, const struct value *left, const struct value *right) {
    struct buffer detail = {0};
    unsigned assertion = sp_assertion_of(site.code);
    bool characters = left->type == SP_CHAR_ || right->type == SP_CHAR_;
    add_value(&detail, assertion == SP_IS_NULL_ ? "\n  it is " : LEFT_LINE, left);
    if (characters)
        add_character(&detail, left);
    if (assertion != SP_IS_NULL_)
        add_value(&detail, RIGHT_LINE, right);
    if (characters)
        add_character(&detail, right);
    if (may_mean_text(site, left, right)) {
        const char *kind = site.code & SP_HARD_ ? "assert" : "expect";
        const char *test = assertion == SP_EQ_ ? "eq" : "ne";
        sp_buffer_puts(&detail, "\n  two char pointers could mean their text or their addresses: ");
        if (assertion <= SP_NE_)
            sp_buffer_printf(&detail, "use sp_%s_str_%s or sp_%s_ptr_%s", kind, test, kind, test);
        else
            sp_buffer_puts(&detail, "use strcmp, or cast them to const void *");
    }
    return sp_assertion_failed(site, &detail);
}

bool sp_check_values_(uint64_t code, const char *text, ...) {
    struct site site = {code, text};
    struct value left = {0}, right = {0};
    va_list arguments;
    va_start(arguments, text);
    bool known = take(&left, code >> SP_LEFT_SHIFT_, &arguments) &&
                 take(&right, code >> SP_RIGHT_SHIFT_, &arguments);
    va_end(arguments);
    if (!known) {
        struct buffer detail = {0};
        sp_buffer_puts(&detail, "\n  " SP_INEXACT_);
        return sp_assertion_failed(site, &detail);
    }
    unsigned assertion = sp_assertion_of(code);
    if (accepted[assertion] & order_of(assertion, &left, &right) &&
        !may_mean_text(site, &left, &right))
        return true;
    return fail(site, &left, &right);
}

bool sp_numbers_hold_(int assertion, sp_number_ left, sp_number_ right) {
    return accepted[assertion] & sp_order_of(left, right);
}
