#include "sched/programs/resources.h"

#include "contracts/providers/call.h"
#include "contracts/providers/words.h"
#include "sched/base/nearest.h"
#include "sched/model/endpoint.h"

#include <specpar/specpar.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_sqlite
#include <specpar/sqlite.h>
#endif
#ifdef WITH_postgres
#include <specpar/postgres.h>
#endif

#define COMMON_KEYS "provider needs setup allow capacity eager timeout"

static struct yaml_resource *resources;
static uint32_t resource_count;

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct yaml_resource *)left)->name,
                  ((const struct yaml_resource *)right)->name);
}

const struct yaml_resource *sp_resource_named(const char *name) {
    return resources ? bsearch(&(struct yaml_resource){.name = name}, resources, resource_count,
                               sizeof *resources, compare_names)
                     : NULL;
}

/* Appends the nearest names, or `otherwise`. */
static void suggest(const char *name, struct words others, const char *otherwise,
                    struct buffer *hint) {
    struct nearest nearest = {.wanted = name};
    for (uint32_t i = 0; i < resource_count + others.count; i++)
        sp_nearest_offer(&nearest,
                         i < resource_count ? resources[i].name : others.items[i - resource_count]);
    sp_nearest_finish(&nearest, hint);
    if (!hint->size)
        sp_buffer_puts(hint, otherwise);
}

const struct yaml_resource *sp_resource_require(struct place place, const char *name) {
    const struct yaml_resource *resource = sp_resource_named(name);
    if (!resource) {
        struct buffer hint = {0};
        suggest(name, (struct words){0}, "; declare it under `resources`", &hint);
        CONFIG_MISTAKE(place, "no resource is named '%.80s'%s", name, hint.data);
        sp_buffer_free(&hint);
    }
    return resource;
}

static bool includes(struct words words, const char *word) {
    for (uint32_t i = 0; i < words.count; i++)
        if (strcmp(words.items[i], word) == 0)
            return true;
    return false;
}

void sp_resource_add_chain(const struct yaml_resource *resource, struct words *names) {
    if (!resource || includes(*names, resource->name))
        return;
    sp_add_word(names, resource->name);
    for (uint32_t i = 0; i < resource->needs.count; i++)
        sp_resource_add_chain(sp_resource_named(resource->needs.items[i]), names);
}

static const char *check_placeholder(void *context, const char *name, const char *part) {
    const struct placeholder_scope *scope = context;
    const struct yaml_resource *resource = sp_resource_named(name);
    if (!part && includes(scope->others, name))
        return NULL;
    if (resource && !includes(scope->claimed, name)) {
        CONFIG_MISTAKE(scope->place, "{%s} is a resource that %s", name, scope->lack);
    } else if (resource && part && resource->provider &&
               !sp_word_is_listed(resource->provider->parts, part)) {
        CONFIG_MISTAKE(scope->place, "{%s.%.80s} is not a part of that endpoint; {%s} has %s%s",
                       name, part, name, *resource->provider->parts ? "these: " : "none",
                       resource->provider->parts);
    } else if (!resource && !scope->is_template) {
        struct buffer hint = {0};
        suggest(name, scope->others, "; double the braces to keep them", &hint);
        CONFIG_MISTAKE(scope->place, "{%.80s} names no resource and no file%s", name, hint.data);
        sp_buffer_free(&hint);
    }
    return NULL;
}

void sp_placeholders_check(const char *text, struct placeholder_scope *scope) {
    free(sp_placeholders_fill(text, false, check_placeholder, scope));
}

int sp_read_contracts(const struct yaml *node) {
    static const int bits[] = {SP_RESET, SP_NAMESPACE, SP_OWN_DATA, SP_PER_INSTANCE, SP_EXCLUSIVE};
    struct words words = sp_yaml_names(node->is_null ? NULL : node);
    int contracts = 0;
    if (!words.count)
        CONFIG_MISTAKE(node->place, "a contract is needed here: reset, namespace or own-data");
    for (uint32_t i = 0; i < words.count; i++) {
        int position = sp_yaml_choose(node->place, words.items[i], "a contract",
                                      "reset namespace own-data per-instance exclusive");
        contracts |= position < 0 ? 0 : bits[position];
    }
    return contracts;
}

struct setup_filling {
    sp_op *op;
    const char *endpoint;
};

static const char *setup_value(void *context, const char *name, const char *part) {
    const struct setup_filling *filling = context;
    const char *value = sp_op_needed(filling->op, name, part);
    if (!value)
        value = part ? sp_endpoint_find(filling->endpoint, part) : filling->endpoint;
    if (!value)
        sp_op_fail(filling->op, "the endpoint of '%s' has no part '%s'", name, part);
    return value;
}

static void run_setup(sp_op *op, const char *endpoint, const struct setup_call *call) {
    struct words words = ((const struct yaml_resource *)call)->setup;
    const char **arguments = sp_call_alloc(op, (words.count + 1) * sizeof *arguments);
    for (uint32_t i = 0; i < words.count; i++)
        arguments[i] =
            sp_call_adopt(op, sp_placeholders_fill(words.items[i], true, setup_value,
                                                   &(struct setup_filling){op, endpoint}));
    sp_op_run(op, &(sp_command){.arguments = arguments});
}

