/* What the declarations expand to. Nothing here is for use in a spec.
 *
 * Each becomes a constructor of one call, but for a test: see SP_ENTRY_. They come in any order, so
 * each passes its __COUNTER__. A user's name arrives already pasted into an `id` and quoted as
 * `text`, so that a name that is also a macro, such as EINVAL, stays as written; `text` may run on
 * into the options. */
#ifndef SPECPAR_EXPANSION_H
#define SPECPAR_EXPANSION_H

#include <specpar/checks.h>
#include <specpar/counter.h>
#include <specpar/startup.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sp_resource {
    sp_node *node_;
};

/* A body of any type, which is cast back before it is called. */
typedef void (*sp_code_)(void);
typedef struct sp_target_ sp_target_;
typedef void (*sp_options_)(sp_target_ *target, const void *row);

typedef struct sp_state_ {
    size_t size, alignment;
    /* Calls the sp_code_ at `data` with a typed `self`: one function serves all the spec's tests.
     */
    sp_body_ call;
    const sp_extension *constructor; /* for a C++ type that cannot just be zeroed, else NULL */
    const char *source;              /* the file being compiled */
} sp_state_;

typedef struct sp_rows_ {
    const void *first;
    size_t count, size;
    int type; /* SP_TEXT_, SP_SIGNED_, SP_UNSIGNED_, or else 0 */
} sp_rows_;

/* `where` is the line above 32 bits of counter. */
typedef struct sp_entry_ {
    sp_node **parent;
    const char *text, *file;
    uint64_t where;
    sp_code_ body; /* NULL in an empty entry */
    sp_options_ options;
} sp_entry_;

void sp_declare_spec_(sp_node **slot, const char *text, const char *file, uint64_t where,
                      const sp_state_ *state, sp_options_ options);
void sp_declare_context_(sp_node **slot, sp_node **parent, const char *text, const char *file,
                         uint64_t where, sp_code_ body, sp_options_ options);
void sp_declare_tests_(sp_entry_ *first, const sp_entry_ *end);
void sp_declare_rows_(sp_node **parent, const char *text, const char *file, uint64_t where,
                      sp_body_ body, sp_options_ options, const sp_rows_ *rows);
void sp_declare_hook_(sp_node **parent, sp_hook hook, const char *file, uint64_t where,
                      sp_body_ body);
void sp_declare_resource_(sp_resource *resource, const char *text, const char *file, uint64_t where,
                          sp_options_ options);
void sp_declare_project_(const char *file, uint64_t where, sp_options_ options);
void sp_apply_(sp_target_ *target, const sp_option *options, size_t count);

#ifdef __cplusplus
}
#include <specpar/cxx_types.h>
#define SP_EXTERN_ extern "C"
#define SP_DEFINE_RESOURCE_(symbol)                                                                \
    extern "C" {                                                                                   \
    sp_resource symbol = {};                                                                       \
    }
#define SP_CONSTRUCTOR_(type) ::sp_cxx_::constructor<type>()
#define SP_ROW_TYPE_(type) ::sp_cxx_::row_type<type>()
#define SP_REQUIRE_ARRAY_(rows, message) static_assert(std::is_array_v<__typeof__(rows)>, message)
#else
#define SP_EXTERN_ extern
#define SP_DEFINE_RESOURCE_(symbol) sp_resource symbol = {0};
#define SP_CONSTRUCTOR_(type) NULL
/* clang-format off */
#define SP_ROW_TYPE_(type)                                                                         \
    _Generic((type *)0, char *const *: SP_TEXT_, const char *const *: SP_TEXT_,        \
             const signed char *: SP_SIGNED_, const unsigned char *: SP_UNSIGNED_,         \
             const short *: SP_SIGNED_, const unsigned short *: SP_UNSIGNED_,              \
             const int *: SP_SIGNED_, const unsigned *: SP_UNSIGNED_,                      \
             const long *: SP_SIGNED_, const unsigned long *: SP_UNSIGNED_,                \
             const long long *: SP_SIGNED_, const unsigned long long *: SP_UNSIGNED_,      \
             default: 0)
/* clang-format on */
#define SP_REQUIRE_ARRAY_(rows, message)                                                           \
    _Static_assert(!__builtin_types_compatible_p(__typeof__(rows), __typeof__(&(rows)[0])), message)
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types and parameter lists. */

/* Optimising a constructor takes time and gains nothing. */
#if defined __clang__
#define SP_AT_START_(function) __attribute__((constructor, optnone)) static void function(void)
#elif defined __OPTIMIZE__
#define SP_AT_START_(function)                                                                     \
    __attribute__((constructor, optimize("O0"))) static void function(void)
#else
#define SP_AT_START_(function) __attribute__((constructor)) static void function(void)
#endif

