/* What a test, a hook or a provider may call while it runs, beside the assertions. */
#ifndef SPECPAR_BODY_H
#define SPECPAR_BODY_H

#include <specpar/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Calls `function(argument)` when the current test, context, instance, spec or project ends,
 * newest first, just before that scope's after-hook. It runs after a failure too. */
void sp_defer(void (*function)(void *), void *argument);

/* A fresh string of lower-case letters and digits that starts with a letter, unique across
 * threads, processes and runs. spec-par owns it; it lives as long as the process. */
const char *sp_unique_key(void);

/* Names the running spec, so that another thread can work for it. */
typedef struct sp_owner {
    uint64_t id;
} sp_owner;

/* The spec that the calling thread works for. */
sp_owner sp_thread_owner(void);

/* From now on the calling thread's failures, output and sp_endpoint belong to whichever test or
 * hook `owner` is running. A thread that a test starts is attached to it from the start; call this
 * in a thread that several specs share. */
void sp_thread_attach(sp_owner owner);

/* The rest serves the macros. */

/* The endpoint of the running spec's lease, valid until the lease ends; NULL, with a failure
 * recorded, if it has none. */
const char *sp_find_endpoint_(const sp_resource *resource, const char *file, int line);

const char *sp_find_endpoint_part_(const sp_resource *resource, const char *name, const char *part,
                                   const char *file, int line);

/* Returns likewise. */
const char *sp_restart_(const sp_resource *resource, int signal, const char *file, int line);

/* Leaves the running body by longjmp; on a thread that a test started, ends that thread. */
__attribute__((noreturn)) void sp_stop_(void);

/* Whether the C++ guard is below the caller on this thread, so that it may throw to stop. */
bool sp_can_throw_(void);

#ifdef __cplusplus
}
#endif
#endif
