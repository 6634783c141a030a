/* This executable's own declarations, as they stand in its registry. */
#include "sched/base/memory.h"
#include "sched/declare/registry.h"

#include <specpar/specpar.h>

#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void do_nothing(sp_op *op) {
    (void)op;
}

static void migrate(const char *endpoint) {
    (void)endpoint;
}

static void finalize(void *context, const sp_class *spec, const sp_results *results) {
    (void)context, (void)spec, (void)results;
}

static const sp_provider resetting = {.name = "resetting", .reset = do_nothing, .in_process = true};
static const sp_provider nameless;
static const sp_extension everywhere = {.name = "everywhere"};
static const sp_extension reader = {.finalize_spec = finalize};

SP_PROJECT(sp_register(&everywhere), sp_timeout_ms(90000), sp_isolation(SP_INSTANCE_PER_ROOT));
SP_RESOURCE(store, &resetting, sp_setting("z", "1"), sp_setting("a", "2"), sp_setting("m", NULL),
            sp_setup(&migrate), sp_decoys(migrate), sp_capacity(3), sp_timeout_ms(7),
            sp_allow(SP_RESET | SP_OWN_DATA));
SP_RESOURCE(cache, &nameless);

struct wide {
    alignas(256) char byte;
};

static sp_option slow(void) {
    return sp_timeout_ms(5000);
}

SP_STATEFUL_SPEC(sample, struct wide, sp_disabled("only read"), sp_tag("db"), sp_tag("slow"),
                 sp_tag("db"), slow(), sp_register(&reader), sp_register(&everywhere),
                 sp_uses(store, SP_OWN_DATA | SP_EXCLUSIVE), sp_uses(cache, SP_OWN_DATA));
SP_CONTEXT(sample, outer, sp_retries(2), sp_tag("nested")) {}
SP_TEST(sample, beside) {}
SP_CONTEXT(outer, inner, sp_timeout_ms(10), sp_disabled(NULL)) {}
SP_TEST(inner, inherits) {}
SP_TEST(inner, overrides, sp_retries(0), sp_timeout_ms(1), sp_disabled("own"),
        sp_dies_by(SIGABRT)) {}

static const char *const texts[] = {"a b", "", NULL, "tab\t\xff", "a b", "caf\xc3\xa9"};
static const int64_t integers[] = {INT64_MIN, 0};
static const unsigned char bytes[] = {255};
static const double reals[] = {0.5, 1.5};
static const struct {
    const char *name;
    int timeout_ms;
} records[] = {{"quick", 1}, {"slow", 99}};

SP_SPEC(rows, sp_disabled("only read"));
SP_TEST_EACH(rows, text, texts) {}
SP_TEST_EACH(rows, integer, integers) {}
SP_TEST_EACH(rows, byte, bytes) {}
SP_TEST_EACH(rows, real, reals) {}
SP_TEST_EACH(rows, record, records, sp_row_name("%s", row->name), sp_timeout_ms(row->timeout_ms)) {}
SP_TEST_EACH(rows, long, bytes, sp_row_name("%099d\xc3\xa9", 0)) {}

static const struct catalogue *catalogue(void) {
    return &sp_registry()->catalogue;
}

static uint32_t find(const char *path) {
    struct buffer candidate = {0};
    uint32_t index = 0;
    for (; index < catalogue()->node_count; index++) {
        sp_buffer_truncate(&candidate, 0);
        sp_catalogue_path(catalogue(), index, &candidate);
        if (strcmp(candidate.data, path) == 0)
            break;
    }
    sp_buffer_free(&candidate);
    sp_assert_lt(index, catalogue()->node_count, "nothing is named %s", path);
    return index;
}

static const struct node *node(const char *path) {
    return &catalogue()->nodes[find(path)];
}

/* The names below a node, each followed by a bar. */
static const char *names_below(const char *path) {
    struct buffer names = {0};
    for (uint32_t i = find(path) + 1, end = node(path)->end; i < end; i++)
        sp_buffer_printf(&names, "%s|", catalogue()->nodes[i].name);
    sp_defer(free, names.data);
    return sp_buffer_text(&names);
}

SP_SPEC(registry);

SP_TEST(registry, puts_each_node_before_its_children) {
    sp_expect_str_eq(names_below("sample"), "outer|inner|inherits|overrides|beside|");
    sp_expect_eq(node("sample/outer")->end, find("sample/beside"));
    sp_expect_eq(node("sample")->parent, NONE);
    sp_expect_eq(node("sample/outer")->kind, NODE_CONTEXT);
    sp_expect_eq(catalogue()->mistake_count, 0);
}

SP_TEST(registry, knows_the_place) {
    sp_expect_eq(node("registry/knows_the_place")->line, __LINE__ - 1);
    sp_expect_str_eq(node("registry/knows_the_place")->file, __FILE__);
}

SP_TEST(registry, hands_options_down) {
    const struct node *inherits = node("sample/outer/inner/inherits");
    sp_expect_eq(inherits->timeout_ms, 10);
    sp_expect_eq(inherits->retries, 2);
    sp_expect_str_eq(inherits->disabled, "only read");
    sp_expect_eq(inherits->tag_count, 0);
    sp_expect_eq(node("sample/beside")->timeout_ms, 5000);
    sp_expect_eq(node("sample/beside")->retries, -1);
    sp_expect_eq(node("registry")->timeout_ms, 0);
}

