#include "sched/plan/check.h"

#include "contracts/declarations.h"
#include "contracts/rules.h"
#include "sched/base/memory.h"
#include "sched/base/names.h"
#include "sched/plan/mismatch.h"

#include <stdlib.h>

struct checker {
    struct listener listener;
    const struct plan *plan;
    struct diagnostics *diagnostics;
    struct names names;
};

static void begin(struct listener *listener, const char *code, uint32_t spec) {
    struct diagnostics *diagnostics = ((struct checker *)listener)->diagnostics;
    *APPEND(diagnostics->items, diagnostics->count) =
        (struct diagnostic){.code = code, .spec = spec};
}

__attribute__((format(printf, 4, 5))) static void
say(struct listener *listener, enum remark_kind kind, struct place place, const char *format, ...) {
    struct diagnostics *diagnostics = ((struct checker *)listener)->diagnostics;
    struct diagnostic *last = &diagnostics->items[diagnostics->count - 1];
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    sp_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    *APPEND(last->remarks, last->remark_count) =
        (struct remark){kind, place, sp_buffer_take(&text)};
    last->is_warning |= kind == REMARK_WARNING;
    diagnostics->error_count += kind == REMARK_ERROR;
}

static struct place place_of(const struct node *node) {
    return (struct place){node->file, node->line};
}

static void check_registrations(struct checker *checker, uint32_t spec,
                                const struct registration *registrations, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        struct extension_facts facts = {
            .name = registrations[i].name,
            .place = registrations[i].place,
            .spec_name = spec == NONE ? NULL : checker->plan->specs[spec].name,
            .spec = spec,
            .project_only = registrations[i].project_only,
            .duplicate = registrations[i].duplicate,
        };
        sp_check_extension(&facts, &checker->listener);
    }
}

static void reject_namesakes(struct checker *checker, const struct catalogue *catalogue,
                             uint32_t spec, uint32_t first, uint32_t second) {
    struct buffer path = {0};
    sp_catalogue_path(catalogue, second, &path);
    struct namesakes namesakes = {
        .path = sp_buffer_text(&path),
        .spec = spec,
        .are_specs = catalogue->nodes[second].kind == NODE_SPEC,
        .first = place_of(&catalogue->nodes[first]),
        .second = place_of(&catalogue->nodes[second]),
    };
    sp_reject_namesakes(&namesakes, &checker->listener);
    sp_buffer_free(&path);
}

static void check_children(struct checker *checker, uint32_t spec, uint32_t parent) {
    const struct catalogue *catalogue = sp_plan_catalogue(checker->plan, spec);
    const struct node *nodes = catalogue->nodes;
    sp_names_clear(&checker->names, nodes[parent].end - parent - 1);
    for (uint32_t i = parent + 1; i < nodes[parent].end; i = nodes[i].end) {
        uint32_t first = sp_names_put(&checker->names, nodes[i].name, i);
        if (first != i)
            reject_namesakes(checker, catalogue, spec, first, i);
    }
}

/* `planned` has the index in the plan, or NONE, of each of the catalogue's specs. */
static void check_spec_names(struct checker *checker, const struct catalogue *catalogue,
                             const uint32_t *planned) {
    sp_names_clear(&checker->names, catalogue->spec_count);
    for (uint32_t i = 0; i < catalogue->spec_count; i++) {
        uint32_t node = catalogue->specs[i].node;
        uint32_t first = sp_names_put(&checker->names, catalogue->nodes[node].name, i);
        uint32_t spec = planned[i] != NONE ? planned[i] : planned[first];
        if (first != i && spec != NONE)
            reject_namesakes(checker, catalogue, spec, catalogue->specs[first].node, node);
    }
}

static void check_contexts(struct checker *checker, const struct catalogue *catalogue) {
    for (uint32_t i = 0; i < catalogue->node_count; i++) {
        const struct node *node = &catalogue->nodes[i];
        if (node->kind != NODE_CONTEXT || node->end != i + 1 || node->disabled)
            continue;
        struct buffer path = {0};
        sp_catalogue_path(catalogue, i, &path);
        sp_warn_of_empty_context(sp_buffer_text(&path), place_of(node), &checker->listener);
        sp_buffer_free(&path);
    }
}