/* A constructor for each test would be a quarter of the time to compile it. So where the compiler
 * can tell the linker to keep a section, even under --gc-sections, the tests lie in one. Each spec
 * adds an empty entry and names the section's ends, so a link that loses it fails. GCC 11 may know
 * `retain` and ignore it, and C++ does not promise to fill the entries before they are read. */
#if !defined __cplusplus && __has_attribute(retain) && (defined __clang__ || __GNUC__ >= 12)
extern sp_entry_ sp_first_entry_[] __asm__("__start_sp_tests")
    __attribute__((visibility("hidden")));
extern sp_entry_ sp_end_entry_[] __asm__("__stop_sp_tests") __attribute__((visibility("hidden")));
#define SP_ENTRY_(name, ...)                                                                       \
    __attribute__((used, retain, section("sp_tests"),                                              \
                   aligned(__alignof__(sp_entry_)))) static sp_entry_ name = {__VA_ARGS__};
#define SP_DECLARE_ENTRIES_                                                                        \
    SP_ENTRY_(sp_empty_, 0) sp_declare_tests_(sp_first_entry_, sp_end_entry_);
#else
#define SP_ENTRY_(name, ...)                                                                       \
    SP_AT_START_(name) {                                                                           \
        sp_entry_ sp_it_ = {__VA_ARGS__};                                                          \
        sp_declare_tests_(&sp_it_, &sp_it_ + 1);                                                   \
    }
#define SP_DECLARE_ENTRIES_
#endif
#define SP_WHERE_(counter) __FILE__, __LINE__ * 0x100000000u + counter
#define SP_SEMICOLON_ struct sp_target_

/* The options end in a comma, or are empty, so something must come first. */
#define SP_APPLY_(...)                                                                             \
    const sp_option sp_list_[] = {__VA_ARGS__};                                                    \
    sp_apply_(sp_to_, sp_list_, sizeof sp_list_ / sizeof *sp_list_)
#define SP_NOTHING_ SP_NUMBER_OPTION_(SP_OPTION_NOTHING_, 0)
#define SP_OPTIONS_(function, ...)                                                                 \
    static void function(sp_target_ *sp_to_, const void *sp_data_ SP_UNUSED_) {                    \
        SP_APPLY_(__VA_ARGS__);                                                                    \
    }

#define SP_SPEC_(text, id, ...)                                                                    \
    typedef void sp_self##id;                                                                      \
    SP_CLASS_(text, id, 0, 1, SP_NULL_, __VA_ARGS__)
