#include "sched/worker/hooks.h"

static bool has_callback(const sp_extension *extension, uint32_t kind) {
    switch (kind) {
    case STEP_BEFORE_PROJECT:
        return extension->before_project;
    case STEP_PREPARE:
        return extension->prepare_spec;
    case STEP_BEFORE_SPEC:
        return extension->before_spec;
    case STEP_BEFORE_EACH:
        return extension->before_test;
    case STEP_AFTER_EACH:
        return extension->after_test;
    case STEP_AFTER_SPEC:
        return extension->after_spec;
    case STEP_FINALIZE:
        return extension->finalize_spec;
    default:
        return extension->after_project;
    }
}

static void call_extension(void *self, const void *data) {
    const struct hook *hook = self;
    const sp_extension *extension = data;
    void *context = extension->context;
    switch (hook->mark.kind) {
    case STEP_BEFORE_PROJECT:
        extension->before_project(context);
        break;
    case STEP_PREPARE:
        extension->prepare_spec(context, hook->class);
        break;
    case STEP_BEFORE_SPEC:
        extension->before_spec(context, hook->class, hook->instance);
        break;
    case STEP_BEFORE_EACH:
        extension->before_test(context, hook->class, hook->instance, hook->data);
        break;
    case STEP_AFTER_EACH:
        extension->after_test(context, hook->class, hook->instance, hook->data);
        break;
    case STEP_AFTER_SPEC:
        extension->after_spec(context, hook->class, hook->instance);
        break;
    case STEP_FINALIZE:
        extension->finalize_spec(context, hook->class, hook->data);
        break;
    default:
        extension->after_project(context, hook->data);
    }
}

static uint32_t extension_count(const struct lane *lane, const struct hook *hook) {
    return hook->class ? hook->class->extension_count : lane->worker->registry->extension_count;
}

/* The position after the last extension is the spec's own hook. */
static enum ending run_at(struct lane *lane, const struct hook *hook, sp_body_ own,
                          uint32_t position) {
    if (position == extension_count(lane, hook))
        return own ? sp_step(lane, hook->mark, hook->scope, own, hook->instance, hook->data)
                   : ENDING_PASSED;
    const sp_extension *extension =
        (hook->class ? hook->class->extensions : lane->worker->registry->extensions)[position];
    return has_callback(extension, hook->mark.kind)
               ? sp_step(lane, hook->mark, hook->scope, call_extension, (void *)hook, extension)
               : ENDING_PASSED;
}

enum ending sp_hooks_enter(struct lane *lane, const struct hook *hook, sp_body_ own,
                           uint32_t *depth) {
    enum ending ending = ENDING_PASSED;
    while (ending == ENDING_PASSED && *depth <= extension_count(lane, hook))
        ending = run_at(lane, hook, own, (*depth)++);
    return ending;
}

void sp_hooks_leave(struct lane *lane, const struct hook *hook, sp_body_ own, uint32_t depth) {
    sp_scope_unwind(lane, hook->scope, sp_deferred_mark(hook->scope));
    while (depth)
        run_at(lane, hook, own, --depth);
    sp_scope_unwind(lane, hook->scope, sp_deferred_mark(hook->scope));
}