/* A mistake counts whatever is selected, since it may be what lost a test. */
static void check_executable(struct checker *checker, uint32_t executable) {
    const struct plan *plan = checker->plan;
    const struct catalogue *catalogue = plan->executables[executable].catalogue;
    for (uint32_t i = 0; i < catalogue->mistake_count; i++) {
        const struct mistake *mistake = &catalogue->mistakes[i];
        begin(&checker->listener, mistake->code, NONE);
        say(&checker->listener, mistake->is_warning ? REMARK_WARNING : REMARK_ERROR, mistake->place,
            "%s", mistake->message);
    }
    check_contexts(checker, catalogue);
    check_registrations(checker, NONE, catalogue->registrations, catalogue->registration_count);
    uint32_t *planned = sp_alloc(catalogue->spec_count, sizeof *planned);
    for (uint32_t i = 0; i < catalogue->spec_count; i++)
        planned[i] = NONE;
    for (uint32_t i = 0; i < plan->spec_count; i++)
        if (plan->specs[i].executable == executable)
            planned[plan->specs[i].spec - catalogue->specs] = i;
    check_spec_names(checker, catalogue, planned);
    free(planned);
}

static struct resource_facts *gather_resources(const struct plan *plan) {
    struct resource_facts *facts = sp_alloc(plan->resource_count, sizeof *facts);
    for (uint32_t i = 0; i < plan->resource_count; i++) {
        const struct resource *resource = plan->resources[i].resource;
        facts[i] = (struct resource_facts){
            .name = resource->name,
            .provider = resource->provider ? resource->provider : "(unnamed)",
            .place = resource->place,
            .allowed = resource->allowed,
            .can_reset = resource->can_reset,
            .has_namespaces = resource->has_namespaces,
        };
    }
    return facts;
}

static struct spec_facts gather_spec(const struct plan *plan, uint32_t index) {
    const struct planned_spec *planned = &plan->specs[index];
    return (struct spec_facts){
        .name = planned->name,
        .index = index,
        .place = place_of(&sp_plan_catalogue(plan, index)->nodes[planned->spec->node]),
        .mode = planned->mode,
        .concurrent = planned->spec->concurrent,
        .isolate = planned->isolate,
        .has_state = planned->spec->state_size > 0,
        .claims = planned->claims,
        .claim_count = planned->claim_count,
    };
}

static void check_spec(struct checker *checker, const struct spec_facts *facts,
                       const struct resource_facts *resources) {
    const struct planned_spec *planned = &checker->plan->specs[facts->index];
    const struct spec *spec = planned->spec;
    const struct node *nodes = sp_plan_catalogue(checker->plan, facts->index)->nodes;
    for (uint32_t i = spec->node; i < nodes[spec->node].end; i++)
        if (nodes[i].kind != NODE_TEST)
            check_children(checker, facts->index, i);
    if (!planned->run_count)
        return;
    check_registrations(checker, facts->index, spec->registrations, spec->registration_count);
    sp_check_spec(facts, resources, &checker->listener);
}

static void check_overlaps(struct checker *checker, const struct spec_facts *specs,
                           const struct resource_facts *resources) {
    const struct plan *plan = checker->plan;
    struct users {
        struct use *uses;
        uint32_t count;
    } *by_resource = sp_alloc(plan->resource_count, sizeof *by_resource);
    for (uint32_t s = 0; s < plan->spec_count; s++) {
        for (uint32_t i = 0; i < specs[s].claim_count; i++) {
            struct users *users = &by_resource[specs[s].claims[i].resource];
            *APPEND(users->uses, users->count) = (struct use){&specs[s], &specs[s].claims[i]};
        }
    }
    for (uint32_t i = 0; i < plan->resource_count; i++) {
        sp_check_overlap(&resources[i], by_resource[i].uses, by_resource[i].count,
                         &checker->listener);
        free(by_resource[i].uses);
    }
    free(by_resource);
}

bool sp_plan_check(const struct plan *plan, bool parallel, struct diagnostics *diagnostics) {
    *diagnostics = (struct diagnostics){0};
    struct checker checker = {.listener = {begin, say}, .plan = plan, .diagnostics = diagnostics};
    for (uint32_t i = 0; i < plan->executable_count; i++)
        check_executable(&checker, i);
    sp_find_mismatches(plan, &checker.listener);
    struct resource_facts *resources = gather_resources(plan);
    struct spec_facts *specs = sp_alloc(plan->spec_count, sizeof *specs);
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        specs[i] = gather_spec(plan, i);
        check_spec(&checker, &specs[i], resources);
    }
    if (parallel)
        check_overlaps(&checker, specs, resources);
    free(specs);
    free(resources);
    sp_names_free(&checker.names);
    return diagnostics->error_count == 0;
}

void sp_diagnostics_free(struct diagnostics *diagnostics) {
    for (uint32_t d = 0; d < diagnostics->count; d++) {
        for (uint32_t i = 0; i < diagnostics->items[d].remark_count; i++)
            free(diagnostics->items[d].remarks[i].text);
        free(diagnostics->items[d].remarks);
    }
    free(diagnostics->items);
    *diagnostics = (struct diagnostics){0};
}
