/* What the assertions expand to. Nothing here is for use in a spec.
 *
 * A comparison is one call with no branch, which is what keeps a file of thousands quick to
 * compile. Its `code` packs the line, the assertion, the flags and the operands' types. Its `text`
 * is all the arguments as written, which the library takes apart after a failure. */
#ifndef SPECPAR_CHECKS_H
#define SPECPAR_CHECKS_H

#include <specpar/body.h>
#include <specpar/cxx.h>
#include <specpar/macros.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Bits 0 to 4: the assertion. */
    SP_EQ_,
    SP_NE_,
    SP_LT_,
    SP_LE_,
    SP_GT_,
    SP_GE_,
    SP_PTR_EQ_,
    SP_PTR_NE_,
    SP_IS_NULL_,
    SP_NOT_NULL_,
    SP_HOLDS_,
    SP_TRUE_,
    SP_FALSE_,
    SP_STR_EQ_,
    SP_STR_NE_,
    SP_CONTAINS_,
    SP_MEM_EQ_,
    SP_MEM_NE_,
    SP_NEAR_,
    SP_EVENTUALLY_,
    SP_ASSERTION_BITS_ = 31,

    SP_HARD_ = 32,       /* it is an sp_assert */
    SP_STOPS_ = 64,      /* the library is to stop the body; C++ does that itself, by throwing */
    SP_EXPLAINED_ = 128, /* a failure waits for sp_explain_ */

    /* Bits 8 to 13 and 14 to 19: how each operand is passed. Below 32 are the answers of
     * __builtin_classify_type, of which only this first one can be compared. */
    SP_ADDRESS_ = 5,
    SP_SIGNED_ = 32,
    SP_UNSIGNED_,
    SP_BOOL_,
    SP_CHAR_,
    SP_DOUBLE_,
    SP_LONG_DOUBLE_,
    SP_TEXT_,
    SP_TYPE_BITS_ = 63,
    SP_LEFT_SHIFT_ = 8,
    SP_RIGHT_SHIFT_ = 14,
    SP_LINE_SHIFT_ = 20
};

typedef struct sp_poll_ {
    long long timeout_ms;
    uint64_t start, tries;
    bool last_try;
} sp_poll_;

/* Each of these returns whether the assertion held. */
bool sp_check_values_(uint64_t code, const char *file, const char *text, ...);
bool sp_check_strings_(uint64_t code, const char *file, const char *text, const char *left,
                       const char *right);
bool sp_check_views_(uint64_t code, const char *file, const char *text, const char *left,
                     size_t left_size, const char *right, size_t right_size);
bool sp_check_memory_(uint64_t code, const char *file, const char *text, const void *left,
                      const void *right, size_t size);
bool sp_check_reals_(uint64_t code, const char *file, const char *text, long double left,
                     long double right, long double tolerance);
bool sp_check_poll_(uint64_t code, const char *file, const char *text, const sp_poll_ *poll,
                    bool held);

/* Each of these reports a failure, and returns false. */
__attribute__((cold)) bool sp_untrue_(uint64_t code, const char *file, const char *text);
bool sp_unequal_(uint64_t code, const char *file, const char *text, const char *left,
                 const char *right);
__attribute__((format(printf, 1, 2))) bool sp_explain_(const char *format, ...);

/* sp_untrue_, then sp_stop_. */
__attribute__((noreturn)) void sp_refute_(uint64_t code, const char *file, const char *text);

sp_poll_ sp_poll_start_(long long timeout_ms);
/* Pauses; false if the time was already up. */
bool sp_poll_again_(sp_poll_ *poll);

__attribute__((format(printf, 3, 4))) void sp_fail_(const char *file, int line, const char *format,
                                                    ...);
__attribute__((format(printf, 1, 2))) void sp_skip_(const char *format, ...);

#ifdef __cplusplus
}
#include <specpar/cxx_values.h>

#define SP_STOP_ ::sp_cxx_::stop
#define SP_STOPPING_ SP_HARD_
#define SP_REQUIRE_(held) ((held) ? void() : SP_STOP_())
#define SP_REFUTE_(...) (sp_untrue_(__VA_ARGS__), SP_STOP_())
#define SP_IS_TRUE_(condition) static_cast<bool>(condition)
/* After a comma, NULL can be passed as the integer that it is without a warning. */
#define SP_VALUES_CHECK_(assertion, flags, text, left, right)                                      \
    ::sp_cxx_::check<assertion>(SP_SITE_(assertion, flags), text, (void(), left), (void(), right))
