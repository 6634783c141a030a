#include "sched/plan/mismatch.h"

#include "contracts/declarations.h"
#include "contracts/rules.h"
#include "sched/base/memory.h"
#include "sched/base/names.h"

#include <stdio.h>
#include <stdlib.h>

/* A definition, and the storage behind it. */
struct description {
    struct definition definition;
    struct trait *traits;
    char capacity[16], timeout[16];
    struct buffer needs;
};

static void add_trait(struct description *description, const char *name, const char *value,
                      bool is_setting) {
    if (value)
        *APPEND(description->traits, description->definition.trait_count) =
            (struct trait){name, value, is_setting};
    description->definition.traits = description->traits;
}

static void describe(struct description *out, const struct executable *executable,
                     const struct resource *resource) {
    *out = (struct description){
        .definition = {.executable = executable->path, .place = resource->place}};
    snprintf(out->capacity, sizeof out->capacity, "%u", resource->capacity);
    snprintf(out->timeout, sizeof out->timeout, "%u", resource->timeout_ms);
    for (uint32_t i = 0; i < resource->need_count; i++)
        sp_buffer_printf(&out->needs, "%s%s", i ? ", " : "",
                         executable->catalogue->resources[resource->needs[i]].name);
    const char *const traits[][2] = {
        {"sp_needs", out->needs.data},
        {"the provider", resource->provider},
        {"the provider's reset", resource->can_reset ? "given" : NULL},
        {"the provider's open_namespace", resource->has_namespaces ? "given" : NULL},
        {"the provider's in_process", resource->in_process ? "set" : NULL},
        {"sp_setup", resource->setup},
        {"sp_allow", sp_contract_names(resource->allowed)},
        {"sp_capacity", resource->capacity ? out->capacity : NULL},
        {"sp_timeout_ms", resource->timeout_ms ? out->timeout : NULL},
        {"sp_eager", resource->eager ? "given" : NULL},
    };
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        add_trait(out, traits[i][0], traits[i][1], false);
    for (uint32_t i = 0; i < resource->setting_count; i++)
        add_trait(out, resource->settings[i].key, resource->settings[i].value, true);
}

static void compare(const struct plan *plan, const struct planned_resource *planned,
                    uint32_t executable, const struct resource *other, struct listener *listener) {
    if (other == planned->resource)
        return;
    struct description first, second;
    describe(&first, &plan->executables[planned->executable], planned->resource);
    describe(&second, &plan->executables[executable], other);
    sp_check_definitions(other->name, &first.definition, &second.definition, listener);
    free(first.traits);
    free(second.traits);
    sp_buffer_free(&first.needs);
    sp_buffer_free(&second.needs);
}

/* For each resource of the executable, whether the plan needs it. The caller frees the array. */
static bool *find_needed(const struct plan *plan, uint32_t executable) {
    const struct catalogue *catalogue = plan->executables[executable].catalogue;
    bool *needed = sp_alloc(catalogue->resource_count, sizeof *needed), runs = false;
    for (uint32_t s = 0; s < plan->spec_count; s++) {
        const struct planned_spec *spec = &plan->specs[s];
        if (spec->executable != executable)
            continue;
        runs |= spec->run_count > 0;
        for (uint32_t i = 0; i < spec->claim_count; i++)
            needed[spec->spec->claims[i].resource] = true;
    }
    for (uint32_t i = 0; i < catalogue->resource_count; i++)
        if (runs && catalogue->resources[i].eager) {
            sp_catalogue_mark_needs(catalogue, i, needed);
            needed[i] = true;
        }
    return needed;
}

void sp_find_mismatches(const struct plan *plan, struct listener *listener) {
    struct names names = {0};
    sp_names_clear(&names, plan->resource_count);
    for (uint32_t i = 0; i < plan->resource_count; i++)
        sp_names_put(&names, plan->resources[i].resource->name, i);
    for (uint32_t e = 0; e < plan->executable_count && plan->resource_count; e++) {
        const struct catalogue *catalogue = plan->executables[e].catalogue;
        bool *needed = find_needed(plan, e);
        for (uint32_t i = 0; i < catalogue->resource_count; i++) {
            const struct resource *resource = &catalogue->resources[i];
            /* What a mismatched resource needs may not be in the plan. */
            uint32_t planned = needed[i] ? sp_names_get(&names, resource->name, NONE) : NONE;
            if (planned != NONE)
                compare(plan, &plan->resources[planned], e, resource, listener);
        }
        free(needed);
    }
    sp_names_free(&names);
}