SP_TEST(registry, prefers_the_nearest_option) {
    const struct node *overrides = node("sample/outer/inner/overrides");
    sp_expect_eq(overrides->timeout_ms, 1);
    sp_expect_eq(overrides->retries, 0);
    sp_expect_str_eq(overrides->disabled, "own");
    sp_expect_eq(overrides->death, DEATH_SIGNAL);
    sp_expect_eq(overrides->death_value, SIGABRT);
    sp_expect(catalogue()->specs[0].has_death_test);
}

SP_TEST(registry, describes_a_class) {
    const sp_class *sample = &sp_registry()->classes[0];
    sp_expect_str_eq(sp_class_name(sample), "sample");
    sp_expect_eq(sp_class_state_size(sample), sizeof(struct wide));
    sp_expect_eq(sample->state_alignment, 256);
    sp_expect_eq(sp_class_tag_count(sample), 2);
    sp_expect_str_eq(sp_class_tag(sample, 1), "slow");
    sp_expect_null(sp_class_tag(sample, 2));
    sp_expect_eq(sp_class_state_size(&sp_registry()->classes[1]), 0);
}

SP_TEST(registry, lists_each_extension_once_and_the_projects_first) {
    const sp_class *sample = &sp_registry()->classes[0];
    sp_assert_eq(sample->extension_count, 2);
    sp_expect_eq(sample->extensions[0], &everywhere);
    sp_expect_eq(sample->extensions[1], &reader);
    sp_assert_eq(sample->spec->registration_count, 2);
    sp_expect_str_eq(sample->spec->registrations[0].name, "reader");
    sp_expect_false(sample->spec->registrations[0].duplicate);
    sp_expect_true(sample->spec->registrations[1].duplicate);
    sp_expect_true(sample->spec->reads_results);
    sp_expect_false(catalogue()->specs[1].reads_results);
    sp_expect_eq(catalogue()->timeout_ms, 90000);
    sp_expect_eq(catalogue()->mode, SP_INSTANCE_PER_ROOT);
}

SP_TEST(registry, describes_a_resource) {
    const struct claim *claims = catalogue()->specs[0].claims;
    const struct resource *store = &catalogue()->resources[claims[0].resource];
    const struct resource *cache = &catalogue()->resources[claims[1].resource];
    sp_expect_eq(claims[0].contract, SP_OWN_DATA | SP_EXCLUSIVE);
    sp_expect_str_eq(store->name, "store");
    sp_expect_str_eq(store->setup, "migrate");
    sp_expect(store->can_reset && store->in_process && !store->has_namespaces);
    sp_expect_eq(store->allowed, SP_RESET | SP_OWN_DATA);
    sp_expect_eq(store->capacity, 3);
    sp_expect_eq(store->timeout_ms, 7);
    sp_expect_eq(sp_registry()->resources[claims[0].resource].decoys, migrate);
    sp_assert_eq(store->setting_count, 2);
    sp_expect_str_eq(store->settings[0].value, "2");
    sp_expect_str_eq(store->settings[1].key, "z");
    sp_expect_str_eq(cache->provider, "nameless");
    sp_expect_eq(cache->allowed, CONTRACT_BITS);
}

SP_TEST(registry, names_rows) {
    char *expected = sp_format("text:a b#0|text:\"\"|text:NULL|text:tab\\t\\xff|text:a b#4|"
                               "text:caf\xc3\xa9|integer:-9223372036854775808|integer:0|byte:255|"
                               "real:0|real:1|record:quick|record:slow|long:%099d...|",
                               0);
    sp_defer(free, expected);
    sp_expect_str_eq(names_below("rows"), expected);
    sp_expect_eq(node("rows/record:slow")->timeout_ms, 99);
}

static void add_one(void *self, const void *data) {
    (void)data;
    ++*(int *)self;
}

static void has_count(void *self, const void *data) {
    sp_assert_eq(*(int *)self, *(const int *)data);
}

/* It runs before the constructors of the declarations that it adds to. */
SP_STATEFUL_SPEC(mixed, int);
__attribute__((constructor(1000))) static void add_by_calls(void) {
    static const int counts[] = {0, 1, 2, 3};
    sp_add_test(SP_NODE(mixed), "added", has_count, &counts[1]);
    char name[16] = "called";
    sp_node *spec = sp_add_spec(name, sizeof(int));
    sp_add_hook(spec, SP_HOOK_BEFORE_SPEC, add_one);
    sp_node *context = sp_add_context(spec, "counted", add_one, NULL);
    sp_node *empty = sp_add_context(spec, "bodiless", NULL, NULL);
    sp_add_hook(context, SP_HOOK_BEFORE_EACH, add_one);
    snprintf(name, sizeof name, "any / bytes");
    sp_add_option(sp_add_test(context, name, has_count, &counts[3]), sp_retries(1));
    sp_add_test(empty, "one", has_count, &counts[1]);
    snprintf(name, sizeof name, "late");
    sp_add_option(spec, sp_tag(name));
    sp_add_option(spec, sp_timeout_ms(80000));
    memset(name, 0, sizeof name);
}

SP_BEFORE_SPEC(mixed) {
    *self = 1;
}

SP_TEST(mixed, declared) {
    sp_assert_str_eq(names_below("mixed"), "declared|added|");
}

SP_TEST(registry, puts_what_calls_add_last) {
    sp_expect_str_eq(names_below("called"), "counted|any / bytes|bodiless|one|");
    sp_expect_eq(node("called")->end, catalogue()->node_count);
    sp_expect_str_eq(catalogue()->tags[node("called")->first_tag], "late");
    sp_expect_eq(node("called/counted/any / bytes")->retries, 1);
    sp_expect_eq(node("called/bodiless/one")->timeout_ms, 80000);
}
