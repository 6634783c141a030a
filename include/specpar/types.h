/* The plain types that specs, extensions and providers share. */
#ifndef SPECPAR_TYPES_H
#define SPECPAR_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A claim names one contract, and may add the two modifiers with `|`. */
enum {
    SP_RESET = 1,        /* needs the whole resource, as sp_setup left it */
    SP_NAMESPACE = 2,    /* stays inside a private copy */
    SP_OWN_DATA = 4,     /* touches and counts only what it created */
    SP_PER_INSTANCE = 8, /* a fresh reset or namespace for each instance */
    SP_EXCLUSIVE = 16    /* no other user of the resource may overlap the spec */
};

/* How many instances a spec gets. */
typedef enum sp_mode {
    SP_SINGLE_INSTANCE = 1, /* one for all tests */
    SP_INSTANCE_PER_ROOT,   /* one for each direct child of the spec */
    SP_INSTANCE_PER_LEAF,   /* one for each test */
    SP_INSTANCE_PER_TEST,   /* one for each test and each context */
    SP_FORK_PER_LEAF        /* one, and a forked copy of it for each test */
} sp_mode;

/* How a test ended. */
typedef enum sp_outcome {
    SP_PASSED,
    SP_FLAKY, /* passed on a retry */
    SP_FAILED,
    SP_SKIPPED,
    SP_NOT_RUN /* its resource failed, or the run was stopped */
} sp_outcome;

/* One test's result. spec-par owns it and its strings until the hook that received it returns. */
typedef struct sp_result {
    const char *path; /* spec/context/test */
    sp_outcome outcome;
    uint64_t duration_ns;
    const char *message; /* why it failed or was skipped; "" if it passed */
} sp_result;

/* The results of a spec or an executable: one entry for each selected test, in order. */
typedef struct sp_results sp_results;
/* The number of entries. */
size_t sp_results_count(const sp_results *results);
/* The entry at `index`, or NULL past the end. */
const sp_result *sp_results_at(const sp_results *results, size_t index);

/* A spec, as an extension sees it. It and its strings live as long as the program. */
typedef struct sp_class sp_class;
/* The spec's name. */
const char *sp_class_name(const sp_class *spec);
/* The size of its instance state; 0 if it has none. */
size_t sp_class_state_size(const sp_class *spec);
/* The number of its tags. */
size_t sp_class_tag_count(const sp_class *spec);
/* The tag at `index`, or NULL past the end. */
const char *sp_class_tag(const sp_class *spec, size_t index);

/* Optional callbacks round the lifecycle. Fill it by field name; it must outlive the run. A
 * callback fails as a hook does, and may be called from several threads at once. */
typedef struct sp_extension {
    const char *name;
    void *context; /* the first argument of every callback */
    void (*before_project)(void *context);
    void (*after_project)(void *context, const sp_results *results); /* the whole executable's */
    void (*prepare_spec)(void *context, const sp_class *spec);
    void (*finalize_spec)(void *context, const sp_class *spec, const sp_results *results);
    /* Returns the instance, or NULL to leave it to the next extension. */
    void *(*instantiate)(void *context, const sp_class *spec);
    /* Called for each instance that this extension's `instantiate` returned. */
    void (*release)(void *context, const sp_class *spec, void *instance);
    void (*before_spec)(void *context, const sp_class *spec, void *instance);
    void (*after_spec)(void *context, const sp_class *spec, void *instance);
    void (*before_test)(void *context, const sp_class *spec, void *instance, const char *path);
    void (*after_test)(void *context, const sp_class *spec, void *instance,
                       const sp_result *result);
} sp_extension;

/* A shared resource, declared with SP_RESOURCE. */
typedef struct sp_resource sp_resource;

/* The form in which the macros hand over a body. Names that end in `_` serve the macros alone. */
typedef void (*sp_body_)(void *self, const void *data);

#ifdef __cplusplus
}
#endif
#endif