#define SP_STATEFUL_SPEC_(text, id, type, ...)                                                     \
    typedef __typeof__(type) sp_self##id;                                                          \
    SP_CLASS_(text, id, sizeof(sp_self##id), __alignof__(sp_self##id),                             \
              SP_CONSTRUCTOR_(sp_self##id), __VA_ARGS__)
#define SP_CLASS_(text, id, size, alignment, constructor, ...)                                     \
    static sp_node *sp_node##id;                                                                   \
    static void sp_call##id(void *sp_self_, const void *sp_data_) {                                \
        SP_RECAST_(void (*)(sp_self##id *), *SP_CAST_(const sp_code_ *, sp_data_))                 \
        (SP_CAST_(sp_self##id *, sp_self_));                                                       \
    }                                                                                              \
    SP_OPTIONS_(sp_options##id, SP_NOTHING_, __VA_ARGS__)                                          \
    SP_AT_START_(sp_declaration##id) {                                                             \
        const sp_state_ sp_it_ = {size, alignment, sp_call##id, constructor, __BASE_FILE__};       \
        sp_declare_spec_(&sp_node##id, text, SP_WHERE_(SP_COUNTER_), &sp_it_, sp_options##id);     \
        SP_DECLARE_ENTRIES_                                                                        \
    }                                                                                              \
    SP_SEMICOLON_

#define SP_CONTEXT_(parent, text, id, ...)                                                         \
    typedef sp_self##parent sp_self##id;                                                           \
    static sp_node *sp_node##id;                                                                   \
    static void sp_context##id(sp_self##id *);                                                     \
    SP_OPTIONS_(sp_options##id, SP_NOTHING_, __VA_ARGS__)                                          \
    SP_AT_START_(sp_declaration##id) {                                                             \
        sp_declare_context_(&sp_node##id, &sp_node##parent, text, SP_WHERE_(SP_COUNTER_),          \
                            SP_RECAST_(sp_code_, sp_context##id), sp_options##id);                 \
    }                                                                                              \
    static void sp_context##id(sp_self##id *self SP_UNUSED_)

/* Most tests have no options, and each function that is left out shortens the build. */
#define SP_TEST_FORM_(...) SP_EXPANDED_TEST_FORM_(__VA_ARGS__)
#define SP_EXPANDED_TEST_FORM_(id, next, ...)                                                      \
    SP_IF_MORE_(next, SP_TEST_WITH_OPTIONS_, SP_PLAIN_TEST_)
#define SP_PLAIN_TEST_(n, parent, text, id, ...) SP_TEST_(n, parent, text, id, SP_NULL_)
#define SP_TEST_WITH_OPTIONS_(n, parent, text, id, ...)                                            \
    SP_OPTIONS_(SP_NUMBERED_(sp_options_, n), __VA_ARGS__)                                         \
    SP_TEST_(n, parent, text, id, SP_NUMBERED_(sp_options_, n))
#define SP_NUMBERED_(prefix, n) prefix##n
#define SP_TEST_(n, parent, text, id, options)                                                     \
    static void sp_test##id##_##n(sp_self##parent *);                                              \
    SP_ENTRY_(sp_declaration_##n, &sp_node##parent, text, SP_WHERE_(n),                            \
              SP_RECAST_(sp_code_, sp_test##id##_##n), options)                                    \
    static void sp_test##id##_##n(sp_self##parent *self SP_UNUSED_)

#define SP_TEST_EACH_(...) SP_ROWS_(__VA_ARGS__)
#define SP_ROWS_(n, parent, text, id, rows, ...)                                                   \
    SP_REQUIRE_ARRAY_(rows, "SP_TEST_EACH needs an array: a pointer has no length");               \
    typedef const __typeof__((rows)[0]) sp_row_##n;                                                \
    static void sp_test##id##_##n(sp_self##parent *, sp_row_##n *);                                \
    static void sp_call_##n(void *sp_self_, const void *sp_data_) {                                \
        sp_test##id##_##n(SP_CAST_(sp_self##parent *, sp_self_),                                   \
                          SP_CAST_(sp_row_##n *, sp_data_));                                       \
    }                                                                                              \
    static void sp_options_##n(sp_target_ *sp_to_, const void *sp_data_) {                         \
        sp_row_##n *row SP_UNUSED_ = SP_CAST_(sp_row_##n *, sp_data_);                             \
        SP_APPLY_(SP_NOTHING_, __VA_ARGS__);                                                       \
    }                                                                                              \
    SP_AT_START_(sp_declaration_##n) {                                                             \
        const sp_rows_ sp_it_ = {(rows), sizeof(rows) / (sizeof(sp_row_##n)), sizeof(sp_row_##n),  \
                                 SP_ROW_TYPE_(sp_row_##n)};                                        \
        sp_declare_rows_(&sp_node##parent, text, SP_WHERE_(n), sp_call_##n, sp_options_##n,        \
                         &sp_it_);                                                                 \
    }                                                                                              \
    static void sp_test##id##_##n(sp_self##parent *self SP_UNUSED_, sp_row_##n *row SP_UNUSED_)

#define SP_INSTANCE_HOOK_(parent, id, hook)                                                        \
    SP_HOOK_(SP_COUNTER_, parent, id, hook, (sp_self##parent * self SP_UNUSED_),                   \
             (SP_CAST_(sp_self##parent *, sp_self_)))
#define SP_HOOK_(...) SP_NUMBERED_HOOK_(__VA_ARGS__)
#define SP_NUMBERED_HOOK_(n, parent, id, hook, parameters, arguments)                              \
    static void sp##id##_##n parameters;                                                           \
    static void sp_call_##n(void *sp_self_ SP_UNUSED_, const void *sp_data_ SP_UNUSED_) {          \
        sp##id##_##n arguments;                                                                    \
    }                                                                                              \
    SP_AT_START_(sp_declaration_##n) {                                                             \
        sp_declare_hook_(&sp_node##parent, hook, SP_WHERE_(n), sp_call_##n);                       \
    }                                                                                              \
    static void sp##id##_##n parameters

#define SP_RESOURCE_(text, id, provider, ...)                                                      \
    SP_EXTERN_ sp_resource sp_resource##id;                                                        \
    SP_DEFINE_RESOURCE_(sp_resource##id)                                                           \
    SP_OPTIONS_(sp_settings##id, sp_provider_((provider), #provider, __FILE__, __LINE__),          \
                __VA_ARGS__)                                                                       \
    SP_AT_START_(sp_definition##id) {                                                              \
        sp_declare_resource_(&sp_resource##id, text, SP_WHERE_(0), sp_settings##id);               \
    }                                                                                              \
    SP_SEMICOLON_

#define SP_PROJECT_(...) SP_NUMBERED_PROJECT_(__VA_ARGS__)
#define SP_NUMBERED_PROJECT_(n, ...)                                                               \
    SP_OPTIONS_(sp_options_##n, SP_NOTHING_, __VA_ARGS__)                                          \
    SP_AT_START_(sp_declaration_##n) {                                                             \
        sp_declare_project_(SP_WHERE_(n), sp_options_##n);                                         \
    }                                                                                              \
    SP_SEMICOLON_

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