#define SP_STRINGS_CHECK_(assertion, flags, text, left, right)                                     \
    ::sp_cxx_::check_strings(SP_SITE_(assertion, flags), text, ::sp_cxx_::view(left),              \
                             ::sp_cxx_::view(right))

#else

#define SP_STOP_ sp_stop_
#define SP_STOPPING_ (SP_HARD_ + SP_STOPS_)
#define SP_REQUIRE_(held) ((void)held)
#define SP_REFUTE_ sp_refute_
#define SP_IS_TRUE_(condition) ((condition) ? 1 : 0)

/* Widens any integer or bit-field to 64 bits, and leaves a real number or a pointer as it is. */
#define SP_WIDE_(value) (1 ? (value) : 0LL)
/* clang-format off */
#define SP_TYPE_(value)                                                                            \
    _Generic((value), int: SP_SIGNED_, _Bool: SP_BOOL_, char: SP_CHAR_, default:                   \
    _Generic(SP_WIDE_(value), long long: SP_SIGNED_, unsigned long long: SP_UNSIGNED_,             \
             float: SP_DOUBLE_, double: SP_DOUBLE_, long double: SP_LONG_DOUBLE_,                  \
             char *: SP_TEXT_, const char *: SP_TEXT_,                                             \
             default: __builtin_classify_type(SP_WIDE_(value))))
#define SP_STRING_(value)                                                                          \
    _Generic((value), unsigned char *: (const char *)(value),                                      \
             const unsigned char *: (const char *)(value), default: (value))
/* clang-format on */
#define SP_VALUES_CHECK_(assertion, flags, text, left, right)                                      \
    sp_check_values_((SP_TYPE_(left) << SP_LEFT_SHIFT_) + (SP_TYPE_(right) << SP_RIGHT_SHIFT_) +   \
                         SP_SITE_(assertion, flags),                                               \
                     text, SP_WIDE_(left), SP_WIDE_(right))
#define SP_STRINGS_CHECK_(assertion, flags, text, left, right)                                     \
    sp_check_strings_(SP_SITE_(assertion, flags), text, SP_STRING_(left), SP_STRING_(right))
#endif

static inline const char *sp_endpoint_(const sp_resource *resource, const char *file, int line) {
    const char *endpoint = sp_find_endpoint_(resource, file, line);
    if (!endpoint)
        SP_STOP_();
    return endpoint;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are macros and constants. */

#define SP_SITE_(assertion, flags) (__LINE__ * 1ULL << SP_LINE_SHIFT_) + assertion + flags, __FILE__

/* How many arguments come before the user's message, if there is one. */
#define SP_AFTER_1_(a, next, ...) SP_IF_MORE_(next, SP_EXPLAINED_1_, SP_PLAIN_)
#define SP_AFTER_2_(a, b, next, ...) SP_IF_MORE_(next, SP_EXPLAINED_2_, SP_PLAIN_)
#define SP_AFTER_3_(a, b, c, next, ...) SP_IF_MORE_(next, SP_EXPLAINED_3_, SP_PLAIN_)
#define SP_PLAIN_(check, ...) check(__VA_ARGS__)
#define SP_EXPLAINED_1_(check, assertion, flags, text, a, ...)                                     \
    SP_OR_(check(assertion, flags + SP_EXPLAINED_, text, a), sp_explain_(__VA_ARGS__))
#define SP_EXPLAINED_2_(check, assertion, flags, text, a, b, ...)                                  \
    SP_OR_(check(assertion, flags + SP_EXPLAINED_, text, a, b), sp_explain_(__VA_ARGS__))
#define SP_EXPLAINED_3_(check, assertion, flags, text, a, b, c, ...)                               \
    SP_OR_(check(assertion, flags + SP_EXPLAINED_, text, a, b, c), sp_explain_(__VA_ARGS__))
#define SP_OR_(held, otherwise) sp_held_(held || otherwise)

/* A call may be ignored without a warning, which `a || b` may not. */
static inline bool sp_held_(bool held) {
    return held;
}

#define SP_ASSERT_(family, assertion, text, ...)                                                   \
    SP_REQUIRE_(family##FORM_(__VA_ARGS__, SP_END_, ~)(family##CHECK_, assertion, SP_STOPPING_,    \
                                                       text, __VA_ARGS__))
