#include "sched/assert/numbers.h"

#include "sched/assert/assertion.h"

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#if __FINITE_MATH_ONLY__
#error "under -ffast-math a NaN would pass assertions: build spec-par with -fno-fast-math"
#endif

enum {
    BASE = 1 << 16,
    DIGITS = 9 /* hold 128 bits, wherever in a digit they start */
};

/* A finite number: the sum of digit[i] * BASE^(exponent + i). The digits carry its sign. */
struct exact {
    int exponent;
    int digit[DIGITS];
};

/* factor * left * right */
struct term {
    int factor;
    const struct exact *left, *right;
};

static bool is_nan(sp_real_ real) {
    return __builtin_isnan(real);
}

static bool is_finite(sp_real_ real) {
    return __builtin_isfinite(real);
}

/* Scaling by a power of two and taking off the whole part never round. */
static struct exact exact_real(sp_real_ real) {
    struct exact exact = {.exponent = 1 - DIGITS};
    if (real == 0)
        return exact;
    /* The code under test may be watching the floating-point flags, or trapping on them. */
    fenv_t environment;
    feholdexcept(&environment);
    int sign = real < 0 ? -1 : 1;
    real *= sign;
    for (; real >= BASE; exact.exponent++)
        real /= BASE;
    for (; real < 1; exact.exponent--)
        real *= BASE;
    for (int i = DIGITS - 1; i >= 0 && real != 0; i--) {
        int digit = (int)real;
        exact.digit[i] = sign * digit;
        real = (real - digit) * BASE;
    }
    fesetenv(&environment);
    return exact;
}

static struct exact real_part(sp_number_ number) {
    if (!number.magnitude)
        return exact_real(number.real);
    struct exact exact = {0};
    for (int i = 0; number.magnitude; i++, number.magnitude /= BASE)
        exact.digit[i] = (number.negative ? -1 : 1) * (int)(number.magnitude % BASE);
    return exact;
}

/* How a sum compares with 0, by long multiplication: column by column, from the lowest. */
static enum ordering sign_of(const struct term *terms, size_t count) {
    int lowest = INT_MAX, highest = INT_MIN;
    for (const struct term *term = terms; term < terms + count; term++) {
        int exponent = term->left->exponent + term->right->exponent;
        lowest = exponent < lowest ? exponent : lowest;
        highest = exponent > highest ? exponent : highest;
    }
    int64_t carry = 0;
    bool remainder = false;
    for (int column = lowest; column < highest + 2 * DIGITS; column++) {
        for (const struct term *term = terms; term < terms + count; term++) {
            int at = column - term->left->exponent - term->right->exponent;
            for (int i = at < DIGITS ? 0 : at - DIGITS + 1; i < DIGITS && i <= at; i++)
                carry += (int64_t)term->factor * term->left->digit[i] * term->right->digit[at - i];
        }
        int64_t digit = carry & (BASE - 1);
        remainder |= digit != 0;
        carry = (carry - digit) / BASE;
    }
    return carry < 0 ? LESS : carry || remainder ? GREATER : EQUAL;
}

/* Whether it is a real, or an integer that an sp_real_ holds on every processor. */
static bool is_plain(sp_number_ number) {
    return number.imaginary == 0 && number.magnitude >> DBL_MANT_DIG == 0;
}

static sp_real_ plain(sp_number_ number) {
    sp_real_ whole = (sp_real_)(uint64_t)number.magnitude;
    return number.negative ? -whole : number.magnitude ? whole : number.real;
}

static enum ordering order_of_reals(sp_real_ left, sp_real_ right) {
    return left < right ? LESS : left > right ? GREATER : EQUAL;
}

enum ordering sp_order_of(sp_number_ left, sp_number_ right) {
    if (is_nan(left.real) || is_nan(right.real) || left.imaginary != right.imaginary)
        return UNORDERED;
    if (is_plain(left) && is_plain(right))
        return order_of_reals(plain(left), plain(right));
    /* An integer's `real` is 0, which lies on the same side of an infinity. */
    if (!is_finite(left.real) || !is_finite(right.real))
        return order_of_reals(left.real, right.real);
    struct exact a = real_part(left), b = real_part(right), one = {.digit = {1}};
    return sign_of((struct term[]){{1, &a, &one}, {-1, &b, &one}}, 2);
}

size_t sp_size_of_(sp_number_ number) {
    bool fits = number.real > 0 && number.real < (sp_real_)PTRDIFF_MAX;
    size_t size = fits ? (size_t)number.real : (size_t)number.magnitude;
    return sp_order_of(number, sp_from_unsigned_(size)) == EQUAL ? size : SIZE_MAX;
}

/* Enough digits to tell it from its neighbours, and no noise after them. */
static void add_long_double(struct buffer *out, long double real) {
    bool fits_double = (double)real == real;
    char text[64];
    for (int digits = DBL_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*Lg", digits, real);
        if ((fits_double ? strtod(text, NULL) : strtold(text, NULL)) == real)
            break;
    }
    sp_buffer_puts(out, text);
}

