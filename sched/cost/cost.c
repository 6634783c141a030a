#include "sched/cost/cost.h"

#include "sched/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* Under this, repeated setup breaks no budget. */
#define LEAST_REPEATED (10 * MILLISECOND)

/* One executable's specs, by their place in its catalogue. */
struct cost_index {
    struct cost_spec **specs;
    uint32_t count;
};

const char *sp_cost_mode_name(int mode) {
    return mode == AS_DECLARED ? "declared" : sp_mode_name((sp_mode)mode);
}

const char *sp_scope_name(enum cost_scope scope) {
    static const char *const names[SCOPE_COUNT] = {
        "project", "resource", "class",     "instance",    "context",
        "test",    "reset",    "namespace", "await_lease", "await_cleanup"};
    return names[scope];
}

struct place sp_cost_copy_place(const char *file, uint32_t line) {
    return (struct place){file ? sp_copy(file) : NULL, line};
}

static void add_spec(struct cost *cost, const struct plan *plan, uint32_t index) {
    const struct planned_spec *planned = &plan->specs[index];
    const struct catalogue *catalogue = sp_plan_catalogue(plan, index);
    const struct node *node = &catalogue->nodes[planned->spec->node];
    struct place before_spec = planned->spec->before_spec;
    struct cost_spec *spec = &cost->specs[cost->spec_count++];
    *spec = (struct cost_spec){
        .name = sp_copy(planned->name),
        .executable = sp_copy(plan->executables[planned->executable].path),
        .place = sp_cost_copy_place(node->file, node->line),
        .before_spec = sp_cost_copy_place(before_spec.file, before_spec.line),
        .mode = planned->mode,
        .test_count = planned->run_count,
        .concurrent = planned->concurrent,
        .claims = sp_alloc(planned->claim_count, sizeof *spec->claims),
        .claim_count = planned->claim_count,
    };
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        struct claim *claim = &spec->claims[i];
        *claim = planned->claims[i];
        claim->place = sp_cost_copy_place(claim->place.file, claim->place.line);
        cost->resources[claim->resource].user_count++;
    }
    cost->test_count += spec->test_count;
    cost->index[planned->executable].specs[planned->spec - catalogue->specs] = spec;
}

struct cost *sp_cost_new(const struct plan *plan) {
    struct cost *cost = sp_alloc(1, sizeof *cost);
    *cost = (struct cost){
        .specs = sp_alloc(plan->spec_count, sizeof *cost->specs),
        .resources = sp_alloc(plan->resource_count, sizeof *cost->resources),
        .resource_count = plan->resource_count,
        .jobs = plan->jobs,
        .counted_bytes = true,
        .index = sp_alloc(plan->executable_count, sizeof *cost->index),
        .index_count = plan->executable_count,
    };
    for (uint32_t i = 0; i < plan->executable_count; i++) {
        uint32_t count = plan->executables[i].catalogue->spec_count;
        cost->index[i] = (struct cost_index){sp_alloc(count, sizeof(struct cost_spec *)), count};
    }
    for (uint32_t i = 0; i < plan->resource_count; i++) {
        const struct resource *resource = plan->resources[i].resource;
        cost->resources[i] = (struct cost_resource){
            .name = sp_copy(resource->name),
            .place = sp_cost_copy_place(resource->place.file, resource->place.line),
            .offers_namespaces = resource->has_namespaces && resource->allowed & SP_NAMESPACE,
        };
    }
    for (uint32_t i = 0; i < plan->spec_count; i++)
        if (plan->specs[i].run_count)
            add_spec(cost, plan, i);
    return cost;
}

struct cost_spec *sp_cost_find(const struct cost *cost, const struct plan *plan, uint32_t spec) {
    const struct cost_index *index = &cost->index[plan->specs[spec].executable];
    ptrdiff_t at = plan->specs[spec].spec - sp_plan_catalogue(plan, spec)->specs;
    struct cost_spec *found = at < index->count ? index->specs[at] : NULL;
    return found && !strcmp(found->name, plan->specs[spec].name) ? found : NULL;
}

