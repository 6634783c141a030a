/* The interface through which a provider starts, cleans and stops a resource. */
#ifndef SPECPAR_PROVIDER_H
#define SPECPAR_PROVIDER_H

#include <specpar/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One call of a provider. spec-par owns it, and the strings read from it, until the call ends. */
typedef struct sp_op sp_op;

/* Fill it by field name; every callback is optional. sp_fail or a failed assertion in a callback
 * retires the resource. Callbacks run in the resource's keeper process, but for `attach`. */
typedef struct sp_provider {
    const char *name;
    /* Makes the resource and publishes its endpoint. sp_setup then runs on that endpoint. */
    void (*start)(sp_op *op);
    /* Removes what `start` made. It is also called after a `start` that failed part-way. */
    void (*stop)(sp_op *op);
    /* Puts the resource back. Without it, SP_RESET is rejected. */
    void (*reset)(sp_op *op);
    /* Makes the namespace sp_op_namespace(op) and publishes its endpoint. Without it,
     * SP_NAMESPACE is rejected. */
    void (*open_namespace)(sp_op *op);
    /* Removes the namespace sp_op_namespace(op), whose endpoint is sp_op_endpoint(op). */
    void (*drop_namespace)(sp_op *op);
    /* Runs once in each process that runs specs, before its first lease of the resource. */
    void (*attach)(sp_op *op);
    /* Keeps a copy of what sp_setup left, for `reset` and `open_namespace` to restore. Without it
     * they give an empty resource, and sp_setup runs again after each. */
    void (*save_baseline)(sp_op *op);
    /* Fails if the resource is gone. It is called after a spec that uses the resource has failed,
     * so that a dead server is reported once, in place of every test that needed it. */
    void (*probe)(sp_op *op);
    /* For --keep-failed, in place of `drop_namespace`: lets the namespace outlive the run, and
     * publishes a text that says how to open it and how to remove it. */
    void (*keep_namespace)(sp_op *op);
    /* Runs beside the tests, once in each process, for an object in memory. */
    bool in_process;
    /* A reset leaves namespaces as they are, so they can be made ahead of need. */
    bool reset_spares_namespaces;
    /* `reset`, `probe` and the namespace callbacks may run on several threads at once. */
    bool concurrent_calls;
} sp_provider;

/* Gives the endpoint that `start` or `open_namespace` made. */
__attribute__((format(printf, 2, 3))) void sp_op_publish(sp_op *op, const char *format, ...);
/* The resource's endpoint ("" until published); in `drop_namespace` and `keep_namespace`, the
 * namespace's. */
const char *sp_op_endpoint(const sp_op *op);
/* The namespace's name: at most 40 lower-case letters, digits and `_`, starting with a letter, and
 * unique across runs and machines. NULL outside the namespace callbacks. */
const char *sp_op_namespace(const sp_op *op);
/* The resource's name. */
const char *sp_op_resource(const sp_op *op);
/* The value of the resource's sp_setting(key, value), or NULL. */
const char *sp_op_setting(const sp_op *op, const char *key);
/* Keeps a pointer for the later calls on this resource. The provider owns what it points to. */
void sp_op_set_state(sp_op *op, void *state);
/* That pointer, or NULL. */
void *sp_op_state(const sp_op *op);

#ifdef __cplusplus
}
#endif
#endif
