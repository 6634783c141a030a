#include "sched/worker/instance.h"

#include "sched/step/verdict.h"
#include "sched/worker/class_run.h"

#include <stdlib.h>
#include <string.h>

static void allocate_state(struct instance *instance, const struct sp_class *class) {
    size_t size = class->spec->state_size, alignment = class->state_alignment;
    if (alignment <= _Alignof(max_align_t))
        instance->self = calloc(1, size);
    else if (posix_memalign(&instance->self, alignment, size) == 0)
        memset(instance->self, 0, size);
    if (!instance->self)
        sp_verdict_fail(NULL, 0, "there is no memory for the spec's state");
}

static void instantiate(void *self, const void *unused) {
    (void)unused;
    struct instance *instance = self;
    const struct sp_class *class = instance->run->class;
    for (uint32_t i = 0; i < class->extension_count; i++) {
        const sp_extension *extension = class->extensions[i];
        if (extension->instantiate &&
            (instance->self = extension->instantiate(extension->context, class))) {
            instance->maker = extension;
            return;
        }
    }
    if (class->spec->state_size)
        allocate_state(instance, class);
}

static void release(void *self, const void *unused) {
    (void)unused;
    const struct instance *instance = self;
    instance->maker->release(instance->maker->context, instance->run->class, instance->self);
}

static void set_endpoints(struct lane *lane, char *const *endpoints) {
    sp_lane_lock(lane);
    lane->endpoints = endpoints;
    sp_lane_unlock(lane);
}

static struct mark mark_of(const struct instance *instance, enum step_kind kind) {
    return (struct mark){kind, instance->run->units.spec, instance->first, instance->last};
}

static struct hook hook_of(struct instance *instance, enum step_kind kind) {
    return (struct hook){mark_of(instance, kind), &instance->scope, instance->run->class,
                         instance->self, NULL};
}

void sp_instance_open(struct lane *lane, struct instance *instance, struct reader *endpoints) {
    const struct sp_class *class = instance->run->class;
    instance->scope.node = instance->run->units.spec;
    if (!sp_endpoints_open_instance(lane, &instance->leased, class->spec, endpoints))
        return;
    set_endpoints(lane, instance->leased.endpoints);
    if (sp_step(lane, mark_of(instance, STEP_INSTANTIATE), &instance->scope, instantiate, instance,
                NULL) != ENDING_PASSED)
        return;
    struct hook hook = hook_of(instance, STEP_BEFORE_SPEC);
    instance->ready =
        sp_hooks_enter(lane, &hook, class->before_spec, &instance->depth) == ENDING_PASSED;
}

void sp_instance_close(struct lane *lane, struct instance *instance) {
    struct hook hook = hook_of(instance, STEP_AFTER_SPEC);
    sp_hooks_leave(lane, &hook, instance->run->class->after_spec, instance->depth);
    if (!instance->maker)
        free(instance->self);
    else if (instance->maker->release)
        sp_step(lane, mark_of(instance, STEP_RELEASE), &instance->scope, release, instance, NULL);
    sp_scope_unwind(lane, &instance->scope, sp_deferred_mark(&instance->scope));
    sp_endpoints_release(lane, &instance->leased);
    set_endpoints(lane, NULL);
    sp_endpoints_free(&instance->leased);
}
