/* Specs made by function calls, and the entry for a program with its own `main`.
 *
 * Make the calls on one thread, before sp_main or in a constructor. A run starts the executable
 * several times, and they must come out the same each time. Names are copied. */
#ifndef SPECPAR_STARTUP_H
#define SPECPAR_STARTUP_H

#include <specpar/options.h>

/* Adds a spec whose instances are `state_size` zeroed bytes, or have no state if that is 0. Like
 * the next two, it yields an `sp_node *`. */
#define sp_add_spec(name, state_size) sp_add_spec_((name), (state_size), __FILE__, __LINE__)
/* Adds a context as the last child of a spec or context. `body`, an sp_function, may be NULL. */
#define sp_add_context(parent, name, body, data)                                                   \
    sp_add_context_((parent), (name), (body), (data), __FILE__, __LINE__)
/* Adds a test likewise. `body` is called with `data`, which must outlive the run. */
#define sp_add_test(parent, name, body, data)                                                      \
    sp_add_test_((parent), (name), (body), (data), __FILE__, __LINE__)
/* Gives a spec or context an sp_hook. */
#define sp_add_hook(parent, hook, body) sp_add_hook_((parent), (hook), (body), __FILE__, __LINE__)
/* The node of a spec or context that a macro declared in this file, for adding to it. */
#define SP_NODE(name) sp_node_at_(&sp_node_of_##name)

#ifdef __cplusplus
extern "C" {
#endif

/* A spec, context or test. spec-par owns it; it lives as long as the program. */
typedef struct sp_node sp_node;

/* A body. `self` is the instance. In a hook `data` is not for use, but for SP_HOOK_FINALIZE_SPEC,
 * where it is the `const sp_results *`. */
typedef void (*sp_function)(void *self, const void *data);

/* The hooks, named after the macros that declare them. */
typedef enum sp_hook {
    SP_HOOK_PREPARE_SPEC,
    SP_HOOK_FINALIZE_SPEC,
    SP_HOOK_BEFORE_SPEC,
    SP_HOOK_AFTER_SPEC,
    SP_HOOK_BEFORE_EACH,
    SP_HOOK_AFTER_EACH
} sp_hook;

/* Gives a node one option: sp_add_option(test, sp_timeout_ms(500)). */
void sp_add_option(sp_node *node, sp_option option);

/* Does what the library's own `main` does, and returns the status for `main` to return. */
int sp_main(int argc, char **argv);

/* The rest serves the macros. */

sp_node *sp_add_spec_(const char *name, size_t state_size, const char *file, int line);
sp_node *sp_add_context_(sp_node *parent, const char *name, sp_function body, const void *data,
                         const char *file, int line);
sp_node *sp_add_test_(sp_node *parent, const char *name, sp_function body, const void *data,
                      const char *file, int line);
void sp_add_hook_(sp_node *parent, sp_hook hook, sp_function body, const char *file, int line);
sp_node *sp_node_at_(sp_node **slot);

#ifdef __cplusplus
}
#endif
#endif
