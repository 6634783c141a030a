/* Assertions on numbers and addresses. */
#include "sched/worker/assertion.h"
#include "sched/worker/literal.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct value {
    unsigned type;
    bool negative;
    uint64_t bits; /* of an integer or an address */
    long double real;
};

enum order {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
    UNORDERED = 8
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

/* False for a type that cannot be read, such as a complex number. */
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
    } else if (value->type == SP_DOUBLE_) {
        double number = va_arg(*arguments, double);
        value->real = number;
    } else if (value->type == SP_LONG_DOUBLE_) {
        value->real = va_arg(*arguments, long double);
    } else {
        return false;
    }
    return true;
}

static long double real_of(const struct value *value) {
    if (is_real(value))
        return value->real;
    return value->negative ? (long double)(int64_t)value->bits : (long double)value->bits;
}

static enum order order_of(const struct value *left, const struct value *right) {
    if (is_real(left) || is_real(right)) {
        long double a = real_of(left), b = real_of(right);
        return isunordered(a, b) ? UNORDERED : a < b ? LESS : a > b ? GREATER : EQUAL;
    }
    if (left->negative != right->negative)
        return left->negative ? LESS : GREATER;
    return left->bits < right->bits ? LESS : left->bits > right->bits ? GREATER : EQUAL;
}

/* Enough digits to tell it from its neighbours, and no noise after them. */
static void add_real(struct buffer *out, long double real) {
    int error = errno;
    bool fits_double = (double)real == real;
    char text[64];
    for (int digits = DBL_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*Lg", digits, real);
        if ((fits_double ? strtod(text, NULL) : strtold(text, NULL)) == real)
            break;
    }
    sp_buffer_puts(out, text);
    errno = error;
}

static void add_value(struct buffer *out, const char *label, const struct value *value) {
    sp_buffer_puts(out, label);
    if (is_real(value))
        add_real(out, value->real);
    else if (is_address(value))
        sp_buffer_printf(out, value->bits ? "%#" PRIx64 : "NULL", value->bits);
    else if (value->type == SP_BOOL_)
        sp_buffer_puts(out, value->bits ? "true" : "false");
    else if (value->negative)
        sp_buffer_printf(out, "%" PRId64, (int64_t)value->bits);
    else
        sp_buffer_printf(out, "%" PRIu64, value->bits);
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

bool sp_check_values_(uint64_t code, const char *file, const char *text, ...) {
    struct site site = {code, file, text};
    struct value left = {0}, right = {0};
    va_list arguments;
    va_start(arguments, text);
    bool known = take(&left, code >> SP_LEFT_SHIFT_, &arguments) &&
                 take(&right, code >> SP_RIGHT_SHIFT_, &arguments);
    va_end(arguments);
    if (!known) {
        struct buffer detail = {0};
        sp_buffer_puts(&detail, "\n  values of this type cannot be passed; use sp_assert(a == b)");
        return sp_assertion_failed(site, &detail);
    }
    if (accepted[sp_assertion_of(code)] & order_of(&left, &right) &&
        !may_mean_text(site, &left, &right))
        return true;
    return fail(site, &left, &right);
}

bool sp_check_reals_(uint64_t code, const char *file, const char *text, long double left,
                     long double right, long double tolerance) {
    /* An infinity is near itself, though their difference is NaN. */
    long double distance = left == right ? 0 : fabsl(left - right);
    if (islessequal(distance, tolerance))
        return true;
    struct buffer detail = {0};
    sp_buffer_puts(&detail, LEFT_LINE);
    add_real(&detail, left);
    sp_buffer_puts(&detail, RIGHT_LINE);
    add_real(&detail, right);
    sp_buffer_puts(&detail, "\n  they differ by ");
    add_real(&detail, distance <= DBL_MAX ? (double)distance : distance);
    sp_buffer_puts(&detail, ", and the tolerance is ");
    add_real(&detail, tolerance);
    return sp_assertion_failed((struct site){code, file, text}, &detail);
}
