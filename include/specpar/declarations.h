/* The declarations of a file of specs. All stand at file scope, a parent before its children.
 * Those shown with {} are followed by a function body, the others by a semicolon. */
#ifndef SPECPAR_DECLARATIONS_H
#define SPECPAR_DECLARATIONS_H

#include <specpar/expansion.h>

/* SP_SPEC(name, options...); a spec with no instance state. */
#define SP_SPEC(...) SP_SPEC_(#__VA_ARGS__, _of_##__VA_ARGS__, )

/* SP_STATEFUL_SPEC(name, type, options...); each instance is a zeroed `type`, which bodies see as
 * `type *self`. In C++ a type with constructors is made by `new type()`, and deleted. */
#define SP_STATEFUL_SPEC(name, ...) SP_STATEFUL_SPEC_(#name, _of_##name, __VA_ARGS__, )

/* SP_CONTEXT(parent, name, options...) {} runs before its children, on their instance. Its name
 * is unique in the file. */
#define SP_CONTEXT(parent, ...) SP_CONTEXT_(_of_##parent, #__VA_ARGS__, _of_##__VA_ARGS__, )

/* SP_TEST(parent, name, options...) {} */
#define SP_TEST(parent, ...)                                                                       \
    SP_TEST_FORM_(_of_##__VA_ARGS__, SP_END_, ~)                                                   \
    (SP_COUNTER_, _of_##parent, #__VA_ARGS__, _##parent##_##__VA_ARGS__, )

/* SP_TEST_EACH(parent, name, rows, options...) {} one test for each element of the array `rows`.
 * The body and the options see `row`, a pointer to the element. The tests are named `name:label`;
 * the label is the sp_row_name, else a string's or an integer's value, else the index. */
#define SP_TEST_EACH(parent, name, ...)                                                            \
    SP_TEST_EACH_(SP_COUNTER_, _of_##parent, #name, _##parent##_##name, __VA_ARGS__, )

/* SP_PREPARE_SPEC(spec) {} once, before any instance. It has no `self`. */
#define SP_PREPARE_SPEC(spec)                                                                      \
    SP_HOOK_(SP_COUNTER_, _of_##spec, _prepare_##spec, SP_HOOK_PREPARE_SPEC, (void), ())

/* SP_FINALIZE_SPEC(spec) {} once, after the last instance. It sees `const sp_results *results`. */
#define SP_FINALIZE_SPEC(spec)                                                                     \
    SP_HOOK_(SP_COUNTER_, _of_##spec, _finalize_##spec, SP_HOOK_FINALIZE_SPEC,                     \
             (const sp_results *results SP_UNUSED_), (SP_CAST_(const sp_results *, sp_data_)))

/* SP_BEFORE_SPEC(spec) {} and SP_AFTER_SPEC(spec) {} once for each instance. */
#define SP_BEFORE_SPEC(spec) SP_INSTANCE_HOOK_(_of_##spec, _before_spec_##spec, SP_HOOK_BEFORE_SPEC)
#define SP_AFTER_SPEC(spec) SP_INSTANCE_HOOK_(_of_##spec, _after_spec_##spec, SP_HOOK_AFTER_SPEC)

/* SP_BEFORE_EACH(parent) {} and SP_AFTER_EACH(parent) {} round each test below the parent. */
#define SP_BEFORE_EACH(parent)                                                                     \
    SP_INSTANCE_HOOK_(_of_##parent, _before_each_##parent, SP_HOOK_BEFORE_EACH)
#define SP_AFTER_EACH(parent)                                                                      \
    SP_INSTANCE_HOOK_(_of_##parent, _after_each_##parent, SP_HOOK_AFTER_EACH)

/* SP_RESOURCE(name, &provider, options...); once in an executable. */
#define SP_RESOURCE(name, ...) SP_RESOURCE_(#name, _of_##name, __VA_ARGS__, )

/* SP_EXTERN_RESOURCE(name); lets another file use it. */
#define SP_EXTERN_RESOURCE(name) SP_EXTERN_ sp_resource sp_resource_of_##name

/* SP_PROJECT(options...); the executable's defaults and extensions. It has at most one. */
#define SP_PROJECT(...) SP_PROJECT_(SP_COUNTER_, __VA_ARGS__)

#endif
