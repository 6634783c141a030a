/* Assertions, and the other ways in which a body ends.
 *
 * A failed sp_assert... stops the body. A failed sp_expect... fails the test and goes on; it yields
 * whether it held. Each evaluates its arguments once. Each may end with a printf format and its
 * arguments, which are evaluated only after a failure: sp_assert_eq(n, 3, "in round %d", i). */
#ifndef SPECPAR_ASSERTIONS_H
#define SPECPAR_ASSERTIONS_H

#include <specpar/check_macros.h>

/* (condition) is true. */
#define sp_assert(...) SP_INSIST_(SP_IS_TRUE_, SP_HOLDS_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect(...) SP_HOPE_(SP_IS_TRUE_, SP_HOLDS_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_true(...) SP_INSIST_(SP_IS_TRUE_, SP_TRUE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_true(...) SP_HOPE_(SP_IS_TRUE_, SP_TRUE_, #__VA_ARGS__, __VA_ARGS__)

/* (condition) is false. */
#define sp_assert_false(...) SP_INSIST_(SP_IS_FALSE_, SP_FALSE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_false(...) SP_HOPE_(SP_IS_FALSE_, SP_FALSE_, #__VA_ARGS__, __VA_ARGS__)

/* (pointer) is NULL, or is not. */
#define sp_assert_null(...) SP_ASSERT_(SP_POINTER_, SP_IS_NULL_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_null(...) SP_EXPECT_(SP_POINTER_, SP_IS_NULL_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_not_null(...) SP_INSIST_(SP_IS_SET_, SP_NOT_NULL_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_not_null(...) SP_HOPE_(SP_IS_SET_, SP_NOT_NULL_, #__VA_ARGS__, __VA_ARGS__)

/* (left, right) are ==, !=, <, <=, > or >=. Numbers compare by value, whatever their types, so -1
 * is less than 0u. Pointers compare by address; where two `char *` could as well mean their text,
 * the assertion fails and says which one to use. In C++, any type with that operator will do. */
#define sp_assert_eq(...) SP_ASSERT_(SP_VALUES_, SP_EQ_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_eq(...) SP_EXPECT_(SP_VALUES_, SP_EQ_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_ne(...) SP_ASSERT_(SP_VALUES_, SP_NE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_ne(...) SP_EXPECT_(SP_VALUES_, SP_NE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_lt(...) SP_ASSERT_(SP_VALUES_, SP_LT_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_lt(...) SP_EXPECT_(SP_VALUES_, SP_LT_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_le(...) SP_ASSERT_(SP_VALUES_, SP_LE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_le(...) SP_EXPECT_(SP_VALUES_, SP_LE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_gt(...) SP_ASSERT_(SP_VALUES_, SP_GT_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_gt(...) SP_EXPECT_(SP_VALUES_, SP_GT_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_ge(...) SP_ASSERT_(SP_VALUES_, SP_GE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_ge(...) SP_EXPECT_(SP_VALUES_, SP_GE_, #__VA_ARGS__, __VA_ARGS__)

/* (left, right) are the same address, or are not. */
#define sp_assert_ptr_eq(...) SP_ASSERT_(SP_VALUES_, SP_PTR_EQ_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_ptr_eq(...) SP_EXPECT_(SP_VALUES_, SP_PTR_EQ_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_ptr_ne(...) SP_ASSERT_(SP_VALUES_, SP_PTR_NE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_ptr_ne(...) SP_EXPECT_(SP_VALUES_, SP_PTR_NE_, #__VA_ARGS__, __VA_ARGS__)

/* (left, right) are the same string, or are not. NULL equals only NULL. */
#define sp_assert_str_eq(...) SP_ASSERT_(SP_STRINGS_, SP_STR_EQ_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_str_eq(...) SP_EXPECT_(SP_STRINGS_, SP_STR_EQ_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_str_ne(...) SP_ASSERT_(SP_STRINGS_, SP_STR_NE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_str_ne(...) SP_EXPECT_(SP_STRINGS_, SP_STR_NE_, #__VA_ARGS__, __VA_ARGS__)

/* (text, part): the part is in the text, and neither is NULL. */
#define sp_assert_str_contains(...) SP_ASSERT_(SP_STRINGS_, SP_CONTAINS_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_str_contains(...) SP_EXPECT_(SP_STRINGS_, SP_CONTAINS_, #__VA_ARGS__, __VA_ARGS__)

/* (left, right, size) are the same bytes, or are not. NULL fails, unless the size is 0. So does
 * a negative size. */
#define sp_assert_mem_eq(...) SP_ASSERT_(SP_MEMORY_, SP_MEM_EQ_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_mem_eq(...) SP_EXPECT_(SP_MEMORY_, SP_MEM_EQ_, #__VA_ARGS__, __VA_ARGS__)
#define sp_assert_mem_ne(...) SP_ASSERT_(SP_MEMORY_, SP_MEM_NE_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_mem_ne(...) SP_EXPECT_(SP_MEMORY_, SP_MEM_NE_, #__VA_ARGS__, __VA_ARGS__)

/* (left, right, tolerance) differ by no more than the tolerance, with nothing rounded. NaN fails,
 * and an infinity is near only itself. */
#define sp_assert_near(...) SP_ASSERT_(SP_REALS_, SP_NEAR_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_near(...) SP_EXPECT_(SP_REALS_, SP_NEAR_, #__VA_ARGS__, __VA_ARGS__)

/* (condition, timeout_ms) becomes true in time. The condition is evaluated again and again, with
 * pauses of up to 20 ms, and a last time when the time is up. */
#define sp_assert_eventually(...) SP_ASSERT_(SP_POLL_, SP_EVENTUALLY_, #__VA_ARGS__, __VA_ARGS__)
#define sp_expect_eventually(...) SP_EXPECT_(SP_POLL_, SP_EVENTUALLY_, #__VA_ARGS__, __VA_ARGS__)

/* (format, ...) fails the test, hook or provider call with this message, and stops it. */
#define sp_fail(...) (sp_fail_(__FILE__, __LINE__, __VA_ARGS__), SP_STOP_())

/* (format, ...) stops the test and reports it as skipped, unless it has already failed. */
#define sp_skip(...) (sp_skip_(__VA_ARGS__), SP_STOP_())

/* The path or connection string of the running spec's lease on a resource, valid until the lease
 * ends. Without an sp_uses for it, this fails as `undeclared-use` and stops the body. */
#define sp_endpoint(resource)                                                                      \
    sp_endpoint_(sp_find_endpoint_(&sp_resource_of_##resource, __FILE__, __LINE__))
/* One part of it, such as "url", "host", "port", "name" or "user". If the provider has no such
 * part, this fails and stops the body. */
#define sp_endpoint_part(resource, part)                                                           \
    sp_endpoint_(                                                                                  \
        sp_find_endpoint_part_(&sp_resource_of_##resource, #resource, (part), __FILE__, __LINE__))

/* Ends the resource's server with that signal, and starts it again on the same data and port. The
 * spec must have the server to itself. If it does not come back, this fails and stops the body. */
#define sp_restart(resource, signal)                                                               \
    ((void)sp_endpoint_(sp_restart_(&sp_resource_of_##resource, (signal), __FILE__, __LINE__)))

#endif
