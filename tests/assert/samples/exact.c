/* Gives seeded numbers of every type to the assertions, and checks each verdict against GMP's
 * fractions. Many assertions rightly fail, so the tally goes to the file "tally". It is C and C++.
 */
#include <specpar/specpar.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gmp.h> /* declares gmp_fprintf only after <stdio.h> */

#ifdef __cplusplus
#include <atomic>
#define ATOMIC(type) std::atomic<type>
#else
#define ATOMIC(type) _Atomic(type)
#endif

#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad;
#endif

/* What the oracle knows of one part of a number. */
struct truth {
    bool nan;
    int infinity; /* its sign, or 0 */
    mpq_t value;
};

static void set_whole(struct truth *truth, bool negative, __uint128_t magnitude) {
    truth->nan = false;
    truth->infinity = 0;
    mpq_set_ui(truth->value, 0, 1);
    mpz_import(mpq_numref(truth->value), 1, 1, sizeof magnitude, 0, 0, &magnitude);
    if (negative)
        mpq_neg(truth->value, truth->value);
}

/* Reads the fields of an IEEE binary128. */
static void set_real(struct truth *truth, quad real) {
    __uint128_t bits, hidden = (__uint128_t)1 << 112;
    memcpy(&bits, &real, sizeof bits);
    int exponent = (int)(bits >> 112) & 0x7fff;
    set_whole(truth, bits >> 127, bits % hidden + (exponent ? hidden : 0));
    truth->nan = exponent == 0x7fff && bits % hidden;
    truth->infinity = exponent == 0x7fff ? mpq_sgn(truth->value) : 0;
    mpq_mul_2exp(truth->value, truth->value, exponent ? (unsigned)exponent : 1);
    mpq_div_2exp(truth->value, truth->value, 16383 + 112);
}

#define SET_WHOLE(truth, x)                                                                        \
    set_whole(truth, (x) < 0, (x) < 0 ? -(__uint128_t)(x) : (__uint128_t)(x))
#define SET_REAL(truth, x) set_real(truth, x)

static uint64_t seed;

static uint64_t draw(void) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return seed >> 32;
}

static __uint128_t draw_bits(void) {
    __uint128_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 32 | draw();
    return bits;
}