static int ascending(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Sorts the values. */
static uint64_t median_of(uint64_t *values, uint32_t count) {
    if (!count)
        return 0;
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void summarize_samples(struct cell *cell) {
    uint64_t *values = sp_alloc(cell->sample_count, sizeof *values);
    for (int value = 0; value < VALUE_COUNT && cell->sample_count; value++) {
        for (uint32_t i = 0; i < cell->sample_count; i++)
            values[i] = cell->samples[i].values[value];
        cell->median.values[value] = median_of(values, cell->sample_count);
        cell->least.values[value] = values[0];
        cell->most.values[value] = values[cell->sample_count - 1];
    }
    free(values);
}

static void summarize_spec(struct cost_spec *spec) {
    for (struct cell *cell = spec->cells; cell < spec->cells + MODE_COUNT; cell++) {
        summarize_samples(cell);
        cell->predicted = median_of(cell->predictions, cell->prediction_count);
    }
    const struct cell *single = &spec->cells[SP_SINGLE_INSTANCE];
    for (struct cell *cell = spec->cells; cell < spec->cells + MODE_COUNT; cell++) {
        if (single->sample_count && (!single->failure || cell == single))
            cell->baseline = single->median.values[SETUP];
        else
            cell->baseline =
                cell->sample_count ? cell->median.values[AS_SINGLE] : single->predicted;
    }
}

static void summarize_whole(struct cost *cost, int mode) {
    struct cell *whole = &cost->whole[mode];
    summarize_samples(whole);
    const char *rejection = NULL;
    for (uint32_t i = 0; i < cost->spec_count; i++) {
        const struct cell *cell = &cost->specs[i].cells[mode];
        if (cell->rejection) {
            rejection = cell->rejection;
            whole->left_out++;
            continue;
        }
        whole->predicted += cell->predicted;
        whole->predicted_instances += cell->predicted_instances;
        whole->baseline += cell->baseline;
    }
    if (rejection && whole->left_out == cost->spec_count)
        whole->rejection = sp_copy(rejection);
}

void sp_cost_summarize(struct cost *cost) {
    for (uint32_t i = 0; i < cost->spec_count; i++)
        summarize_spec(&cost->specs[i]);
    for (int mode = 0; mode < MODE_COUNT; mode++)
        summarize_whole(cost, mode);
}

double sp_cost_multiplier(const struct cell *cell) {
    if (cell->rejection || cell->baseline < NOISE_FLOOR)
        return 0;
    uint64_t setup = cell->sample_count ? cell->median.values[SETUP] : cell->predicted;
    return (double)setup / (double)cell->baseline;
}

double sp_cost_declared_multiplier(const struct cost_spec *spec) {
    uint64_t own = spec->cells[spec->mode].predicted;
    uint64_t single = spec->cells[SP_SINGLE_INSTANCE].predicted;
    return single && own >= single + LEAST_REPEATED ? (double)own / (double)single : 1;
}

static void free_cells(struct cell *cells) {
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        free(cells[mode].rejection);
        free(cells[mode].failure);
        free(cells[mode].samples);
        free(cells[mode].predictions);
    }
}

static void free_spec(struct cost_spec *spec) {
    free(spec->name);
    free(spec->executable);
    free((char *)spec->place.file);
    free((char *)spec->before_spec.file);
    for (uint32_t i = 0; i < spec->claim_count; i++)
        free((char *)spec->claims[i].place.file);
    free(spec->claims);
    free(spec->context.name);
    free((char *)spec->context.place.file);
    free_cells(spec->cells);
}

void sp_cost_free(struct cost *cost) {
    if (!cost)
        return;
    for (uint32_t i = 0; i < cost->spec_count; i++)
        free_spec(&cost->specs[i]);
    for (uint32_t i = 0; i < cost->resource_count; i++) {
        free(cost->resources[i].name);
        free((char *)cost->resources[i].place.file);
    }
    for (uint32_t i = 0; i < cost->index_count; i++)
        free(cost->index[i].specs);
    free_cells(cost->whole);
    free(cost->specs);
    free(cost->resources);
    free(cost->index);
    free(cost);
}