/* Makes a list, or a mapping as NAME=value, into one string that splits into the same words. */
static const char *join(const struct yaml *node) {
    struct buffer text = {0};
    for (uint32_t i = 0; i < node->count; i++) {
        sp_buffer_printf(&text, "%s'%s%s", i ? " " : "", node->keys ? node->keys[i]->text : "",
                         node->keys ? "=" : "");
        for (const char *at = sp_yaml_text(node->items[i]); *at; at++)
            sp_buffer_puts(&text, *at == '\'' ? "'\"'\"'" : (char[]){*at, '\0'});
        sp_buffer_puts(&text, "'");
    }
    return sp_keep_taken(sp_buffer_take(&text));
}

static void add_settings(sp_node *node, const struct yaml *entry, const char *settings) {
    const char **keys = sp_words_split(settings, &(const char *){0});
    for (const char **key = keys; *key; key++) {
        const struct yaml *value = sp_yaml_get(entry, *key);
        bool takes_words = sp_word_is_listed("command env args", *key);
        if (value)
            sp_add_option_at(node, value->place,
                             sp_setting(*key, takes_words && value->kind != YAML_TEXT
                                                  ? join(value)
                                                  : sp_yaml_text(value)));
    }
    free(keys);
}

static void add_setup(struct yaml_resource *resource, const struct yaml *setup) {
    resource->call.run = run_setup;
    resource->setup = sp_yaml_words(setup);
    struct placeholder_scope scope = {setup->place,
                                      .lack = "this one does not need; add it to `needs`"};
    sp_resource_add_chain(resource, &scope.claimed);
    for (uint32_t i = 0; i < resource->setup.count; i++)
        sp_placeholders_check(resource->setup.items[i], &scope);
    free(scope.claimed.items);
    if (resource->setup.count)
        sp_add_option_at(resource->handle.node_, setup->place,
                         (sp_option){SP_OPTION_SETUP_CALL_, .text_ = resource->setup.items[0],
                                     .object_ = &resource->call});
}

static const sp_provider *read_provider(const struct yaml *name, const struct yaml *entry) {
    static const sp_provider *const providers[] = {
        &sp_directory,      &sp_server, &sp_redis,
#ifdef WITH_sqlite
        [3] = &sp_sqlite,
#endif
#ifdef WITH_postgres
        [4] = &sp_postgres,
#endif
    };
    const struct yaml *node = sp_yaml_get(entry, "provider");
    if (!node) {
        if (sp_yaml_has_only(entry, "a key of a resource", COMMON_KEYS))
            CONFIG_MISTAKE(name->place, "the resource '%.80s' needs a `provider`", name->text);
        return NULL;
    }
    const char *text = sp_yaml_text(node);
    int position = sp_yaml_choose(node->place, strcasecmp(text, "postgresql") ? text : "postgres",
                                  "a provider", "directory server redis sqlite postgres");
    const sp_provider *provider =
        (size_t)position < COUNT_OF(providers) ? providers[position] : NULL;
    if (position >= 0 && !provider)
        CONFIG_MISTAKE(node->place, "this spec-par was built without the %s provider", text);
    return provider;
}

static void declare(struct yaml_resource *resource, const struct yaml *name,
                    const struct yaml *entry) {
    struct place place = name->place;
    if (sp_placeholder_name_size(name->text) != strlen(name->text) || !*name->text) {
        CONFIG_MISTAKE(
            place, "a resource's name starts with a letter, and has only letters, digits, _ and -");
        return;
    }
    if (!(resource->provider = read_provider(name, entry)))
        return;
    char *keys = sp_format(COMMON_KEYS " %s", resource->provider->settings);
    sp_yaml_has_only(entry, "a key of this resource", keys);
    free(keys);
    sp_declare_resource_(&resource->handle, name->text, place.file,
                         (uint64_t)place.line << 32 | place.line, NULL);
    sp_node *node = resource->handle.node_;
    sp_add_option_at(node, place,
                     sp_provider_(resource->provider, resource->provider->name, NULL, 0));
    add_settings(node, entry, resource->provider->settings);
    const struct yaml *value = NULL;
    for (uint32_t i = 0; i < resource->needs.count; i++) {
        const struct yaml_resource *needed =
            sp_resource_require(sp_yaml_get(entry, "needs")->place, resource->needs.items[i]);
        if (needed)
            sp_add_option_at(node, place, sp_needs_(&needed->handle, NULL, 0));
    }
    if ((value = sp_yaml_get(entry, "setup")))
        add_setup(resource, value);
    if ((value = sp_yaml_get(entry, "allow")))
        sp_add_option_at(node, value->place, sp_allow(sp_read_contracts(value)));
    if ((value = sp_yaml_get(entry, "capacity")))
        sp_add_option_at(node, value->place, sp_capacity(sp_yaml_number(value, 1, INT32_MAX)));
    if ((value = sp_yaml_get(entry, "timeout")))
        sp_add_option_at(node, value->place, sp_timeout_ms(sp_yaml_milliseconds(value)));
    if (sp_yaml_flag(sp_yaml_get(entry, "eager")))
        sp_add_option_at(node, place, sp_eager());
}

void sp_resources_declare(const struct yaml *map) {
    resources = sp_alloc(resource_count = map->count, sizeof *resources);
    for (uint32_t i = 0; i < map->count; i++)
        resources[i] =
            (struct yaml_resource){.name = map->keys[i]->text,
                                   .needs = sp_yaml_names(sp_yaml_get(map->items[i], "needs"))};
    qsort(resources, resource_count, sizeof *resources, compare_names);
    for (uint32_t i = 0; i < map->count; i++)
        declare((struct yaml_resource *)sp_resource_named(map->keys[i]->text), map->keys[i],
                map->items[i]);
}