/* Mostly close to a power of two at which some type ends or starts to round. */
static quad draw_real(void) {
    static const int edges[] = {0,   0,   7,  24,  31,   32,    53,   63,   64,    113,
                                127, 128, -1, -70, -149, -1074, 1023, 1024, 16383, -16383};
    static const double special[] = {0.0, -0.0, NAN, INFINITY, -INFINITY};
    if (draw() % 6 == 0)
        return special[draw() % 5];
    __uint128_t fraction = draw_bits() >> 16 >> (draw() % 3 ? draw() % 113 : 112),
                sign = draw() % 3 == 0;
    __uint128_t bits = (sign << 127 | (__uint128_t)(edges[draw() % 20] + 16383) << 112) + fraction;
    quad real;
    bits -= bits << 1 ? draw() % 2 : 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

enum wide_enum {
    LOWEST = INT32_MIN
};

/* X(context, field, how the oracle reads it) */
/* clang-format off */
#define NARROW(X, c) X(c, flag, WHOLE) X(c, letter, WHOLE) X(c, named, WHOLE) X(c, field, WHOLE) \
    X(c, word, WHOLE) X(c, shared, WHOLE) X(c, size, WHOLE) X(c, single, REAL) X(c, twice, REAL) \
    X(c, extended, REAL)
/* clang-format on */
#define WIDE(X, c) X(c, huge, WHOLE) X(c, unsigned_huge, WHOLE) X(c, fourfold, REAL)

/* One number, cut to each type. */
static struct views {
    bool flag;
    char letter;
    enum wide_enum named;
    int64_t field : 40;
    volatile unsigned word;
    ATOMIC(long long) shared;
    unsigned long long size;
    float single;
    volatile double twice;
    long double extended;
    __int128_t huge;
    __uint128_t unsigned_huge;
    quad fourfold;
} a, b;

static void cut(struct views *views, quad real) {
    quad size = real < 0 ? -real : real;
    __uint128_t bits = size < 0x1p128 ? (__uint128_t)size : ~(__uint128_t)0;
    bits = (real < 0 ? -bits : bits) + (draw() % 2 ? 0 : draw() % 3 - (__uint128_t)1);
    views->flag = bits != 0;
    views->letter = (char)bits;
    views->named = (enum wide_enum)(int32_t)bits;
    views->field = (int64_t)bits;
    views->word = (unsigned)bits;
    views->shared = (long long)bits;
    views->size = (unsigned long long)bits;
    views->single = (float)real;
    views->twice = (double)real;
    views->extended = (long double)real;
    views->huge = (__int128_t)bits;
    views->unsigned_huge = bits;
    views->fourfold = real;
}

static struct truth left, right, left_imaginary, right_imaginary, limit;
static mpq_t sum, square;
static FILE *report;
static int held, failed, wrong;

static void tally(bool verdict, bool truth, const char *what) {
    ++*(truth ? &held : &failed);
    if (verdict != truth && ++wrong <= 20)
        gmp_fprintf(report, "%s gave %d on %#Qx and %#Qx\n", what, verdict, left.value,
                    right.value);
}

static void judge_order(const bool verdicts[6], const char *what) {
    int order = left.infinity || right.infinity ? left.infinity - right.infinity
                                                : mpq_cmp(left.value, right.value);
    const bool truths[] = {order == 0, order != 0, order<0, order <= 0, order> 0, order >= 0};
    for (int i = 0; i < 6; i++)
        tally(verdicts[i], left.nan || right.nan ? i == 1 : truths[i], what);
}

static bool add_square(const struct truth *x, const struct truth *y) {
    mpq_sub(square, x->value, y->value);
    mpq_mul(square, square, square);
    mpq_add(sum, sum, square);
    return !x->nan && !y->nan && x->infinity == y->infinity;
}

static bool is_near(void) {
    mpq_set_ui(sum, 0, 1);
    if (!add_square(&left, &right) || !add_square(&left_imaginary, &right_imaginary) || limit.nan ||
        mpq_sgn(limit.value) < 0)
        return false;
    mpq_mul(square, limit.value, limit.value);
    return limit.infinity || mpq_cmp(sum, square) <= 0;
}

/* Mostly the distance itself, rounded in one way or another. */
static quad draw_tolerance(quad distance) {
    distance = distance < 0 ? -distance : distance;
    const quad choices[] = {distance, (long double)distance, (double)distance, draw_real()};
    quad tolerance = choices[draw() % 4];
    set_real(&limit, tolerance);
    return tolerance;
}

#define NEAR(x, y, kind)                                                                           \
    SET_##kind(&right, b.y);                                                                       \
    tolerance = draw_tolerance((quad)a.x - (quad)b.y);                                             \
    tally(sp_expect_near(a.x, b.y, tolerance), is_near(), "near " #x " " #y);                      \
    SET_##kind(&limit, b.y);                                                                       \
    set_real(&right, 0);                                                                           \
    tally(sp_expect_near(a.x, 0, b.y), is_near(), "near " #x " within " #y);
#define ORDER(x, y, kind)                                                                          \
    {                                                                                              \
        const bool verdicts[] = {sp_expect_eq(a.x, b.y), sp_expect_ne(a.x, b.y),                   \
                                 sp_expect_lt(a.x, b.y), sp_expect_le(a.x, b.y),                   \
                                 sp_expect_gt(a.x, b.y), sp_expect_ge(a.x, b.y)};                  \
        SET_##kind(&right, b.y);                                                                   \
        judge_order(verdicts, "order " #x " " #y);                                                 \
    }

/* C refuses to order the wide types. */
#ifdef __cplusplus
#define IN_CXX(code) code
#else
#define IN_CXX(code)
#endif
#define WITH_ALL(x, kind, ordering)                                                                \
    static void with_##x(void) {                                                                   \
        quad tolerance;                                                                            \
        SET_##kind(&left, a.x);                                                                    \
        tally(sp_expect(a.x), left.nan || mpq_sgn(left.value), "truth " #x);                       \
        NARROW(NEAR, x) WIDE(NEAR, x) ordering IN_CXX(WIDE(ORDER, x))                              \
    }
#define WITH_NARROW(x, kind) WITH_ALL(x, kind, NARROW(ORDER, x))
#define WITH_WIDE(x, kind) WITH_ALL(x, kind, IN_CXX(NARROW(ORDER, x)))

/* clang-format off */
WITH_NARROW(letter, WHOLE) WITH_NARROW(shared, WHOLE) WITH_NARROW(size, WHOLE)
WITH_NARROW(twice, REAL) WITH_NARROW(extended, REAL)
WITH_WIDE(huge, WHOLE) WITH_WIDE(fourfold, REAL)

static void (*const steps[])(void) = {
    with_letter, with_shared, with_size, with_twice, with_extended, with_huge, with_fourfold};
/* clang-format on */

static void with_complex(void) {
    _Complex long double x;
    _Complex double y;
    __real__ x = a.extended, __imag__ x = draw() % 2 ? a.single : (long double)draw_real();
    __real__ y = b.twice, __imag__ y = b.single;
    set_real(&left, __real__ x), set_real(&left_imaginary, __imag__ x);
    set_real(&right, __real__ y), set_real(&right_imaginary, __imag__ y);
    quad tolerance = draw_tolerance(hypotl(__real__ x - __real__ y, __imag__ x - __imag__ y));
    tally(sp_expect_near(x, y, tolerance), is_near(), "near complex");
    set_real(&left_imaginary, 0), set_real(&right_imaginary, 0);
}

SP_SPEC(numbers);

SP_TEST(numbers, compare_exactly) {
    mpq_inits(left.value, right.value, left_imaginary.value, right_imaginary.value, limit.value,
              sum, square, NULL);
    report = fopen("tally", "w");
    sp_assert_not_null(report);
    const char *given_seed = getenv("SEED"), *rounds = getenv("ROUNDS");
    sp_assert(given_seed && rounds);
    seed = strtoull(given_seed, NULL, 10);
    for (long round = strtol(rounds, NULL, 10); round > 0; round--) {
        quad real = draw_real();
        cut(&a, real);
        cut(&b, draw() % 2 ? real : draw_real());
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
            steps[i]();
        for (int i = 0; i < 10; i++)
            with_complex();
    }
    fprintf(report, "%d wrong; %d should hold, %d should fail\n", wrong, held, failed);
    fclose(report);
}
