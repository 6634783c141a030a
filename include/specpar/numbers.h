/* How a number of any type reaches the library unrounded. Nothing here is for use in a spec. */
#ifndef SPECPAR_NUMBERS_H
#define SPECPAR_NUMBERS_H

#include <specpar/macros.h>

/* The widest types. Every other integer, and every other binary real, fits in one of them. */
#ifdef __SIZEOF_INT128__
__extension__ typedef __int128 sp_signed_;
__extension__ typedef unsigned __int128 sp_unsigned_;
#else
typedef long long sp_signed_;
typedef unsigned long long sp_unsigned_;
#endif
#ifdef __SIZEOF_FLOAT128__
__extension__ typedef __float128 sp_real_;
#else
typedef long double sp_real_;
#endif
__extension__ typedef _Complex float sp_complex_float_;
typedef __typeof__(SP_CAST_(sp_real_, 0) * SP_CAST_(sp_complex_float_, 0)) sp_complex_;

/* A struct, because gcc and clang do not agree on how to pass the widest types alone. */
typedef struct sp_number_ {
    sp_real_ real, imaginary; /* 0 in an integer */
    sp_unsigned_ magnitude;   /* of an integer, else 0 */
    bool negative;            /* whether it is an integer below 0 */
} sp_number_;

static inline sp_number_ sp_from_unsigned_(sp_unsigned_ value) {
    sp_number_ number = {0, 0, value, false};
    return number;
}

static inline sp_number_ sp_from_signed_(sp_signed_ value) {
    sp_unsigned_ bits = SP_CAST_(sp_unsigned_, value);
    sp_number_ number = {0, 0, value < 0 ? ~bits + 1 : bits, value < 0};
    return number;
}

/* Passing a float as a wider type would warn under -Wdouble-promotion. */
static inline sp_number_ sp_from_float_(float value) {
    sp_number_ number = {SP_CAST_(sp_real_, value), 0, 0, false};
    return number;
}

static inline sp_number_ sp_from_complex_(sp_complex_ value) {
    sp_number_ number = {__real__ value, __imag__ value, 0, false};
    return number;
}

#define SP_INEXACT_ "this type cannot be compared exactly: convert it, or use sp_assert(a == b)"

#ifndef __cplusplus
/* A call that is compiled is an error; one that _Generic or __builtin_choose_expr drops is not. */
__attribute__((error(SP_INEXACT_))) int sp_inexact_(void);
__attribute__((error(SP_INEXACT_))) sp_number_ sp_from_inexact_(sp_complex_ value);

/* The sizes refuse a _BitInt or a complex integer that is too wide. A decimal type cannot meet a
 * float, and so does not compile. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-sizeof-expression): the argument may be a constant. */
#define SP_NUMBER_(value)                                                                          \
    _Generic(1 ? (value) : (sp_signed_)0, sp_signed_: sp_from_signed_,                             \
             sp_unsigned_: sp_from_unsigned_, float: sp_from_float_, default:                      \
             __builtin_choose_expr(sizeof +(value) <= _Generic(1 ? +(value) : 0.0F, float: 4,      \
                                                               sp_complex_float_: 16, default: 32),\
                                   sp_from_complex_, sp_from_inexact_))(value)
/* NOLINTEND(bugprone-sizeof-expression) */
/* clang-format on */
#endif
#endif