#define SP_EXPECT_(family, assertion, text, ...)                                                   \
    family##FORM_(__VA_ARGS__, SP_END_, ~)(family##CHECK_, assertion, 0, text, __VA_ARGS__)

#define SP_VALUES_FORM_ SP_AFTER_2_
#define SP_STRINGS_FORM_ SP_AFTER_2_

#define SP_POINTER_FORM_ SP_AFTER_1_
#define SP_POINTER_CHECK_(assertion, flags, text, pointer)                                         \
    SP_VALUES_CHECK_(assertion, flags, text, pointer, SP_NULL_)

#define SP_MEMORY_FORM_ SP_AFTER_3_
#define SP_MEMORY_CHECK_(assertion, flags, text, left, right, size)                                \
    sp_check_memory_(SP_SITE_(assertion, flags), text, (left), (right), (size))

#define SP_REALS_FORM_ SP_AFTER_3_
#define SP_REALS_CHECK_(assertion, flags, text, left, right, tolerance)                            \
    sp_check_reals_(SP_SITE_(assertion, flags), text, SP_CAST_(long double, left),                 \
                    SP_CAST_(long double, right), SP_CAST_(long double, tolerance))

#define SP_POLL_FORM_ SP_AFTER_2_
#define SP_POLL_CHECK_(assertion, flags, text, condition, timeout_ms)                              \
    __extension__({                                                                                \
        sp_poll_ sp_polling_ = sp_poll_start_(timeout_ms);                                         \
        bool sp_met_;                                                                              \
        do                                                                                         \
            sp_met_ = SP_IS_TRUE_(condition);                                                      \
        while (!sp_met_ && sp_poll_again_(&sp_polling_));                                          \
        sp_check_poll_(SP_SITE_(assertion, flags), text, &sp_polling_, sp_met_);                   \
    })

/* A condition is tested in place, so compilers and analysers know that it holds afterwards. */
#define SP_IS_FALSE_(condition) (!SP_IS_TRUE_(condition))
#define SP_IS_SET_(pointer) ((pointer) != SP_NULL_)
#define SP_INSIST_(test, assertion, text, ...)                                                     \
    SP_INSIST_FORM_(__VA_ARGS__, SP_END_, ~)(test, assertion, text, __VA_ARGS__)
#define SP_INSIST_FORM_(a, next, ...) SP_IF_MORE_(next, SP_INSIST_EXPLAINED_, SP_INSIST_PLAIN_)
#define SP_INSIST_PLAIN_(test, assertion, text, a)                                                 \
    (test(a) ? SP_CAST_(void, 0) : SP_REFUTE_(SP_SITE_(assertion, SP_HARD_), text))
#define SP_INSIST_EXPLAINED_(test, assertion, text, a, ...)                                        \
    (test(a) ? SP_CAST_(void, 0)                                                                   \
             : (sp_untrue_(SP_SITE_(assertion, SP_HARD_ + SP_EXPLAINED_), text),                   \
                sp_explain_(__VA_ARGS__), SP_STOP_()))
#define SP_HOPE_(test, assertion, text, ...)                                                       \
    SP_HOPE_FORM_(__VA_ARGS__, SP_END_, ~)(test, assertion, text, __VA_ARGS__)
#define SP_HOPE_FORM_(a, next, ...) SP_IF_MORE_(next, SP_HOPE_EXPLAINED_, SP_HOPE_PLAIN_)
#define SP_HOPE_PLAIN_(test, assertion, text, a)                                                   \
    sp_held_(test(a) || (sp_untrue_(SP_SITE_(assertion, 0), text), false))
#define SP_HOPE_EXPLAINED_(test, assertion, text, a, ...)                                          \
    sp_held_(test(a) || (sp_untrue_(SP_SITE_(assertion, SP_EXPLAINED_), text),                     \
                         sp_explain_(__VA_ARGS__), false))

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