/* printf has nothing wider than a long double, so what that leaves out is shown beside it. */
static void add_real(struct buffer *out, sp_real_ real) {
    long double rounded = (long double)real;
    add_long_double(out, rounded);
    if (is_finite(real) && (sp_real_)rounded != real)
        sp_buffer_printf(out, " (%+Lg)", (long double)(real - (sp_real_)rounded));
}

void sp_add_number(struct buffer *out, const char *label, sp_number_ number) {
    int error = errno;
    sp_buffer_puts(out, label);
    if (number.magnitude) {
        char digits[48] = {0}, *first = digits + sizeof digits - 1;
        for (; number.magnitude; number.magnitude /= 10)
            *--first = (char)('0' + number.magnitude % 10);
        sp_buffer_printf(out, "%s%s", number.negative ? "-" : "", first);
    } else {
        add_real(out, number.real);
    }
    if (number.imaginary != 0) {
        sp_buffer_puts(out, number.imaginary < 0 ? " - " : " + ");
        add_real(out, number.imaginary < 0 ? -number.imaginary : number.imaginary);
        sp_buffer_puts(out, "i");
    }
    errno = error;
}

void sp_show_number_(char *text, size_t size, sp_number_ number) {
    struct buffer shown = {0};
    sp_add_number(&shown, "", number);
    snprintf(text, size, "%s", sp_buffer_text(&shown));
    sp_buffer_free(&shown);
}

/* Takes an infinity that both have out of two parts. False if an infinity or a NaN remains. */
static bool make_finite(sp_real_ *left, sp_real_ *right) {
    if (*left == *right)
        *left = *right = 0;
    return is_finite(*left) && is_finite(*right);
}

/* Whether |left - right|^2 <= tolerance^2, for finite operands. */
static bool is_within(sp_number_ left, sp_number_ right, sp_number_ tolerance) {
    if (tolerance.negative || is_nan(tolerance.real) || tolerance.real < 0 ||
        tolerance.imaginary != 0)
        return false;
    if (!is_finite(tolerance.real))
        return true;
    if (is_plain(left) && is_plain(right) && is_plain(tolerance)) {
        /* Rounding can carry a distance onto the tolerance, but never past it. */
        sp_real_ a = plain(left), b = plain(right), distance = a < b ? b - a : a - b;
        if (distance != plain(tolerance) || a == b)
            return distance <= plain(tolerance);
    }
    struct exact a = real_part(left), b = real_part(right), t = real_part(tolerance);
    struct exact c = exact_real(left.imaginary), d = exact_real(right.imaginary);
    struct term terms[] = {{1, &a, &a}, {-2, &a, &b}, {1, &b, &b}, {-1, &t, &t},
                           {1, &c, &c}, {-2, &c, &d}, {1, &d, &d}};
    return sign_of(terms, left.imaginary == right.imaginary ? 4 : 7) != GREATER;
}

/* Only to be shown: this one rounds. */
static long double distance_of(sp_number_ left, sp_number_ right) {
    int sign = left.negative ? -1 : 1;
    sp_real_ whole =
        left.negative != right.negative    ? (sp_real_)left.magnitude + (sp_real_)right.magnitude
        : left.magnitude > right.magnitude ? (sp_real_)(left.magnitude - right.magnitude)
                                           : -(sp_real_)(right.magnitude - left.magnitude);
    sp_real_ real = (sp_real_)sign * whole + left.real - right.real;
    int error = errno;
    long double distance =
        fabsl(hypotl((long double)real, (long double)(left.imaginary - right.imaginary)));
    errno = error;
    return distance >= DBL_MIN && distance <= DBL_MAX ? (double)distance : distance;
}

bool sp_check_near_(uint64_t code, const char *text, sp_number_ left, sp_number_ right,
                    sp_number_ tolerance) {
    sp_number_ a = left, b = right;
    bool finite = make_finite(&a.real, &b.real) && make_finite(&a.imaginary, &b.imaginary);
    if (finite && is_within(a, b, tolerance))
        return true;
    struct buffer detail = {0};
    long double distance = distance_of(a, b);
    sp_add_number(&detail, LEFT_LINE, left);
    sp_add_number(&detail, RIGHT_LINE, right);
    sp_number_ shown = {.real = (sp_real_)distance};
    if (finite && sp_order_of(shown, tolerance) & (LESS | EQUAL)) {
        sp_add_number(&detail, "\n  they differ by slightly more than the tolerance of ",
                      tolerance);
    } else {
        sp_add_number(&detail, "\n  they differ by ", shown);
        sp_add_number(&detail, ", and the tolerance is ", tolerance);
    }
    if (isinf(distance) && tolerance.real == (sp_real_)distance)
        sp_buffer_puts(&detail, "\n  an infinity is near only itself");
    return sp_assertion_failed((struct site){code, text}, &detail);
}

bool sp_check_reals_(uint64_t code, const char *text, long double left, long double right,
                     long double tolerance) {
    return sp_check_near_(code, text, (sp_number_){.real = (sp_real_)left},
                          (sp_number_){.real = (sp_real_)right},
                          (sp_number_){.real = (sp_real_)tolerance});
}
